"""SMILES as tokens, and other spellings of the same molecule."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl
import pyarrow as pa
from rdkit import Chem
from tokenizers import Regex, Tokenizer, models, pre_tokenizers, processors

MASK = "[MASK]"

# An atom, a ring's number, the arrow, a dative bond, or any one character.
_TOKEN = r"\[[^\]]+\]|Br|Cl|%\d\d|>>|->|<-|."
_SPECIAL = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", MASK)
# What a random spelling may need, though the canonical one does not.
_SYNTAX = (*"()=#-/\\.123456789", ">", ">>", "%10", "%11", "%12", "[C@H]", "[C@@H]", "[C@]", "[C@@]")


def smiles_tokenizer(vocabulary: Sequence[str]) -> Tokenizer:
    numbers = {token: number for number, token in enumerate(vocabulary)}
    tokenizer = Tokenizer(models.WordLevel(numbers, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(_TOKEN), "isolated")
    ends = [(token, numbers[token]) for token in ("[CLS]", "[SEP]")]
    tokenizer.post_processor = processors.TemplateProcessing("[CLS] $A [SEP]", special_tokens=ends)
    return tokenizer


def distinct_tokens(texts: Iterable[str]) -> list[str]:
    found = pl.Series(list(texts), dtype=pl.String).str.extract_all(_TOKEN).explode()
    return found.drop_nulls().unique().sort().to_list()


def vocabulary_of(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys([*_SPECIAL, *_SYNTAX, *distinct_tokens(texts)]))


def name_token(name: str) -> str:
    """One token for a reagent with no structure."""
    return f"[{name.replace('[', '(').replace(']', ')')}]"


def token_column(tokenizer: Tokenizer, texts: Sequence[str]) -> pa.Array:
    kind = pa.large_list(pa.int32())
    chunks = (tokenizer.encode_batch_fast(texts[at : at + 10_000]) for at in range(0, len(texts), 10_000))
    return pa.concat_arrays([pa.array([text.ids for text in chunk], kind) for chunk in chunks])


def respelt(smiles: str, rng: np.random.Generator) -> str:
    """The same molecule, written from a random atom in a random order."""
    return Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(smiles), 1, randomSeed=int(rng.integers(1, 1 << 31)))[0]

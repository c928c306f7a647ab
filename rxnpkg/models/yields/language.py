"""A transformer's tokenizer and configuration: new, saved in a bundle, or someone else's."""

import logging
import tempfile
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import transformers
from tokenizers import Tokenizer

from rxnpkg import storage
from rxnpkg.errors import RxnError
from rxnpkg.features import tokens
from rxnpkg.models.networks.transformer import ARCHITECTURES, TextEncoder, new_config

log = logging.getLogger(__name__)

YIELD_BERT = "yield-bert"

_WHEEL_SHA256 = "c5c1e818add6f34539a6b29bc680c47c9e7311e9383d1b34ce901481e34b58cf"
_IN_WHEEL = "rxnfp/models/transformers/bert_pretrained"
_TOKENIZER, _CONFIG = "tokenizer.json", "transformer.json"


@dataclass(frozen=True)
class Language:
    tokenizer: Tokenizer
    config: Any

    @classmethod
    def new(cls, texts: Sequence[str], options: Any) -> Self:
        vocabulary = tokens.vocabulary_of(texts)
        sizes = (len(vocabulary), options.width, options.depth, options.heads, options.dropout)
        return cls(tokens.smiles_tokenizer(vocabulary), new_config(options.architecture, *sizes))

    @classmethod
    def load(cls, folder: Path) -> Self:
        config = transformers.AutoConfig.for_model(**storage.read_json(folder / _CONFIG))
        return cls(Tokenizer.from_file(str(folder / _TOKENIZER)), config)

    @classmethod
    def of_bundle(cls, bundle: Path) -> Self:
        if not (bundle / "model" / _CONFIG).is_file():
            raise RxnError(f"{bundle} holds no transformer to start from")
        return cls.load(bundle / "model")

    def save(self, folder: Path) -> None:
        self.tokenizer.save(str(folder / _TOKENIZER))
        storage.write_json(folder / _CONFIG, self.config.to_diff_dict())

    def extend(self, encoder: TextEncoder, texts: Sequence[str]) -> None:
        """Gives a pretrained encoder the atoms and names that it has never met."""
        brackets = [token for token in tokens.distinct_tokens(texts) if token.startswith("[")]
        unknown = self.tokenizer.token_to_id("[UNK]")
        if self.tokenizer.add_tokens([token for token in brackets if unknown in self.tokenizer.encode(token).ids]):
            self.config.vocab_size = max(self.config.vocab_size, self.tokenizer.get_vocab_size())
            encoder.transformer.resize_token_embeddings(self.config.vocab_size, mean_resizing=False)


def published(name: str) -> tuple[Language, TextEncoder]:
    """The model in a folder or on the hub, or `yield-bert`. None of its code is run."""
    source = str(_yield_bert()) if name == YIELD_BERT else name
    transformers.logging.set_verbosity_error()  # it would list the heads that are left behind
    transformers.logging.disable_progress_bar()
    try:
        # Checkpoints from before 2020 do not say what they are.
        stated = transformers.PretrainedConfig.get_config_dict(source)[0]
        if not stated:
            raise OSError("it has no config.json")
        if (kind := stated.get("model_type", "bert")) not in ARCHITECTURES:
            raise RxnError(f"{name} is a {kind} model, and these can be fine-tuned: {', '.join(ARCHITECTURES)}")
        config = transformers.AutoConfig.for_model(**stated | {"model_type": kind})
        encoder = TextEncoder(config, source)
        return Language(_tokenizer(source), encoder.transformer.config), encoder
    except (OSError, ValueError) as error:
        reason = str(error).splitlines()[0]
        raise RxnError(f"{name} is not a bundle, a model's folder, a hub name or {YIELD_BERT}: {reason}") from None


def _tokenizer(source: str) -> Tokenizer:
    listed = Path(source, "vocab.txt")
    if listed.is_file() and ">>" in (vocabulary := listed.read_text(encoding="utf-8").splitlines()):
        return tokens.smiles_tokenizer(vocabulary)
    tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False).backend_tokenizer
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def _yield_bert() -> Path:
    """The BERT that Schwaller et al. pretrained on reactions, from their package's wheel (MIT)."""
    from rxnpkg.data.public import download

    folder = storage.scratch() / "pretrained" / YIELD_BERT
    if not folder.exists():
        log.info("Downloading Yield-BERT's pretrained weights, in the wheel of rxnfp 0.1.0 (75 MB, MIT)")
        with tempfile.TemporaryDirectory() as temporary, storage.staged(storage.location(folder)) as stage:
            wheel = download.wheel("rxnfp", "0.1.0", Path(temporary))
            download.check(wheel, _WHEEL_SHA256)
            with zipfile.ZipFile(wheel) as archive:
                for name in ("config.json", "vocab.txt", "pytorch_model.bin"):
                    (stage / name).write_bytes(archive.read(f"{_IN_WHEEL}/{name}"))
    return folder

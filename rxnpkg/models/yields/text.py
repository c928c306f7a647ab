"""Yield-BERT and a T5Chem-style model: a transformer reads the reaction's SMILES."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import torch
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from rxnpkg import storage
from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.data.schema import ROLES
from rxnpkg.errors import RxnError
from rxnpkg.features.tokens import name_token, respelt, token_column
from rxnpkg.models.base import Context
from rxnpkg.models.networks.transformer import TextEncoder
from rxnpkg.models.neural import Training
from rxnpkg.models.yields.contexts import WithIntermediate, shown
from rxnpkg.models.yields.language import Language, published
from rxnpkg.models.yields.neural import Head, NeuralRegressor
from rxnpkg.models.yields.trials import Trials, distinct

# Lower rates keep what a pretrained transformer knows.
_FINE_TUNING_RATE = 2e-4


class Transformer(Training):
    architecture: Literal["bert", "t5"]
    width: PositiveInt = 128
    depth: PositiveInt = 2
    heads: PositiveInt = 4
    augment: NonNegativeInt = 0
    """Copies of each reaction, with its molecules spelt and ordered at random. An epoch reads them all."""

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width ({self.width}) must be a multiple of heads ({self.heads})")
        return self


def reaction_texts(
    trials: Trials, intermediate: str, reagents: Chemistry | None, rng: np.random.Generator | None = None
) -> list[str]:
    """`substrates.reagents>>product`, as Yield-BERT writes it. Reagents are left out unless they can be looked up."""

    def spelt(molecules: Iterable[str]) -> list[str]:
        return list(molecules) if rng is None else [respelt(smiles, rng) for smiles in molecules]

    named = [
        [(name, reagents.reagents.smiles(name)) for role, names in one if role in ROLES for name in names]
        if reagents
        else []
        for one in trials.conditions
    ]
    texts = []
    for (substrates, made, product), condition in zip(shown(trials, intermediate), trials.condition, strict=True):
        left = spelt([*substrates, *(smiles for _, smiles in named[condition] if smiles)])
        left += [name_token(name) for name, smiles in named[condition] if not smiles]
        if rng is not None:
            rng.shuffle(left)
        texts.append(">".join([".".join(left), *(spelt([made]) if made else [""]), *spelt([product])]))
    return texts


class TextRegressor(NeuralRegressor):
    class Options(Head, Transformer, WithIntermediate):
        epochs: PositiveInt = 20
        learning_rate: PositiveFloat = 1e-3
        """By default 0.0002 from a pretrained model."""
        conditions: Literal["combined", "text"] = "combined"
        """`combined` joins categories to the text's vector. `text` also writes the reagents into the SMILES."""

    def encoder(self) -> TextEncoder:
        return TextEncoder(self._language.config)

    def prepare(self, train: Trials, context: Context) -> None:
        texts = list(set(self._texts(train)))
        torch.manual_seed(context.seed)
        if context.pretrained is None:
            self._language = Language.new(texts, self.options)
            self.start(context)
            return
        if (Path(context.pretrained) / storage.MANIFEST).is_file():
            self._language = Language.of_bundle(Path(context.pretrained))
            self.start(context)
            self.take_encoder(Path(context.pretrained))
        else:
            self._language, encoder = published(context.pretrained)
            self.start(context)
            self.network.encoder = encoder
        config = self._language.config
        if (config.model_type == "t5") != (self.options.architecture == "t5"):
            raise RxnError(f"{context.pretrained} is a {config.model_type} model, not {self.options.architecture}")
        self._language.extend(self.network.encoder, texts)  # type: ignore[arg-type]
        self.settle(width=config.hidden_size, depth=config.num_hidden_layers, heads=config.num_attention_heads)
        if "learning_rate" not in self.options.model_fields_set:
            self.settle(learning_rate=_FINE_TUNING_RATE)

    def _texts(self, trials: Trials, rng: np.random.Generator | None = None) -> list[str]:
        reagents = self.chemistry if self.options.conditions == "text" else None
        return reaction_texts(trials, self.options.intermediate, reagents, rng)

    def alike(self, trials: Trials) -> np.ndarray:
        return distinct(self._texts(trials))[1]

    def encoded(self, trials: Trials, rng: np.random.Generator | None = None) -> pa.Table:
        return pa.table({"tokens": token_column(self._language.tokenizer, self._texts(trials, rng))})

    def save_learnt(self, folder: Path) -> None:
        self._language.save(folder)
        super().save_learnt(folder)

    def load_learnt(self, folder: Path) -> None:
        self._language = Language.load(folder)
        super().load_learnt(folder)

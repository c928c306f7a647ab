"""A vote among the most similar precedents, each weighted by exp(sharpness x Tanimoto similarity)."""

from itertools import product
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl
from pydantic import PositiveFloat, PositiveInt

from rxnpkg.data.schema import RECORDED, ROLES
from rxnpkg.features.fingerprints import Part
from rxnpkg.features.similarity import WHOLE, Index
from rxnpkg.models.base import Context
from rxnpkg.models.conditions.base import ConditionModel, ErrorReduction, Prediction
from rxnpkg.settings.base import Settings

MEMORY = "precedents.parquet"
REMEMBERED = ("family", *ROLES, *RECORDED, "bits")

_PARTS = {"reaction": WHOLE, "product": (Part.PRODUCT,)}
_CHOICES: dict[str, Any] = {"compare": tuple(_PARTS), "k": (30, 10, 100), "sharpness": (20, 5, 10, 15, 30, 50)}
_PRIOR = 1e-3  # of the nearest precedent's weight, so that bins nobody votes for still have an order


class Neighbours(ConditionModel):
    class Options(Settings):
        """What is left unset is tuned on the validation rows."""

        compare: Literal["reaction", "product"] | None = None
        k: PositiveInt | None = None
        sharpness: PositiveFloat | None = None

    features = ("fingerprints",)

    def learn(self, train: pl.DataFrame, validation: pl.DataFrame | None, context: Context) -> None:
        self._memory = train[REMEMBERED]
        self._truth = self.labels.encode(train)
        grid = {name: [given] if (given := getattr(self.options, name)) else each for name, each in _CHOICES.items()}
        best = tuple(each[0] for each in grid.values())
        if validation is not None:
            score = ErrorReduction(self.labels.encode(validation), self.labels)
            scores = {}
            for compare in grid["compare"]:
                positions, similarities = Index(train, _PARTS[compare]).nearest(validation, max(grid["k"]))
                for k, sharpness in product(grid["k"], grid["sharpness"]):
                    weights = _weights(similarities[:, :k], sharpness)
                    scores[compare, k, sharpness] = score(self._bins(positions[:, :k], weights))
            best = max(scores, key=scores.__getitem__)
        self.settle(**dict(zip(grid, best, strict=True)))
        self._index = Index(train, _PARTS[self.options.compare])

    def infer(self, rows: pl.DataFrame) -> Prediction:
        positions, similarities = self._index.nearest(rows, self.options.k)
        weights = _weights(similarities, self.options.sharpness)
        sets = np.tile(_PRIOR * self.labels.set_frequencies, (len(rows), 1))
        voted = self._truth.sets[positions]
        np.add.at(sets, (np.arange(len(rows))[:, None], voted.clip(min=0)), weights * (voted >= 0))
        return Prediction(self._bins(positions, weights), sets / sets.sum(axis=1, keepdims=True))

    def _bins(self, positions: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """A precedent that does not record a role has no vote on it."""
        votes = np.einsum("qk,qkb->qb", weights, self._truth.bins[positions])
        voters = np.einsum("qk,qkr->qr", weights, self._truth.recorded[positions])
        return (votes + _PRIOR * self.labels.frequencies) / (voters[:, self.labels.role_of_bin] + _PRIOR)

    def save(self, folder: Path) -> None:
        super().save(folder)
        self._memory.write_parquet(folder / MEMORY)

    def load(self, folder: Path) -> None:
        super().load(folder)
        self.learn(pl.read_parquet(folder / MEMORY, glob=False), None, Context())


def _weights(similarities: np.ndarray, sharpness: float) -> np.ndarray:
    return np.exp(sharpness * (similarities - similarities[:, :1]))

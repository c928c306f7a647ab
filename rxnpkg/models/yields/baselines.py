"""What a yield model has to beat."""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from pydantic import PositiveInt
from safetensors.numpy import load_file, save_file

from rxnpkg.features.similarity import Index, largest
from rxnpkg.models.base import Context
from rxnpkg.models.yields.base import Examples, YieldModel, YieldOptions
from rxnpkg.models.yields.trials import Trials

_CELLS = 4_000_000  # likenesses held at once
_POWER = 4
_MEAN_WEIGHT = 0.4**_POWER  # the mean votes as a neighbour of this likeness would


class Mean(YieldModel):
    """Always the mean of the training rows."""

    def learn(self, train: Examples, validation: Examples | None, context: Context) -> None:
        pass

    def infer(self, trials: Trials) -> np.ndarray:
        return np.full(len(trials), self.mean)

    def save_learnt(self, folder: Path) -> None:
        pass

    def load_learnt(self, folder: Path) -> None:
        pass


class Neighbours(YieldModel):
    """A weighted mean of the rows that are most alike, in their molecules and in their conditions."""

    class Options(YieldOptions):
        neighbours: PositiveInt = 20
        rows: PositiveInt = 50_000
        """A larger dataset is sampled."""

    @property
    def features(self) -> tuple[str, ...]:
        return ("fingerprints",)

    def learn(self, train: Examples, validation: Examples | None, context: Context) -> None:
        if len(train) > self.options.rows:
            train = train[np.random.default_rng(context.seed).choice(len(train), self.options.rows, replace=False)]
        self._bits = train.trials.reactions.select("bits")
        self._index = Index(self._bits)
        self._rows = {
            "conditions": self.variables.matrix(train.trials.conditions),
            "condition": train.trials.condition,
            "reaction": train.trials.reaction,
            "measured": train.measured,
        }

    def infer(self, trials: Trials) -> np.ndarray:
        theirs = self._rows["conditions"].astype(float)
        vote = partial(self._vote, theirs, (theirs**2).sum(1))
        step = max(1, _CELLS // len(self._rows["measured"]))
        return np.concatenate([vote(trials[at : at + step]) for at in range(0, len(trials), step)])

    def _vote(self, theirs: np.ndarray, their_squares: np.ndarray, trials: Trials) -> np.ndarray:
        ours = self.variables.matrix(trials.conditions).astype(float)
        apart = (ours**2).sum(1)[:, None] + their_squares - 2 * ours @ theirs.T
        columns = len(self.variables.categories) + len(self.variables.numbers)
        conditions = np.exp(-apart.round(4) / (2 * max(columns, 1))).astype(np.float32)
        likeness = self._index.similarities(trials.reactions)[trials.reaction].take(self._rows["reaction"], 1)
        likeness *= conditions[trials.condition].take(self._rows["condition"], 1)
        nearest, likeness = largest(likeness, self.options.neighbours)
        weights = likeness.astype(float) ** _POWER
        votes = (weights * (self._rows["measured"][nearest] - self.mean)).sum(1)
        return self.mean + votes / (weights.sum(1) + _MEAN_WEIGHT)

    def save_learnt(self, folder: Path) -> None:
        self._bits.write_parquet(folder / "reactions.parquet")
        save_file(self._rows, folder / "rows.safetensors")

    def load_learnt(self, folder: Path) -> None:
        self._bits = pl.read_parquet(folder / "reactions.parquet", glob=False)
        self._index, self._rows = Index(self._bits), load_file(folder / "rows.safetensors")

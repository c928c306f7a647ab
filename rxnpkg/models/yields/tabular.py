"""Members that read a trial as one row of numbers: each factor's descriptors and its most telling bits."""

from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from safetensors.numpy import load_file, save_file

from rxnpkg.models.base import Context
from rxnpkg.models.yields.boosted import boost, load_booster
from rxnpkg.models.yields.factors import Factor
from rxnpkg.models.yields.members import SUBSTRATES, Design, Member
from rxnpkg.models.yields.trials import Trials

_BITS = 96  # of one factor
_ROUNDS = 200
_TREES = {"max_depth": 7, "colsample_bynode": 0.15, "subsample": 0.7, "max_bin": 32, "base_score": 0.0}


class Tabular(Member):
    substrate_bits: ClassVar[int] = _BITS

    def choose_columns(self, design: Design) -> None:
        self._state = {}
        for place, factor in enumerate(design.by_trial):
            having = factor.by_bit @ (np.bincount(factor.level) / len(factor.level))
            self._state[f"values.{place}"] = _telling(factor.values.T, np.ptp(factor.values, axis=0), None)
            most = self.substrate_bits if place < SUBSTRATES else _BITS
            self._state[f"bits.{place}"] = _telling(factor.by_bit, having * (1 - having), most)

    def columns(self, place: int, factor: Factor) -> np.ndarray:
        """[levels, columns]"""
        return np.hstack(
            [factor.values[:, self._state[f"values.{place}"]], factor.having(self._state[f"bits.{place}"])]
        )

    def encode(self, factors: list[Factor], first: int, count: int) -> np.ndarray:
        blocks = [self.columns(place, factor)[factor.level] for place, factor in enumerate(factors, first)]
        return np.hstack([*blocks, np.zeros((count, 1), np.float32)])  # so that there is always a column

    def table(self, design: Design) -> np.ndarray:
        """Chooses the columns, and gives them for every trial."""
        self.choose_columns(design)
        trials = design.trials
        reactions = self.encode(design.substrates, 0, len(trials.reactions))
        return side_by_side(reactions, self.encode(design.conditions, SUBSTRATES, len(trials.conditions)), trials)

    def save(self, folder: Path) -> None:
        save_file({name: np.ascontiguousarray(array) for name, array in self._state.items()}, self._file(folder))

    def load(self, folder: Path) -> None:
        self._state = load_file(self._file(folder))

    def _file(self, folder: Path) -> Path:
        return folder / f"{type(self).__name__.lower()}.safetensors"


def _telling(columns: Any, variety: np.ndarray, most: int | None) -> np.ndarray:
    """The most varied of [columns, levels], and only one of those that are copies of one another."""
    varied = np.flatnonzero(variety > 1e-4)
    probe = np.random.default_rng(0).random(columns.shape[1])
    varied = varied[np.unique(columns[varied] @ probe, return_index=True)[1]]
    return np.sort(varied[np.argsort(-variety[varied], kind="stable")[:most]])


class BoostedTrees(Tabular):
    def learn(self, design: Design, held_out: list[np.ndarray], context: Context) -> list[np.ndarray]:
        features, residuals = self.table(design), design.residuals
        # More rows bear more detail, from the same number of trees.
        params = _TREES | (
            {"eta": 0.05, "min_child_weight": 3}
            if len(features) < 20_000
            else {"eta": 0.1, "max_depth": 10, "min_child_weight": 20}
        )
        here = replace(context, boost=None)  # the perceptrons' workers may hold every CPU
        self._booster = boost(params, features, residuals, _ROUNDS, here)
        return [
            boost(params, features[~held], residuals[~held], _ROUNDS, here).inplace_predict(features[held])
            for held in held_out
        ]

    def combine(self, reactions: np.ndarray, conditions: np.ndarray, trials: Trials, start: np.ndarray) -> np.ndarray:
        return self._booster.inplace_predict(side_by_side(reactions, conditions, trials), validate_features=False)

    def save(self, folder: Path) -> None:
        super().save(folder)
        self._booster.save_model(folder / "trees.ubj")

    def load(self, folder: Path) -> None:
        super().load(folder)
        self._booster = load_booster(folder / "trees.ubj")


def side_by_side(reactions: np.ndarray, conditions: np.ndarray, trials: Trials) -> np.ndarray:
    return np.hstack([reactions[trials.reaction], conditions[trials.condition]])

"""Members that read a trial as one row of numbers: each factor's descriptors and its most telling bits."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from rxnpkg.models.base import Context
from rxnpkg.models.yields.boosted import boost, load_booster
from rxnpkg.models.yields.factors import Factor
from rxnpkg.models.yields.members import Design, Member

_BITS = 96  # of one factor
_SUBSTRATES = 2


class Tabular(Member):
    def table(self, design: Design) -> tuple[np.ndarray, np.ndarray]:
        """Chooses the columns, and gives them for the distinct reactions and conditions."""
        factors = [*design.substrates, *design.reagents]
        uses = [design.reaction] * _SUBSTRATES + [design.condition] * len(design.reagents)
        self._state = {}
        for place, (factor, used) in enumerate(zip(factors, uses, strict=True)):
            share = np.bincount(factor.level[used], minlength=len(factor)) / len(used)
            self._state[f"values.{place}"] = _telling(factor.values.T, np.ptp(factor.values, axis=0), None)
            having = factor.by_bit @ share
            self._state[f"bits.{place}"] = _telling(factor.by_bit, having * (1 - having), _BITS)
        return self._columns(design.substrates, 0, len(factors[0].level)), self._columns(
            design.reagents, _SUBSTRATES, design.conditions
        )

    def _columns(self, factors: list[Factor], first: int, count: int) -> np.ndarray:
        blocks = [np.zeros((count, int(first == 0)), np.float32)]  # so that there is always a column
        for place, factor in enumerate(factors, first):
            blocks.append(factor.values[:, self._state[f"values.{place}"]][factor.level])
            blocks.append(factor.having(self._state[f"bits.{place}"])[factor.level])
        return np.hstack(blocks)

    def of_reactions(self, factors: list[Factor]) -> np.ndarray:
        return self._columns(factors, 0, len(factors[0].level))

    def of_conditions(self, factors: list[Factor], count: int) -> np.ndarray:
        return self._columns(factors, _SUBSTRATES, count)

    def save(self, folder: Path) -> None:
        save_file(self._state, folder / f"{type(self).__name__.lower()}.safetensors")

    def load(self, folder: Path) -> None:
        self._state = load_file(folder / f"{type(self).__name__.lower()}.safetensors")


def _telling(columns: np.ndarray, variety: np.ndarray, most: int | None) -> np.ndarray:
    """The most varied of [columns, levels], one of each that are copies of one another."""
    varied = np.flatnonzero(variety > 1e-6)
    probe = np.random.default_rng(0).random(columns.shape[1])
    varied = varied[np.unique(columns[varied] @ probe, return_index=True)[1]]
    return np.sort(varied[np.argsort(-variety[varied], kind="stable")[:most]])


class Trees(Tabular):
    PARAMS = {
        "max_depth": 7,
        "eta": 0.05,
        "colsample_bynode": 0.15,
        "subsample": 0.7,
        "min_child_weight": 3,
        "max_bin": 32,
        "base_score": 0.0,
    }
    ROUNDS = 250

    def learn(
        self, design: Design, targets: np.ndarray, held_out: list[np.ndarray], context: Context
    ) -> list[np.ndarray]:
        reactions, conditions = self.table(design)
        features = np.hstack([reactions[design.reaction], conditions[design.condition]])
        self._booster = boost(self.PARAMS, features, targets, self.ROUNDS, context)
        here = replace(context, boost=None)
        return [
            boost(self.PARAMS, features[~held], targets[~held], self.ROUNDS, here).inplace_predict(features[held])
            for held in held_out
        ]

    def combine(
        self, reactions: np.ndarray, conditions: np.ndarray, reaction: np.ndarray, condition: np.ndarray
    ) -> np.ndarray:
        return self._booster.inplace_predict(np.hstack([reactions[reaction], conditions[condition]]))

    def save(self, folder: Path) -> None:
        super().save(folder)
        self._booster.save_model(folder / "trees.ubj")

    def load(self, folder: Path) -> None:
        super().load(folder)
        self._booster = load_booster(folder / "trees.ubj")

"""Gradient-boosted trees (Chen and Guestrin 2016) on fingerprints."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import xgboost
from pydantic import Field, PositiveFloat, PositiveInt

from rxnpkg.models.base import Context
from rxnpkg.models.yields.base import Examples
from rxnpkg.models.yields.ecfp import Fingerprinted, FingerprintModel
from rxnpkg.models.yields.trials import Trials

if TYPE_CHECKING:
    from optuna import Trial

_MOST_ROUNDS = 800
_STEP = 20  # rounds between looks at the validation rows


def boost(params: dict[str, Any], features: Any, labels: np.ndarray, rounds: int, context: Context) -> xgboost.Booster:
    """In this process, or on the context's workers."""
    params = {"seed": context.seed, "tree_method": "hist", **params}
    if context.boost is not None:
        return context.boost(params, features, labels, rounds)
    # Only the binned values are held, which is an eighth of the memory.
    return xgboost.train(params, xgboost.QuantileDMatrix(features, labels, max_bin=params.get("max_bin")), rounds)


def load_booster(file: Path) -> xgboost.Booster:
    # Requests are small, and waking a thread pool for each costs more than it saves.
    return xgboost.Booster({"nthread": 1}, model_file=file)


class Boosted(FingerprintModel):
    class Options(Fingerprinted):
        rounds: PositiveInt | None = None
        """By default, chosen on the validation rows."""
        depth: PositiveInt = 6
        learning_rate: PositiveFloat = 0.08
        column_share: float = Field(0.3, gt=0, le=1)
        leaf_rows: PositiveInt = 3

    @staticmethod
    def suggest(trial: "Trial") -> dict[str, Any]:
        return {
            "depth": trial.suggest_int("depth", 3, 10),
            "learning_rate": trial.suggest_float("learning_rate", 0.02, 0.2, log=True),
            "column_share": trial.suggest_float("column_share", 0.1, 0.8),
            "fingerprints": trial.suggest_categorical("fingerprints", ["concatenated", "summed"]),
        }

    @property
    def needs_validation(self) -> bool:
        return self.options.rounds is None

    def learn(self, train: Examples, validation: Examples | None, context: Context) -> None:
        params = {
            "max_depth": self.options.depth,
            "eta": self.options.learning_rate,
            "colsample_bytree": self.options.column_share,
            "min_child_weight": self.options.leaf_rows,
            "subsample": 0.8,
            "base_score": self.mean,
        }
        rounds = self.options.rounds or _MOST_ROUNDS
        self._booster = boost(params, self.matrix(train.trials), train.measured, rounds, context)
        if validation is not None and self.needs_validation:
            features, starts = self.matrix(validation.trials), range(0, rounds, _STEP)
            steps = [
                self._booster.inplace_predict(features, iteration_range=(at, at + _STEP)) - self.mean for at in starts
            ]
            errors = ((self.mean + np.cumsum(steps, axis=0) - validation.measured) ** 2).mean(axis=1)
            rounds = (int(errors.argmin()) + 1) * _STEP
            self._booster = self._booster[:rounds]
        self.settle(rounds=rounds)

    def infer(self, trials: Trials) -> np.ndarray:
        return self._booster.inplace_predict(self.matrix(trials))

    def save_learnt(self, folder: Path) -> None:
        self._booster.save_model(folder / "trees.ubj")

    def load_learnt(self, folder: Path) -> None:
        self._booster = load_booster(folder / "trees.ubj")

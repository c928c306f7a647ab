"""Gradient-boosted trees on fingerprints, one binary output for each bin."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
import xgboost
from pydantic import PositiveFloat, PositiveInt
from scipy import sparse
from scipy.special import expit

from rxnpkg.features.similarity import bit_matrix
from rxnpkg.models.base import Context
from rxnpkg.models.conditions.base import ConditionModel, ErrorReduction, Prediction, log_odds, with_sets
from rxnpkg.settings.base import Settings

if TYPE_CHECKING:
    from optuna import Trial

_TREES = "trees.ubj"


class Boosted(ConditionModel):
    class Options(Settings):
        rounds: PositiveInt = 100
        depth: PositiveInt = 6
        learning_rate: PositiveFloat = 0.2
        bits: PositiveInt = 4096
        """How many of the commonest fingerprint bits the trees see."""

    features = ("fingerprints",)

    @staticmethod
    def suggest(trial: "Trial") -> dict[str, Any]:
        return {"depth": trial.suggest_int("xgboost.depth", 4, 10)}

    def learn(self, train: pl.DataFrame, validation: pl.DataFrame | None, context: Context) -> None:
        counts = bit_matrix(train).sum(axis=0)
        self._bits = np.sort(np.argsort(-counts, kind="stable")[: min(self.options.bits, np.count_nonzero(counts))])
        truth = self.labels.encode(train)
        used, recorded = truth.bins, truth.recorded[:, self.labels.role_of_bin]
        start = log_odds(self.labels.frequencies)

        def gradients(margins: np.ndarray, _: xgboost.DMatrix) -> tuple[np.ndarray, np.ndarray]:
            """Cross-entropy, in which a role that a row does not record teaches nothing."""
            chances = expit(margins + start)
            return (chances - used) * recorded, chances * (1 - chances) * recorded

        parameters = {
            "max_depth": self.options.depth,
            "eta": self.options.learning_rate,
            "max_delta_step": 2,
            "colsample_bytree": 0.3,
            "base_score": 0,
            "seed": context.seed,
        }
        matrix = xgboost.DMatrix(self._matrix(train), used)
        self._trees = xgboost.train(parameters, matrix, self.options.rounds, obj=gradients)
        if validation is not None:
            score = ErrorReduction(self.labels.encode(validation), self.labels)
            stops = range(self.options.rounds, 0, -10)
            self.settle(rounds=max(stops, key=lambda rounds: score(self._bins(validation, rounds))))
            self._trees = self._trees[: self.options.rounds]

    def infer(self, rows: pl.DataFrame) -> Prediction:
        return with_sets(self._bins(rows, self.options.rounds), self.labels)

    def _bins(self, rows: pl.DataFrame, rounds: int) -> np.ndarray:
        margins = self._trees.inplace_predict(self._matrix(rows), iteration_range=(0, rounds), predict_type="margin")
        return expit(margins + log_odds(self.labels.frequencies))

    def _matrix(self, rows: pl.DataFrame) -> sparse.csr_matrix:
        return sparse.csr_matrix(bit_matrix(rows)[:, self._bits])

    def save(self, folder: Path) -> None:
        super().save(folder)
        self._trees.set_attr(bits=" ".join(map(str, self._bits)))
        self._trees.save_model(folder / _TREES)

    def load(self, folder: Path) -> None:
        super().load(folder)
        self._trees = xgboost.Booster(model_file=folder / _TREES)
        self._bits = np.array(self._trees.attributes()["bits"].split(), dtype=np.int64)  # type: ignore[union-attr]

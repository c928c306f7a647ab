"""A random forest and a support vector machine on fingerprints."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import skops.io
from pydantic import Field, PositiveFloat, PositiveInt
from scipy import sparse
from sklearn.ensemble import RandomForestRegressor
from sklearn.svm import SVR

from rxnpkg.errors import RxnError
from rxnpkg.models.base import Context
from rxnpkg.models.yields.base import Examples
from rxnpkg.models.yields.ecfp import Fingerprinted, FingerprintModel
from rxnpkg.models.yields.trials import Trials

if TYPE_CHECKING:
    from optuna import Trial

_DENSE_CELLS = 50_000_000  # up to here a dense matrix is small, and scikit-learn is far quicker with it
_FILE = "estimator.skops"


class Estimator(FingerprintModel):
    most_rows: ClassVar[int]
    trusted: ClassVar[list[str]] = []  # types that skops loads only when told to

    def estimator(self, seed: int) -> Any:
        raise NotImplementedError

    def learn(self, train: Examples, validation: Examples | None, context: Context) -> None:
        if len(train) > self.most_rows:
            raise RxnError(f"This model takes up to {self.most_rows:,} rows, not {len(train):,}: try xgboost")
        matrix = self.matrix(train.trials)
        used = _distinct_columns(matrix)
        self._state: dict[str, Any] = {"used": used, "dense": len(train) * len(used) <= _DENSE_CELLS}
        targets = (train.measured - self.mean) / self.spread
        self._state["estimator"] = self.estimator(context.seed).fit(self._features(matrix), targets)

    def infer(self, trials: Trials) -> np.ndarray:
        return self.mean + self.spread * self._state["estimator"].predict(self._features(self.matrix(trials)))

    def _features(self, matrix: sparse.csr_matrix) -> Any:
        used = matrix[:, self._state["used"]]
        return used.toarray() if self._state["dense"] else used

    def save_learnt(self, folder: Path) -> None:
        skops.io.dump(self._state, folder / _FILE)

    def load_learnt(self, folder: Path) -> None:
        self._state = skops.io.load(folder / _FILE, trusted=self.trusted)


def _distinct_columns(matrix: sparse.csr_matrix) -> np.ndarray:
    """A screen repeats a few molecules, so most of its bits are copies of one another."""
    probe = np.random.default_rng(0).random(matrix.shape[0])
    return np.sort(np.unique(probe @ matrix, return_index=True)[1]).astype(np.int32)


class Forest(Estimator):
    class Options(Fingerprinted):
        trees: PositiveInt = 200
        column_share: float = Field(0.3, gt=0, le=1)
        leaf_rows: PositiveInt = 1

    most_rows = 100_000
    trusted: ClassVar[list[str]] = ["sklearn.tree._tree.Tree"]

    @staticmethod
    def suggest(trial: "Trial") -> dict[str, Any]:
        return {
            "column_share": trial.suggest_float("column_share", 0.05, 0.6),
            "leaf_rows": trial.suggest_int("leaf_rows", 1, 8, log=True),
        }

    def estimator(self, seed: int) -> RandomForestRegressor:
        options = self.options
        return RandomForestRegressor(
            options.trees, max_features=options.column_share, min_samples_leaf=options.leaf_rows, random_state=seed
        )


class SupportVectors(Estimator):
    class Options(Fingerprinted):
        penalty: PositiveFloat = 3.0
        """scikit-learn's C, for yields of unit variance."""

    most_rows = 20_000

    @staticmethod
    def suggest(trial: "Trial") -> dict[str, Any]:
        return {"penalty": trial.suggest_float("penalty", 0.1, 30, log=True)}

    def estimator(self, seed: int) -> SVR:
        return SVR(C=self.options.penalty)

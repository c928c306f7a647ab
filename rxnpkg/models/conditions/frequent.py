"""The paper's dummy: always the commonest conditions."""

import numpy as np
import polars as pl

from rxnpkg.models.base import Context
from rxnpkg.models.conditions.base import ConditionModel, Prediction


class Frequent(ConditionModel):
    def learn(self, train: pl.DataFrame, validation: pl.DataFrame | None, context: Context) -> None:
        """The label space has counted all there is to learn."""

    def infer(self, rows: pl.DataFrame) -> Prediction:
        return Prediction(*(np.tile(f, (len(rows), 1)) for f in (self.labels.frequencies, self.labels.set_frequencies)))

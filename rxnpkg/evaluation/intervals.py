"""Split-conformal intervals for yields, calibrated apart for each level of novelty."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from rxnpkg.models.yields.base import Errors, Examples
from rxnpkg.models.yields.novelty import Level, Novelty

COVERAGE = 0.9

_FEWEST_ERRORS = 15
_VARIED = 30  # reactions, from which their yields' range says something about a new one's


def _scale(predicted: np.ndarray) -> np.ndarray:
    """Errors shrink towards either end of the range, as a proportion's do."""
    share = (predicted / 100).clip(0.05, 0.95)
    return 2 * np.sqrt(share * (1 - share))


@dataclass(frozen=True)
class Intervals:
    """A level that has too few errors takes the width of the next newer one, or else the `prior` range."""

    widths: list[float | None]  # for each `Level`, either side of a prediction of 50%
    prior: list[float]  # holds 90% of yields, whatever a model says

    @classmethod
    def of(cls, errors: Errors, learnt: Examples) -> Self:
        scores = np.abs(errors.measured - errors.predicted) / _scale(errors.predicted)
        widths: list[float | None] = []
        for level in Level:
            found = np.sort(scores[errors.level == level])
            rank = math.ceil((len(found) + 1) * COVERAGE)
            widths.append(float(found[rank - 1]) if len(found) >= _FEWEST_ERRORS else None)
        tails = [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]
        varied = len(learnt.trials.reactions) >= _VARIED
        return cls(widths, np.quantile(learnt.measured, tails).tolist() if varied else [0.0, 100.0])

    def around(self, predicted: np.ndarray, novelty: Novelty) -> tuple[np.ndarray, np.ndarray]:
        """The low and high ends."""
        widths = np.array([next((w for w in self.widths[level:] if w is not None), np.nan) for level in Level])
        width = widths[novelty.level]
        width = np.where(novelty.new_reagent, np.maximum(width, widths[Level.NEW_REAGENT]), width)
        width *= _scale(predicted)
        low = np.where(np.isnan(width), np.minimum(predicted, self.prior[0]), predicted - width)
        high = np.where(np.isnan(width), np.maximum(predicted, self.prior[1]), predicted + width)
        return low.clip(0, 100), high.clip(0, 100)

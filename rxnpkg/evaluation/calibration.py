"""Makes a model's chances mean what they say, and measures how far they do."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from rxnpkg.data.labels import INCOMPLETE, Labels, LabelSpace
from rxnpkg.features.similarity import largest
from rxnpkg.models.conditions.base import Prediction, log_odds

_SETS = "sets"
_UNCHANGED = [1.0, 0.0]
_SHOWN = 3  # the calibration is fitted on the guesses that people look at


@dataclass(frozen=True)
class Calibration:
    """Platt scaling: a slope and a shift of the log odds for each role, and for the sets. It keeps every order."""

    lines: dict[str, list[float]]

    @classmethod
    def fit(cls, prediction: Prediction, truth: Labels, labels: LabelSpace) -> Self:
        lines = {}
        for (role, span), recorded in zip(labels.spans.items(), truth.recorded.T, strict=True):
            guesses, chances = largest(prediction.bins[recorded, span], _SHOWN)
            lines[role] = _line(chances, np.take_along_axis(truth.bins[recorded, span], guesses, axis=1))
        complete = truth.sets != INCOMPLETE
        guesses, chances = largest(prediction.sets[complete], _SHOWN)
        return cls(lines | {_SETS: _line(chances, guesses == truth.sets[complete, None])})

    def bins(self, chances: np.ndarray, labels: LabelSpace) -> np.ndarray:
        slopes, shifts = np.array([self.lines.get(role, _UNCHANGED) for role in labels.roles]).T
        return expit(log_odds(chances) * slopes[labels.role_of_bin] + shifts[labels.role_of_bin])

    def sets(self, likeliest: np.ndarray) -> np.ndarray:
        """For each row's likeliest sets, in order. They exclude each other, so their chances add up to 1 at most."""
        slope, shift = self.lines.get(_SETS, _UNCHANGED)
        chances = expit(log_odds(likeliest) * slope + shift)
        chances /= chances[:, :_SHOWN].sum(axis=1, keepdims=True).clip(min=1)
        return np.diff(chances.cumsum(axis=1).clip(max=1), axis=1, prepend=0)


def _line(chances: np.ndarray, outcomes: np.ndarray) -> list[float]:
    """Logistic regression, drawn towards changing nothing so that a few rows cannot make it wild."""
    from scipy.optimize import minimize  # slow to load, and predicting does without it

    x, y = log_odds(chances).ravel().astype(float), outcomes.ravel()

    def loss(line: np.ndarray) -> float:
        z = line[0] * x + line[1]
        return float(np.sum(np.logaddexp(0, z) - y * z) + 2 * np.sum((line - _UNCHANGED) ** 2))

    return minimize(loss, np.array(_UNCHANGED), bounds=[(0.05, None), (None, None)]).x.tolist()


def calibration_error(chances: np.ndarray, outcomes: np.ndarray, weights: np.ndarray) -> float:
    """The mean gap between stated chance and observed frequency, over ten equal bands of chance."""
    bands = np.minimum(chances * 10, 9).astype(int)
    return float(np.abs(np.bincount(bands, weights * (chances - outcomes))).sum() / weights.sum())

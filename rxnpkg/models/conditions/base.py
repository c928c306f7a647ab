"""What every conditions model predicts, and how the paper scores it."""

from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import logit, softmax

from rxnpkg.data.labels import Labels, LabelSpace
from rxnpkg.features.fingerprints import without_each_atom
from rxnpkg.models.base import Context, Model

_LEAST = 1e-20  # keeps a set of the right family ahead of any of another


@dataclass(frozen=True)
class Prediction:
    bins: np.ndarray  # [rows, bins] the chance that each is used; a role may use several, as a solvent mixture does
    sets: np.ndarray  # [rows, sets] the chance of each known set


class ConditionModel(Model):
    labels: LabelSpace

    def fit(self, train: pl.DataFrame, validation: pl.DataFrame | None, context: Context) -> None:
        self.labels = LabelSpace.fit(train, self.chemistry)
        self.learn(train, validation, context)

    @abstractmethod
    def learn(self, train: pl.DataFrame, validation: pl.DataFrame | None, context: Context) -> None:
        """`fit`, once `labels` is there."""

    @abstractmethod
    def infer(self, rows: pl.DataFrame) -> Prediction:
        """`predict`, with every family's sets."""

    def predict(self, rows: pl.DataFrame) -> Prediction:
        prediction = self.infer(rows)
        if len(self.labels.set_roles) == 1:
            return prediction
        sets = (prediction.sets + _LEAST) * self.labels.offered(rows["family"])
        return Prediction(prediction.bins, sets / sets.sum(axis=1, keepdims=True).clip(min=_LEAST))

    def activations(self, row: pl.DataFrame) -> np.ndarray:
        """For each atom of one row's molecules, how far the prediction moves without that atom's bits."""
        bits = without_each_atom(row)
        hidden = row[[0] * len(bits)].with_columns(bits=pl.Series(bits))
        return np.abs(self.predict(hidden).bins - self.predict(row).bins).sum(axis=1)

    def save(self, folder: Path) -> None:
        self.labels.save(folder)

    def load(self, folder: Path) -> None:
        self.labels = LabelSpace.load(folder)


def log_odds(chances: np.ndarray) -> np.ndarray:
    return logit(chances.clip(1e-5, 1 - 1e-5))


def with_sets(bins: np.ndarray, labels: LabelSpace) -> Prediction:
    """Ranks the known sets for a model that predicts only bins.

    Each set's frequency is scaled by how much likelier than usual its bins are. The roles' evidence overlaps,
    so it counts half. Only sets that someone has run can come out, which keeps them coherent.
    """
    evidence = (log_odds(bins) - log_odds(labels.frequencies)).astype(np.float32) @ labels.set_bins.T
    return Prediction(bins, softmax(np.log(labels.set_frequencies) + evidence / 2, axis=1))


def hits(bins: np.ndarray, truth: Labels, labels: LabelSpace, k: int = 1) -> np.ndarray:
    """[rows, roles] whether one of the `k` likeliest bins was used.

    `other` names no reagent that a chemist could take from the shelf, so it is never a guess and never a hit.
    """
    found = []
    for span in labels.spans.values():
        named = slice(span.start, span.stop - 1)
        guesses = np.argsort(-bins[:, named], axis=1, kind="stable")[:, :k]
        found.append(np.take_along_axis(truth.bins[:, named], guesses, axis=1).any(axis=1))
    return np.stack(found, axis=1)


def error_reduction(ours: np.ndarray, dummy: np.ndarray) -> float:
    """The paper's AER, from each role's errors. A role in which the dummy makes none is left out: NaN if all are."""
    return float(np.mean(1 - ours[dummy > 0] / dummy[dummy > 0])) if dummy.any() else np.nan


class ErrorReduction:
    """Top-1 AER on some validation rows, as a function of their predicted bins."""

    def __init__(self, truth: Labels, labels: LabelSpace) -> None:
        self._truth, self._labels = truth, labels
        self._dummy = self._errors(np.broadcast_to(labels.frequencies, truth.bins.shape))

    def _errors(self, bins: np.ndarray) -> np.ndarray:
        return (self._truth.recorded & ~hits(bins, self._truth, self._labels)).sum(axis=0)

    def __call__(self, bins: np.ndarray) -> float:
        return error_reduction(self._errors(bins), self._dummy) if self._dummy.any() else 0.0

"""The interface of every model, from a table of frequencies to a transformer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import polars as pl

from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.settings.base import Settings

if TYPE_CHECKING:
    from optuna import Trial

    from rxnpkg.training.job import Job, Outcome


def train_here(job: "Job") -> "Outcome":
    from rxnpkg.training.loop import fit

    return fit(job)


@dataclass(frozen=True)
class Context:
    """What a model may use while it learns, and does not keep."""

    seed: int = 0
    workers: int = 1
    trainer: Callable[["Job"], "Outcome"] = train_here  # in this process, or on workers
    boost: Callable[..., Any] | None = None  # stands in for `xgboost.train` when there are several workers
    pretrained: str | None = None  # a bundle's or other model's local folder, or a hub name
    # Featurized training rows beyond those that `fit` is given, for a model that `streams`.
    overflow: Sequence[Callable[[], pl.DataFrame]] = ()


class Model(ABC):
    """Rows are a dataset's columns, plus those of the model's `features`."""

    class Options(Settings):
        """A model's own settings."""

    takes_pretrained: ClassVar[bool] = False
    streams: ClassVar[bool] = False  # whether it can learn from more rows than memory holds

    def __init__(self, options: Any, chemistry: Chemistry) -> None:
        self.options = options
        self.chemistry = chemistry

    @property
    def features(self) -> tuple[str, ...]:
        """Keys of `features.featurize.FEATURIZERS`."""
        return ()

    @staticmethod
    def suggest(trial: "Trial") -> dict[str, Any]:
        """Options for one trial of a sweep."""
        return {}

    @classmethod
    def inherit(cls, manifest: dict[str, Any]) -> dict[str, Any]:
        """The options that starting from the bundle with this manifest implies, such as its network's shape."""
        return {}

    @abstractmethod
    def fit(self, train: pl.DataFrame, validation: pl.DataFrame | None, context: Context) -> None:
        """Learns from `train`.

        What it chooses on `validation`, such as the number of epochs, it `settle`s into its options. A new
        model with those options can then learn from all rows, with no validation.
        """

    @abstractmethod
    def predict(self, rows: pl.DataFrame) -> Any: ...

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Writes what was learnt, never as a pickle. The bundle keeps the options."""

    @abstractmethod
    def load(self, folder: Path) -> None: ...

    def settle(self, **chosen: Any) -> None:
        self.options = self.options.model_copy(update=chosen)

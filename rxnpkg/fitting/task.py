"""What `train`, `tune` and `evaluate` need to know of a task."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar

import numpy as np
import polars as pl

from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.data.splits import Split
from rxnpkg.inference.bundle import Bundle
from rxnpkg.models import catalog
from rxnpkg.models.base import Context

_TASKS = {"conditions": "rxnpkg.fitting.conditions:Conditions", "yield": "rxnpkg.fitting.yields:Yields"}


@dataclass(frozen=True)
class Scored:
    """Held-out results.

    `metrics["summary"]` is what every listing shows: `{"metric": column, "model": name, "rows": count,
    "scores": {model or baseline: {column: value}}}`. A higher `metric` is better.
    """

    metrics: dict[str, Any]
    report: str  # HTML


@dataclass(frozen=True)
class Fitted(Scored):
    options: dict[str, Any]  # of the model that ships
    manifest: dict[str, Any]  # what the task's bundle class needs to know
    held_out: pl.DataFrame  # `id` and `merit` of each test row, as `Task.merits` defines it


class Task(ABC):
    name: ClassVar[str]
    metric: ClassVar[str]  # what `validate` returns
    default_splits: ClassVar[tuple[str, ...]]  # the first that applies is used
    baselines: ClassVar[tuple[str, ...]]
    sweep: ClassVar[tuple[str, ...]]  # the models that `tune` tries by default
    streaming_model: ClassVar[str]  # the default for more rows than memory holds

    def __init__(self, chemistry: Chemistry) -> None:
        self.chemistry = chemistry

    def create(self, model: str, options: dict[str, Any] | None = None) -> Any:
        return catalog.create(self.name, model, options or {}, self.chemistry)

    @abstractmethod
    def usable(self, rows: pl.DataFrame, basis: str | None = None) -> pl.DataFrame:
        """The rows that this task can learn from. `basis` is the user's choice among yield bases."""

    @abstractmethod
    def teaches(self, usable: pl.DataFrame) -> pl.Expr:
        """Which other rows are usable, as these are."""

    @abstractmethod
    def default_model(self, rows: pl.DataFrame) -> str: ...

    @abstractmethod
    def validate(
        self,
        model: str,
        options: dict[str, Any],
        train: pl.DataFrame,
        validation: pl.DataFrame,
        context: Context,
    ) -> float:
        """One trial of a sweep: learns from `train`, and returns `metric` on `validation`."""

    @abstractmethod
    def fit(
        self,
        model: str,
        options: dict[str, Any],
        rows: pl.DataFrame,
        split: Split,
        context: Context,
        folder: Path,
    ) -> Fitted:
        """Scores the model beside the baselines on each fold, then saves one that learnt from all rows.

        Rows come with fingerprints, and with the features of the model and of the baselines.
        """

    @abstractmethod
    def evaluate(self, bundle: Bundle, rows: pl.DataFrame) -> Scored:
        """Scores a bundle on other rows, beside baselines that learn from the bundle's own."""

    @abstractmethod
    def merits(self, bundle: Bundle, rows: pl.DataFrame) -> np.ndarray:
        """How well a bundle predicts each row, higher being better, so that two can be compared row by row."""


def task_named(name: str, chemistry: Chemistry) -> Task:
    return resolve_name(_TASKS[name])(chemistry)

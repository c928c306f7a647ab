"""One model for each condition, which Zhang et al. (2025) call selected-condition models."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pydantic import Field

from rxnpkg import storage
from rxnpkg.errors import RxnError
from rxnpkg.models import catalog
from rxnpkg.models.base import Context
from rxnpkg.models.yields.base import Errors, Examples, YieldModel, YieldOptions
from rxnpkg.models.yields.trials import Condition, Trials, condition_of

_FEWEST_ROWS = 20
_MOST_MODELS = 100


class PerCondition(YieldModel):
    """It has no answer for a condition with too few rows for a model of its own."""

    class Options(YieldOptions):
        model: str = "bert"
        options: dict[str, Any] = Field(default_factory=dict)
        """That model's own."""

    def _new(self, options: dict[str, Any] | None = None) -> YieldModel:
        return catalog.create("yield", self.options.model, options or self.options.options, self.chemistry)

    @property
    def takes_pretrained(self) -> bool:  # type: ignore[override]
        return self._new().takes_pretrained

    @property
    def features(self) -> tuple[str, ...]:
        return self._new().features

    @property
    def needs_validation(self) -> bool:
        return self._new().needs_validation

    def learn(self, train: Examples, validation: Examples | None, context: Context) -> None:
        counts = np.bincount(train.trials.condition)
        common = [one for one, rows in zip(train.trials.conditions, counts, strict=True) if rows >= _FEWEST_ROWS]
        if not 0 < len(common) <= _MOST_MODELS:
            raise RxnError(
                f"per-condition needs 1 to {_MOST_MODELS} conditions that have {_FEWEST_ROWS} rows each, and there "
                f"are {len(common)}"
            )
        self._models = {condition: self._new() for condition in common}
        for condition, model in self._models.items():
            held_out = None
            if validation is not None and (here := _under(validation.trials, condition)).any():
                held_out = validation[here]
            model.fit_examples(train[_under(train.trials, condition)], held_out, context)
        # A new fit has one set of options for all conditions, so each choice becomes its median.
        settled = [model.options.model_dump() for model in self._models.values()]
        self.settle(options={name: _middle([one[name] for one in settled]) for name in settled[0]})

    def rehearse(self, rows: pl.DataFrame, context: Context) -> list[Errors]:
        return []

    def infer(self, trials: Trials) -> np.ndarray:
        predicted = np.full(len(trials), np.nan)
        for condition in self._models.keys() & set(trials.conditions):
            here = _under(trials, condition)
            predicted[here] = self._models[condition].infer(trials[here])
        return predicted

    def save_learnt(self, folder: Path) -> None:
        listed = [{"condition": dict(one), "options": m.options.model_dump()} for one, m in self._models.items()]
        storage.write_json(folder / "conditions.json", listed)
        for number, model in enumerate(self._models.values()):
            model.save(folder / str(number))

    def load_learnt(self, folder: Path) -> None:
        self._models = {}
        for number, saved in enumerate(storage.read_json(folder / "conditions.json")):
            model = self._new(saved["options"])
            model.load(folder / str(number))
            self._models[condition_of(saved["condition"], saved["condition"])] = model


def _under(trials: Trials, condition: Condition) -> np.ndarray:
    return np.array([one == condition for one in trials.conditions])[trials.condition]


def _middle(values: list[Any]) -> Any:
    return sorted(values)[len(values) // 2] if isinstance(values[0], int) else values[0]

"""What all yield models share."""

import json
from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, ClassVar, Self

import numpy as np
import polars as pl
from pydantic import Field
from safetensors.numpy import load_file, save_file

from rxnpkg import storage
from rxnpkg.errors import RxnError
from rxnpkg.models.base import Context, Model
from rxnpkg.models.yields.inputs import Inputs
from rxnpkg.models.yields.novelty import Seen, rehearsals
from rxnpkg.models.yields.trials import COLUMNS, Condition, Trials, condition_of
from rxnpkg.settings.base import Many, Settings

MOST_KNOWN = 500  # conditions of a family that a model can recommend

_CHUNK = 4096  # trials predicted at once
_REHEARSED = 20_000  # rows over all rehearsals, past which more would tell nothing new


class YieldOptions(Settings):
    columns: Annotated[list[str], Many] = Field(default_factory=list)
    """Columns of your own to learn from, of numbers or of categories."""


@dataclass(frozen=True)
class Examples:
    trials: Trials
    measured: np.ndarray  # [trials] percent

    def __len__(self) -> int:
        return len(self.measured)

    def __getitem__(self, which: np.ndarray) -> "Examples":
        return Examples(self.trials[which], self.measured[which])


@dataclass(frozen=True)
class Errors:
    """Predictions for rows that were not learnt from, and how new each was."""

    level: np.ndarray
    predicted: np.ndarray
    measured: np.ndarray

    @classmethod
    def joined(cls, parts: "Sequence[Errors]") -> Self:
        columns = ([vars(part)[name] for part in parts] or [[]] for name in ("level", "predicted", "measured"))
        joined = [np.concatenate(column) for column in columns]
        return cls(*(column[np.isfinite(joined[1])] for column in joined))


def rehearsal_count(rows: int, most: int) -> int:
    return min(most, max(1, _REHEARSED // rows))


class YieldModel(Model):
    """Predicts in percent, and NaN where it cannot."""

    Options: ClassVar[type[Settings]] = YieldOptions  # type: ignore[assignment]

    variables: Inputs
    seen: Seen
    mean: float
    spread: float
    known: dict[str, list[Condition]]  # each family's commonest conditions
    own_errors: Sequence[Errors] = ()  # of rehearsals that were part of learning

    @abstractmethod
    def learn(self, train: Examples, validation: Examples | None, context: Context) -> None: ...

    @abstractmethod
    def infer(self, trials: Trials) -> np.ndarray: ...

    @abstractmethod
    def save_learnt(self, folder: Path) -> None: ...

    @abstractmethod
    def load_learnt(self, folder: Path) -> None: ...

    @property
    def needs_validation(self) -> bool:
        """Whether `fit` chooses anything on validation rows. If not, it may as well learn from them."""
        return False

    @property
    def columns(self) -> tuple[str, ...]:
        """Those that make up a condition."""
        return tuple(dict.fromkeys((*COLUMNS, *self.options.columns)))

    def examples(self, rows: pl.DataFrame) -> Examples:
        return Examples(Trials.stated(rows, self.columns), rows["yield_percent"].to_numpy())

    def fit(self, train: pl.DataFrame, validation: pl.DataFrame | None, context: Context) -> None:
        for column in self.options.columns:
            if column not in train.columns:
                raise RxnError(f"columns: the dataset has no column called {column!r}")
            if column == "yield_percent":
                raise RxnError("columns: yield_percent is what the model predicts, so it cannot be an input")
        self.fit_examples(self.examples(train), None if validation is None else self.examples(validation), context)

    def fit_examples(self, train: Examples, validation: Examples | None, context: Context) -> None:
        self.variables = Inputs.of(train.trials)
        self.seen = Seen.of(train.trials, self.variables)
        self.mean, self.spread = float(train.measured.mean()), max(float(train.measured.std()), 1.0)
        self.known = _commonest(train.trials)
        self.learn(train, validation, context)

    def predict(self, rows: pl.DataFrame) -> np.ndarray:
        return self.predict_trials(Trials.stated(rows, self.columns))

    def predict_trials(self, trials: Trials) -> np.ndarray:
        starts = range(0, len(trials), _CHUNK)
        chunks = [trials] if len(starts) == 1 else (trials[start : start + _CHUNK] for start in starts)
        return np.concatenate([self.infer(chunk) for chunk in chunks], dtype=float).clip(0, 100)

    def errors(self, rows: Examples) -> Errors:
        return Errors(self.seen.novelty(rows.trials).level, self.predict_trials(rows.trials), rows.measured)

    def rehearse(self, rows: pl.DataFrame, context: Context) -> list[Errors]:
        """The errors of copies that learn from parts of `rows`, which this model was fitted on."""
        examples, found = self.examples(rows), []
        for held, _ in rehearsals(examples.trials, self.variables, rehearsal_count(len(rows), 4), context.seed):
            copy = type(self)(self.options, self.chemistry)
            copy.fit_examples(examples[~held], None, replace(context, boost=None))
            found.append(copy.errors(examples[held]))
        return found

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        known = {family: [dict(one) for one in conditions] for family, conditions in self.known.items()}
        shared = {"mean": self.mean, "spread": self.spread, "inputs": asdict(self.variables), "known": known}
        storage.write_json(folder / "yields.json", json.loads(json.dumps(shared, default=str)))
        save_file({"keys": np.array(sorted(self.seen.keys), np.int64)}, folder / "seen.safetensors")
        self.save_learnt(folder)

    def load(self, folder: Path) -> None:
        shared = storage.read_json(folder / "yields.json")
        self.mean, self.spread, self.variables = shared["mean"], shared["spread"], Inputs(**shared["inputs"])
        self.known = {family: [condition_of(one, one) for one in many] for family, many in shared["known"].items()}
        self.seen = Seen(load_file(folder / "seen.safetensors")["keys"].tolist(), self.variables)
        self.load_learnt(folder)


def _commonest(trials: Trials) -> dict[str, list[Condition]]:
    counts: dict[str, Counter[int]] = defaultdict(Counter)
    for family, condition in zip(trials.reactions["family"][trials.reaction], trials.condition.tolist(), strict=True):
        if trials.conditions[condition]:
            counts[family][condition] += 1
    return {
        family: [trials.conditions[condition] for condition, _ in found.most_common(MOST_KNOWN)]
        for family, found in counts.items()
    }

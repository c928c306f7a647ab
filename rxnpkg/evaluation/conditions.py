"""Scores of conditions models: the paper's, and those of whole sets and of calibration."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from rxnpkg.data.labels import INCOMPLETE
from rxnpkg.evaluation.bootstrap import interval
from rxnpkg.evaluation.calibration import Calibration, calibration_error
from rxnpkg.features.similarity import FAR, largest
from rxnpkg.models.conditions.base import ConditionModel, error_reduction, hits

DUMMY = "frequent"
HEADLINE = "top-1 AER"
_ROLE_TOPS, _SET_TOPS = (1, 3), (1, 3, 10)
_CHUNK = 2000  # rows whose chances for every set are held at once


def outcomes(model: ConditionModel, calibration: Calibration, rows: pl.DataFrame) -> pl.DataFrame:
    """For each row: `<role>@<k>` and `set@<k>` hits, and the chance that the model gave its first guess.

    They are null where the row does not record that role, or not all of a set.
    """
    return pl.concat([_outcomes(model, calibration, chunk) for chunk in rows.iter_slices(_CHUNK)])


def _outcomes(model: ConditionModel, calibration: Calibration, rows: pl.DataFrame) -> pl.DataFrame:
    labels, prediction = model.labels, model.predict(rows)
    truth = labels.encode(rows)
    columns: dict[str, np.ndarray] = {}
    chances = calibration.bins(prediction.bins, labels)
    found = {k: hits(prediction.bins, truth, labels, k) for k in _ROLE_TOPS}
    for number, (role, span) in enumerate(labels.spans.items()):
        values = {k: found[k][:, number] for k in _ROLE_TOPS} | {"chance": chances[:, span][:, :-1].max(axis=1)}
        columns |= {f"{role}@{k}": np.where(truth.recorded[:, number], v, np.nan) for k, v in values.items()}
    guesses, likeliest = largest(prediction.sets, max(_SET_TOPS))
    right = guesses == truth.sets[:, None]
    values = {k: right[:, :k].any(axis=1) for k in _SET_TOPS} | {"chance": calibration.sets(likeliest)[:, 0]}
    columns |= {f"set@{k}": np.where(truth.sets != INCOMPLETE, v, np.nan) for k, v in values.items()}
    return pl.DataFrame(columns, nan_to_null=True)


def merits(outcome: pl.DataFrame) -> np.ndarray:
    """The share of each row's recorded roles that the first guess gets right."""
    return (
        outcome.select(pl.mean_horizontal(f"{role}@1" for role in _roles(outcome))).to_series().fill_null(0).to_numpy()
    )


def _roles(outcome: pl.DataFrame) -> list[str]:
    return [
        name.removesuffix("@chance") for name in outcome.columns if name.endswith("@chance") and name != "set@chance"
    ]


Score = Callable[[np.ndarray], float]  # of a weight for each row


@dataclass(frozen=True)
class _Scores:
    outcome: pl.DataFrame
    dummy: pl.DataFrame

    def accuracy(self, column: str) -> Score:
        right, recorded = (
            self.outcome[column].fill_null(0).to_numpy(),
            self.outcome[column].is_not_null().to_numpy(),
        )
        return lambda weights: (weights @ right) / (weights @ recorded)

    def aer(self, k: int) -> Score:
        columns = [f"{role}@{k}" for role in _roles(self.dummy)]
        ours, dummy = (1 - frame[columns].fill_null(1).to_numpy() for frame in (self.outcome, self.dummy))
        return lambda weights: error_reduction(weights @ ours, weights @ dummy)

    def calibration(self, names: Sequence[str]) -> Score:
        """Of the first guesses for these roles, or for whole sets, taken together."""
        chances, right = (self.outcome[[f"{n}@{k}" for n in names]].to_numpy() for k in ("chance", 1))
        row, column = np.nonzero(~np.isnan(chances))
        chances, right = chances[row, column], right[row, column]
        return lambda weights: calibration_error(chances, right, weights[row])

    def overall(self) -> dict[str, Score]:
        return {
            **{f"top-{k} AER": self.aer(k) for k in _ROLE_TOPS},
            **{f"set top-{k}": self.accuracy(f"set@{k}") for k in _SET_TOPS},
            "role calibration error": self.calibration(_roles(self.outcome)),
            "set calibration error": self.calibration(["set"]),
        }


def metrics(model: str, by_model: Mapping[str, pl.DataFrame], test: pl.DataFrame) -> dict[str, Any]:
    """Every model's `outcomes` on the same `test` rows, which have a `product` and a `similarity` to training."""
    products, far = test["product"].to_numpy(), test["similarity"].to_numpy() < FAR
    scores = {name: _Scores(outcome, by_model[DUMMY]) for name, outcome in by_model.items()}
    result: dict[str, Any] = {}
    for part, chosen in {"all": np.ones(len(test), bool), "far": far}.items():
        if not chosen.any():
            continue
        overall = {
            name: _Scores(s.outcome.filter(chosen), s.dummy.filter(chosen)).overall() for name, s in scores.items()
        }
        groups = np.unique(products[chosen], return_inverse=True)[1]
        result[part] = {
            "rows": int(chosen.sum()),
            "scores": {name: {k: interval(s, groups) for k, s in each.items()} for name, each in overall.items()},
            "gain_over": {
                name: {k: interval(_minus(overall[model][k], each[k]), groups) for k in (HEADLINE, "set top-3")}
                for name, each in overall.items()
                if name != model
            },
        }
    groups = np.unique(products, return_inverse=True)[1]
    result["roles"] = {
        role: {
            name: {f"top-{k}": interval(s.accuracy(f"{role}@{k}"), groups) for k in _ROLE_TOPS}
            for name, s in scores.items()
        }
        for role in _roles(by_model[DUMMY])
    }
    shown = (HEADLINE, "top-3 AER", "set top-1", "set top-3")
    summary = {name: {k: each[k]["value"] for k in shown} for name, each in result["all"]["scores"].items()}
    return {"summary": {"metric": HEADLINE, "model": model, "rows": len(test), "scores": summary}, **result}


def _minus(ours: Score, theirs: Score) -> Score:
    return lambda weights: ours(weights) - theirs(weights)

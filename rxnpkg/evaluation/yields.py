"""Scores of yield predictions: overall, by novelty, as advice on conditions, and across reactivity cliffs."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from rxnpkg.evaluation.bootstrap import interval
from rxnpkg.evaluation.intervals import Intervals
from rxnpkg.features.similarity import Index
from rxnpkg.models.yields.base import Errors, Examples, YieldModel
from rxnpkg.models.yields.novelty import Level

HEADLINE = "R²"
DUMMY = "frequent"

# Zhang et al.'s cliffs are reactions over 0.9 similar whose yields differ by over 30 points. Few
# Morgan fingerprints are that close, so looser thresholds are scored too.
CLIFF_SIMILARITIES = (0.9, 0.7, 0.5)
CLIFF_POINTS = 30
_CLIFF_ROWS = 3000  # of one condition

Score = Callable[[np.ndarray], float]


def r_squared(measured: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None) -> float:
    spread = np.average((measured - np.average(measured, weights=weights)) ** 2, weights=weights)
    return float(1 - np.average((measured - predicted) ** 2, weights=weights) / spread) if spread > 1e-9 else np.nan


def outcomes(model: YieldModel, intervals: Intervals, train: Examples, test: Examples) -> pl.DataFrame:
    """For each test row, all that scoring needs. `predicted` is null where the model has no answer."""
    trials = test.trials
    predicted, novelty = model.predict_trials(trials), model.seen.novelty(trials)
    low, high = intervals.around(predicted, novelty)
    means = np.bincount(train.trials.condition, train.measured) / np.bincount(train.trials.condition)
    by_condition = dict(zip(train.trials.conditions, means.tolist(), strict=True))
    usual = np.array([by_condition.get(condition, model.mean) for condition in trials.conditions])
    columns = {
        "measured": test.measured,
        "predicted": predicted,
        "low": low,
        "high": high,
        "usual": usual[trials.condition],
        "level": novelty.level,
        "cause": novelty.cause,
        "reaction": trials.reaction,
        "condition": trials.condition,
        "bits": trials.reactions["bits"][trials.reaction],
    }
    return pl.DataFrame(columns, nan_to_null=True)


def metrics(model: str, test: pl.DataFrame, baselines: list[str]) -> dict[str, Any]:
    """From `outcomes` with their `fold`, and a column of predictions for each baseline."""
    unanswered = test["predicted"].null_count()
    # Where the model has no answer it is scored as the mean, so that all are scored on the same rows.
    mean = DUMMY if DUMMY in baselines else "predicted"
    test = test.with_columns(
        pl.coalesce("predicted", mean).alias("predicted"), pl.coalesce("predicted", mean).alias(model)
    )
    names = [model, *baselines]
    overall = _scores(test, names)
    levels = {
        Level(level).label: _scores(rows, names)
        for (level,), rows in sorted(test.partition_by("level", as_dict=True).items())
    }
    values = {
        name: {column: score["value"] for column, score in row.items()} for name, row in overall["scores"].items()
    }
    return {
        "summary": {"metric": HEADLINE, "model": model, "rows": len(test), "scores": values},
        "beats_baseline": DUMMY in baselines and values[model]["RMSE"] < values[DUMMY]["RMSE"],
        "unanswered": unanswered,
        "all": overall,
        "levels": levels,
        "folds": {
            str(rows["fold"][0]): _plain(rows["measured"].to_numpy(), rows[model].to_numpy())
            for rows in test.partition_by("fold")
        },
        "regret": _regret(test, names),
        "cliffs": _cliffs(test, names),
    }


def by_level(errors: Errors) -> dict[str, dict[str, Any]]:
    return {
        level.label: _plain(errors.measured[here], errors.predicted[here])
        for level in Level
        if (here := errors.level == level).any()
    }


def _measures(measured: np.ndarray, predicted: np.ndarray) -> dict[str, Score]:
    error = np.abs(measured - predicted)
    return {
        HEADLINE: lambda weights: r_squared(measured, predicted, weights),
        "MAE": _mean(error),
        "RMSE": lambda weights: float(np.sqrt(weights @ error**2 / weights.sum())),
    }


def _mean(values: np.ndarray) -> Score:
    return lambda weights: float(weights @ values / weights.sum())


def _plain(measured: np.ndarray, predicted: np.ndarray) -> dict[str, Any]:
    found = {name: score(np.ones(len(measured))) for name, score in _measures(measured, predicted).items()}
    return {"rows": len(measured)} | {name: value if np.isfinite(value) else None for name, value in found.items()}


def _scores(test: pl.DataFrame, names: list[str]) -> dict[str, Any]:
    """Rows are resampled by what is new about them: a substrate, a reagent, a pair, or just the row."""
    measured, groups = test["measured"].to_numpy(), test["cause"].to_numpy()
    measures = {name: _measures(measured, test[name].to_numpy()) for name in names}
    ours = measures[names[0]][HEADLINE]

    def gain(other: Score) -> Score:
        return lambda weights: ours(weights) - other(weights)

    return {
        "rows": len(test),
        "scores": {name: {c: interval(score, groups) for c, score in row.items()} for name, row in measures.items()},
        "gain_over": {name: interval(gain(measures[name][HEADLINE]), groups) for name in names[1:]},
        "coverage": test.select(pl.col("measured").is_between("low", "high").mean()).item(),
        "width": (test["high"] - test["low"]).mean(),
    }


def _regret(test: pl.DataFrame, names: list[str]) -> dict[str, Any] | None:
    """The points of yield lost, against a reaction's best measured condition, by each way of choosing one."""
    measured = pl.col("measured")
    choices = {name: name for name in names if name != DUMMY} | {"best overall condition": "usual"}
    lost = (
        test.group_by("fold", "reaction", "condition", maintain_order=True)
        .agg(pl.col("measured", *choices.values()).mean())
        .filter(pl.len().over("fold", "reaction") > 1)
        .group_by("fold", "reaction", maintain_order=True)
        .agg(
            *(
                (measured.max() - measured.filter(pl.col(column) == pl.col(column).max()).mean()).alias(name)
                for name, column in choices.items()
            ),
            (measured.max() - measured.mean()).alias("any condition"),
        )
        .drop("fold", "reaction")
    )
    if lost.is_empty():
        return None
    points = {column.name: interval(_mean(column.to_numpy()), np.arange(len(lost))) for column in lost}
    return {"reactions": len(lost), "points": points}


def _cliffs(test: pl.DataFrame, names: list[str]) -> list[dict[str, Any]]:
    """How often the better of two similar reactions under one condition is picked. A tie counts as half."""
    similarity, right = [np.empty(0)], [np.empty((0, len(names)))]
    shared = test.filter(pl.col("reaction").n_unique().over("fold", "condition") > 1)
    for rows in shared.partition_by("fold", "condition"):
        rows = rows.head(_CLIFF_ROWS)
        measured, reaction = rows["measured"].to_numpy(), rows["reaction"].to_numpy()
        better, worse = np.nonzero((measured[:, None] - measured > CLIFF_POINTS) & (reaction[:, None] != reaction))
        if len(better):
            alike = Index(rows).similarities(rows)[better, worse]
            near, predicted = alike > min(CLIFF_SIMILARITIES), rows[names].to_numpy()
            similarity.append(alike[near])
            right.append((np.sign(predicted[better[near]] - predicted[worse[near]]) + 1) / 2)
    found, picked = np.concatenate(similarity), np.concatenate(right)
    return [
        {
            "similarity": least,
            "pairs": int(near.sum()),
            "picked": dict(zip(names, picked[near].mean(0).tolist(), strict=True)),
        }
        for least in CLIFF_SIMILARITIES
        if (near := found > least).any()
    ]

"""The figures of docs/yield-benchmarks.md. Usage: python benchmarks/yields.py PART [PART...]

Each part prints Markdown rows as it goes. Only held-out fits are run, not the refit on all rows.
"""

import sys
import time
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import polars as pl
from scipy import linalg
from sklearn.ensemble import ExtraTreesRegressor

from rxnpkg import storage
from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.data.splits import Fold, Split, split
from rxnpkg.evaluation import yields as scoring
from rxnpkg.evaluation.yields import r_squared
from rxnpkg.features.featurize import featurize
from rxnpkg.fitting.yields import Yields
from rxnpkg.models import catalog
from rxnpkg.models.base import Context
from rxnpkg.models.yields.factors import substrate_factors
from rxnpkg.models.yields.trials import Trials
from rxnpkg.verbs import VERBS

TASK = Yields(Chemistry.load())
FOLDER = storage.home() / "benchmarks" / "yields"


@cache
def dataset(name: str) -> pl.DataFrame:
    rows = VERBS["prepare"](inputs=name, out=str(FOLDER / name), overwrite=True).read()
    return featurize(TASK.usable(rows), ["fingerprints", "descriptors", "graphs"])


def show(*cells: Any) -> None:
    print("| " + " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells) + " |", flush=True)


def ranged(score: dict[str, float], digits: int = 3) -> str:
    return "{value:.{n}f} ({low:.{n}f} to {high:.{n}f})".format(**score, n=digits)


def scored(model: str, options: dict[str, Any], rows: pl.DataFrame, fold: Fold, **context: Any) -> np.ndarray:
    """Predictions for a fold's test rows, made as `rxn train` makes them but without intervals."""
    made = TASK.create(model, options)
    if made.needs_validation:
        made.fit(rows[fold.train], rows[fold.validation], Context(**context))
    else:
        made.fit(rows[np.union1d(fold.train, fold.validation)], None, Context(**context))
    return np.nan_to_num(made.predict(rows[fold.test]), nan=made.mean)


def records() -> None:
    """The default on the published splits."""
    show("Set", "Split", "R²", "MAE", "RMSE", "Coverage", "CPU seconds")
    published = {
        "buchwald-hartwig": ["FullCV_01", "FullCV_02", "FullCV_03", "Test1", "Test2", "Test3", "Test4"],
        "suzuki-hte": ["random_split_0", "random_split_1", "random_split_2"],
    }
    for name, columns in published.items():
        for column in columns:
            rows, start = dataset(name), time.process_time()
            test = TASK.hold_out("ensemble", {}, rows, split(rows, column), Context()).outcomes
            seconds, found = time.process_time() - start, scoring.metrics("ensemble", test, [])["all"]
            ours = found["scores"]["ensemble"]
            errors = (f"{ours[column]['value']:.1f}" for column in ("MAE", "RMSE"))
            show(name, column, ranged(ours["R²"], 4), *errors, f"{found['coverage']:.0%}", round(seconds))


def rivals(rows: pl.DataFrame, fold: Fold) -> dict[str, np.ndarray]:
    """XGBoost on ECFP, extra trees on reacting-atom descriptors, a Tanimoto product process, and a mean."""
    train, trials, measured = (
        np.union1d(fold.train, fold.validation),
        Trials.stated(rows),
        rows["yield_percent"].to_numpy(),
    )
    covariance = 0.8 + 0.2 * (trials.condition[:, None] == trials.condition)
    columns = [np.eye(len(trials.conditions))[trials.condition]]
    for factor in substrate_factors(trials.reactions):
        level = factor.level[trials.reaction]
        covariance *= (0.2 + 0.8 * factor.tanimoto(factor).mean(0))[np.ix_(level, level)]
        columns.append(factor.values[level])
    mean, features = measured[train].mean(), np.hstack(columns)
    noisy = covariance[np.ix_(train, train)] + 0.1 * np.eye(len(train))
    process = mean + covariance[np.ix_(fold.test, train)] @ linalg.solve(noisy, measured[train] - mean, assume_a="pos")
    forest = ExtraTreesRegressor(150, max_features=0.33, min_samples_leaf=2, random_state=0)
    trees = forest.fit(features[train], measured[train]).predict(features[fold.test])
    boosted = scored("xgboost", {"rounds": 400}, rows, fold)
    return {"xgboost": boosted, "extra trees": trees, "process": process, "their mean": (trees + process) / 2}


def amide() -> None:
    """The default at four levels of novelty, five folds each, beside its rivals on the same folds."""
    rows = dataset("amide-hte")
    partial, full = (split(rows, name, folds=5).folds for name in ("partial", "full"))
    # The two splits hold out the same substrates, so one fit serves both.
    both = [replace(one, test=np.concatenate([one.test, two.test])) for one, two in zip(partial, full, strict=True)]
    for made in (Split("substrates", both), split(rows, "pair", folds=5), split(rows, "random", folds=5)):
        test = TASK.hold_out("ensemble", {}, rows, made, Context()).outcomes
        others = pl.concat(pl.DataFrame(rivals(rows, fold)) for fold in made.folds)
        test = test.hstack(others)
        parts = {made.name: test}
        if made.name == "substrates":
            two = pl.col("id").is_in(rows["id"][np.concatenate([fold.test for fold in full])].implode())
            parts = {"one new substrate": test.filter(~two), "two new substrates": test.filter(two)}
        for name, part in parts.items():
            report(name, scoring.metrics("ensemble", part, [*others.columns, *TASK.baselines]))


def report(name: str, metrics: dict[str, Any]) -> None:
    found = metrics["all"]
    show(name, f"{found['rows']} rows", f"coverage {found['coverage']:.1%}", f"width {found['width']:.0f}")
    for model, row in found["scores"].items():
        gain = ranged(found["gain_over"][model]) if model in found["gain_over"] else ""
        show("", model, ranged(row["R²"]), f"{row['MAE']['value']:.1f}", f"{row['RMSE']['value']:.1f}", gain)
    if regret := metrics["regret"]:
        show("", "regret", regret["reactions"], *(f"{k} {ranged(v, 1)}" for k, v in regret["points"].items()))
    for cliff in metrics["cliffs"]:
        show("", "cliffs", cliff["similarity"], cliff["pairs"], cliff["picked"]["ensemble"])


def table(models: Iterable[str] = ()) -> None:
    """Every model on one split of each set. Networks are small."""
    sets = {"buchwald-hartwig": "FullCV_01", "suzuki-hte": "random_split_0", "amide-hte": "pair", "az-eln": "pair"}
    small = {"width": 64, "depth": 2, "epochs": 40, "learning_rate": 3e-3, "batch_size": 16}
    show("Model", *sets, "CPU seconds")
    for model in models or [name for name in catalog.names("yield") if name != "per-condition"]:
        options = small if "epochs" in catalog.model_class("yield", model).Options.model_fields else {}
        cells, seconds = [], 0.0
        for name, how in sets.items():
            rows, start = dataset(name), time.process_time()
            (fold,) = split(rows, how).folds
            cells.append(r_squared(rows["yield_percent"][fold.test].to_numpy(), scored(model, options, rows, fold)))
            seconds += time.process_time() - start
        show(model, *cells, round(seconds))


BERT = {"width": 64, "depth": 2, "epochs": 100, "learning_rate": 3e-3, "batch_size": 16, "patience": None}


def bert() -> None:
    """BERT alone, from scratch, on Buchwald-Hartwig's first split."""
    rows = dataset("buchwald-hartwig")
    start, (fold,) = time.process_time(), split(rows, "FullCV_01").folds
    found = r_squared(rows["yield_percent"][fold.test].to_numpy(), scored("bert", BERT, rows, fold))
    show("bert", found, round(time.process_time() - start))


def intermediates() -> None:
    """A BERT for each condition on the amide paper's own splits, in each of its three contexts."""
    show("Context", "All held-out rows", "One new substrate", "Two new substrates")
    for context in ("none", "beside", "instead"):
        found = []
        for _, rows in dataset("amide-hte").group_by("activator", maintain_order=True):
            stated, measured = rows["class"].to_numpy(), rows["yield_percent"].to_numpy()
            fold = Fold(np.flatnonzero(stated == "train"), np.empty(0, int), np.flatnonzero(stated != "train"))
            options = BERT | {"epochs": 12, "learning_rate": 1e-3, "intermediate": context}
            predicted, two = scored("bert", options, rows, fold), stated[fold.test] == "test"
            found.append([r_squared(measured[fold.test][at], predicted[at]) for at in (two | True, ~two, two)])
        show(context, *np.mean(found, axis=0).tolist())


if __name__ == "__main__":
    for part in sys.argv[1:]:
        name, *arguments = part.split(":")
        {f.__name__: f for f in (records, amide, table, bert, intermediates)}[name](*([arguments] if arguments else []))

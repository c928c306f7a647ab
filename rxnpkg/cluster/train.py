"""`rxn train`: from a dataset to a scored bundle."""

import logging
from dataclasses import dataclass
from functools import partial
from pkgutil import resolve_name
from typing import Any, Self

import polars as pl
from upath import UPath

from rxnpkg import storage
from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.cluster import resources
from rxnpkg.cluster.features import FeatureStore
from rxnpkg.cluster.trainer import Trainer
from rxnpkg.data import splits
from rxnpkg.data.dataset import Dataset
from rxnpkg.errors import RxnError
from rxnpkg.fitting import pretrained
from rxnpkg.fitting.task import Task, task_named
from rxnpkg.fitting.writing import write_bundle
from rxnpkg.inference.bundle import KIND, Bundle
from rxnpkg.models import catalog
from rxnpkg.models.base import Context
from rxnpkg.settings.training import Learning, Supervised, Train

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Problem:
    """The rows to learn from and their split, checked before any work is spent on them."""

    store: FeatureStore
    task: Task
    rows: pl.DataFrame
    split: splits.Split

    @classmethod
    def of(cls, settings: Supervised, folds: int = 1) -> Self:
        store = FeatureStore(Dataset.open(settings.dataset), settings.family)
        task = task_named(settings.task, Chemistry.load(additions=[store.dataset.manifest["chemistry"]]))
        rows = task.usable(store.rows, settings.basis)
        if len(rows) < len(store.rows):
            log.info("%s of %s rows can teach %s", f"{len(rows):,}", f"{len(store.rows):,}", task.name)
        names = [settings.split] if settings.split else task.default_splits
        return cls(store, task, rows, splits.first_that_applies(rows, names, settings.seed, folds))

    def featurized(self, models: dict[str, dict[str, Any]]) -> pl.DataFrame:
        """The rows, with what these models with these options and the baselines need."""
        models = {name: {} for name in self.task.baselines} | models
        kinds = [kind for name, options in models.items() for kind in self.task.create(name, options).features]
        return self.store.attach(self.rows, ["fingerprints", *kinds])


def with_epochs(task: str, model: str, options: dict[str, Any], epochs: int | None) -> dict[str, Any]:
    has_epochs = "epochs" in catalog.model_class(task, model).Options.model_fields
    return options | {"epochs": epochs} if epochs and has_epochs else options


def context_for(settings: Learning, run: UPath, start_from: str | None = None, gpus: float | None = None) -> Context:
    workers = resources.plan(settings.workers, gpus)
    count = workers.count if workers else 1
    boost = partial(resolve_name("rxnpkg.cluster.boosting:boost"), count) if count > 1 else None
    return Context(settings.seed, count, Trainer(workers, run), boost, start_from)


def run(settings: Train, gpus: float | None = None) -> Bundle:
    out = storage.location(settings.out)
    problem = Problem.of(settings, settings.folds)
    task, split = problem.task, problem.split
    model = settings.model or task.default_model(problem.rows)
    options = with_epochs(task.name, model, settings.option, settings.epochs)

    start, start_from = None, None
    if settings.pretrained:
        if not task.create(model, options).takes_pretrained:
            raise RxnError(f"The {model} model cannot start from a pretrained one")
        start = pretrained.find(settings.pretrained)
        start_from = pretrained.place(settings.pretrained, start)
        if start is not None:
            options = catalog.model_class(task.name, model).inherit(start.manifest) | options
            if start.manifest.get("learnt", start.task) == task.name:
                split = pretrained.without_seen(split, problem.rows, start)
    task.create(model, options)

    asked = settings.model_dump(exclude={"dataset", "out", "overwrite"})
    key = storage.digest(problem.store.key, asked, start and start.manifest["key"])
    if storage.already_made(out, KIND, key, settings.overwrite):
        log.info("%s already holds this model", out)
        return Bundle.open(out)

    checkpoints = storage.home() / "runs" / f"train-{storage.digest(key, str(out))}"
    context = context_for(settings, checkpoints, start_from, gpus)
    rows = problem.featurized({model: options})
    log.info("Training %s for %s on %s rows", model, task.name, f"{len(rows):,}")
    with storage.staged(out) as stage:
        (stage / "model").mkdir()
        fitted = task.fit(model, options, rows, split, context, stage / "model")
        about = {
            "key": key,
            "task": task.name,
            "model": model,
            "workers": context.workers,
            "dataset": str(problem.store.dataset.location),
            "rows_key": problem.store.key,
            "split": split.name,
            "folds": settings.folds,
            "seed": settings.seed,
            "pretrained": settings.pretrained,
            "chemistry": problem.store.dataset.manifest["chemistry"],
        }
        kept = rows[[name for name in rows.columns if name in problem.rows or name == "bits"]]
        write_bundle(stage, fitted, kept, rows["family"], about)
    storage.remove(checkpoints)
    log.info("Wrote %s", out)
    return Bundle.open(out)

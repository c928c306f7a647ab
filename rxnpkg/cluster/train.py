"""`rxn train`: from a dataset to a scored bundle."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, Self

import polars as pl
from upath import UPath

from rxnpkg import storage
from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.cluster import boosting, resources
from rxnpkg.cluster.crew import Crew
from rxnpkg.cluster.features import FeatureStore
from rxnpkg.cluster.resources import Workers
from rxnpkg.cluster.trainer import LoggedProgress, Progress, Trainer
from rxnpkg.data import splits
from rxnpkg.data.dataset import Dataset
from rxnpkg.errors import RxnError
from rxnpkg.fitting import pretrained, seen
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
        defaults = ["product"] if store.is_sampled else task.default_splits
        names = [settings.split] if settings.split else defaults
        split = splits.first_that_applies(rows, names, settings.seed, folds)
        return cls(store, task, rows, split)

    def featurized(self, models: dict[str, dict[str, Any]]) -> pl.DataFrame:
        """The rows, with what these models with these options and the baselines need."""
        models = {name: {} for name in self.task.baselines} | models
        kinds = [kind for name, options in models.items() for kind in self.task.create(name, options).features]
        return self.store.attach(self.rows, ["fingerprints", *kinds])

    def check_size(self, model: str) -> None:
        streams = catalog.model_class(self.task.name, model).streams and self.split.name in ("product", "random")
        if self.store.is_sampled and not streams:
            raise RxnError(
                f"{self.store.total:,} rows do not fit in memory, so they need a model that can stream them "
                f"({self.task.streaming_model} does), and the product or random split"
            )

    def overflow(self, model: str, options: dict[str, Any]) -> list[Callable[[], pl.DataFrame]]:
        """Readers of the training rows that memory does not hold."""
        if not self.store.is_sampled:
            return []
        self.check_size(model)
        log.info("Rows outside a sample of %s are streamed, and only train", f"{len(self.store.rows):,}")
        return self.store.overflow(self.task.create(model, options).features, self.task.teaches(self.rows))


def is_network(task: str, model: str) -> bool:
    return "epochs" in catalog.model_class(task, model).Options.model_fields


def with_epochs(task: str, model: str, options: dict[str, Any], epochs: int | None) -> dict[str, Any]:
    return options | {"epochs": epochs} if is_network(task, model) and epochs else options


def checkpoints(key: str, out: UPath) -> UPath:
    return storage.home() / "runs" / f"train-{storage.digest(key, str(out))}"


@contextmanager
def context_for(
    settings: Learning,
    run: UPath,
    start_from: str | None = None,
    overflow: Sequence[Callable[[], pl.DataFrame]] = (),
    progress: Progress = LoggedProgress,
) -> Iterator[Context]:
    workers = resources.plan(settings.workers, settings.gpus)
    count = workers.count if workers else 1
    with Crew(workers or Workers(), "torch") as networks, Crew(Workers(count), "xgboost") as trees:
        trainer = Trainer(networks if workers else None, run, progress=progress)
        boost = partial(boosting.boost, trees) if count > 1 else None
        yield Context(settings.seed, count, trainer, boost, start_from, overflow)


def about(store: FeatureStore, settings: Learning, context: Context) -> dict[str, Any]:
    """What a manifest says of where its model came from."""
    return {
        "dataset": str(store.dataset.location),
        "rows_key": store.key,
        "seed": settings.seed,
        "workers": context.workers,
        "chemistry": store.dataset.manifest["chemistry"],
    }


def run(settings: Train) -> Bundle:
    out = storage.location(settings.out)
    problem = Problem.of(settings, settings.folds)
    task, split = problem.task, problem.split
    model = settings.model or (task.streaming_model if problem.store.is_sampled else task.default_model(problem.rows))
    options = with_epochs(task.name, model, settings.option, settings.epochs)

    start, start_from, parent = None, None, None
    if settings.pretrained:
        if not task.create(model, options).takes_pretrained:
            raise RxnError(f"The {model} model cannot start from a pretrained one")
        start = pretrained.find(settings.pretrained)
        start_from = pretrained.place(settings.pretrained, start)
        if start is not None:
            options = catalog.model_class(task.name, model).inherit(start.manifest) | options
            if start.manifest.get("learnt", start.task) == task.name:
                split, parent = pretrained.without_seen(split, problem.rows, start), start
    task.create(model, options)

    asked = settings.model_dump(exclude={"dataset", "out", "overwrite"})
    key = storage.digest(problem.store.key, asked, start_from and pretrained.identity(start_from, start))
    if storage.already_made(out, KIND, key, settings.overwrite):
        log.info("%s already holds this model", out)
        return Bundle.open(out)

    overflow = problem.overflow(model, options)
    with context_for(settings, checkpoints(key, out), start_from, overflow) as context, storage.staged(out) as stage:
        rows = problem.featurized({model: options})
        log.info("Training %s for %s on %s rows", model, task.name, f"{len(rows):,}")
        (stage / "model").mkdir()
        fitted = task.fit(model, options, rows, split, context, stage / "model")
        described = {"key": key, "task": task.name, "model": model, "split": split.name, "folds": settings.folds}
        described |= {"pretrained": settings.pretrained} | about(problem.store, settings, context)
        learnt = seen.record(chain([rows], (read() for read in overflow)), parent)
        write_bundle(stage, fitted, problem.store.attach(problem.rows, ["fingerprints"]), learnt, described)
    storage.remove(checkpoints(key, out))
    log.info("Wrote %s", out)
    return Bundle.open(out)

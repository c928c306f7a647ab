"""`rxn tune`: a sweep on Ray Tune, whose winner is trained, registered and perhaps promoted."""

import logging
from dataclasses import dataclass
from typing import Any

from upath import UPath

from rxnpkg import pages, storage
from rxnpkg.cluster import resources, runtime, train
from rxnpkg.errors import RxnError
from rxnpkg.fitting.promotion import verdict
from rxnpkg.fitting.task import Task
from rxnpkg.inference.bundle import Bundle
from rxnpkg.inference.registry import Registry, check_name, resolve
from rxnpkg.models.base import Context
from rxnpkg.settings.training import Supervised, Train, Tune

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sweep:
    name: str
    bundle: Bundle
    version: int
    promoted: bool
    trials: list[dict[str, Any]]  # best first: model, options, score, finished, seconds, ended (seconds into the sweep)
    leaderboard: UPath


def run(settings: Tune) -> Sweep:
    check_name(settings.name)
    problem = train.Problem.of(settings)
    task = problem.task
    names = settings.model or ([task.streaming_model] if problem.store.is_sampled else task.sweep)
    for name in names:
        problem.check_size(name)
    models = {name: train.with_epochs(task.name, name, {}, settings.epochs) for name in names}
    key = storage.digest(problem.store.key, settings.model_dump(exclude={"dataset", "promote", "concurrent"}))
    folder = storage.home() / "runs" / f"{settings.name}-{key}"

    runtime.connect(dashboard=True)
    from rxnpkg.cluster import trials

    workers = resources.plan(settings.workers or 1, settings.gpus) or resources.Workers()
    # Trials are given no test rows, so they cannot choose on them.
    rows, fold = problem.featurized(models), problem.split.folds[0]
    learn, choose = rows[fold.train], rows[fold.validation]
    _say_where(folder)
    results = trials.sweep(settings, task, models, learn, choose, workers, folder)
    if not results:
        raise RxnError(f"No trial reported a score within {settings.budget:g} s: raise --budget")

    winner = results[0]
    log.info("The winner is %s, with a validation %s of %.3f", winner["model"], task.metric, winner["score"])
    shared = settings.model_dump(include=set(Supervised.model_fields))
    out = str(folder / "winner")
    bundle = train.run(Train.of(**shared, model=winner["model"], option=winner["options"], out=out))

    baselines = {name: task.validate(name, {}, learn, choose, Context(settings.seed)) for name in task.baselines}
    leaderboard = folder / "leaderboard.html"
    page = pages.render(
        "leaderboard.html",
        name=settings.name,
        metric=task.metric,
        trials=results,
        baselines=baselines,
        validation_rows=len(choose),
        summary=bundle.metrics["summary"],
    )
    leaderboard.write_text(page, encoding="utf-8")

    version, promoted = _register(settings, bundle, task, folder / "judged")
    return Sweep(settings.name, bundle, version, promoted, results, leaderboard)


def _register(settings: Tune, winner: Bundle, task: Task, judged: UPath) -> tuple[int, bool]:
    """Its version, and whether that is promoted. It is judged once, so running a sweep again undoes no rollback."""
    registry, name = Registry(), settings.name
    version, current = registry.add(name, str(winner.location)), registry.promoted(name)
    promoted = version == current
    if not settings.promote or (current and judged.exists()):
        return version, promoted
    if not promoted:
        promoted, reason = verdict(winner, resolve(f"{name}@{current}")[1] if current else None, task)
        if promoted:
            registry.promote(name, version)
        log.info("%s@%d is %s: %s", name, version, "promoted" if promoted else "not promoted", reason)
    judged.write_bytes(b"")
    return version, promoted


def _say_where(folder: UPath) -> None:
    log.info("Live curves: tensorboard --logdir %s", folder / "trials")
    if url := runtime.dashboard_url():
        token = "" if runtime.is_shared() else f" (its token is in {runtime.token_file()})"
        log.info("Ray dashboard: %s%s", url, token)
    log.info("Leaderboard, once the sweep ends: %s", folder / "leaderboard.html")

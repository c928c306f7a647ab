"""A sweep's trials: Optuna proposes them, and ASHA stops those that fall behind."""

import logging
import math
import os
import time
import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import optuna
import polars as pl
import pyarrow.fs
import ray
from ray import tune
from ray.tune.experiment import Trial
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.optuna import OptunaSearch
from upath import UPath

from rxnpkg import storage
from rxnpkg.cluster import reservations, resources, runtime, train
from rxnpkg.cluster.crew import Record
from rxnpkg.errors import RxnError
from rxnpkg.fitting.task import Task
from rxnpkg.models import catalog
from rxnpkg.models.base import Context
from rxnpkg.settings.training import Tune

if TYPE_CHECKING:
    from rxnpkg.training.job import Job, Outcome

log = logging.getLogger(__name__)

_DONE = 100  # percent of a trial, the time by which ASHA compares networks with different numbers of epochs
_LAUNCHER = {"memory": 2**28}  # Tune refuses a trial that asks for nothing, and its workers may need every CPU
_MOST_AT_ONCE = 64  # unless asked: with more, Optuna would propose most trials before it had learnt anything


@dataclass
class _Ledger:
    """Written as each trial ends. Tune's own snapshots lag by up to minutes, and would lose finished trials."""

    results: list[dict[str, Any]] = field(default_factory=list)
    seconds: float = 0
    over: bool = False


def sweep(
    settings: Tune,
    task: Task,
    models: dict[str, dict[str, Any]],
    learn: pl.DataFrame,
    choose: pl.DataFrame,
    workers: resources.Workers,
    folder: UPath,
) -> list[dict[str, Any]]:
    """Runs the trials, or the rest of them after an interruption, and returns them best first."""
    file = folder / "trials.json"
    ledger = _Ledger(**storage.read_json(file)) if file.exists() else _Ledger()
    done = len(ledger.results)
    if not ledger.over and done != settings.trials and ledger.seconds < settings.budget:
        if done:
            log.info("Going on after the %d trials that an interrupted sweep finished", done)
        recorder = _Recorder(ledger, file, task.metric)
        trial = tune.with_parameters(_trial, settings=settings, task=task, learn=learn, choose=choose, folder=folder)
        untried = [name for name in models if all(result["model"] != name for result in ledger.results)]
        propose = partial(_propose, task.name, models, untried)
        with reservations.released():
            grid = _tuner(trial, propose, settings, workers, recorder, folder).fit()
        for result in grid:  # those that the budget cut short
            if result.metrics and result.metrics.get("trial_id") not in recorder.recorded:
                recorder.add(result.config, result.metrics)
        if not ledger.results and grid.errors:
            raise RxnError(f"Every trial failed: {str(grid.errors[0]).strip().splitlines()[-1]}")
        if ledger.results:
            ledger.over = True
            recorder.save()
    return sorted(ledger.results, key=lambda result: result["score"], reverse=True)


def _tuner(
    trial: Callable[..., None],
    propose: Callable[[optuna.Trial], dict[str, Any]],
    settings: Tune,
    workers: resources.Workers,
    recorder: "_Recorder",
    folder: UPath,
) -> tune.Tuner:
    runtime.quieten()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    os.environ["RAY_AIR_NEW_OUTPUT"] = "0"  # the only way to silence Tune's own table
    os.environ["TUNE_DISABLE_SIGINT_HANDLER"] = "1"  # or Ctrl-C would pass for the end of the sweep

    ledger = recorder.ledger
    done = len(ledger.results)
    filesystem = None if storage.is_local(folder) else pyarrow.fs.PyFileSystem(pyarrow.fs.FSSpecHandler(folder.fs))
    return tune.Tuner(
        tune.with_resources(trial, partial(_request, settings.task, workers)),
        tune_config=tune.TuneConfig(
            search_alg=OptunaSearch(propose, "score", "max", seed=settings.seed + done),
            scheduler=_scheduler(workers),
            num_samples=settings.trials - done if settings.trials else -1,
            time_budget_s=settings.budget - ledger.seconds,
            max_concurrent_trials=min(_room(workers), settings.concurrent or _MOST_AT_ONCE),
            reuse_actors=workers.count == 1,  # Ray Train ends with the actor that launched it
            trial_dirname_creator=lambda trial: f"{trial.config['model']}-{trial.trial_id}",
        ),
        run_config=tune.RunConfig(
            name="trials",
            storage_path=folder.path,
            storage_filesystem=filesystem,
            verbose=0,
            callbacks=[recorder],
            failure_config=tune.FailureConfig(max_failures=1),
        ),
    )


def _request(task: str, workers: resources.Workers, config: dict[str, Any]) -> dict[str, float]:
    """A trial of one worker trains in its own reused actor. With more, it only launches Ray Train."""
    if workers.count > 1:
        return dict(_LAUNCHER)
    return {"CPU": 1, "GPU": workers.gpus if train.is_network(task, config["model"]) else 0}


def _room(workers: resources.Workers) -> int:
    """How many trials the cluster holds. Tune counts for itself only what `_request` tells it, and not Ray Train's."""
    each = workers.resources if workers.count > 1 else {"CPU": 1}
    return max(1, min(int(resources.capacity(name) // (amount * workers.count)) for name, amount in each.items()))


def _scheduler(workers: resources.Workers) -> ASHAScheduler | None:
    # After a trial on Ray Train is stopped early, the next can wait without end.
    if workers.count > 1:
        log.info("Trials of several workers all run to their end")
        return None
    return ASHAScheduler("percent", "score", "max", max_t=_DONE, grace_period=20, reduction_factor=3)


def _propose(task: str, models: dict[str, dict[str, Any]], untried: list[str], trial: optuna.Trial) -> dict[str, Any]:
    """Each model first runs with its defaults, which are hard to beat in a short sweep."""
    if trial.number < len(untried):
        model, options = untried[trial.number], {}
    else:
        model = trial.suggest_categorical("architecture", list(models))
        options = catalog.model_class(task, model).suggest(trial)
    return {"model": model, "options": options | models[model]}


def _trial(
    config: dict[str, Any],
    settings: Tune,
    task: Task,
    learn: pl.DataFrame,
    choose: pl.DataFrame,
    folder: UPath,
) -> None:
    model, options = config["model"], config.get("options", {})
    training: AbstractContextManager[Context]
    if (settings.workers or 1) > 1:
        checkpoints = folder / "checkpoints" / uuid.uuid4().hex
        training = train.context_for(settings, checkpoints, progress=partial(_Curve, model))
    else:
        training = nullcontext(Context(settings.seed, trainer=partial(_train_and_report, model)))
    with training as context:
        score = task.validate(model, options, learn, choose, context)
    tune.report({"score": score, "percent": _DONE})


def _train_and_report(model: str, job: "Job") -> "Outcome":
    import torch

    from rxnpkg.training.job import Hooks
    from rxnpkg.training.loop import fit

    return fit(job, Hooks(on_epoch=_Curve(model, job)), torch.device("cuda" if ray.get_gpu_ids() else "cpu"))


class _Curve:
    """Tells Tune of each epoch, which is when ASHA may stop the trial."""

    def __init__(self, model: str, job: "Job") -> None:
        # The curve of a network that is only a part of the model says nothing of the trial's score.
        self._is_whole = job.name == model and job.score is not None
        self._epochs, self._best = job.epochs, -math.inf

    def __call__(self, record: Record) -> None:
        if self._is_whole and "score" in record:
            self._best = max(self._best, record["score"])
            percent = min(_DONE * record["epoch"] / self._epochs, _DONE - 1)  # at _DONE, ASHA would end the trial
            tune.report(
                {"score": self._best, "epoch_score": record["score"], "loss": record["loss"], "percent": percent}
            )


class _Recorder(tune.Callback):
    def __init__(self, ledger: _Ledger, file: UPath, metric: str) -> None:
        self.ledger, self._file, self._metric = ledger, file, metric
        self.recorded: set[str] = set()
        self._start = time.monotonic() - ledger.seconds

    def add(self, config: dict[str, Any], last: dict[str, Any]) -> None:
        if not math.isfinite(score := last.get("score", math.nan)):
            return
        model, seconds, finished = config["model"], last["time_total_s"], last["percent"] == _DONE
        options = config.get("options", {})
        self.recorded.add(last["trial_id"])
        times = {"seconds": seconds, "ended": time.monotonic() - self._start}
        self.ledger.results.append({"model": model, "options": options, "score": score, "finished": finished} | times)
        self.save()
        outcome = f"validation {self._metric} {score:.3f} in {seconds:.0f} s{'' if finished else ', stopped early'}"
        log.info("  trial %d, %s: %s", len(self.ledger.results), model, outcome)

    def save(self) -> None:
        self.ledger.seconds = time.monotonic() - self._start
        with storage.replacing(self._file) as file:
            storage.write_json(file, asdict(self.ledger))

    def on_trial_complete(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        self.add(trial.config, trial.last_result)

    def on_trial_error(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        cause = str(trial.get_pickled_error() or "its worker was lost").strip().splitlines()[-1]
        log.warning("  a trial of %s failed: %s", trial.config["model"], cause)

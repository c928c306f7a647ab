"""A sweep's trials: Optuna proposes them, and ASHA stops those that fall behind."""

import logging
import math
import os
import uuid
from functools import partial
from typing import TYPE_CHECKING, Any

import optuna
import polars as pl
import pyarrow.fs
from ray import tune
from ray.tune.experiment import Trial
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.optuna import OptunaSearch
from upath import UPath

from rxnpkg import storage
from rxnpkg.cluster import resources, runtime, train
from rxnpkg.errors import RxnError
from rxnpkg.fitting.task import Task
from rxnpkg.models import catalog
from rxnpkg.models.base import Context
from rxnpkg.settings.training import Tune

if TYPE_CHECKING:
    from rxnpkg.training.job import Job, Outcome

log = logging.getLogger(__name__)

_DONE = 100  # percent of a trial, the time by which ASHA compares networks with different numbers of epochs
_RESULTS = "trials.json"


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
    if (folder / _RESULTS).exists():
        return storage.read_json(folder / _RESULTS)
    runtime.quieten()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    os.environ["RAY_AIR_NEW_OUTPUT"] = "0"  # the only way to silence Tune's own table
    os.environ["TUNE_DISABLE_SIGINT_HANDLER"] = "1"  # or Ctrl-C would pass for the end of the sweep

    # A trial of one worker trains in its own reused actor. With more, it only launches Ray Train.
    reserved = {"CPU": 1, "GPU": workers.gpus} if workers.count == 1 else {"CPU": 0}
    trainable = tune.with_resources(
        tune.with_parameters(_trial, settings=settings, task=task, learn=learn, choose=choose, folder=folder),
        reserved,
    )
    filesystem = None if storage.is_local(folder) else pyarrow.fs.PyFileSystem(pyarrow.fs.FSSpecHandler(folder.fs))
    experiment = (folder / "trials").path
    if tune.Tuner.can_restore(experiment, filesystem):
        log.info("Going on with the interrupted sweep")
        tuner = tune.Tuner.restore(experiment, trainable, restart_errored=True, storage_filesystem=filesystem)
    else:
        fit_at_once = resources.capacity("GPU") / workers.gpus if workers.gpus else resources.capacity("CPU")
        room = max(1, int(min(fit_at_once, 64) // (workers.count * (workers.cpus if workers.count > 1 else 1))))
        tuner = tune.Tuner(
            trainable,
            tune_config=tune.TuneConfig(
                search_alg=OptunaSearch(partial(_propose, task.name, models), "score", "max", seed=settings.seed),
                scheduler=ASHAScheduler("percent", "score", "max", max_t=_DONE, grace_period=20, reduction_factor=3),
                num_samples=settings.trials or -1,
                time_budget_s=settings.budget,
                max_concurrent_trials=min(settings.concurrent or room, room),
                reuse_actors=True,
                trial_dirname_creator=lambda trial: f"{trial.config['model']}-{trial.trial_id}",
            ),
            run_config=tune.RunConfig(
                name="trials",
                storage_path=folder.path,
                storage_filesystem=filesystem,
                verbose=0,
                callbacks=[_Progress(task.metric)],
                failure_config=tune.FailureConfig(max_failures=1),
            ),
        )
    grid = tuner.fit()
    results = [_result(result.config, result.metrics) for result in grid if _scored(result.metrics)]
    if not results and grid.errors:
        raise RxnError(f"Every trial failed: {str(grid.errors[0]).strip().splitlines()[-1]}")
    results.sort(key=lambda result: result["score"], reverse=True)
    if results:
        with storage.replacing(folder / _RESULTS) as file:
            storage.write_json(file, results)
    return results


def _propose(task: str, models: dict[str, dict[str, Any]], trial: optuna.Trial) -> dict[str, Any]:
    """Each model first runs with its defaults, which are hard to beat in a short sweep."""
    if trial.number < len(models):
        model, options = list(models)[trial.number], {}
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
    if (settings.workers or 1) > 1:
        context = train.context_for(settings, folder / "checkpoints" / uuid.uuid4().hex)
    else:
        context = Context(settings.seed, trainer=partial(_train_and_report, model))
    tune.report({"score": task.validate(model, options, learn, choose, context), "percent": _DONE})


def _train_and_report(model: str, job: "Job") -> "Outcome":
    import torch

    from rxnpkg.training.job import Hooks
    from rxnpkg.training.loop import fit

    best = -math.inf

    def report(record: dict[str, float]) -> None:
        nonlocal best
        # The curve of a network that is only a part of the model says nothing of the trial's score.
        if job.name == model and job.score is not None and "score" in record:
            best = max(best, record["score"])
            percent = (_DONE - 1) * record["epoch"] / job.epochs
            tune.report({"score": best, "epoch_score": record["score"], "loss": record["loss"], "percent": percent})

    return fit(job, Hooks(on_epoch=report), torch.device("cuda" if torch.cuda.is_available() else "cpu"))


def _scored(metrics: dict[str, Any] | None) -> bool:
    return metrics is not None and math.isfinite(metrics.get("score", math.nan))


def _result(config: dict[str, Any], metrics: dict[str, Any]) -> dict[str, Any]:
    return {
        "model": config["model"],
        "options": config.get("options", {}),
        "score": metrics["score"],
        "finished": metrics["percent"] == _DONE,
        "seconds": metrics["time_total_s"],
    }


class _Progress(tune.Callback):
    def __init__(self, metric: str) -> None:
        self._metric = metric

    def on_trial_complete(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        if _scored(trial.last_result):
            result = _result(trial.config, trial.last_result)
            ending = "" if result["finished"] else ", stopped early"
            number, model, score = trials.index(trial) + 1, result["model"], result["score"]
            log.info(
                "  trial %d, %s: validation %s %.3f in %.0f s%s",
                number,
                model,
                self._metric,
                score,
                result["seconds"],
                ending,
            )

    def on_trial_error(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        log.warning(
            "  trial %d, %s, failed: see %s",
            trials.index(trial) + 1,
            trial.config["model"],
            runtime.log_file(),
        )

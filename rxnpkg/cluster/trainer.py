"""Trains a run's networks on its workers or in this process, with checkpoints that outlive either."""

import logging
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from upath import UPath

from rxnpkg import storage
from rxnpkg.cluster.crew import Crew, Record, Report
from rxnpkg.cluster.resources import Workers

if TYPE_CHECKING:
    from rxnpkg.training.job import Hooks, Job, Outcome

log = logging.getLogger(__name__)

Progress = Callable[["Job"], Report]  # makes what is told of each of a job's epochs

_LOG_EVERY_S = 5


class LoggedProgress:
    def __init__(self, job: "Job") -> None:
        self._job, self._last = job, time.monotonic()

    def __call__(self, record: Record) -> None:
        if time.monotonic() - self._last > _LOG_EVERY_S:
            self._last = time.monotonic()
            score = f", validation score {record['score']:.3f}" if "score" in record else ""
            log.info(
                "  %s: epoch %d of %d, loss %.3f%s",
                self._job.name,
                record["epoch"],
                self._job.epochs,
                record["loss"],
                score,
            )


class Trainer:
    """A run's jobs come in a fixed order, so the same run started again finds each job's checkpoint."""

    def __init__(
        self, crew: Crew | None, run: UPath, save_every_s: float = 30, progress: Progress = LoggedProgress
    ) -> None:
        self._crew, self._run, self._save_every_s, self._progress = crew, run, save_every_s, progress
        self._jobs = 0

    def __call__(self, job: "Job") -> "Outcome":
        from rxnpkg.training.loop import fit

        self._jobs += 1
        hooks = partial(_hooks, self._run / f"job-{self._jobs}.pt", self._save_every_s)
        if self._crew is None:
            return fit(job, hooks(self._progress(job)))
        return self._crew.do(partial(_fit_on_worker, job, hooks, self._crew.workers), self._progress(job))


def _fit_on_worker(
    job: "Job", hooks: Callable[[Report], "Hooks"], workers: Workers, rank: int, report: Report
) -> "Outcome":
    import torch

    from rxnpkg.training.loop import fit

    torch.set_num_threads(workers.cpus)  # an earlier task may have loaded torch in this process, with fewer
    return fit(job, hooks(report), torch.device("cuda" if workers.gpus else "cpu"))


def _hooks(checkpoint: UPath, save_every_s: float, on_epoch: Report) -> "Hooks":
    import torch

    from rxnpkg.training.job import Hooks

    def save(state: dict[str, Any]) -> None:
        with storage.replacing(checkpoint) as file:
            torch.save(state, file)

    def restore() -> dict[str, Any] | None:
        if not checkpoint.exists():
            return None
        with checkpoint.open("rb") as file:
            return torch.load(file, map_location="cpu", weights_only=True)

    return Hooks(on_epoch, save, save_every_s, restore)

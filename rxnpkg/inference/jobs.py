"""Work for one model, and plans made of such work.

A plan is a generator that yields lists of jobs and is sent their results. It never touches a model itself,
so the same plan runs in one process, or across the replicas of a service.
"""

import logging
import traceback
from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import polars as pl

from rxnpkg.errors import RowError, RxnError
from rxnpkg.features.featurize import featurize
from rxnpkg.inference.bundle import Bundle
from rxnpkg.inference.constraints import Ask
from rxnpkg.inference.lineup import Model

log = logging.getLogger(__name__)

T = TypeVar("T")
Conditions = dict[str, Any]


@dataclass(frozen=True)
class Job:
    model: Model
    action: Callable[[Any, "Job"], list[Any]]  # given the bundle, returns a result for each row
    rows: pl.DataFrame  # curated, free of errors, with fingerprints
    ask: Ask
    sets: Sequence[list[Conditions] | None] = ()  # for each row, if the action takes any

    def __getitem__(self, part: slice) -> "Job":
        return replace(self, rows=self.rows[part], sets=self.sets[part])


Plan = Generator[list[Job], list[list[Any]], T]


def perform(job: Job, bundle: Bundle) -> list[Any]:
    """A result for each row, or a `RowError` for one that the model fails on."""
    missing = [kind for kind in bundle.features if kind != "fingerprints"]
    try:
        return job.action(bundle, replace(job, rows=featurize(job.rows, missing)))
    except Exception as error:
        if half := len(job.rows) // 2:
            return perform(job[:half], bundle) + perform(job[half:], bundle)
        if isinstance(error, RxnError):
            return [RowError(str(error))]
        log.warning("%s failed on a row\n%s", job.model.label, without_message(error))
        return [RowError(f"{job.model.label} failed on this reaction ({type(error).__name__})")]


def perform_together(jobs: Sequence[Job], bundles: Sequence[Bundle]) -> list[list[Any]]:
    """Each job's results, with jobs that differ only in their rows done as one."""
    groups = defaultdict(list)
    for number, job in enumerate(jobs):
        groups[job.model, job.action, job.ask].append(number)
    results: list[list[Any]] = [[] for _ in jobs]
    for numbers in groups.values():
        rows = pl.concat([jobs[n].rows for n in numbers], rechunk=True)
        sets = [each for n in numbers for each in jobs[n].sets]
        done = iter(perform(replace(jobs[numbers[0]], rows=rows, sets=sets), bundles[numbers[0]]))
        for n in numbers:
            results[n] = [next(done) for _ in range(len(jobs[n].rows))]
    return results


def advance(plan: Plan[T], results: Any) -> tuple[list[Job] | None, Any]:
    """The plan's next jobs, or `None` and its outcome. The first `results` are `None`."""
    try:
        return plan.send(results), None
    except StopIteration as finished:
        return None, finished.value


def only(job: Job) -> Plan[Any]:
    """The result for a job's one row, raised if it is an error."""
    ((result,),) = yield [job]
    if isinstance(result, RowError):
        raise result
    return result


def without_message(error: BaseException) -> str:
    """A traceback fit for a log: a message may quote a structure."""
    return "".join(traceback.format_tb(error.__traceback__)) + type(error).__name__

"""What stands behind the API: it parses, sends each job to its stage, and follows the registry."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Protocol

import polars as pl
from prometheus_client import Metric

from rxnpkg.data.readers.rows import from_records
from rxnpkg.errors import RxnError
from rxnpkg.inference.answers import Answer, answers
from rxnpkg.inference.bundle import Bundle
from rxnpkg.inference.constraints import Ask
from rxnpkg.inference.jobs import Job, Plan, T, advance
from rxnpkg.inference.lineup import Lineup, Model
from rxnpkg.serving.metrics import Metrics
from rxnpkg.serving.sources import Sources

log = logging.getLogger(__name__)

MOST_WAITING = 20_000  # reactions that one replica accepts at a time
_RETRY_S = 60  # before a model that did not load is tried again


class Unavailable(Exception):
    """Worth trying again shortly."""


class Stage(Protocol):
    async def load(self, model: Model, keep: Sequence[Model] = ()) -> str | None: ...

    async def perform(self, job: Job) -> list[Any]: ...


class Query(NamedTuple):
    items: Sequence[Any]
    ask: Ask


class Service:
    lineup: Lineup

    def __init__(self, sources: Sources, stages: Mapping[str, Stage], replica: str = "local") -> None:
        """It answers once `refresh` has run."""
        self.metrics = Metrics(replica)
        self.problems: dict[str, str] = {}  # why a model that should be served is not
        self._sources, self._stages = sources, stages
        self._served: dict[str, tuple[Model, Bundle]] = {}
        self._failures: dict[Model, tuple[float, str]] = {}
        self._waiting = 0

    async def predict(self, query: Query) -> list[Answer]:
        return (await self.predict_all([query]))[0]

    async def predict_all(self, queries: list[Query]) -> list[list[Answer]]:
        """Queries that ask alike are parsed, and sent on, as one."""
        groups = defaultdict(list)
        for number, query in enumerate(queries):
            groups[query.ask].append(number)
        results: list[list[Answer]] = [[] for _ in queries]
        for ask, numbers in groups.items():
            found = iter(await self.carry_out(_answers(self.lineup, [queries[n].items for n in numbers], ask)))
            for n in numbers:
                results[n] = [next(found) for _ in queries[n].items]
        return results

    async def carry_out(self, plan: Plan[T]) -> T:
        # In a thread, so that parsing a thousand reactions holds up no other request.
        jobs, outcome = await asyncio.to_thread(advance, plan, None)
        while jobs is not None:
            results = await asyncio.gather(*(self._stages[job.model.task].perform(job) for job in jobs))
            jobs, outcome = advance(plan, results)
        return outcome

    @contextmanager
    def admitting(self, reactions: int) -> Iterator[None]:
        if self._waiting + reactions > MOST_WAITING:
            raise Unavailable("The service is busy: try again in a moment")
        self._waiting += reactions
        try:
            yield
        finally:
            self._waiting -= reactions

    async def is_ready(self) -> bool:
        return bool(self._served)

    async def all_metrics(self) -> list[Metric]:
        return self.metrics.collect()

    async def follow(self, interval_s: float) -> None:
        while True:
            await asyncio.sleep(interval_s)
            try:
                await self.refresh()
            except Exception as error:  # such as S3 being away: what is loaded goes on answering
                self._report({"registry": str(error)})

    async def refresh(self) -> None:
        """Switches to each newly promoted model once it has loaded, and otherwise keeps the old one."""
        served: dict[str, tuple[Model, Bundle]] = {}
        problems = {}
        for reference, choices in (await asyncio.to_thread(self._sources.choices)).items():
            old = self._served.get(reference)
            for choice in choices[:1] if old else choices:
                try:
                    served[reference] = await self._loaded(choice, [model for model, _ in served.values()])
                    break
                except (RxnError, OSError) as error:
                    problems[choice] = str(error)
            if old:
                served.setdefault(reference, old)
        # A model asked for by name has to load. One broken among all the promoted does not stop the others.
        if not served or set(self._sources.references) - set(served):
            raise RxnError("; ".join(f"{name} does not load: {why}" for name, why in problems.items()))
        if [model for model, _ in served.values()] != [model for model, _ in self._served.values()]:
            self.lineup = await asyncio.to_thread(_prepared, Lineup(served.values()))
            self._served = served
            self.metrics.serving(list(self.lineup.bundles))
            log.info("Serving %s", ", ".join(model.label for model in self.lineup.bundles))
        self._report(problems)

    async def _loaded(self, choice: str, others: list[Model]) -> tuple[Model, Bundle]:
        model, bundle = await asyncio.to_thread(self._sources.open, choice)
        current = dict(self._served.values())
        if model in current:
            return model, current[model]
        retry_at, why = self._failures.get(model, (0, ""))
        if time.monotonic() < retry_at:
            raise RxnError(why)
        if failure := await self._stages[model.task].load(model, [*current, *others]):
            self._failures[model] = time.monotonic() + _RETRY_S, failure
            raise RxnError(failure)
        return model, bundle

    def _report(self, problems: dict[str, str]) -> None:
        for name, why in problems.items() - self.problems.items():
            log.warning("%s does not load, so the models stay as they are: %s", name, why)
        self.problems = problems
        self.metrics.problems.set(len(problems))


def _answers(lineup: Lineup, requests: list[Sequence[Any]], ask: Ask) -> Plan[list[Answer]]:
    # Read apart, so that each request numbers its own rows.
    return (yield from answers(lineup, pl.concat(map(from_records, requests), rechunk=True), ask))


def _prepared(lineup: Lineup) -> Lineup:
    """With all that it reads lazily read now, rather than during a request."""
    _ = lineup.chemistry, lineup.columns, lineup.reagents, [b.metrics for b in lineup.bundles.values()]
    return lineup

"""Holds one task's models in memory, and does their jobs."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from rxnpkg.errors import RowError, RxnError
from rxnpkg.inference import answers
from rxnpkg.inference.bundle import Bundle
from rxnpkg.inference.constraints import Ask
from rxnpkg.inference.jobs import Job, perform, perform_together
from rxnpkg.inference.lineup import Model
from rxnpkg.serving.sources import Sources


class Stage:
    def __init__(self, task: str, sources: Sources) -> None:
        """Loads what it can now, so that a replica added under load is useful from its first job."""
        self._bundles: dict[Model, Bundle] = {}
        self._loading = asyncio.Lock()
        for choices in sources.choices().values():
            for choice in choices:
                with suppress(Exception):  # the gateway meets the same failure, and reports it
                    model, _ = sources.open(choice)
                    if model.task == task:
                        self._bundles[model] = _warmed(model)
                    break

    async def load(self, model: Model, keep: Sequence[Model] = ()) -> str | None:
        """Why the model does not load, if it doesn't. Frees all others but those to `keep`."""
        try:
            bundle = await self._bundle(model)
        except Exception as error:
            return str(error) if isinstance(error, RxnError) else f"{type(error).__name__}: {error}"
        self._bundles = {m: b for m, b in self._bundles.items() if m in keep} | {model: bundle}
        return None

    async def perform(self, job: Job) -> list[Any]:
        return (await self.perform_all([job]))[0]

    async def perform_all(self, jobs: list[Job]) -> list[list[Any]]:
        return perform_together(jobs, [await self._bundle(job.model) for job in jobs])

    async def _bundle(self, model: Model) -> Bundle:
        if model not in self._bundles:
            async with self._loading:
                if model not in self._bundles:
                    bundle = await asyncio.to_thread(_warmed, model)  # the other models go on answering
                    self._bundles[model] = bundle
        return self._bundles[model]


def _warmed(model: Model) -> Bundle:
    """The bundle, once it has answered one of its own rows."""
    bundle = model.open()
    action = answers.recommend if model.task == "conditions" else answers.estimate
    (result,) = perform(Job(model, action, bundle.rows.head(1), Ask(), [None]), bundle)
    if isinstance(result, RowError):
        raise result
    return bundle

"""The Ray Serve graph.

    Gateway ──▶ Conditions    the conditions models, and precedent search, whose result they use too
        └─────▶ Yields        the yield models

The gateway is the API. It parses too, which saves a hop, and it never loads a model.
"""

import asyncio
from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import FastAPI
from prometheus_client import Metric
from pydantic import Field, PositiveFloat, PositiveInt
from ray import serve
from ray.exceptions import RayActorError, RayError
from ray.serve.exceptions import RayServeException

from rxnpkg.inference.answers import Answer
from rxnpkg.inference.jobs import Job
from rxnpkg.inference.lineup import Model
from rxnpkg.inference.registry import Registry
from rxnpkg.serving import access, schemas
from rxnpkg.serving.api import RETRY_AFTER_S, create_app
from rxnpkg.serving.service import Query, Service, Unavailable
from rxnpkg.serving.sources import Sources
from rxnpkg.serving.stage import Stage
from rxnpkg.settings.base import Location, Many, Settings

_PATIENCE_S = 120  # with a job: long enough for a lost replica to be replaced
_ATTEMPTS = 3
_PROBE_S = 5


class Arguments(Settings):
    """The `args` of a Serve config."""

    models: Annotated[list[Location], Many] = Field(default_factory=list)
    """Bundles' paths, NAME or NAME@VERSION. By default every promoted model."""
    public: bool = False
    """Whether the proxy listens beyond loopback, which needs RXN_API_KEY."""
    replicas: PositiveInt = 2
    """The most replicas of each deployment."""
    poll_s: PositiveFloat = 2
    """How often to look for promotions and rollbacks."""
    autoscaling: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Changes to the `autoscaling_config` of the deployments named."""


class ModelStage(Stage):
    # No batch waits for company: it takes what queued up while the one before it ran.
    @serve.batch(max_batch_size=8, batch_wait_timeout_s=0)
    async def perform(self, jobs: list[Job]) -> list[list[Any]]:  # type: ignore[override]
        return await self.perform_all(jobs)

    async def ping(self) -> None: ...


class _RemoteStage:
    def __init__(self, handle: Any) -> None:
        self.handle = handle
        self._perform = handle.options(method_name="perform")

    async def load(self, model: Model, keep: Sequence[Model] = ()) -> str | None:
        await self.handle.ping.remote()  # waits for a first replica
        outcomes = await self.handle.broadcast("load", model, keep).results_async(return_exceptions=True)
        # A replica that has just gone has no say. Its successor loads the model as it starts.
        failures = [str(each) for each in outcomes if each and not isinstance(each, RayActorError)]
        if None not in outcomes:
            failures.append("no replica could be reached")
        return failures[0] if failures else None

    async def perform(self, job: Job) -> list[Any]:
        """Jobs change nothing, so one that is lost with its replica is sent again."""
        for _ in range(_ATTEMPTS):
            try:
                return await asyncio.wait_for(self._perform.remote(job), _PATIENCE_S)
            except RayActorError:
                continue
            except (TimeoutError, RayError, RayServeException):
                break
        raise Unavailable(f"{job.model.label} does not answer: try again in a moment")


@serve.ingress()
class Gateway(Service):
    async def __init__(  # type: ignore[misc]
        self, sources: Sources, key_fingerprint: str | None, poll_s: float, conditions: Any, yields: Any
    ) -> None:
        self._context = serve.get_replica_context()
        self._remote = {"conditions": _RemoteStage(conditions), "yield": _RemoteStage(yields)}
        self._key_fingerprint = key_fingerprint
        Service.__init__(self, sources, self._remote, self._context.replica_tag)
        await self.refresh()
        self._following = asyncio.create_task(self.follow(poll_s))

    def __serve_build_asgi_app__(self) -> FastAPI:
        return create_app(self, self._key_fingerprint)

    # Batching here as well spreads the cost of parsing, and of each hop, over all who are waiting.
    @serve.batch(
        max_batch_size=schemas.REACTIONS,
        batch_size_fn=lambda queries: sum(len(query.items) for query in queries),
        batch_wait_timeout_s=0,
        max_concurrent_batches=3,
    )
    async def predict(self, queries: list[Query]) -> list[list[Answer]]:  # type: ignore[override]
        return await self.predict_all(queries)

    async def is_ready(self) -> bool:
        pings = [self._remote[task].handle.ping.remote() for task in {m.task for m in self.lineup.bundles}]
        try:
            await asyncio.wait_for(asyncio.gather(*pings), _PROBE_S)
        except (TimeoutError, RayError, RayServeException):
            return False
        return True

    async def failures(self) -> dict[str, str]:
        return self.problems

    async def own_metrics(self) -> list[Metric]:
        return self.metrics.collect()

    async def all_metrics(self) -> list[Metric]:
        peers = serve.get_deployment_handle(self._context.deployment, self._context.app_name)
        replies = await peers.broadcast("own_metrics").results_async(timeout_s=_PROBE_S, return_exceptions=True)
        return [metric for reply in replies if isinstance(reply, list) for metric in reply]


def options(arguments: Arguments) -> dict[str, dict[str, Any]]:
    """Each deployment's options. CPU shares are small, so that two cores hold the graph with room to grow."""

    def scaled(name: str, target: float, **more: Any) -> dict[str, Any]:
        scaling = {"min_replicas": 1, "max_replicas": arguments.replicas, "target_ongoing_requests": target}
        scaling |= {"upscale_delay_s": 10, "downscale_delay_s": 120, **arguments.autoscaling.get(name, {})}
        return more | {
            "name": name,
            "autoscaling_config": scaling,
            "ray_actor_options": {"num_cpus": 0.25},
            "logging_config": {"enable_access_log": False},
            "max_constructor_retry_count": 3,
            "graceful_shutdown_wait_loop_s": 0.5,
            "graceful_shutdown_timeout_s": _PATIENCE_S,
        }

    overload = {"max_queued_requests": 128, "backpressure_config": {"retry_after_s": RETRY_AFTER_S}}
    # A stage's requests are whole batches, so one at a time keeps it busy.
    stages = {name: scaled(name, 1, max_ongoing_requests=8) for name in ("Conditions", "Yields")}
    return {"Gateway": scaled("Gateway", 48, max_ongoing_requests=128, **overload), **stages}


def build(args: dict[str, Any]) -> Any:
    """The application, for `serve run`, `serve deploy` and KubeRay."""
    arguments = Arguments.of(**args)
    key = access.key_fingerprint(arguments.public)
    sources, each = Sources.of(arguments.models, Registry()), options(arguments)
    stages = [
        serve.deployment(ModelStage, **each[name]).bind(task, sources)
        for name, task in (("Conditions", "conditions"), ("Yields", "yield"))
    ]
    return serve.deployment(Gateway, **each["Gateway"]).bind(sources, key, arguments.poll_s, *stages)

"""What serving adds to the predictor: latency, the gain from batching, and the rate of large requests.

    python benchmarks/serving.py DATASET MODEL [MODEL...]

Each deployment has one replica. The clients share the machine with the service, over loopback. A run asks about
8,000 reactions. With fewer distinct ones in the dataset, some come from the parser's cache.
"""

import argparse
import asyncio
import json
import os
import socket
import statistics
import time
from collections.abc import Awaitable, Callable, Iterator
from itertools import cycle, islice
from typing import Any

import aiohttp
import polars as pl

import rxnpkg
from rxnpkg.data.dataset import Dataset
from rxnpkg.serving.launch import serving
from rxnpkg.settings.answering import Serve

ROUNDS = 5  # the measurements take turns, so that a slow spell hits them all
SINGLES, CLIENTS, EACH, LARGE = 40, 32, 10, 256

Ask = Callable[[list[str]], Awaitable[Any]]


def deploy_empty_graph() -> None:
    """The same ingress, batching and two hops, doing nothing, at /empty."""
    from fastapi import FastAPI
    from ray import serve

    from rxnpkg.serving import graph

    class Stage:
        @serve.batch(max_batch_size=8, batch_wait_timeout_s=0)
        async def perform(self, jobs: list[Any]) -> list[Any]:
            return jobs

    @serve.ingress()
    class Gateway:
        def __init__(self, *stages: Any) -> None:
            self.stages = [stage.options(method_name="perform") for stage in stages]

        def __serve_build_asgi_app__(self) -> FastAPI:
            async def predict(body: dict) -> dict:
                return await self.predict(body)

            (app := FastAPI()).post("/v1/predict")(predict)
            return app

        @serve.batch(max_batch_size=1000, batch_wait_timeout_s=0, max_concurrent_batches=3)
        async def predict(self, bodies: list[Any]) -> list[Any]:
            for stage in self.stages:
                bodies = await stage.remote(bodies)
            return bodies

    options = graph.options(graph.Arguments(replicas=1))
    stages = [serve.deployment(Stage, **options[name]).bind() for name in ("Conditions", "Yields")]
    serve.run(serve.deployment(Gateway, **options["Gateway"]).bind(*stages), name="empty", route_prefix="/empty")


async def seconds(ask: Ask, reactions: Iterator[str], size: int, times: int) -> list[float]:
    taken = []
    for _ in range(times):
        batch, start = list(islice(reactions, size)), time.perf_counter()
        await ask(batch)
        taken.append(time.perf_counter() - start)
    return taken


async def measure(url: str, predictor: Any, reactions: Iterator[str]) -> None:
    async with aiohttp.ClientSession(url, raise_for_status=True) as session:

        def posting(path: str) -> Ask:
            async def ask(batch: list[str]) -> Any:
                async with session.post(path, json={"reactions": batch}) as response:
                    return json.loads(await response.read())

            return ask

        async def here(batch: list[str]) -> Any:
            return predictor.predict(batch)

        served, empty = posting("/v1/predict"), posting("/empty/v1/predict")
        plan = {
            "here": (here, 1, SINGLES),
            "empty": (empty, 1, SINGLES),
            "served": (served, 1, SINGLES),
            "large here": (here, LARGE, 2),
            "large served": (served, LARGE, 2),
        }
        for ask, size, _ in plan.values():
            await seconds(ask, reactions, size, 2 if size > 1 else 10)
        taken: dict[str, list[float]] = {name: [] for name in (*plan, "crowd")}
        for _ in range(ROUNDS):
            for name, (ask, size, times) in plan.items():
                taken[name] += await seconds(ask, reactions, size, times)
            start = time.perf_counter()
            await asyncio.gather(*(seconds(served, reactions, 1, EACH) for _ in range(CLIENTS)))
            taken["crowd"].append((time.perf_counter() - start) / (CLIENTS * EACH))
    report({name: statistics.median(values) for name, values in taken.items()})


def report(median: dict[str, float]) -> None:
    ms = {name: 1000 * value for name, value in median.items()}
    print(f"One reaction, median: {ms['here']:.1f} ms in process, {ms['empty']:.1f} ms through an empty graph")
    print(f"  served: {ms['served']:.1f} ms (target: at most {ms['empty'] + 1.3 * ms['here']:.1f} ms)")
    print(f"Requests a second: {1 / median['served']:.0f} from one client, {1 / median['crowd']:.0f} from {CLIENTS}")
    print(f"  gain: {median['served'] / median['crowd']:.1f} times (target: at least 2)")
    here, served = LARGE / median["large here"], LARGE / median["large served"]
    print(f"Reactions a second, {LARGE} at a time: {here:.0f} in process, {served:.0f} served")
    print(f"  share: {served / here:.0%} (target: at least 70%)")
    print(f"{os.cpu_count()} CPUs, load average {os.getloadavg()[0]:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dataset", help="a prepared dataset to draw reactions from")
    parser.add_argument("models", nargs="+")
    arguments = parser.parse_args()

    predictor = rxnpkg.load(*arguments.models)
    rows = Dataset.open(arguments.dataset).scan().filter(pl.col("family").is_in(predictor.lineup.families))
    reactions = rows.select("reaction").collect().to_series().unique().sort().shuffle(seed=0)
    print(f"{', '.join(predictor.models)}, on {len(reactions):,} distinct reactions")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with serving(Serve(models=arguments.models, port=port, replicas=1)) as url:
        deploy_empty_graph()
        asyncio.run(measure(url, predictor, cycle(reactions)))


if __name__ == "__main__":
    main()

"""Runs a function on the cluster's workers: several under Ray Train, or one as a task, which starts far sooner."""

import logging
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal

from rxnpkg import process, storage
from rxnpkg.cluster import runtime
from rxnpkg.cluster.resources import Workers
from rxnpkg.errors import RxnError

if TYPE_CHECKING:
    from ray import ObjectRef

log = logging.getLogger(__name__)

Library = Literal["torch", "xgboost"]

_TRAINERS = {"torch": "ray.train.torch:TorchTrainer", "xgboost": "ray.train.xgboost:XGBoostTrainer"}
_RESTARTS = 3  # after a lost worker or node
_ABORT_S = 20


@contextmanager
def running(work: Callable[[int], Any], workers: Workers, library: Library) -> Iterator["ObjectRef[Any]"]:
    """Calls `work` with each worker's rank, and gives a reference for `result`. Leaving the block stops them."""
    runtime.connect()
    import ray

    kind = "GPU" if workers.gpus else "CPU"
    if workers.count == 1:
        log.info("Starting a %s worker", kind)
        task = ray.remote(max_calls=1, max_retries=_RESTARTS, num_cpus=workers.cpus, num_gpus=workers.gpus)
        run = task(_as_worker).remote(work, 0)
    else:
        log.info("Starting Ray Train with %d %s workers", workers.count, kind)
        # In a process of its own, since Ray Train takes over Ctrl-C, and answers it by exiting as if all were well.
        task = ray.remote(max_calls=1, max_retries=0, num_cpus=0, label_selector=runtime.this_node())
        run = task(_on_ray_train).remote(work, workers, library, str(storage.scratch() / "logs"))
    try:
        yield run
    finally:
        # Cancelling a task that has only just given its result can abort the driver, on a check inside Ray.
        if not ray.wait([run], timeout=0)[0]:
            ray.cancel(run, recursive=False)
            ray.wait([run], timeout=_ABORT_S)


def result(run: "ObjectRef[Any]") -> Any:
    """What the first worker returned."""
    import ray

    try:
        return ray.get(run)
    except ray.exceptions.RayError as error:
        raise RxnError(f"Training failed: {str(error).strip().splitlines()[-1]}") from error


def _as_worker(work: Callable[[int], Any], rank: int) -> Any:
    process.collect_garbage_rarely()
    return work(rank)


def _on_ray_train(work: Callable[[int], Any], workers: Workers, library: Library, logs: str) -> Any:
    process.collect_garbage_rarely()
    from ray.train import FailureConfig, RunConfig, ScalingConfig, get_context

    settings = {
        "scaling_config": ScalingConfig(
            num_workers=workers.count, use_gpu=bool(workers.gpus), resources_per_worker=workers.resources
        ),
        "run_config": RunConfig(
            name=f"{library}-{uuid.uuid4().hex[:8]}",
            storage_path=logs,
            failure_config=FailureConfig(max_failures=_RESTARTS),
        ),
    }
    if library == "torch":
        from ray.train.torch import TorchConfig

        # NCCL refuses two workers on one GPU.
        settings["torch_config"] = TorchConfig(backend="nccl" if workers.gpus == 1 else "gloo")
    trainer = resolve_name(_TRAINERS[library])(lambda: _as_worker(work, get_context().get_world_rank()), **settings)
    return trainer.fit().return_value

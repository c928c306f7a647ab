"""Runs the training loop on Ray Train or in this process, with checkpoints that outlive either."""

import logging
import threading
import time
import uuid
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from upath import UPath

from rxnpkg import storage
from rxnpkg.cluster import runtime
from rxnpkg.cluster.resources import Workers
from rxnpkg.errors import RxnError

if TYPE_CHECKING:
    from rxnpkg.training.job import Hooks, Job, Outcome

log = logging.getLogger(__name__)

Record = dict[str, float]
Progress = Callable[["Job"], Callable[[Record], None]]  # makes what is told of each of a job's epochs

_RESTARTS = 3  # after a lost worker or node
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
        self, workers: Workers | None, run: UPath, save_every_s: float = 30, progress: Progress = LoggedProgress
    ) -> None:
        self._workers, self._run, self._save_every_s, self._progress = workers, run, save_every_s, progress
        self._jobs = 0

    def __call__(self, job: "Job") -> "Outcome":
        from rxnpkg.training.loop import fit

        self._jobs += 1
        hooks = partial(_hooks, self._run / f"job-{self._jobs}.pt", self._save_every_s)
        if self._workers is None:
            return fit(job, hooks(self._progress(job)))
        return _on_ray_train(job, self._workers, hooks, self._progress(job))


def _hooks(checkpoint: UPath, save_every_s: float, on_epoch: Callable[[Record], None]) -> "Hooks":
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


def run_workers(
    trainer: Any, name: str, workers: Workers, work: Callable[[Any], Any], config: dict[str, Any], **backend: Any
) -> Any:
    """What `work` returns on the first worker of one of Ray Train's trainers."""
    from ray.train import FailureConfig, RunConfig, ScalingConfig, TrainingFailedError

    runtime.quieten()
    log.info("Training %s on Ray Train: %d %s workers", name, workers.count, "GPU" if workers.gpus else "CPU")
    scaling = ScalingConfig(
        num_workers=workers.count, use_gpu=bool(workers.gpus), resources_per_worker=workers.resources
    )
    run = RunConfig(
        name=f"{name}-{uuid.uuid4().hex[:8]}",
        storage_path=str(storage.scratch() / "logs"),
        failure_config=FailureConfig(max_failures=_RESTARTS),
    )
    try:
        return (
            trainer(work, train_loop_config=config, scaling_config=scaling, run_config=run, **backend)
            .fit()
            .return_value
        )
    except TrainingFailedError as error:
        raise RxnError(f"Training {name} failed: {str(error).strip().splitlines()[-1]}") from error


def _on_ray_train(
    job: "Job", workers: Workers, hooks: Callable[..., "Hooks"], on_epoch: Callable[[Record], None]
) -> "Outcome":
    runtime.connect()
    import ray
    from ray.train.torch import TorchConfig, TorchTrainer
    from ray.util.queue import Queue

    # Workers' output is not forwarded, so their progress comes back through a queue. On any other node, it could
    # be lost while the run goes on.
    here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
    records = Queue(actor_options={"num_cpus": 0, "label_selector": here})

    def relay() -> None:
        for record in iter(records.get, None):
            on_epoch(record)

    relaying = threading.Thread(target=relay, daemon=True)
    relaying.start()
    try:
        outcome = run_workers(
            TorchTrainer,
            job.name,
            workers,
            _worker,
            {"job": ray.put(job), "hooks": partial(hooks, records.put)},
            # NCCL refuses two workers on one GPU.
            torch_config=TorchConfig(backend="nccl" if workers.gpus == 1 else "gloo"),
        )
    finally:
        records.put(None)
        relaying.join()
        records.shutdown()
    if isinstance(outcome, RxnError):
        raise outcome
    return outcome


def _worker(config: dict[str, Any]) -> "Outcome | RxnError":
    import ray.train.torch

    from rxnpkg.training.loop import fit

    try:
        return fit(ray.get(config["job"]), config["hooks"](), ray.train.torch.get_device())
    except RxnError as error:  # returned, since a restart would only meet it again
        return error

"""The one training loop, for one process or for each worker of a process group."""

import copy
import hashlib
import math
import time
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import torch
import torch.distributed as dist
from torch import Tensor, nn

from rxnpkg.errors import RxnError
from rxnpkg.training import batching
from rxnpkg.training.job import Hooks, Job, Network, Outcome

T = TypeVar("T")

_WARM_UP = 0.06  # share of the steps


def fit(job: Job, hooks: Hooks | None = None, device: torch.device | None = None) -> Outcome:
    """Trains `job.network` with AdamW, a linear warm-up and a cosine decay."""
    hooks, device = hooks or Hooks(), device or torch.device("cpu")
    rank, workers = _place()
    network = job.network.to(device)
    train = job.train.combine_chunks()
    steps = job.epochs * math.ceil(len(train) / job.batch_size)
    optimizer = _optimizer(network, job)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: _rate(step, steps))
    parts: dict[str, Any] = {"network": network, "optimizer": optimizer, "schedule": schedule}

    history: list[dict[str, float]] = []
    best: dict[str, Tensor] = {}
    if saved := _gather(hooks.restore() if rank == 0 else None)[0]:
        history, best = saved["history"], saved["best"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])

    objective: nn.Module = _Objective(network)
    if workers > 1:
        objective = nn.parallel.DistributedDataParallel(objective, find_unused_parameters=True)
    last_save = time.monotonic()
    while len(history) < job.epochs and len(history) - _best_epoch(history) < (job.patience or math.inf):
        record = _train_epoch(objective, train, job, len(history) + 1, optimizer, schedule, device)
        if job.validation is not None:
            record |= _validate(network, job.validation, job.score)
        history.append(record)
        if _best_epoch(history) == len(history):
            best = {name: value.to("cpu", copy=True) for name, value in network.state_dict().items()}
        if rank == 0:
            if time.monotonic() - last_save >= hooks.save_every_s:
                state = {name: part.state_dict() for name, part in parts.items()}
                hooks.save(state | {"history": copy.copy(history), "best": best})
                last_save = time.monotonic()
            hooks.on_epoch(record)
    return Outcome(best, _best_epoch(history), history, _gather(_checksum(network)))


def _train_epoch(
    objective: nn.Module,
    table: pa.Table,
    job: Job,
    epoch: int,
    optimizer: torch.optim.Optimizer,
    schedule: torch.optim.lr_scheduler.LRScheduler,
    device: torch.device,
) -> dict[str, float]:
    rank, workers = _place()
    # Seeded by the epoch, so a resumed run takes the same steps as an unbroken one.
    rng = np.random.default_rng([job.seed, epoch])
    torch.manual_seed(int(rng.integers(1 << 31)) + rank)
    objective.train()
    total, seen = torch.zeros((), device=device), 0
    for rows in batching.batches(table, job.batch_size, rng):
        mine = rows[rank::workers]
        # A worker with no row of a short batch still has to join the gradient exchange.
        batch = batching.load(table, mine if len(mine) else rows[:1], device)
        with torch.autocast(device.type, torch.bfloat16, enabled=has_bf16(device)):
            loss = objective(batch)[: len(mine)].float().sum()
        optimizer.zero_grad()
        (loss * workers / len(rows)).backward()  # DDP averages over workers
        nn.utils.clip_grad_norm_(objective.parameters(), 1.0, foreach=True)
        optimizer.step()
        schedule.step()
        total, seen = total + loss.detach(), seen + len(mine)
    loss_sum, row_count = np.sum(_gather((total.item(), seen)), axis=0).tolist()
    if not math.isfinite(loss_sum):
        raise RxnError(f"The loss of {job.name} diverged in epoch {epoch}: lower its learning_rate")
    return {"epoch": epoch, "loss": loss_sum / row_count, "rows": int(row_count)}


def _validate(network: Network, table: pa.Table, score: Callable[[np.ndarray], float] | None) -> dict[str, float]:
    """Each worker predicts its own stretch of the rows, so none is dropped or doubled."""
    rank, workers = _place()
    start, stop = len(table) * rank // workers, len(table) * (rank + 1) // workers
    method = None if score else network.loss
    mine = batching.predict(network, table[start:stop], method=method) if stop > start else None
    outputs = np.concatenate([part for part in _gather(mine) if part is not None])
    return {"score": float(score(outputs) if score else -outputs.mean()), "rows_scored": len(outputs)}


def has_bf16(device: torch.device) -> bool:
    """Only in hardware: emulated bfloat16 is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


class _Objective(nn.Module):
    """DDP synchronizes only what runs through `forward`."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: batching.Batch) -> Tensor:
        return self.network.loss(batch)


def _optimizer(network: Network, job: Job) -> torch.optim.Optimizer:
    trained = [p for p in network.parameters() if p.requires_grad]
    groups = [
        {"params": [p for p in trained if p.ndim > 1], "weight_decay": job.weight_decay},
        {"params": [p for p in trained if p.ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, lr=job.learning_rate, fused=True)


def _rate(step: int, steps: int) -> float:
    return min((step + 1) / (_WARM_UP * steps + 1), 0.5 + 0.5 * math.cos(math.pi * step / steps))


def _best_epoch(history: list[dict[str, float]]) -> int:
    if not history:
        return 0
    return int(max(history, key=lambda record: record.get("score", record["epoch"]))["epoch"])


def _checksum(network: Network) -> str:
    weights = nn.utils.parameters_to_vector(network.parameters())
    return hashlib.sha256(weights.detach().cpu().numpy().tobytes()).hexdigest()[:16]


def _place() -> tuple[int, int]:
    return (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)


def _gather(value: T) -> list[T]:
    """Every worker's `value`, in rank order."""
    values = [value] * _place()[1]
    if len(values) > 1:
        dist.all_gather_object(values, value)
    return values

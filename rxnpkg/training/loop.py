"""The one training loop, for one process or for each worker of a process group."""

import hashlib
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
import pyarrow as pa
import torch
import torch.distributed as dist
from torch import Tensor, nn

from rxnpkg.errors import RxnError
from rxnpkg.training import batching, threads
from rxnpkg.training.job import Hooks, Job, Network, Outcome

T = TypeVar("T")

_WARM_UP = 0.06  # share of the run
_SHARDS_AT_ONCE = 8


def fit(job: Job, hooks: Hooks | None = None, device: torch.device | None = None) -> Outcome:
    """Trains `job.network` with AdamW, a linear warm-up and a cosine decay."""
    with threads.suited_to(job):
        return _Run(job, hooks or Hooks(), device or torch.device("cpu")).finish()


@dataclass
class _Position:
    """How far a run is. The learning rate and all randomness follow from it, so a resumed run takes the same steps."""

    history: list[dict[str, float]] = field(default_factory=list)
    best: dict[str, Tensor] = field(default_factory=dict)
    # Within the current epoch:
    stretches: int = 0
    loss: float = 0
    rows: int = 0

    @property
    def best_epoch(self) -> int:
        """The latest among equals: few validation rows give many ties, and more training is the better bet."""
        best = max(
            reversed(self.history), key=lambda record: record.get("score", record["epoch"]), default={"epoch": 0}
        )
        return int(best["epoch"])


class _Run:
    def __init__(self, job: Job, hooks: Hooks, device: torch.device) -> None:
        self.rank, self.workers = _place()
        self.job, self.hooks, self.device = job, hooks if self.rank == 0 else Hooks(), device
        self.network = job.network.to(device)
        self.optimizer = _optimizer(self.network, job)
        self.at, self.last_save = _Position(), time.monotonic()
        if saved := _gather(self.hooks.restore())[0]:
            self.network.load_state_dict(saved["network"])
            self.optimizer.load_state_dict(saved["optimizer"])
            self.at = _Position(**saved["position"])
        self.objective: nn.Module = _Objective(self.network)
        if self.workers > 1:
            self.objective = nn.parallel.DistributedDataParallel(self.objective, find_unused_parameters=True)

    def finish(self) -> Outcome:
        job, at = self.job, self.at
        while (done := len(at.history)) < job.epochs and done - at.best_epoch < (job.patience or math.inf):
            stretches = _stretches(job, done)
            for stretch in stretches[at.stretches :]:
                self._train(pa.concat_tables(load() for load in stretch).combine_chunks(), len(stretches))
                if at.stretches < len(stretches):
                    self._save()
            record = {"epoch": done + 1, "loss": at.loss / at.rows, "rows": at.rows}
            if job.validation is not None:
                record |= _validate(self.network, job.validation, job.score)
            at.history.append(record)
            at.stretches = at.loss = at.rows = 0
            if at.best_epoch == done + 1:
                at.best = {name: value.to("cpu", copy=True) for name, value in self.network.state_dict().items()}
            self._save()
            self.hooks.on_epoch(record)
        return Outcome(at.best, at.best_epoch, at.history, _gather(_checksum(self.network)))

    def _train(self, table: pa.Table, stretches: int) -> None:
        job, at = self.job, self.at
        rng = np.random.default_rng([job.seed, len(at.history), at.stretches])
        torch.manual_seed(int(rng.integers(1 << 31)) + self.rank)
        self.objective.train()
        total, seen = torch.zeros((), device=self.device), 0
        batches = batching.batches(table, job.batch_size, rng)
        for number, rows in enumerate(batches):
            progress = (len(at.history) + (at.stretches + (number + 0.5) / len(batches)) / stretches) / job.epochs
            for group in self.optimizer.param_groups:
                group["lr"] = job.learning_rate * min(progress / _WARM_UP, 0.5 + 0.5 * math.cos(math.pi * progress))
            mine = rows[self.rank :: self.workers]
            # A worker with no row of a short batch still has to join the gradient exchange.
            batch = batching.load(table, mine if len(mine) else rows[:1], self.device)
            with torch.autocast(self.device.type, torch.bfloat16, enabled=has_bf16(self.device)):
                loss = self.objective(batch)[: len(mine)].float().sum()
            self.optimizer.zero_grad()
            (loss * self.workers / len(rows)).backward()  # DDP averages over workers
            nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, foreach=True)
            self.optimizer.step()
            total, seen = total + loss.detach(), seen + len(mine)
        for worker_loss, worker_rows in _gather((total.item(), seen)):
            at.loss, at.rows = at.loss + worker_loss, at.rows + worker_rows
        at.stretches += 1
        if not math.isfinite(at.loss):
            raise RxnError(f"The loss of {job.name} diverged in epoch {len(at.history) + 1}: lower its learning_rate")

    def _save(self) -> None:
        if time.monotonic() - self.last_save >= self.hooks.save_every_s:
            parts = {"network": self.network.state_dict(), "optimizer": self.optimizer.state_dict()}
            self.hooks.save(parts | {"position": vars(self.at)})
            self.last_save = time.monotonic()


def _stretches(job: Job, epoch: int) -> list[list[Callable[[], pa.Table]]]:
    """An epoch's shards in random groups, each of which is held in memory and shuffled as one."""
    shards = [lambda: job.train, *job.shards]
    order = np.random.default_rng([job.seed, epoch]).permutation(len(shards))
    return [[shards[i] for i in group] for group in np.array_split(order, math.ceil(len(shards) / _SHARDS_AT_ONCE))]


def _validate(network: Network, table: pa.Table, score: Callable[[np.ndarray], float] | None) -> dict[str, float]:
    """Each worker predicts its own stretch of the rows, so none is dropped or doubled."""
    rank, workers = _place()
    start, stop = len(table) * rank // workers, len(table) * (rank + 1) // workers
    method = network.to_score if score else network.loss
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

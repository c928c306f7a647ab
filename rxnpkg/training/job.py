"""What the training loop is given, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from torch import Tensor, nn

from rxnpkg.training.batching import Batch


class Network(nn.Module):
    """Called on a batch, it predicts. It also knows its own loss."""

    def loss(self, batch: Batch) -> Tensor:
        """[rows]"""
        raise NotImplementedError

    def to_score(self, batch: Batch) -> Tensor:
        """What a job's `score` is given for the validation rows."""
        return self(batch)


@dataclass(frozen=True)
class Job:
    name: str
    network: Network
    train: pa.Table  # only the columns that the network reads
    validation: pa.Table | None
    epochs: int
    batch_size: int  # over all workers together, so their number does not change the optimization
    learning_rate: float
    weight_decay: float = 0.01
    patience: int | None = None  # epochs without a better validation score before stopping
    seed: int = 0
    # From `to_score` of all validation rows, higher being better. By default, minus their loss.
    score: Callable[[np.ndarray], float] | None = None
    # More training rows than memory holds. Each of these loads one table like `train`.
    shards: Sequence[Callable[[], pa.Table]] = ()


@dataclass(frozen=True)
class Outcome:
    weights: dict[str, Tensor]  # of the best epoch, or without validation rows of the last
    best_epoch: int  # counted from 1
    history: list[dict[str, float]]  # epoch, loss, rows, and with validation rows score and rows_scored
    worker_checksums: list[str]  # of each worker's final weights


def _ignore(_: Any) -> None:
    return None


@dataclass(frozen=True)
class Hooks:
    """How a run reports and survives. With several workers, only the first one's hooks are called."""

    on_epoch: Callable[[dict[str, float]], None] = field(default=_ignore)
    save: Callable[[dict[str, Any]], None] = field(default=_ignore)
    save_every_s: float = 30
    restore: Callable[[], dict[str, Any] | None] = field(default=lambda: None)

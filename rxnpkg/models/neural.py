"""What neural models of both tasks share."""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import polars as pl
import pyarrow as pa
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from safetensors.torch import load_file, load_model, save_model

from rxnpkg.errors import RxnError
from rxnpkg.models.base import Context, Model
from rxnpkg.settings.base import Settings
from rxnpkg.training import batching
from rxnpkg.training.job import Job, Network

if TYPE_CHECKING:
    from collections.abc import Callable

WEIGHTS = "network.safetensors"


class Training(Settings):
    epochs: PositiveInt = 30
    batch_size: PositiveInt | None = 64
    """Unset, it is what gives an epoch 64 steps, within 16 and 256."""
    learning_rate: PositiveFloat = 1e-3
    weight_decay: float = Field(0.01, ge=0)
    patience: PositiveInt | None = 10


class GraphEncoding(Settings):
    encoder: Literal["nfp", "ggnn", "mpnn", "weave", "rgat", "rgcn", "rsgcn"]
    width: PositiveInt = 128
    depth: PositiveInt = 4
    atoms: Literal["element", "full"] = "full"
    """`element` is the conditions paper's input. `full` adds charge, bonding, rings and reacting atoms."""


class NeuralModel(Model):
    """A model whose learning is one network's. Its options extend `Training`."""

    network: Network

    def build(self) -> Network:
        """An untrained network, from the options and from what was fitted or loaded before."""
        raise NotImplementedError

    def inputs(self, rows: pl.DataFrame) -> pa.Table:
        """The columns that the network reads to predict."""
        raise NotImplementedError

    def lessons(self, rows: pl.DataFrame) -> pa.Table:
        """The columns that the network reads to learn. A model that `streams` has to say."""
        raise NotImplementedError

    def _shard(self, read: "Callable[[], pl.DataFrame]") -> pa.Table:
        return self.lessons(read())

    def start(self, context: Context) -> None:
        torch.manual_seed(context.seed)
        self.network = self.build()

    def take_encoder(self, bundle: Path) -> None:
        """Starts `network.encoder` from that of a bundle's network."""
        if not bundle.exists():
            raise RxnError(f"There is no bundle or registered model called {bundle}")
        # An ensemble keeps its first classifier in `0`.
        files = [file for folder in ("model/0", "model") if (file := bundle / folder / WEIGHTS).exists()]
        weights = load_file(files[0]) if files else {}
        encoder = {k.removeprefix("encoder."): v for k, v in weights.items() if k.startswith("encoder.")}
        try:
            self.network.get_submodule("encoder").load_state_dict(encoder)
        except RuntimeError:
            raise RxnError(f"{bundle} holds no encoder of this model's architecture, width and depth") from None

    def train(
        self,
        name: str,
        train: pa.Table,
        validation: pa.Table | None,
        context: Context,
        score: "Callable[[np.ndarray], float] | None" = None,
    ) -> None:
        schedule: dict[str, Any] = self.options.model_dump(include=set(Training.model_fields))
        schedule["batch_size"] = schedule["batch_size"] or min(max(len(train) // 64, 16), 256)
        shards = [partial(self._shard, read) for read in context.overflow]
        job = Job(name, self.network, train, validation, seed=context.seed, score=score, shards=shards, **schedule)
        outcome = context.trainer(job)
        self.network.load_state_dict(outcome.weights)
        self.settle(epochs=outcome.best_epoch)

    def outputs(self, rows: pl.DataFrame) -> np.ndarray:
        return batching.predict(self.network, self.inputs(rows))

    def save(self, folder: Path) -> None:
        save_model(self.network.cpu(), str(folder / WEIGHTS))

    def load(self, folder: Path) -> None:
        self.network = self.build()
        load_model(self.network, folder / WEIGHTS)
        self.network.to(os.environ.get("RXN_DEVICE", "cpu"))

"""An encoder under the paper's head: its seven graph networks, or a bag of fingerprint bits."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import polars as pl
import pyarrow as pa
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.special import expit

from rxnpkg.data.labels import Labels, LabelSpace
from rxnpkg.models.base import Context
from rxnpkg.models.conditions.base import ConditionModel, ErrorReduction, Prediction, with_sets
from rxnpkg.models.networks.bag import BagEncoder
from rxnpkg.models.networks.classifier import NOT_RECORDED, Classifier
from rxnpkg.models.networks.encoder import GraphEncoder
from rxnpkg.models.neural import GraphEncoding, NeuralModel, Training
from rxnpkg.training import batching

if TYPE_CHECKING:
    from optuna import Trial


def targets(truth: Labels, labels: LabelSpace) -> np.ndarray:
    return np.where(truth.recorded[:, labels.role_of_bin], truth.bins, np.uint8(NOT_RECORDED))


class NeuralClassifier(NeuralModel, ConditionModel):
    takes_pretrained = True
    streams = True
    columns: tuple[str, ...]

    @classmethod
    def inherit(cls, manifest: dict[str, Any]) -> dict[str, Any]:
        shape = {"width", "depth", "atoms", "buckets"} & set(cls.Options.model_fields)
        return {name: value for name, value in manifest["options"].items() if name in shape}

    def encoder(self) -> torch.nn.Module:
        raise NotImplementedError

    def build(self) -> Classifier:
        return Classifier(self.encoder(), self.options.width, self.labels.frequencies, self.options.dropout)

    def inputs(self, rows: pl.DataFrame) -> pa.Table:
        return rows[self.columns].to_arrow()

    def lessons(self, rows: pl.DataFrame) -> pa.Table:
        bins = targets(self.labels.encode(rows), self.labels)
        return self.inputs(rows).append_column("bins", batching.matrix_column(bins))

    def learn(self, train: pl.DataFrame, validation: pl.DataFrame | None, context: Context) -> None:
        self.start(context)
        if context.pretrained:
            self.take_encoder(Path(context.pretrained))
        table = self.lessons(train)
        name = getattr(self.options, "encoder", "mlp")
        if validation is None:
            self.train(name, table, None, context)
        else:
            score = ErrorReduction(self.labels.encode(validation), self.labels)
            self.train(name, table, self.inputs(validation), context, score)

    def infer(self, rows: pl.DataFrame) -> Prediction:
        return with_sets(expit(self.outputs(rows)), self.labels)

    def save(self, folder: Path) -> None:
        ConditionModel.save(self, folder)
        NeuralModel.save(self, folder)

    def load(self, folder: Path) -> None:
        ConditionModel.load(self, folder)
        NeuralModel.load(self, folder)


class GraphClassifier(NeuralClassifier):
    class Options(Training, GraphEncoding):
        dropout: float = Field(0.0, ge=0, lt=1)

    features = ("graphs",)
    columns = ("atoms", "bonds")

    @staticmethod
    def suggest(trial: "Trial") -> dict[str, Any]:
        return {
            "width": trial.suggest_categorical("gnn.width", [64, 128, 192]),
            "depth": trial.suggest_int("gnn.depth", 2, 5),
            "learning_rate": trial.suggest_float("gnn.learning_rate", 3e-4, 4e-3, log=True),
        }

    def encoder(self) -> GraphEncoder:
        return GraphEncoder(**self.options.model_dump(include=set(GraphEncoding.model_fields)))

    def activations(self, row: pl.DataFrame) -> np.ndarray:
        """The size of each atom's final state, as the paper draws it."""
        encoder = cast(GraphEncoder, self.network.eval().encoder)
        with torch.inference_mode():
            states, _ = encoder.states(batching.load(self.inputs(row), np.arange(1), encoder.norm.weight.device))
        return states.norm(dim=1).cpu().numpy()


class FingerprintClassifier(NeuralClassifier):
    class Options(Training):
        epochs: PositiveInt = 12
        batch_size: PositiveInt | None = None
        learning_rate: PositiveFloat = 4e-3
        width: PositiveInt = 256
        buckets: PositiveInt = 8191
        """How many vectors the fingerprint's bits share."""
        dropout: float = Field(0.2, ge=0, lt=1)

    features = ("fingerprints",)
    columns = ("bits",)

    @staticmethod
    def suggest(trial: "Trial") -> dict[str, Any]:
        return {
            "dropout": trial.suggest_float("mlp.dropout", 0.1, 0.6),
            "learning_rate": trial.suggest_float("mlp.learning_rate", 1e-3, 1e-2, log=True),
        }

    def encoder(self) -> BagEncoder:
        return BagEncoder(self.options.buckets, self.options.width, self.options.dropout)

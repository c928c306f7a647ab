"""The default: classifiers, and a network that learns how far to trust them and each of the nearest precedents."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
import pyarrow as pa
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.special import expit

from rxnpkg.errors import RxnError
from rxnpkg.features.pairs import PAIR_SIZE, Pairs
from rxnpkg.features.similarity import Index, largest
from rxnpkg.models import catalog
from rxnpkg.models.base import Context
from rxnpkg.models.conditions.base import ConditionModel, Prediction, log_odds
from rxnpkg.models.conditions.neighbours import MEMORY, REMEMBERED
from rxnpkg.models.conditions.neural import NeuralClassifier, targets
from rxnpkg.models.networks.attention import PrecedentAttention
from rxnpkg.models.neural import NeuralModel, Training
from rxnpkg.training.batching import matrix_column

if TYPE_CHECKING:
    from optuna import Trial

# The precedents do the remembering, so a classifier that learns only general rules serves as well as a large one.
_LIGHT_MLP = {"width": 128, "dropout": 0.3, "learning_rate": 6e-3}
_SHARPNESS = 12
_AS_GOOD_AS_THE_CLASSIFIER = 0.4  # a precedent's similarity, before any learning


class Ensemble(NeuralModel, ConditionModel):
    class Options(Training):
        epochs: PositiveInt = 8
        batch_size: PositiveInt | None = None
        learning_rate: PositiveFloat = 6e-3
        width: PositiveInt = 48
        precedents: PositiveInt = 32
        classifier: str = "mlp"
        """`mlp`, or one of the graph networks."""
        classifier_options: dict[str, Any] = Field(default_factory=dict)
        members: int = Field(4, ge=2)
        """How many classifiers. Each leaves out a share of the products, and stands in for all on those."""

    takes_pretrained = True

    @property
    def features(self) -> tuple[str, ...]:
        return ("fingerprints", *self._classifier().features)

    @classmethod
    def inherit(cls, manifest: dict[str, Any]) -> dict[str, Any]:
        name, options = manifest["model"], manifest["options"]
        if name == "ensemble":
            return {key: options[key] for key in ("classifier", "classifier_options") if key in options}
        inherited = catalog.model_class("conditions", name).inherit(manifest)
        return {"classifier": name, "classifier_options": inherited}

    @staticmethod
    def suggest(trial: "Trial") -> dict[str, Any]:
        return {
            "precedents": trial.suggest_categorical("ensemble.precedents", [16, 32, 48]),
            "classifier_options": {"dropout": trial.suggest_float("ensemble.dropout", 0.1, 0.5)},
        }

    def _classifier(self) -> NeuralClassifier:
        name = self.options.classifier
        options = (
            {"epochs": self.options.epochs} | (_LIGHT_MLP if name == "mlp" else {}) | self.options.classifier_options
        )
        model = catalog.create("conditions", name, options, self.chemistry)
        if not isinstance(model, NeuralClassifier):
            raise RxnError(f"An ensemble's classifier is mlp or a graph network, not {name}")
        return model

    def learn(self, train: pl.DataFrame, validation: pl.DataFrame | None, context: Context) -> None:
        """Each training row is treated as a query would be: neither classifier nor precedents have its product."""
        self._remember(train[REMEMBERED])
        group = train["product"].rank("dense").to_numpy().astype(np.int64) - 1
        if group.max() < 5 * self.options.members:  # a screen of a few products
            group = np.arange(len(train))
        member = (np.random.default_rng(context.seed).permutation(group.max() + 1) % self.options.members)[group]

        logits = np.empty((len(train), len(self.labels.frequencies)), np.float32)
        for number, classifier in enumerate(self._classifiers):
            classifier.learn(train.filter(member != number), None, replace(context, seed=context.seed + number))
            logits[member == number] = classifier.outputs(train.filter(member == number))

        table = self._table(train, logits, group).append_column("row", pa.array(np.arange(len(train))))
        self.start(context)
        self.train("attention", table, None, context)

    def _remember(self, rows: pl.DataFrame) -> None:
        self._memory, self._index, self._pairs = rows, Index(rows, by_rarity=True), Pairs(rows)
        self._classifiers = [self._classifier() for _ in range(self.options.members)]
        for classifier in self._classifiers:
            classifier.labels = self.labels

    def build(self) -> PrecedentAttention:
        labels, truth = self.labels, self.labels.encode(self._memory)
        memory = {
            "bins": targets(truth, labels),
            "sets": truth.sets,
            "role_of_bin": labels.role_of_bin,
            "set_bins": np.stack(labels.set_bins.nonzero()),
            "set_prior": np.log(labels.set_frequencies),
            "bin_prior": log_odds(labels.frequencies).astype(np.float32),
        }
        return PrecedentAttention(PAIR_SIZE, self.options.width, **{k: torch.tensor(v) for k, v in memory.items()})

    def inputs(self, rows: pl.DataFrame) -> pa.Table:
        return self._table(rows, np.mean([classifier.outputs(rows) for classifier in self._classifiers], axis=0))

    def _table(self, rows: pl.DataFrame, logits: np.ndarray, group: np.ndarray | None = None) -> pa.Table:
        """With `group`, the rows are the memory's own, and those of one group may not be each other's precedents."""
        parts, start = [], 0
        for chunk in self._index.chunks(rows):
            similarities = self._index.similarities(chunk)
            if group is not None:
                similarities[group[start : start + len(chunk), None] == group] = -1
            precedents, nearness = largest(similarities, self.options.precedents)
            pairs = self._pairs.describe(chunk, precedents).reshape(len(chunk), -1)
            columns = {"precedents": precedents, "allowed": (nearness >= 0).astype(np.uint8), "pairs": pairs}
            # With few rows to learn from, the attention stays near this start: the plain neighbour vote.
            columns["nearness"] = _SHARPNESS * (nearness.clip(min=0) - _AS_GOOD_AS_THE_CLASSIFIER)
            parts.append(pa.table({name: matrix_column(values) for name, values in columns.items()}))
            start += len(chunk)
        return pa.concat_tables(parts).append_column("logits", matrix_column(logits))

    def infer(self, rows: pl.DataFrame) -> Prediction:
        bins, sets = np.split(self.outputs(rows), [len(self.labels.frequencies)], axis=1)
        return Prediction(expit(bins), np.exp(sets))

    def save(self, folder: Path) -> None:
        ConditionModel.save(self, folder)
        NeuralModel.save(self, folder)
        self._memory.write_parquet(folder / MEMORY)
        for number, classifier in enumerate(self._classifiers):
            (folder / str(number)).mkdir()
            NeuralModel.save(classifier, folder / str(number))

    def load(self, folder: Path) -> None:
        ConditionModel.load(self, folder)
        self._remember(pl.read_parquet(folder / MEMORY, glob=False))
        NeuralModel.load(self, folder)
        for number, classifier in enumerate(self._classifiers):
            NeuralModel.load(classifier, folder / str(number))

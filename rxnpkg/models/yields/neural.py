"""Networks that encode a reaction once, and then read its yield under any conditions."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
import pyarrow as pa
import torch
from pydantic import Field, PositiveInt

from rxnpkg.features.molecules import ragged
from rxnpkg.models.base import Context
from rxnpkg.models.networks.regressor import Regressor
from rxnpkg.models.neural import NeuralModel, Training
from rxnpkg.models.yields.base import Errors, Examples, YieldModel, YieldOptions
from rxnpkg.models.yields.trials import Trials
from rxnpkg.training import batching

if TYPE_CHECKING:
    from optuna import Trial

_GROUP = 8  # trials of one reaction that share its encoding in a training step


class Head(Training, YieldOptions):
    batch_size: PositiveInt = 32
    """Reactions in a step, each under up to 8 of its conditions."""
    head_width: PositiveInt = 256
    dropout: float = Field(0.05, ge=0, lt=1)


class NeuralRegressor(YieldModel, NeuralModel):
    """Its options extend `Head`."""

    network: Regressor
    takes_pretrained = True
    streams = True

    def encoder(self) -> torch.nn.Module:
        raise NotImplementedError

    def prepare(self, train: Trials, context: Context) -> None:
        """Builds the network that training starts from."""
        raise NotImplementedError

    def alike(self, trials: Trials) -> np.ndarray:
        """Numbers from 0, the same for trials that the encoder cannot tell apart."""
        return trials.reaction

    def encoded(self, trials: Trials, rng: np.random.Generator | None = None) -> pa.Table:
        """What the encoder reads of each trial. With `rng`, a random variant of it."""
        raise NotImplementedError

    @staticmethod
    def suggest(trial: "Trial") -> dict[str, Any]:
        return {
            "learning_rate": trial.suggest_float("learning_rate", 3e-4, 3e-3, log=True),
            "dropout": trial.suggest_float("dropout", 0, 0.3),
            "width": trial.suggest_categorical("width", [64, 128]),
            "depth": trial.suggest_int("depth", 2, 4),
        }

    @property
    def needs_validation(self) -> bool:
        return self.options.patience is not None

    def build(self) -> Regressor:
        options, inputs = self.options, 1 + self.variables.width
        return Regressor(self.encoder(), inputs, options.head_width, options.dropout, self.mean, self.spread)

    def learn(self, train: Examples, validation: Examples | None, context: Context) -> None:
        self.prepare(train.trials, context)
        rng = np.random.default_rng(context.seed)
        copies = range(1 + getattr(self.options, "augment", 0))
        table = pa.concat_tables([self._table(train, rng, vary=copy > 0) for copy in copies])
        name = getattr(self.options, "encoder", None) or self.options.architecture
        if validation is None:
            self.train(name, table, None, context)
        else:
            total = max(validation.measured.var(), 1.0) * len(validation)
            held_out = self._table(validation, rng, vary=False)
            self.train(name, table, held_out, context, score=lambda errors: 1 - errors.sum() / total)

    def lessons(self, rows: pl.DataFrame) -> pa.Table:
        return self._table(self.examples(rows), np.random.default_rng(0), vary=False)

    def rehearse(self, rows: pl.DataFrame, context: Context) -> list[Errors]:
        """Training again is too dear, so a network's intervals rest on its validation and test rows."""
        return []

    def _table(self, examples: Examples, rng: np.random.Generator, vary: bool) -> pa.Table:
        trials, alike = examples.trials, self.alike(examples.trials)
        order = np.lexsort((rng.random(len(alike)), alike))
        rank = np.arange(len(order)) - np.searchsorted(alike[order], alike[order])
        starts = np.flatnonzero(rank % _GROUP == 0)
        sizes, conditions = np.diff(starts, append=len(order)), self._conditions(trials)[order]
        table = self.encoded(trials[order[starts]], rng if vary else None)
        table = table.append_column("conditions", ragged(conditions.ravel(), sizes * conditions.shape[1]))
        return table.append_column("measured", ragged(examples.measured[order], sizes))

    def _conditions(self, trials: Trials) -> np.ndarray:
        return np.pad(self.variables.matrix(trials.conditions), ((0, 0), (1, 0)), constant_values=1)[trials.condition]

    def infer(self, trials: Trials) -> np.ndarray:
        _, first, alike = np.unique(self.alike(trials), return_index=True, return_inverse=True)
        vectors = batching.predict(self.network, self.encoded(trials[first]), 32, self.network.encode)
        inputs = (torch.from_numpy(part) for part in (vectors[alike], self._conditions(trials)))
        device = next(self.network.parameters()).device
        with torch.inference_mode():
            return self.network.combine(*(part.to(device) for part in inputs)).cpu().numpy()

    def save_learnt(self, folder: Path) -> None:
        NeuralModel.save(self, folder)

    def load_learnt(self, folder: Path) -> None:
        NeuralModel.load(self, folder)

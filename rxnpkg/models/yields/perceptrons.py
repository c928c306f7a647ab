"""The ensemble's neural member. Its sigmoid lets one bad factor veto a yield, which no sum of effects can."""

import numpy as np
import pyarrow as pa
from scipy.special import expit, logit

from rxnpkg.models.base import Context
from rxnpkg.models.yields.factors import Factor
from rxnpkg.models.yields.members import Design
from rxnpkg.models.yields.tabular import Tabular
from rxnpkg.models.yields.trials import Trials

_KEPT = 4  # perceptrons that learn from all rows
_WIDTH, _DEPTH = 128, 3
_RANK = 32  # directions kept of one factor's columns
_BATCH, _EPOCHS, _MOST_STEPS = 128, 130, 4000


class Perceptrons(Tabular):
    """It trains with torch, and predicts with numpy, which starts seconds sooner."""

    rows = range(100, 100_001)
    extrapolates = False  # it tells the known substrates apart, and makes wild guesses between them

    def learn(self, design: Design, held_out: list[np.ndarray], context: Context) -> list[np.ndarray]:
        import torch

        from rxnpkg.models.networks.committee import Committee
        from rxnpkg.training import batching
        from rxnpkg.training.job import Job

        self.choose_columns(design)
        blocks = []
        for place, factor in enumerate(design.by_trial):
            columns = self.columns(place, factor)
            centre, projection = _projection(columns, len(self._state[f"values.{place}"]))
            self._state |= {f"centre.{place}": centre, f"projection.{place}": projection}
            blocks.append(((columns - centre) @ projection)[factor.level])
        sizes = [block.shape[1] for block in blocks]
        # Every factor has a variance of one, and the first layer expects that of every input.
        gain = np.sqrt(sum(sizes) / max(1, sum(size > 0 for size in sizes)))
        features = np.hstack([*blocks, np.zeros((len(design.trials), 1))]) * gain

        teaches = np.stack([*[np.ones(len(features), bool)] * _KEPT, *(~held for held in held_out)], axis=1)
        table = pa.table({
            "features": batching.matrix_column(features.astype(np.float32)),
            "teaches": batching.matrix_column(teaches.astype(np.float32)),
            "offset": _offset(design.start),
            "target": design.measured / 100,
        })  # fmt: skip
        torch.manual_seed(context.seed)
        network = Committee(teaches.shape[1], features.shape[1], _WIDTH, _DEPTH)
        epochs = min(_EPOCHS, _MOST_STEPS * _BATCH // len(table))
        job = Job("perceptrons", network, table, None, epochs, _BATCH, 0.015, weight_decay=0.1, seed=context.seed)
        network.load_state_dict(context.trainer(job).weights)

        for layer, (weight, bias) in enumerate(zip(network.weights, network.biases, strict=True)):
            self._state[f"weight.{layer}"] = weight.numpy(force=True)[:_KEPT]
            self._state[f"bias.{layer}"] = bias.numpy(force=True).reshape(len(weight), 1, -1)[:_KEPT]
        # The first layer is folded into each factor's projection.
        first = np.split(np.hstack(list(self._state.pop("weight.0"))) * gain, np.cumsum(sizes))
        for place in range(len(sizes)):
            self._state[f"projection.{place}"] = (self._state[f"projection.{place}"] @ first[place]).astype(np.float32)
        predicted = 100 * batching.predict(network, table, 1024)[:, _KEPT:]
        return [(predicted[held, turn] - design.start[held]) for turn, held in enumerate(held_out)]

    def encode(self, factors: list[Factor], first: int, count: int) -> np.ndarray:
        """[count, perceptrons * width]: these factors' part of the first layer."""
        found = np.zeros((count, _KEPT * _WIDTH), np.float32)
        for place, factor in enumerate(factors, first):
            centred = self.columns(place, factor) - self._state[f"centre.{place}"]
            found += (centred @ self._state[f"projection.{place}"])[factor.level]
        return found

    def combine(self, reactions: np.ndarray, conditions: np.ndarray, trials: Trials, start: np.ndarray) -> np.ndarray:
        states = reactions[trials.reaction] + conditions[trials.condition]
        states = states.reshape(len(trials), _KEPT, _WIDTH).transpose(1, 0, 2) + self._state["bias.0"]
        for layer in range(1, _DEPTH + 1):
            states = states * (0.5 + 0.5 * np.tanh(states / 2))  # SiLU
            states = states @ self._state[f"weight.{layer}"] + self._state[f"bias.{layer}"]
        return 100 * expit(states[..., 0] + _offset(start)).mean(0) - start


def _offset(start: np.ndarray) -> np.ndarray:
    return logit((start / 100).clip(0.03, 0.97))


def _projection(columns: np.ndarray, descriptors: int) -> tuple[np.ndarray, np.ndarray]:
    """The centre and principal directions of [levels, columns], in which descriptors and bits count alike."""
    centre, spread = columns.mean(0), columns.std(0, dtype=float)
    if not columns.shape[1]:
        return centre, np.zeros((0, 0))
    bits = np.linalg.norm(spread[descriptors:])
    scale = 1 / np.concatenate([spread[:descriptors] * np.sqrt(descriptors), np.full(len(spread) - descriptors, bits)])
    _, sizes, directions = np.linalg.svd((columns - centre) * scale, full_matrices=False)
    kept = min(_RANK, int((sizes > 1e-3 * sizes[0]).sum()))
    # Partly whitened, so that the network can tell even close analogues apart.
    projection = scale[:, None] * directions[:kept].T * sizes[:kept] ** -0.3
    return centre, projection / np.linalg.norm(((columns - centre) @ projection).std(0))

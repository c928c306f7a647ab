"""A Gaussian process over a trial's factors (Rasmussen and Williams 2006)."""

from dataclasses import fields
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy import linalg, sparse

from rxnpkg.models.base import Context
from rxnpkg.models.yields.factors import Factor
from rxnpkg.models.yields.kernel import Kernel, learn_kernel
from rxnpkg.models.yields.members import SUBSTRATES, Design, Member
from rxnpkg.models.yields.trials import Trials

_STEPS = 120
_FILE = "process.safetensors"


class Process(Member):
    """Its out-of-fold predictions share one kernel, which is learnt from all trials."""

    rows = range(8001)  # time grows as the cube of this, and memory as the square

    def learn(self, design: Design, held_out: list[np.ndarray], context: Context) -> list[np.ndarray]:
        trials, residuals = design.trials, design.residuals
        unit = max(float(np.sqrt(np.mean(residuals**2))), 1.0)
        steps = min(_STEPS, 20 + len(trials) // 5)
        self._kernel = learn_kernel(design.by_trial, residuals / unit, steps, context.seed)
        self._factors = [*design.substrates, *design.conditions]
        self._state = {"reaction": trials.reaction, "condition": trials.condition}

        covariance = np.zeros((len(trials),) * 2)
        reactions = self._covariances(design.substrates, 0, len(trials.reactions))
        conditions = self._covariances(design.conditions, SUBSTRATES, len(trials.conditions))
        for scale, ours, theirs in zip(np.exp(self._kernel.scale).tolist(), reactions, conditions, strict=True):
            by_reaction = scale * ours.take(trials.reaction, 1)[trials.reaction]
            covariance += by_reaction * theirs.take(trials.condition, 1)[trials.condition]

        def weights(rows: np.ndarray) -> np.ndarray:
            noisy = covariance[np.ix_(rows, rows)]
            noisy[np.diag_indices_from(noisy)] += self._kernel.variance_of_noise
            root, solved = linalg.cho_factor(noisy.T, overwrite_a=True, check_finite=False), np.zeros(len(trials))
            solved[rows] = linalg.cho_solve(root, residuals[rows], check_finite=False)
            return solved

        self._state["weights"] = weights(np.ones(len(trials), bool))
        self._arrange()
        return [(covariance @ weights(~held))[held] for held in held_out]

    def _arrange(self) -> None:
        places = (self._state["condition"], self._state["reaction"])
        self._weights = sparse.csr_array((self._state["weights"], places))

    def _covariances(self, factors: list[Factor], first: int, count: int) -> np.ndarray:
        """[terms, count, training reactions or conditions]"""
        learnt = self._state["condition" if first else "reaction"].max() + 1
        found = np.ones((len(self._kernel.scale), count, learnt), np.float32)
        for place, factor in enumerate(factors, first):
            theirs = self._factors[place]
            mixed = self._kernel.mixed(place, self._kernel.bases(place, factor, theirs))
            found *= mixed.take(theirs.level, 2).take(factor.level, 1)
        return found

    def encode(self, factors: list[Factor], first: int, count: int) -> np.ndarray:
        """[count, terms * training conditions]. A reaction's sums the weights over the training reactions."""
        terms = self._covariances(factors, first, count)
        if first:
            return np.hstack(list(terms))
        scales = np.exp(self._kernel.scale)
        return np.hstack([scale * (self._weights @ term.T).T for scale, term in zip(scales, terms, strict=True)])

    def combine(self, reactions: np.ndarray, conditions: np.ndarray, trials: Trials, start: np.ndarray) -> np.ndarray:
        if len(reactions) * len(conditions) < 16 * len(trials):  # most pairings are asked for
            return (reactions @ conditions.T)[trials.reaction, trials.condition]
        return np.array([reactions[r] @ conditions[c] for r, c in zip(trials.reaction, trials.condition, strict=True)])

    def save(self, folder: Path) -> None:
        arrays = self._state | vars(self._kernel)
        for place, factor in enumerate(self._factors):
            arrays |= {f"{place}.{field.name}": getattr(factor, field.name) for field in fields(Factor)}
        save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, folder / _FILE)

    def load(self, folder: Path) -> None:
        arrays = load_file(folder / _FILE)
        self._kernel = Kernel(*(arrays[field.name] for field in fields(Kernel)))
        self._factors = [
            Factor(*(arrays[f"{place}.{field.name}"] for field in fields(Factor)))
            for place in range(len(self._kernel.rate))
        ]
        self._state = {name: arrays[name] for name in ("reaction", "condition", "weights")}
        self._arrange()

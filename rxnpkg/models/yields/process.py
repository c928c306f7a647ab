"""A Gaussian process over a trial's factors (Rasmussen and Williams 2006)."""

from dataclasses import fields
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy import linalg, sparse

from rxnpkg.models.base import Context
from rxnpkg.models.yields.factors import Factor
from rxnpkg.models.yields.kernel import Kernel, learn_kernel
from rxnpkg.models.yields.members import Design, Member

_STEPS = 120
_FILE = "process.safetensors"
_SUBSTRATES = 2


class Process(Member):
    most_rows = 8000  # time grows as the cube of this, and memory as the square

    def learn(
        self, design: Design, targets: np.ndarray, held_out: list[np.ndarray], context: Context
    ) -> list[np.ndarray]:
        self._factors = [*design.substrates, *design.reagents]
        by_trial = [factor[design.reaction] for factor in design.substrates]
        by_trial += [factor[design.condition] for factor in design.reagents]
        self._kernel = learn_kernel(by_trial, targets, _STEPS, context.seed)
        self._state = {"reaction": design.reaction, "condition": design.condition}

        covariance = np.zeros((len(targets),) * 2)
        reactions = self._covariances(design.substrates, 0, len(design.substrates[0].level))
        for ours, theirs in zip(
            reactions, self._covariances(design.reagents, _SUBSTRATES, design.conditions), strict=True
        ):
            covariance += (
                ours.take(design.reaction, 1)[design.reaction] * theirs.take(design.condition, 1)[design.condition]
            )

        def weights(rows: np.ndarray) -> np.ndarray:
            noisy = covariance[rows].compress(rows, 1)
            noisy[np.diag_indices_from(noisy)] += self._kernel.variance_of_noise
            solved = np.zeros(len(targets))
            solved[rows] = linalg.cho_solve(
                linalg.cho_factor(noisy.T, overwrite_a=True, check_finite=False), targets[rows]
            )
            return solved

        self._state["weights"] = weights(np.ones(len(targets), bool))
        self._arrange()
        return [(covariance @ weights(~held))[held] for held in held_out]

    def _arrange(self) -> None:
        self._weights = sparse.csr_array((self._state["weights"], (self._state["condition"], self._state["reaction"])))

    def _covariances(self, factors: list[Factor], first: int, count: int) -> np.ndarray:
        """[terms, count, training reactions or conditions], the former holding the terms' scales."""
        found = np.exp(self._kernel.scale) if first == 0 else np.ones_like(self._kernel.scale)
        found = np.repeat(found.astype(np.float32)[:, None, None], count, axis=1)
        for place, factor in enumerate(factors, first):
            learnt = self._factors[place]
            mixed = self._kernel.mixed(place, self._kernel.bases(place, factor, learnt))
            found = found * mixed.take(learnt.level, 2).take(factor.level, 1)
        return found if factors else np.repeat(found, self._state["condition"].max() + 1, axis=2)

    def of_reactions(self, factors: list[Factor]) -> np.ndarray:
        """[reactions, terms * training conditions]: the weights, summed over the training reactions."""
        covariances = self._covariances(factors, 0, len(factors[0].level))
        return np.hstack([(self._weights @ term.T).T for term in covariances])

    def of_conditions(self, factors: list[Factor], count: int) -> np.ndarray:
        return np.hstack(self._covariances(factors, _SUBSTRATES, count))

    def combine(
        self, reactions: np.ndarray, conditions: np.ndarray, reaction: np.ndarray, condition: np.ndarray
    ) -> np.ndarray:
        return (reactions @ conditions.T)[reaction, condition]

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
            for place in range(len(self._kernel.relevance))
        ]
        self._state = {name: arrays[name] for name in ("reaction", "condition", "weights")}
        self._arrange()

"""A covariance between trials that is a sum of products over their factors, and how it is learnt.

    k(a, b) = Σ_term scale · Π_factor (w₀ + w₁ same + w₂ Tanimoto₁ + w₃ Tanimoto₂ + w₄ exp(-|x_a - x_b|² / 2))

Multiplied out, one term holds every main effect and interaction, and its weights say which matter. Each
descriptor in x has its own length scale.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg, sparse
from scipy.special import softmax

from rxnpkg.models.yields.factors import VIEWS, Factor

_BASES = 3 + VIEWS
_TERMS = 3
_LEAST_NOISE = 2e-3  # as a share of the variance: it keeps the Cholesky factor sound
_BLOCK = 500
_RATE = 0.12
# Standard deviations of the priors, about the starting values, of the logarithms of weights and of lengths.
_PRIOR = {"mix": 2.0, "scale": 2.0, "noise": 1.5, "relevance": 0.7}


@dataclass
class Kernel:
    """For targets of unit variance. The fields are logarithms."""

    mix: np.ndarray  # [terms, factors, bases]
    scale: np.ndarray  # [terms]
    noise: np.ndarray  # [1]
    relevance: np.ndarray  # [factors, descriptors] inverse length scales, padded

    @classmethod
    def initial(cls, factors: Sequence[Factor], rng: np.random.Generator) -> Self:
        mix = rng.normal(0, 0.3, (_TERMS, len(factors), _BASES))
        mix[:, :, 0] += np.linspace(2.5, 0.5, _TERMS)[:, None]  # from nearly additive to mostly interactions
        relevance = np.zeros((len(factors), max(factor.values.shape[1] for factor in factors)))
        for row, factor in zip(relevance, factors, strict=True):
            spread = factor.values.std(0, dtype=float)
            varies = spread > 1e-5
            row[: len(spread)] = -np.log(np.where(varies, spread * np.sqrt(varies.sum()), 1e9))
        return cls(mix, np.full(_TERMS, -np.log(_TERMS)), np.log([0.1]), relevance)

    @property
    def variance_of_noise(self) -> float:
        return float(np.exp(self.noise[0])) + _LEAST_NOISE

    def stretched(self, place: int, factor: Factor) -> np.ndarray:
        return factor.values * np.exp(self.relevance[place, : factor.values.shape[1]])

    def bases(self, place: int, ours: Factor, theirs: Factor) -> np.ndarray:
        """[bases, our levels, their levels]"""
        bases = np.ones((_BASES, len(ours), len(theirs)), np.float32)
        bases[1] = ours.identity[:, None] == theirs.identity
        bases[2:-1] = ours.tanimoto(theirs)
        x, y = self.stretched(place, ours), self.stretched(place, theirs)
        # The floor avoids subnormal numbers, on which arithmetic is a hundred times slower.
        bases[-1] = np.exp((x @ y.T - (x * x).sum(1)[:, None] / 2 - (y * y).sum(1) / 2).clip(min=-20))
        return bases

    def mixed(self, place: int, bases: np.ndarray) -> np.ndarray:
        """[terms, our levels, their levels]"""
        return np.einsum("tb,bij->tij", softmax(self.mix[:, place], axis=1).astype(np.float32), bases)

    def gradient(self, factors: Sequence[Factor], targets: np.ndarray) -> tuple[float, "Kernel"]:
        """The log marginal likelihood of trials whose levels are `factor.level`, and its gradient."""
        bases = [self.bases(place, factor, factor) for place, factor in enumerate(factors)]
        mixed = [self.mixed(place, one) for place, one in enumerate(bases)]
        terms = np.exp(self.scale).astype(np.float32)[:, None, None] * np.ones((len(targets),) * 2, np.float32)
        for factor, one in zip(factors, mixed, strict=True):
            terms *= one.take(factor.level, 2).take(factor.level, 1)
        covariance = terms.sum(0, dtype=float) + self.variance_of_noise * np.eye(len(targets))
        root = linalg.cholesky(covariance, check_finite=False)
        inverse = linalg.lapack.dpotri(root)[0]
        inverse += np.triu(inverse, 1).T
        alpha = inverse @ targets
        slope = ((np.outer(alpha, alpha) - inverse) / 2).astype(np.float32)  # by each covariance
        terms *= slope

        found = Kernel(
            np.zeros_like(self.mix),
            terms.sum((1, 2), dtype=float),
            np.trace(slope) * np.exp(self.noise),
            np.zeros_like(self.relevance),
        )
        for place, factor in enumerate(factors):
            members = sparse.csr_array((np.ones(len(targets), np.float32), (factor.level, np.arange(len(targets)))))
            by_level = np.stack([members @ (members @ term).T for term in terms]) / mixed[place]
            weights = softmax(self.mix[:, place], axis=1)
            by_weight = by_level.reshape(_TERMS, -1) @ bases[place].reshape(_BASES, -1).T
            found.mix[:, place] = weights * (by_weight - (weights * by_weight).sum(1, keepdims=True))
            by_log, x = np.tensordot(weights[:, -1], by_level, 1) * bases[place][-1], self.stretched(place, factor)
            found.relevance[place, : x.shape[1]] = 2 * ((x * (by_log @ x)).sum(0) - by_log.sum(0) @ x**2)
        return float(-targets @ alpha / 2 - np.log(np.diag(root)).sum()), found


def learn_kernel(factors: Sequence[Factor], targets: np.ndarray, steps: int, seed: int) -> Kernel:
    """Adam on the posterior of blocks of related trials (Chen et al. 2020), so a step's cost is fixed."""
    rng = np.random.default_rng(seed)
    kernel = Kernel.initial(factors, rng)
    start = {name: value.copy() for name, value in vars(kernel).items()}
    first, second = ({name: np.zeros_like(value) for name, value in start.items()} for _ in range(2))
    for step in range(1, steps + 1):
        block = _block(factors, rng)
        _, slopes = kernel.gradient([factor[block] for factor in factors], targets[block])
        for name, value in vars(kernel).items():
            slope = vars(slopes)[name] - (value - start[name]) / _PRIOR[name] ** 2 * len(block) / len(targets)
            first[name] += 0.2 * (slope - first[name])
            second[name] += 0.03 * (slope**2 - second[name])
            direction = first[name] / (1 - 0.8**step) / (np.sqrt(second[name] / (1 - 0.97**step)) + 1e-6)
            value += _RATE * min(1, 2 * (1 - step / steps)) * direction
    return kernel


def _block(factors: Sequence[Factor], rng: np.random.Generator) -> np.ndarray:
    """The trials nearest a random one, with the factors weighed at random."""
    anchor = rng.integers(len(factors[0].level), size=1)
    nearness = rng.random(len(factors[0].level)) * 1e-3
    for factor in factors:
        alike = factor[anchor].tanimoto(factor).mean((0, 1)) + rng.random(len(factor))
        nearness += rng.exponential() ** 2 * alike[factor.level]
    return np.argsort(-nearness)[:_BLOCK]

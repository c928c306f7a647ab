"""A covariance between trials that is a sum of products over their factors, and how it is learnt.

    k(a, b) = Σ_term scale · Π_factor (w₀ + w₁ same + w₂ Tanimoto₁ + w₃ Tanimoto₂ + w₄ exp(-rate |x_a - x_b|₁))

Multiplied out, one term holds every main effect and interaction, and its weights say which matter. The
descriptors x share one rate: a screen has too few substrates to learn one for each.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import linalg, sparse
from scipy.spatial.distance import cdist
from scipy.special import softmax

from rxnpkg.models.yields.factors import VIEWS, Factor

_BASES = 3 + VIEWS
_TERMS = 3
_LEAST_NOISE = 2e-3  # as a share of the variance: it keeps the Cholesky factor sound
_BLOCK = 500
_STEP_SIZE = 0.12
# What is learnt, and the standard deviation of its prior about its starting value.
_PRIOR = {"mix": 2.0, "scale": 2.0, "noise": 1.5, "rate": 0.5}


@dataclass(frozen=True)
class Kernel:
    """For targets of unit variance. All but `units` are logarithms."""

    mix: np.ndarray  # [terms, factors, bases]
    scale: np.ndarray  # [terms]
    noise: np.ndarray  # [1]
    rate: np.ndarray  # [factors]
    units: np.ndarray  # [factors, descriptors] padded; they make the distance between two levels about one

    @classmethod
    def initial(cls, factors: Sequence[Factor], rng: np.random.Generator) -> Self:
        mix = rng.normal(0, 0.3, (_TERMS, len(factors), _BASES))
        mix[:, :, 0] += np.linspace(2.5, 0.5, _TERMS)[:, None]  # from nearly additive to mostly interactions
        units = np.zeros((len(factors), max(factor.values.shape[1] for factor in factors)))
        for row, factor in zip(units, factors, strict=True):
            spread = factor.values.std(0, dtype=float)
            varies = np.flatnonzero(spread > 1e-5)
            row[varies] = 1 / (spread[varies] * len(varies))
        return cls(mix, np.full(_TERMS, -np.log(_TERMS)), np.log([0.1]), np.zeros(len(factors)), units)

    @property
    def variance_of_noise(self) -> float:
        return float(np.exp(self.noise[0])) + _LEAST_NOISE

    def bases(self, place: int, ours: Factor, theirs: Factor) -> np.ndarray:
        """[bases, our levels, their levels]"""
        bases = np.ones((_BASES, len(ours), len(theirs)), np.float32)
        bases[1] = ours.identity[:, None] == theirs.identity
        bases[2:-1] = ours.tanimoto(theirs)
        if width := ours.values.shape[1]:
            units = self.units[place, :width] * np.exp(self.rate[place])
            # The ceiling avoids subnormal numbers, on which arithmetic is a hundred times slower.
            bases[-1] = np.exp(-cdist(ours.values * units, theirs.values * units, "cityblock").clip(max=20))
        return bases

    def mixed(self, place: int, bases: np.ndarray) -> np.ndarray:
        """[terms, our levels, their levels]"""
        return np.tensordot(softmax(self.mix[:, place], axis=1).astype(np.float32), bases, 1)

    def gradient(self, factors: Sequence[Factor], targets: np.ndarray) -> tuple[float, Self]:
        """The log marginal likelihood of trials whose levels are `factor.level`, and its gradient."""
        count = len(targets)
        bases = [self.bases(place, factor, factor) for place, factor in enumerate(factors)]
        mixed = [self.mixed(place, one) for place, one in enumerate(bases)]
        terms = np.exp(self.scale).astype(np.float32)[:, None, None] * np.ones((count, count), np.float32)
        for factor, one in zip(factors, mixed, strict=True):
            terms *= one.take(factor.level, 2).take(factor.level, 1)
        covariance = terms.sum(0, dtype=float) + self.variance_of_noise * np.eye(count)
        root = linalg.cholesky(covariance, check_finite=False)
        inverse = linalg.lapack.dpotri(root)[0]
        inverse += np.triu(inverse, 1).T
        alpha = inverse @ targets
        slope = ((np.outer(alpha, alpha) - inverse) / 2).astype(np.float32)  # by each covariance
        terms *= slope

        by_mix, by_rate = np.zeros_like(self.mix), np.zeros_like(self.rate)
        for place, factor in enumerate(factors):
            members = sparse.csr_array((np.ones(count, np.float32), (factor.level, np.arange(count))))
            by_level = np.stack([members @ (members @ term).T for term in terms]) / mixed[place]
            weights, decay = softmax(self.mix[:, place], axis=1), bases[place][-1]
            by_weight = np.tensordot(by_level, bases[place], ((1, 2), (1, 2)))
            by_mix[:, place] = weights * (by_weight - (weights * by_weight).sum(1, keepdims=True))
            by_rate[place] = weights[:, -1] @ np.tensordot(by_level, decay * np.log(decay))
        by_scale, by_noise = terms.sum((1, 2), dtype=float), np.trace(slope) * np.exp(self.noise)
        likelihood = float(-targets @ alpha / 2 - np.log(np.diag(root)).sum())
        return likelihood, replace(self, mix=by_mix, scale=by_scale, noise=by_noise, rate=by_rate)


def learn_kernel(factors: Sequence[Factor], targets: np.ndarray, steps: int, seed: int) -> Kernel:
    """Adam on the posterior of blocks of related trials, so that a step's cost is fixed."""
    rng = np.random.default_rng(seed)
    kernel = Kernel.initial(factors, rng)
    start = {name: getattr(kernel, name).copy() for name in _PRIOR}
    first, second = ({name: np.zeros_like(value) for name, value in start.items()} for _ in range(2))
    for step in range(1, steps + 1):
        if step == 1 or len(targets) > _BLOCK:
            block = _block(factors, rng)
            of_block = [factor[block] for factor in factors]
        _, slopes = kernel.gradient(of_block, targets[block])
        for name, spread in _PRIOR.items():
            value = getattr(kernel, name)
            slope = getattr(slopes, name) - (value - start[name]) / spread**2 * len(block) / len(targets)
            first[name] += 0.2 * (slope - first[name])
            second[name] += 0.03 * (slope**2 - second[name])
            direction = first[name] / (1 - 0.8**step) / (np.sqrt(second[name] / (1 - 0.97**step)) + 1e-6)
            value += _STEP_SIZE * min(1, 2 * (1 - step / steps)) * direction
    return kernel


def _block(factors: Sequence[Factor], rng: np.random.Generator) -> np.ndarray:
    """The trials nearest a random one, with the factors weighed at random."""
    anchor = rng.integers(len(factors[0].level), size=1)
    nearness = rng.random(len(factors[0].level)) * 1e-3
    for factor in factors:
        alike = factor[anchor].tanimoto(factor).mean((0, 1)) + rng.random(len(factor))
        nearness += rng.exponential() ** 2 * alike[factor.level]
    return np.argsort(-nearness)[:_BLOCK]

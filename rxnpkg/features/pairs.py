"""How a reaction and one of its precedents are alike, part by part."""

import numpy as np
import polars as pl
from scipy import sparse

from rxnpkg.features.fingerprints import SIZE, WIDTH, Part
from rxnpkg.features.similarity import bit_matrix

_WEIGHTINGS = 3
PAIR_SIZE = len(Part) * _WEIGHTINGS * 3 + 2 * len(Part)


class Pairs:
    """Patents hold series of analogues that were all run alike, and a rare shared bit gives a series away.

    So bits are counted three ways: plainly, by their rarity, and the rarest alone.
    """

    def __init__(self, rows: pl.DataFrame) -> None:
        self._bits = bit_matrix(rows)
        rarity = 1 - np.log(self._bits.sum(axis=0) + 1) / np.log(len(rows) + 2)
        part = sparse.csr_array((np.ones(WIDTH, np.float32), np.arange(WIDTH) // SIZE, np.arange(WIDTH + 1)))
        self._weights = sparse.hstack([part * (rarity**power)[:, None] for power in (0, 1, 4)], "csr", np.float32)
        self._sizes = (self._bits @ self._weights).toarray()

    def describe(self, queries: pl.DataFrame, precedents: np.ndarray) -> np.ndarray:
        """[queries, k, PAIR_SIZE] for `precedents` [queries, k]."""
        bits = bit_matrix(queries)
        both = bits[np.repeat(np.arange(len(queries)), precedents.shape[1])] * self._bits[precedents.ravel()]
        shared = (both @ self._weights).toarray().reshape(*precedents.shape, -1)
        own, other = (bits @ self._weights).toarray()[:, None], self._sizes[precedents]
        tanimoto = shared / np.maximum(own + other - shared, 1e-6)
        same = tanimoto[..., : len(Part)] > 0.999
        described = [tanimoto * 3, (tanimoto - tanimoto.max(axis=1, keepdims=True)) * 3, np.log1p(shared) / 2]
        size = np.broadcast_to(np.log1p(own[..., -len(Part) :]) / 2, same.shape)
        return np.concatenate([*described, same, size], axis=2, dtype=np.float32)

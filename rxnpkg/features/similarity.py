"""Exact Tanimoto search over reaction fingerprints."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from scipy import sparse

from rxnpkg.features.fingerprints import SIZE, WIDTH, Part
from rxnpkg.features.molecules import offsets

WHOLE = (Part.FIRST, Part.SECOND, Part.PRODUCT)
FAR = 0.5  # a reaction whose nearest precedent is less similar than this is far from the data
IN_DOMAIN = 0.3  # and below this, it is outside a model's domain

_COMMON = 0.12  # share of rows above which a dense product beats walking a bit's list of rows
_CELLS = 4_000_000  # similarities held at once
_TILE = 1 << 18  # numbers that stay in the cache from one step to the next
_GROUP = 32  # scores that `largest` passes over together


def bit_matrix(rows: pl.DataFrame, parts: Sequence[Part] = tuple(Part)) -> sparse.csr_array:
    """[rows, WIDTH] ones, for the bits of `parts`."""
    bits = rows["bits"].to_arrow()
    columns = bits.flatten().to_numpy()
    wanted = np.isin(np.arange(len(Part)), parts)[columns // SIZE]
    ends = bits.offsets.to_numpy()
    starts = offsets(wanted, np.int32)[ends - ends[0]]
    columns = columns[wanted]
    return sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), shape=(len(rows), WIDTH))


class Index:
    """Rows to search. With `by_rarity`, a bit counts for more the fewer of these rows have it."""

    def __init__(self, rows: pl.DataFrame, parts: Sequence[Part] = WHOLE, by_rarity: bool = False) -> None:
        self._parts = parts
        by_bit = bit_matrix(rows, parts).T.tocsr()
        counts = np.diff(by_bit.indptr)
        rarity = np.log((len(rows) + 2) / (counts + 1)) if by_rarity else np.ones(WIDTH)
        self._weights = rarity.astype(np.float32)
        by_bit.data = np.repeat(self._weights, counts)
        self._sizes = by_bit.sum(axis=0)

        common = counts > _COMMON * len(rows)
        self._slot = np.where(common, np.cumsum(common) - 1, -1).astype(np.int32)
        self._dense = by_bit[common].astype(bool).toarray()
        by_bit.data[np.repeat(common, counts)] = 0
        by_bit.eliminate_zeros()
        self._rare = by_bit

    def __len__(self) -> int:
        return len(self._sizes)

    def similarities(self, queries: pl.DataFrame) -> np.ndarray:
        """[queries, rows]"""
        bits = bit_matrix(queries, self._parts)
        query = np.repeat(np.arange(len(queries)), np.diff(bits.indptr))
        slot = self._slot[bits.indices]
        is_common = slot >= 0
        used, column = np.unique(slot[is_common], return_inverse=True)
        common = np.zeros((len(queries), len(used)), np.float32)
        common[query[is_common], column] = self._weights[bits.indices[is_common]]
        sizes = np.maximum(bits @ self._weights, 1e-6)[:, None]

        # `bits @ self._rare` at a third of the cost: a query's lists go end to end, and `toarray` adds up the repeats.
        lists = self._rare[bits.indices]
        found = sparse.csr_array((lists.data, lists.indices, lists.indptr[bits.indptr]), (len(queries), len(self)))
        found, step = found.toarray(), max(1024, _TILE // (len(queries) + len(used)))
        for tile in (slice(start, start + step) for start in range(0, len(self), step)):
            shared = common @ self._dense[used, tile].astype(np.float32)
            shared += found[:, tile]
            either = sizes + self._sizes[tile]
            either -= shared
            np.divide(shared, either, out=found[:, tile])
        return found

    def chunks(self, queries: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """Slices of `queries` whose similarities fit in memory."""
        return queries.iter_slices(max(64, _CELLS // len(self)))

    def nearest(self, queries: pl.DataFrame, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Positions and similarities, both [queries, k], the nearest first."""
        found = [largest(self.similarities(chunk), k) for chunk in self.chunks(queries)]
        return np.concatenate([f[0] for f in found]), np.concatenate([f[1] for f in found])


def largest(scores: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Positions and values of each row's `k` highest scores, in falling order."""
    k, groups = min(k, scores.shape[1]), scores.shape[1] // _GROUP
    if groups > 4 * k:  # The highest lie in the k groups with the highest maxima, or in the few scores left over.
        best = largest(scores[:, : groups * _GROUP].reshape(len(scores), _GROUP, groups).max(axis=1), k)[0]
        members = (best[:, None] + groups * np.arange(_GROUP)[:, None]).reshape(len(scores), k * _GROUP)
        places = np.hstack([members, np.tile(np.arange(groups * _GROUP, scores.shape[1]), (len(scores), 1))])
        top = np.take_along_axis(places, np.argpartition(np.take_along_axis(scores, places, 1), -k)[:, -k:], 1)
    else:
        top = np.argpartition(scores, -k, axis=1)[:, -k:]
    top.sort(axis=1)
    values = np.take_along_axis(scores, top, axis=1)
    order = np.argsort(-values, axis=1, kind="stable")
    return np.take_along_axis(top, order, axis=1), np.take_along_axis(values, order, axis=1)

"""A trial as independent factors: each substrate, each role, each other category, and each number."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.chem.descriptors import NAMES, describe
from rxnpkg.data.schema import ROLES
from rxnpkg.features.fingerprints import SIZE, Part
from rxnpkg.features.molecules import offsets
from rxnpkg.models.yields.ecfp import morgan_bits, structures
from rxnpkg.models.yields.inputs import Inputs, names_of
from rxnpkg.models.yields.trials import Condition, distinct, first_of
from rxnpkg.storage import key

VIEWS = 2  # sets of bits that a factor has
_SUBSTRATE_PARTS = ((Part.FIRST, Part.FIRST_CENTRE), (Part.SECOND, Part.SECOND_CENTRE))


@dataclass(frozen=True)
class Factor:
    """The distinct values, or levels, that one factor takes among some reactions or conditions.

    A substrate's two sets of bits are the whole molecule's and its reacting atoms'. A role's are its
    reagents' structures' and their names'.
    """

    level: np.ndarray  # [reactions or conditions]
    identity: np.ndarray  # [levels]
    values: np.ndarray  # [levels, descriptors]
    bits: np.ndarray  # each level's sets, end to end
    starts: np.ndarray  # [levels * VIEWS + 1]

    @classmethod
    def of(cls, level: np.ndarray, identity: Sequence[int], values: np.ndarray, sets: Sequence[np.ndarray]) -> Self:
        starts = offsets([len(one) for one in sets])
        return cls(level, np.array(identity, np.int64), values, np.concatenate(sets).astype(np.int32), starts)

    def __len__(self) -> int:
        return len(self.identity)

    def __getitem__(self, which: np.ndarray) -> Self:
        """For some of the reactions or conditions."""
        kept, level = np.unique(self.level[which], return_inverse=True)
        sets = self.sets[(kept[:, None] * VIEWS + np.arange(VIEWS)).ravel()]
        return type(self)(level, self.identity[kept], self.values[kept], sets.indices, sets.indptr)

    @cached_property
    def sets(self) -> sparse.csr_array:
        """[levels * VIEWS, VIEWS * SIZE], each view having its own stretch of columns."""
        content = (np.ones(len(self.bits), np.float32), self.bits, self.starts.astype(np.int32))
        return sparse.csr_array(content, shape=(len(self) * VIEWS, VIEWS * SIZE))

    @cached_property
    def by_bit(self) -> sparse.csr_array:
        """[VIEWS * SIZE, levels]"""
        content = (self.sets.data, self.bits, self.sets.indptr[::VIEWS])
        return sparse.csr_array(content, shape=(len(self), VIEWS * SIZE)).T.tocsr()

    @cached_property
    def sizes(self) -> np.ndarray:
        """[VIEWS, levels]"""
        return np.diff(self.starts).reshape(-1, VIEWS).T.astype(np.float32)

    def having(self, bits: np.ndarray) -> np.ndarray:
        """[levels, bits] ones and zeros, for sorted `bits`."""
        found = np.zeros((len(self), len(bits)), np.float32)
        place = np.searchsorted(bits, self.bits)
        hit = np.append(bits, -1)[place] == self.bits
        found[np.repeat(np.arange(len(self)), np.diff(self.starts[::VIEWS]))[hit], place[hit]] = 1
        return found

    def tanimoto(self, other: Self) -> np.ndarray:
        """[VIEWS, levels, other's levels]. Two empty sets are alike."""
        shared = (self.sets @ other.by_bit).toarray().reshape(len(self), VIEWS, -1).transpose(1, 0, 2)
        either = self.sizes[:, :, None] + other.sizes[:, None] - shared
        return np.divide(shared, either, out=np.ones_like(either), where=either > 0)


def substrate_factors(reactions: pl.DataFrame) -> list[Factor]:
    """The first substrate, and the others."""
    bits = reactions["bits"].to_arrow()
    flat, ends = bits.flatten().to_numpy(), bits.offsets.to_numpy()
    # Bits are sorted by part, so with a reaction's number in front they are sorted throughout.
    parts = np.repeat(np.arange(len(reactions)), np.diff(ends)) * len(Part) + flat // SIZE
    edges = np.searchsorted(parts, np.arange(len(reactions) * len(Part) + 1))
    described = reactions["descriptors"].to_arrow().flatten().to_numpy().reshape(len(reactions), 2, -1)
    listed = list(zip(reactions["substrates"].to_list(), reactions["centres"].to_list(), strict=True))

    factors = []
    for place, which in enumerate((slice(1), slice(1, None))):
        names, level = distinct(f"{smiles[which]} {centres[: len(smiles)][which]}" for smiles, centres in listed)
        first = first_of(level)
        cells = ((view, row * len(Part) + part) for row in first for view, part in enumerate(_SUBSTRATE_PARTS[place]))
        sets = [view * SIZE + flat[edges[cell] : edges[cell + 1]] % SIZE for view, cell in cells]
        factors.append(Factor.of(level, [key(name) for name in names], described[first, place], sets))
    return factors


def condition_factors(conditions: Sequence[Condition], inputs: Inputs, chemistry: Chemistry) -> list[Factor]:
    factors, stated = [], [dict(condition) for condition in conditions]
    for column in inputs.categories:
        levels, level = distinct(names_of(values.get(column)) for values in stated)
        described, sets = np.zeros((len(levels), len(NAMES) if column in ROLES else 0), np.float32), []
        for place, names in enumerate(levels):
            molecules = structures(names, chemistry) if column in ROLES else []
            if molecules:
                described[place] = np.mean([describe(smiles) for smiles in molecules], axis=0)
            sets.append(np.unique([bit for smiles in molecules for bit in morgan_bits(smiles)]))
            sets.append(np.unique([SIZE + key(name) % SIZE for name in names]))
        factors.append(Factor.of(level, [key(*names) for names in levels], described, sets))
    for numbers in inputs.scaled(conditions).T:
        values, level = np.unique(numbers, return_inverse=True)
        identity = [key(str(value)) for value in values]
        factors.append(Factor.of(level, identity, values[:, None], [np.empty(0)] * (VIEWS * len(values))))
    return factors

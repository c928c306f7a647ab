"""Trials as rows of extended-connectivity fingerprints, as in Zhang et al. (2025)."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import Literal

import numpy as np
from pydantic import PositiveInt
from rdkit import Chem
from scipy import sparse

from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.data.schema import ROLES
from rxnpkg.features.fingerprints import SIZE, on_bits
from rxnpkg.features.molecules import offsets
from rxnpkg.features.similarity import WHOLE, bit_matrix
from rxnpkg.models.yields.base import YieldModel
from rxnpkg.models.yields.contexts import WithIntermediate, shown
from rxnpkg.models.yields.trials import Trials, distinct


@lru_cache(maxsize=1 << 16)
def morgan_bits(smiles: str) -> tuple[int, ...]:
    return on_bits(Chem.MolFromSmiles(smiles))


def structures(names: Iterable[str], chemistry: Chemistry) -> list[str]:
    """Of those reagents that have one."""
    return [smiles for name in names if (smiles := chemistry.reagents.smiles(name))]


def ones(rows: Sequence[Iterable[int]], width: int) -> sparse.csr_array:
    """[rows, width], from the places of each row's ones."""
    places = [sorted(set(row)) for row in rows]
    columns = np.fromiter(chain.from_iterable(places), np.int32)
    starts = offsets([len(row) for row in places], np.int32)
    return sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), shape=(len(rows), width))


class Fingerprinted(WithIntermediate):
    fingerprints: Literal["concatenated", "summed"] = "concatenated"
    """Whether each substrate and the product has its own stretch of bits, or they are added up."""
    bits: PositiveInt = 1024
    structures: bool = True
    """Give the reagents' fingerprints as well as their names."""


class FingerprintModel(YieldModel):
    """Its options extend `Fingerprinted`."""

    @property
    def features(self) -> tuple[str, ...]:
        return ("fingerprints",)

    def matrix(self, trials: Trials) -> sparse.csr_matrix:
        conditions = [sparse.csr_array(self.variables.matrix(trials.conditions))]
        if self.options.structures:
            roles = [role for role in ROLES if role in self.variables.categories]
            reagents = [
                [structures(values.get(role, ()), self.chemistry) for role in roles]
                for values in map(dict, trials.conditions)
            ]
            conditions.append(self._folded(reagents, len(roles)))
        blocks = [self._molecules(trials), sparse.hstack(conditions, format="csr")[trials.condition]]
        return sparse.csr_matrix(sparse.hstack(blocks, format="csr"))  # XGBoost takes no csr_array

    def _molecules(self, trials: Trials) -> sparse.csr_array:
        size = self.options.bits
        if self.options.intermediate == "none":
            found, which = bit_matrix(trials.reactions, WHOLE), trials.reaction
            part, bit = np.divmod(found.indices, SIZE)
            matrix = sparse.csr_array((found.data, part * size + bit % size, found.indptr), (found.shape[0], 3 * size))
            matrix.sum_duplicates()
            matrix.data[:] = 1
        else:
            kinds, which = distinct(shown(trials, self.options.intermediate))
            parts = [[one[:1], one[1:], [product], [made] if made else []] for one, made, product in kinds]
            matrix = self._folded(parts, 4)
        if self.options.fingerprints == "summed":
            matrix = sparse.csr_array((matrix.data, matrix.indices % size, matrix.indptr), (matrix.shape[0], size))
            matrix.sum_duplicates()
        return matrix[which]

    def _folded(self, rows: Sequence[Sequence[Sequence[str]]], parts: int) -> sparse.csr_array:
        """[rows, parts * bits], from the SMILES in each part of each row."""
        size = self.options.bits
        places = [
            [part * size + bit % size for part, many in enumerate(row) for one in many for bit in morgan_bits(one)]
            for row in rows
        ]
        return ones(places, parts * size)

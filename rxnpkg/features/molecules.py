"""Lets a featurizer do each distinct molecule of a batch once, and hand the results back by reaction."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa
from rdkit import Chem


def offsets(lengths: np.ndarray | Sequence[int], dtype: type = np.int64) -> np.ndarray:
    ends: np.ndarray = np.zeros(len(lengths) + 1, dtype)
    ends[1:] = lengths
    return ends.cumsum(dtype=dtype, out=ends)


def ragged(values: np.ndarray | pa.Array, lengths: np.ndarray | Sequence[int]) -> pa.LargeListArray:
    return pa.LargeListArray.from_arrays(offsets(lengths), values)


def parsed(smiles: str) -> Chem.Mol:
    """A stored SMILES is canonical, so its text already says what is aromatic and charged, and needs no sanitizing."""
    mol = Chem.MolFromSmiles(smiles, sanitize=False)
    Chem.FastFindRings(mol)
    return mol


def with_valences(smiles: str) -> Chem.Mol:
    """`parsed`, with the hydrogen counts that fingerprints read."""
    mol = parsed(smiles)
    mol.UpdatePropertyCache(strict=False)
    return mol


@dataclass(frozen=True)
class Molecules:
    """Every reaction's substrates and then its product, end to end."""

    distinct: pl.Series  # SMILES
    which: np.ndarray  # [molecules] position in `distinct`
    counts: np.ndarray  # [reactions] how many molecules each has
    centres: pl.Series  # [molecules] lists of reacting atoms

    @classmethod
    def of(cls, rows: pl.DataFrame) -> "Molecules":
        listed = rows.select(pl.concat_list("substrates", "product")).to_series()
        smiles = listed.explode()
        counts = listed.list.len().to_numpy().astype(np.int64)
        reaction = np.repeat(np.arange(len(rows)), counts)
        position = np.arange(len(smiles)) - offsets(counts)[reaction]
        return cls(
            distinct=smiles.unique().sort(),
            which=smiles.rank("dense").to_numpy().astype(np.int64) - 1,
            counts=counts,
            centres=rows["centres"].gather(reaction).list.get(pl.Series(position), null_on_oob=True).fill_null([]),
        )

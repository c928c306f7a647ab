"""Molecular graphs as nested Arrow lists: reaction, molecule, values.

No Python code runs per atom or per bond.
"""

from functools import cache

import numpy as np
import polars as pl
import pyarrow as pa
from rdkit import Chem

from rxnpkg.features.molecules import Molecules, offsets, parsed, ragged

_ATOM = r"\[[^\]]+\]|Br|Cl|[BCNOPSFIbcnops*]"
_ALIPHATIC_RING_ATOM = Chem.MolFromSmarts("[R;A]")
_MATCH_ALL = Chem.SubstructMatchParameters()
_MATCH_ALL.uniquify = False
# Indexed by twice the bond order: single (and dative), double, triple, aromatic.
_BOND_KIND = np.array([0, 0, 0, 3, 1, 1, 2], dtype=np.int16)


def graphs(rows: pl.DataFrame) -> dict[str, pa.Array]:
    """`atoms` holds the values that `training.batching.ATOM_FEATURES` names, atom after atom.

    `bonds` holds target, source and kind, for both directions of each bond, ordered by target.
    """
    molecules = Molecules.of(rows)
    atoms, bonds = _distinct_graphs(molecules.distinct)
    atoms, bonds = atoms.take(molecules.which), bonds.take(molecules.which)

    values = atoms.values.to_numpy().reshape(-1, _WIDTH).copy()
    first_atom = atoms.offsets.to_numpy()[:-1] // _WIDTH
    centres = molecules.centres.to_arrow()
    values[np.repeat(first_atom, centres.value_lengths()) + centres.flatten().to_numpy(), -1] = 1
    atoms = pa.LargeListArray.from_arrays(atoms.offsets, values.ravel())
    return {"atoms": ragged(atoms, molecules.counts), "bonds": ragged(bonds, molecules.counts)}


_WIDTH = 8


def _distinct_graphs(smiles: pl.Series) -> tuple[pa.Array, pa.Array]:
    cells, orders, rings = [], [], []
    for text in smiles:
        mol = parsed(text)
        adjacency = Chem.GetAdjacencyMatrix(mol, True).ravel()
        bonded = (adjacency != 0).nonzero()[0]
        cells.append(bonded)
        orders.append(adjacency[bonded])
        rings.append(mol.GetSubstructMatches(_ALIPHATIC_RING_ATOM, _MATCH_ALL))

    tokens = smiles.str.extract_all(_ATOM)
    sizes = tokens.list.len().to_numpy().astype(np.int64)
    first_atom = offsets(sizes)[:-1]
    tokens = tokens.explode()
    kinds = tokens.unique()
    table = np.array([_atom(token) for token in kinds], dtype=np.uint8)
    atoms = np.zeros((len(tokens), _WIDTH), dtype=np.uint8)
    atoms[:, :4] = table[tokens.cast(pl.Enum(kinds)).to_physical().to_numpy()]

    bond_counts = np.array([len(bonded) for bonded in cells])
    target, source = np.divmod(np.concatenate(cells), np.repeat(sizes, bond_counts))
    doubled = (2 * np.concatenate(orders)).astype(np.int64).clip(max=6)
    atom_of_bond = target + np.repeat(first_atom, bond_counts)
    atoms[:, 4] = np.bincount(atom_of_bond, minlength=len(atoms)).clip(max=7)
    atoms[:, 5] = np.bincount(atom_of_bond, doubled, minlength=len(atoms)).clip(max=15)
    in_ring = np.array([atom for matches in rings for (atom,) in matches], dtype=np.int64)
    atoms[in_ring + np.repeat(first_atom, [len(matches) for matches in rings]), 6] = 1

    bonds = np.stack([target, source, _BOND_KIND[doubled]], axis=1).astype(np.int16)
    return ragged(atoms.ravel(), sizes * _WIDTH), ragged(bonds.ravel(), bond_counts * 3)


@cache
def _atom(token: str) -> tuple[int, int, int, int]:
    """Element, aromaticity, charge and bracketed hydrogens. Bonds imply the other hydrogens."""
    atom = Chem.MolFromSmiles(token, sanitize=False).GetAtomWithIdx(0)
    charge = min(max(atom.GetFormalCharge(), -2), 2) + 2
    return atom.GetAtomicNum(), atom.GetIsAromatic(), charge, min(atom.GetNumExplicitHs(), 4)

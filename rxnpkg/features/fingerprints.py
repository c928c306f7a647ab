"""Sparse Morgan fingerprints of a reaction, each bit tagged with the part it came from."""

from enum import IntEnum
from itertools import groupby

import numpy as np
import polars as pl
import pyarrow as pa
from rdkit import Chem
from rdkit.Chem import rdFingerprintGenerator

from rxnpkg.features.molecules import Molecules, ragged, with_valences

SIZE = 1 << 16  # bits a part: wide enough that collisions are rare
_MORGAN = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=SIZE)
_AROUND_CENTRE = rdFingerprintGenerator.GetMorganGenerator(radius=3, fpSize=SIZE)


class Part(IntEnum):
    FIRST = 0  # the template's first substrate
    SECOND = 1  # the other substrates
    PRODUCT = 2
    FIRST_CENTRE = 3  # surroundings of the reacting atoms
    SECOND_CENTRE = 4


WIDTH = len(Part) * SIZE


def fingerprints(rows: pl.DataFrame) -> dict[str, pa.Array]:
    """`bits`: each reaction's sorted `part * SIZE + bit`."""
    molecules = Molecules.of(rows)
    owner = np.repeat(np.arange(len(rows)), molecules.counts).tolist()
    part_of = [part for n in molecules.counts for part in (Part.FIRST, *[Part.SECOND] * (n - 2), Part.PRODUCT)]
    smiles, centres = molecules.distinct.to_list(), molecules.centres.to_list()

    parts, reactions, bits = [], [], []
    # One molecule at a time, since holding thousands slows RDKit's allocator.
    for which, uses in groupby(np.argsort(molecules.which).tolist(), molecules.which.tolist().__getitem__):
        mol = with_valences(smiles[which])
        whole = on_bits(mol)
        around: dict[tuple[int, ...], tuple[int, ...]] = {}
        for use in uses:
            found = [(part := part_of[use], whole)]
            if (key := tuple(centres[use])) and part != Part.PRODUCT:
                if key not in around:
                    around[key] = on_bits(mol, key)
                found.append((part + Part.FIRST_CENTRE, around[key]))
            for tag, on in found:
                parts.append(tag)
                reactions.append(owner[use])
                bits.append(on)

    lengths = [len(on) for on in bits]
    starts = np.array(reactions, dtype=np.int64) * WIDTH + np.array(parts, dtype=np.int64) * SIZE
    cells = pl.Series(np.repeat(starts, lengths) + pa.array(bits, pa.list_(pa.int64())).values.to_numpy())
    reaction_of, bit = np.divmod(cells.sort().unique(maintain_order=True).to_numpy(), WIDTH)
    return {"bits": ragged(bit.astype(np.int32), np.bincount(reaction_of, minlength=len(rows)))}


def on_bits(mol: Chem.Mol, centre: tuple[int, ...] = ()) -> tuple[int, ...]:
    """The bits of a whole molecule, or of the surroundings of some of its atoms."""
    generator = _AROUND_CENTRE if centre else _MORGAN
    # From the counts, which are sparse: listing a bit vector's takes twice as long as making it.
    return tuple(generator.GetCountFingerprint(mol, fromAtoms=centre).GetNonzeroElements())


def without_each_atom(row: pl.DataFrame) -> pa.Array:
    """One featurized row's `bits` once for each atom of its molecules, less the bits that depend on that atom."""
    bits, (substrates, product) = row["bits"][0].to_numpy(), row.select("substrates", "product").row(0)
    variants = []
    for position, smiles in enumerate([*substrates, product]):
        part = Part.PRODUCT if position == len(substrates) else min(position, Part.SECOND)
        mol, found = Chem.MolFromSmiles(smiles), rdFingerprintGenerator.AdditionalOutput()
        found.AllocateBitInfoMap()
        _MORGAN.GetFingerprint(mol, additionalOutput=found)
        distances = Chem.GetDistanceMatrix(mol)
        # A bit goes with an atom if every place that sets it reaches that atom.
        reached = {
            part * SIZE + bit: np.all([distances[centre] <= radius for centre, radius in places], axis=0)
            for bit, places in found.GetBitInfoMap().items()
        }
        own, lost = np.array(list(reached)), np.array(list(reached.values())).T
        variants += [np.setdiff1d(bits, own[gone], assume_unique=True) for gone in lost]
    return ragged(np.concatenate(variants), [len(variant) for variant in variants])

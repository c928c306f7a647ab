"""Hückel theory: π charges and frontier orbitals in a tenth of a millisecond.

It sees what counting atoms does not, such as that a nitro group drains an aniline's lone pair from the para
position more than from the meta. Parameters follow Streitwieser (1961), in units of β.
"""

from typing import NamedTuple

import numpy as np
from rdkit import Chem

# An element's Coulomb term and bond strength, when it gives one electron and when it gives a lone pair.
_ONE_ELECTRON = {6: (0.0, 1.0), 7: (0.5, 1.0), 8: (1.0, 1.0), 16: (0.4, 0.8)}
_LONE_PAIR = {7: (1.5, 0.8), 8: (2.0, 0.8), 9: (3.0, 0.7), 15: (0.75, 0.6), 16: (1.0, 0.6), 17: (2.0, 0.4)}
_LONE_PAIR |= {35: (1.5, 0.3), 53: (1.3, 0.25)}
_CATION = 1.5  # added to the Coulomb term of a nitro or pyridinium nitrogen
_INDUCED = 0.1  # share of a heteroatom's Coulomb term that its neighbours feel
_EDGE = 2.0  # stands for the energy of an orbital that a molecule lacks
_SAME = 1e-6


class PiSystem(NamedTuple):
    charge: np.ndarray  # [atoms]
    homo: float  # above the energy of a carbon's p orbital, so higher is more nucleophilic
    lumo: float
    homo_share: np.ndarray  # [atoms]
    lumo_share: np.ndarray


def pi_system(mol: Chem.Mol, atoms: list[Chem.Atom]) -> PiSystem:
    orders = Chem.GetAdjacencyMatrix(mol, useBO=True, force=True)
    bonded, unsaturated = orders > 0, (orders > 1).any(1)
    terms = np.array([_terms(atom, multiple) for atom, multiple in zip(atoms, unsaturated.tolist(), strict=True)])
    coulomb, strength, electrons = terms.T
    inside = np.flatnonzero(electrons > 0)
    spread = np.zeros((3, len(atoms)))
    if not len(inside):
        return PiSystem(spread[0], -_EDGE, _EDGE, spread[1], spread[2])

    matrix = bonded * np.outer(strength, strength) + np.diag(coulomb + _INDUCED * (bonded @ coulomb))
    energies, orbitals = np.linalg.eigh(-matrix[np.ix_(inside, inside)])
    density, total = orbitals**2, electrons.sum()
    filled = (total - 2 * np.arange(len(inside))).clip(0, 2)
    # Orbitals of one energy are filled and reported alike, so the order of the atoms changes nothing.
    same = np.abs(energies[:, None] - energies) < _SAME
    shells = same / same.sum(0)
    highest = np.count_nonzero(filled) - 1
    spread[0, inside] = electrons[inside] - density @ (shells @ filled)
    spread[1, inside] = density @ shells[highest]
    lumo = _EDGE
    if highest + 1 < len(inside):
        spread[2, inside], lumo = density @ shells[highest + 1], energies[highest + 1]
    return PiSystem(spread[0], float(energies[highest]), float(lumo), spread[1], spread[2])


def _terms(atom: Chem.Atom, unsaturated: bool) -> tuple[float, float, int]:
    """Its Coulomb term, bond strength and π electrons."""
    element, charge, bonds = atom.GetAtomicNum(), atom.GetFormalCharge(), atom.GetTotalDegree()
    if element == 6:
        return (0.0, 1.0, 1) if unsaturated else (0.0, 0.0, 0)
    if bonds > (2 if element == 16 else 3):  # sulfonyl, ammonium, phosphoryl
        return 0.0, 0.0, 0
    pyrrole_like = atom.GetIsAromatic() and not charge and bonds == (3 if element == 7 else 2)
    if unsaturated and not pyrrole_like and element in _ONE_ELECTRON:
        coulomb, strength = _ONE_ELECTRON[element]
        return coulomb + _CATION * (charge > 0), strength, 1
    if element == 8 and charge < 0:
        return *_ONE_ELECTRON[8], 2
    return (*_LONE_PAIR[element], 2) if element in _LONE_PAIR else (0.0, 0.0, 0)

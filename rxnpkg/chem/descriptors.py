"""Sterics and electronics at a molecule's reacting atom, from its graph alone.

Fingerprints say which fragments a molecule shares with another. These say why it reacts as it does, which
carries over to a substrate that shares few.
"""

from functools import lru_cache

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdMolDescriptors, rdPartialCharges

from rxnpkg.chem.huckel import pi_system

# Groups that compete for the reagents, or poison them, counted away from the reacting atom.
_GROUPS = {
    "hydroxyl": "[OX2H][#6;!$(C=O)]",
    "acid": "[$([OX2H]C=O),$([OX2H][S,P]=O)]",
    "amine_nh": "[NX3;!H0;!$(N[C,S]=[O,S,N])]",
    "acidic_nh": "[$([nH]),$([NX3;!H0][C,S]=O)]",
    "basic_amine": "[NX3;!$(N-[!C]);!$(NC=*)]",
    "pyridine_n": "[nX2]",
    "azole_ch": "[cH;r5;$(c:[nX2])]",
    "ch_by_o_or_s": "[cH;$(c:[o,s])]",
    "acceptor": "[$([N+](=O)[O-]),$(C#N),$(S(=O)=O),$(C(F)(F)F)]",
    "carbonyl": "[CX3;$(C=O);!$(C[OH])]",
    "halogen": "[Cl,Br,I]",
    "sulfur": "[#16X2]",
}
_PATTERNS = [Chem.MolFromSmarts(smarts) for smarts in _GROUPS.values()]
# A reagent reacts at the first of these that it has: a phosphine, a carbene, an anion, then its donors.
_DONORS = (
    "[PX3]",
    "[#6X2;$(*(~[#7])~[#7])]",
    "[-;!F;!Cl;!Br;!I]",
    "[#7X2]",
    "[NX3;!$(N-[!C]);!$(NC=*)]",
    "[#8]",
    "[#7]",
)
_DONOR_PATTERNS = [Chem.MolFromSmarts(smarts) for smarts in _DONORS]

_SHELLS = 4
# Pauling's scale, less carbon's value. Metals and the like are given a common one.
_PULL = np.full(119, -0.8)
_PULL[[5, 6, 7, 8, 9, 14, 15, 16, 17, 35, 53]] = [-0.51, 0, 0.49, 0.89, 1.43, -0.65, -0.36, 0.03, 0.61, 0.41, 0.11]
# Van der Waals volumes, as multiples of carbon's.
_BULK = np.array([Chem.GetPeriodicTable().GetRvdw(element) / 1.7 for element in range(119)]) ** 3

NAMES = (
    *("element", "hydrogens", "aromatic", "in_ring"),
    *(f"atoms_at_{shell}" for shell in range(1, _SHELLS + 1)),
    *("bulk", "bulk_around", "branches_at_1", "branches_at_2", "aromatic_at_1", "five_ring_near"),
    *("heaviest_near", "induction", "charge", "charge_around"),
    *("aza_at_2", "aza_at_3", "aza_beyond", "hetero_near"),
    *("pi_charge", "pi_charge_around", "homo", "lumo", "homo_share", "lumo_share"),
    *_GROUPS,
    *("size", "logp", "polar_surface", "rotatable", "aromatic_share"),
)


@lru_cache(maxsize=1 << 16)
def describe(smiles: str, reacting: tuple[int, ...] = ()) -> np.ndarray:
    """Finite values for `NAMES`, at the first `reacting` atom or else at the molecule's best donor."""
    mol = Chem.MolFromSmiles(smiles)
    centre = reacting[0] if reacting else _donor(mol)
    rdPartialCharges.ComputeGasteigerCharges(mol)
    atoms = [mol.GetAtomWithIdx(index) for index in range(mol.GetNumAtoms())]
    element = np.array([atom.GetAtomicNum() for atom in atoms])
    aromatic = np.array([atom.GetIsAromatic() for atom in atoms])
    charge = np.array([a.GetDoubleProp("_GasteigerCharge") + a.GetDoubleProp("_GasteigerHCharge") for a in atoms])
    charge = np.nan_to_num(charge, posinf=0, neginf=0)
    distances = Chem.GetDistanceMatrix(mol)
    degree, away = (distances == 1).sum(1), distances[centre]
    next_to, near = away == 1, away <= 2
    fading = np.where(away > 0, 0.5 ** (away.clip(max=60) - 1), 0)
    aza = aromatic & (element == 7) & (degree == 2)
    pi = pi_system(mol, atoms)
    rings, own = mol.GetRingInfo(), set(reacting)

    values = [
        *(element[centre], atoms[centre].GetTotalNumHs(), aromatic[centre], atoms[centre].IsInRing()),
        *((away == shell).sum() for shell in range(1, _SHELLS + 1)),
        _BULK[element] @ fading,
        _BULK[element] @ (fading * (away > 2) * ~aromatic),
        (degree[next_to] - 2).clip(min=0).sum(),
        (degree[away == 2] - 2).clip(min=0).sum(),
        aromatic[next_to].sum(),
        any(rings.IsAtomInRingOfSize(index, 5) for index in np.flatnonzero((away <= 1) & aromatic).tolist()),
        np.log(element[away <= 1].max() + 1),
        _PULL[element] @ (fading * (away > 1)),
        charge[centre],
        charge[next_to].sum(),
        *(aza[away == 2].sum(), aza[away == 3].sum(), aza[(away == 4) | (away == 5)].sum()),
        (element[near & (away > 0)] != 6).sum(),
        *(pi.charge[centre], pi.charge[next_to].sum(), pi.homo, pi.lumo),
        *(pi.homo_share[away <= 1].sum(), pi.lumo_share[away <= 1].sum()),
        *(min(3, sum(at not in own for (at, *_) in mol.GetSubstructMatches(pattern))) for pattern in _PATTERNS),
        np.log(len(atoms)),
        rdMolDescriptors.CalcCrippenDescriptors(mol, includeHs=False)[0],
        np.log1p(rdMolDescriptors.CalcTPSA(mol)),
        np.log1p(rdMolDescriptors.CalcNumRotatableBonds(mol, strict=False)),
        aromatic.mean(),
    ]
    described = np.array(values, np.float32)
    described.flags.writeable = False  # it is cached
    return described


def _donor(mol: Chem.Mol) -> int:
    return next((found[0] for pattern in _DONOR_PATTERNS if (found := mol.GetSubstructMatch(pattern))), 0)

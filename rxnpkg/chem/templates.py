"""Runs a family's template: forwards to propose products, or against a recorded product."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product as combinations
from typing import NamedTuple, TypeAlias

from rdkit import Chem
from rdkit.Chem import rdChemReactions
from rdkit.Chem.rdMolDescriptors import CalcMolFormula

from rxnpkg.chem.molecules import Molecule, graph, molecule, structure, unordered_graph

# The reacting atoms of each substrate, then of the product.
Centres: TypeAlias = tuple[tuple[int, ...], ...]

_MAX_SITES = 200
_AZOLE_SHIFTS = [Chem.MolFromSmarts(s) for s in ("[nH]1[nX2]aaa1", "[nH]1a[nX2]aa1")]
_HYDROXYAZINE = Chem.MolFromSmarts("[OH]c[nX2]")
_GEOMETRY = {
    Chem.BondStereo.STEREOE: Chem.BondStereo.STEREOTRANS,
    Chem.BondStereo.STEREOTRANS: Chem.BondStereo.STEREOTRANS,
    Chem.BondStereo.STEREOZ: Chem.BondStereo.STEREOCIS,
    Chem.BondStereo.STEREOCIS: Chem.BondStereo.STEREOCIS,
}
_ANY_BONDS = Chem.AdjustQueryParameters.NoAdjustments()
_ANY_BONDS.makeBondsGeneric = True


class Outcome(NamedTuple):
    rank: tuple[int, ...]  # Lower is more reactive.
    product: str


class Template:
    """Site patterns for each slot, most reactive first, and the product pattern that joins them.

    Mapped atoms are the reacting atoms. Unmapped atoms of a site leave, with all that hangs on them.
    """

    def __init__(self, slots: Sequence[Sequence[str]], product: str) -> None:
        self._slots = slots
        self._product = product
        self._patterns = [[Chem.MolFromSmarts(site) for site in sites] for sites in slots]
        self._elements = [[_elements_of(pattern) for pattern in patterns] for patterns in self._patterns]
        atoms = Chem.MolFromSmarts(product).GetAtoms()
        self._size = len(atoms)
        self.new_atoms = sum(not atom.GetAtomMapNum() for atom in atoms)
        self._reaction = lru_cache(maxsize=None)(self._compile)
        self.sites = lru_cache(maxsize=1 << 15)(self._sites)

    def propose(self, substrates: Sequence[str]) -> Iterator[Outcome]:
        for shifted in (False, True):
            for ranks, built in self._run(substrates, shifted):
                if Chem.SanitizeMol(built, catchErrors=True):
                    continue
                if any("/" in substrate or "\\" in substrate for substrate in substrates):
                    _keep_double_bonds(built, substrates)
                if smiles := structure(Chem.MolToSmiles(built)):
                    yield Outcome((sum(ranks), shifted, *ranks), smiles)

    def rebuild(self, substrates: Sequence[str], product: str) -> Centres | None:
        """The reacting atoms, if some site gives `product`, whatever its stereochemistry and tautomer."""
        for shifted in (False, True):
            isomers = []
            for _, built in self._run(substrates, shifted):
                recorded = graph(product)
                if built.GetNumHeavyAtoms() != recorded.GetNumHeavyAtoms():
                    continue
                built.UpdatePropertyCache(strict=False)
                if CalcMolFormula(built) != CalcMolFormula(recorded):
                    continue
                if match := recorded.GetSubstructMatch(built):
                    return self._centres(built, match, len(substrates))
                isomers.append(built)
            for built in isomers:
                if built.GetNumBonds() == recorded.GetNumBonds() and (
                    match := recorded.GetSubstructMatch(Chem.AdjustQueryProperties(built, _ANY_BONDS))
                ):
                    return self._centres(built, match, len(substrates))
        return None

    def has_elements(self, substrates: Sequence[Molecule]) -> bool:
        """Whether each substrate has the elements of at least one of its slot's patterns."""
        for slot, needs in enumerate(self._elements):
            if not any(map(set(substrates[slot % len(substrates)].elements).issuperset, needs)):
                return False
        return True

    def _sites(self, slot: int, smiles: str) -> tuple[int, ...]:
        """Which of a slot's patterns the molecule matches."""
        mol, present = unordered_graph(smiles), molecule(smiles).elements.keys()
        forms = [mol]
        if "n" in smiles and "O" in smiles:
            forms += _shifted(mol, mol.GetSubstructMatches(_HYDROXYAZINE))
        return tuple(
            rank
            for rank, pattern in enumerate(self._patterns[slot])
            if present >= self._elements[slot][rank] and any(form.HasSubstructMatch(pattern) for form in forms)
        )

    def _run(self, substrates: Sequence[str], shifted: bool) -> Iterator[tuple[tuple[int, ...], Chem.Mol]]:
        """Unsanitised products of the substrates as drawn or, if `shifted`, of their other tautomers."""
        sites = []
        for slot in range(len(self._slots)):
            sites.append(self.sites(slot, substrates[slot % len(substrates)]))
            if not sites[-1]:
                return
        forms = list(combinations(*((graph(s), *(_tautomers(s) if shifted else ())) for s in substrates)))
        for ranks in combinations(*sites):
            reaction = self._reaction(ranks, len(substrates) < len(ranks))
            for mols in forms[shifted:]:
                for (built,) in reaction.RunReactants(mols, _MAX_SITES):
                    yield ranks, built

    def _compile(self, ranks: tuple[int, ...], intramolecular: bool) -> rdChemReactions.ChemicalReaction:
        left = ".".join(sites[rank] for sites, rank in zip(self._slots, ranks, strict=True))
        left = f"({left})" if intramolecular else left
        reaction = rdChemReactions.ReactionFromSmarts(f"{left}>>({self._product})")
        reaction.Initialize()
        return reaction

    def _centres(self, built: Chem.Mol, match: tuple[int, ...], substrates: int) -> Centres:
        centres: list[list[int]] = [[] for _ in range(substrates)]
        # RDKit numbers the atoms of the product pattern first.
        for atom in map(built.GetAtomWithIdx, range(self._size)):
            if atom.HasProp("react_atom_idx"):
                centres[atom.GetIntProp("react_idx")].append(atom.GetIntProp("react_atom_idx"))
        return tuple(tuple(sorted(atoms)) for atoms in (*centres, match[: self._size]))


def _keep_double_bonds(built: Chem.Mol, substrates: Sequence[str]) -> None:
    """RDKit forgets an alkene's geometry when a leaving group defined it. The new neighbour takes its place."""
    carried = {
        (atom.GetIntProp("react_idx"), atom.GetIntProp("react_atom_idx")): atom.GetIdx()
        for atom in built.GetAtoms()
        if atom.HasProp("react_atom_idx")
    }
    for bond in built.GetBonds():
        bond.SetBondDir(Chem.BondDir.NONE)
    for slot, substrate in enumerate(substrates):
        place = {old: new for (origin, old), new in carried.items() if origin == slot}
        for old in graph(substrate).GetBonds():
            ends = [place.get(old.GetBeginAtomIdx()), place.get(old.GetEndAtomIdx())]
            if old.GetStereo() not in _GEOMETRY or None in ends:
                continue
            bond = built.GetBondBetweenAtoms(*ends)
            if bond is None or bond.GetBondType() != Chem.BondType.DOUBLE:
                continue
            guides = {}
            for end, guide in zip(ends, old.GetStereoAtoms(), strict=True):
                neighbours = {atom.GetIdx() for atom in built.GetAtomWithIdx(end).GetNeighbors()}
                guides[end] = place.get(guide, min(neighbours - set(place.values()), default=None))
            if None not in guides.values():
                bond.SetStereoAtoms(guides[bond.GetBeginAtomIdx()], guides[bond.GetEndAtomIdx()])
                bond.SetStereo(_GEOMETRY[old.GetStereo()])
    Chem.SetDoubleBondNeighborDirections(built)


def _elements_of(pattern: Chem.Mol) -> frozenset[str]:
    """The elements that a pattern certainly needs."""
    plain = (atom for atom in pattern.GetAtoms() if not re.match(r"\[[^;&]*[!,]", atom.GetSmarts()))
    return frozenset(atom.GetSymbol() for atom in plain if atom.GetAtomicNum() > 1)


def _tautomers(smiles: str) -> list[Chem.Mol]:
    """An azole with its hydrogen on another nitrogen, or a hydroxypyridine as the pyridone."""
    if "n" not in smiles:
        return []
    mol = graph(smiles)
    shifts = list(mol.GetSubstructMatches(_HYDROXYAZINE))
    for end, pattern in enumerate(_AZOLE_SHIFTS, 2):
        shifts += [match[:end] for match in mol.GetSubstructMatches(pattern, uniquify=False)]
    return _shifted(mol, shifts)


def _shifted(mol: Chem.Mol, shifts: Sequence[tuple[int, ...]]) -> list[Chem.Mol]:
    """A copy for each path, with a hydrogen moved from its first atom to its last. Atoms keep their order."""
    forms = []
    for path in shifts:
        form = Chem.RWMol(mol)
        donor, acceptor = form.GetAtomWithIdx(path[0]), form.GetAtomWithIdx(path[-1])
        donor.SetNumExplicitHs(0)
        acceptor.SetNumExplicitHs(1)
        if donor.GetSymbol() == "O":
            form.GetBondBetweenAtoms(*path[:2]).SetBondType(Chem.BondType.DOUBLE)
        if not Chem.SanitizeMol(form, catchErrors=True):
            forms.append(form.GetMol())
    return forms

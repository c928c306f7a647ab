"""Single molecules: the one place where SMILES text meets RDKit."""

import re
from collections import deque
from functools import lru_cache
from typing import NamedTuple

from rdkit import Chem, RDLogger
from rdkit.Chem.rdMolDescriptors import CalcMolFormula

from rxnpkg.errors import RowError

# RDKit prints the structures that it cannot read, and structures are confidential.
RDLogger.DisableLog("rdApp.*")

MAX_ATOMS = 200
MAX_TEXT = 10_000

_ATOM_MAP = re.compile(r":\d+\]")
# RDKit stops at a space or a foreign character, and returns the molecule read so far.
_SMILES_TEXT = re.compile(r"[!-{]+")
# Without stereochemistry, isotopes or hydrogen atoms, RDKit can skip the steps that look for them.
_NEEDS_FULL_READING = re.compile(r"[@/\\]|\[[\dH#]")
_ELEMENT = re.compile(r"([A-Z][a-z]?)(\d*)")
_PROTONATED = re.compile(r"[Nn@]H\d?\+")
_CHARGED_SITE = Chem.MolFromSmarts("[$([#7+;!H0;!$(*~[-])]),$([#7,O,S;-;!$(*~[+])])]")
_KEEP_HYDROGENS = Chem.SmilesParserParams()
_KEEP_HYDROGENS.removeHs = False
_POSITIONS = {Chem.GetPeriodicTable().GetElementSymbol(number): number for number in range(1, 119)}
# Few, as freeing many of RDKit's molecules long after they were made slows glibc's allocator by a quarter.
_just_read: deque[tuple[str, str, Chem.Mol]] = deque(maxlen=4)  # as given, as RDKit writes it, and the molecule


class Molecule(NamedTuple):
    smiles: str
    size: int  # Heavy atoms.
    charge: int
    elements: dict[str, int]  # Without hydrogen. Shared between molecules, so never changed.
    formula: int  # The same counts packed into one number, so that formulae add and subtract quickly.


def without_maps(text: str) -> str:
    """Maps go before RDKit reads the text, or they would make stereocentres of symmetric atoms."""
    return _ATOM_MAP.sub("]", text) if ":" in text else text


@lru_cache(maxsize=1 << 18)
def molecule(smiles: str) -> Molecule:
    """What is known of a SMILES without atom maps. Raises `RowError` if it is none, or is too large."""
    if len(smiles) > MAX_ATOMS:
        _check_size(smiles)
    plain = not _NEEDS_FULL_READING.search(smiles)
    mol = Chem.MolFromSmiles(smiles, sanitize=not plain) if _SMILES_TEXT.fullmatch(smiles) else None
    if mol is None or (plain and Chem.SanitizeMol(mol, catchErrors=True)):
        raise RowError(_why_unreadable(smiles))
    written = Chem.MolToSmiles(mol, not plain)
    _just_read.appendleft((smiles, written, mol))
    charge = Chem.GetFormalCharge(mol) if "[" in smiles else 0
    return Molecule(written, mol.GetNumHeavyAtoms(), charge, *composition(CalcMolFormula(mol)))


def canonical(smiles: str) -> str:
    """Canonical SMILES without atom maps."""
    return molecule(without_maps(smiles.strip()).replace("~", ".")).smiles


def structure(text: str) -> str | None:
    """Canonical SMILES, or None for text that is not a usable SMILES."""
    try:
        return canonical(text)
    except RowError:
        return None


def graph(smiles: str) -> Chem.Mol:
    """The atoms of a canonical SMILES in the order written. Shared, so copy it before changing it."""
    for given, written, mol in _just_read.copy():
        if given == written == smiles:
            return mol
    return _read_again(smiles)


@lru_cache(maxsize=1024)
def _read_again(smiles: str) -> Chem.Mol:
    mol = Chem.MolFromSmiles(smiles, _KEEP_HYDROGENS)
    if mol is None:
        raise RowError("RDKit cannot read back its own SMILES of a molecule")
    return mol


def unordered_graph(smiles: str) -> Chem.Mol:
    """Like `graph`, for questions that atom order cannot affect: it saves reading a new molecule twice."""
    for _, written, mol in _just_read.copy():
        if written == smiles:
            return mol
    return graph(smiles)


def neutral(fragment: Molecule) -> Molecule:
    """The free amine of an ammonium ion, or the free acid of a carboxylate."""
    if fragment.charge or ("+" in fragment.smiles and _PROTONATED.search(fragment.smiles)):
        return _neutral(fragment.smiles)
    return fragment


@lru_cache(maxsize=1 << 14)
def _neutral(smiles: str) -> Molecule:
    mol = Chem.Mol(graph(smiles))
    for (index,) in mol.GetSubstructMatches(_CHARGED_SITE):
        atom = mol.GetAtomWithIdx(index)
        atom.SetNumExplicitHs(atom.GetTotalNumHs() - atom.GetFormalCharge())
        atom.SetFormalCharge(0)
        atom.SetNoImplicit(True)
    return molecule(structure(Chem.MolToSmiles(mol)) or smiles)


@lru_cache(maxsize=1 << 16)
def composition(formula: str) -> tuple[dict[str, int], int]:
    """The heavy atoms of a formula such as CF3O3S, by element and packed into one number."""
    elements: dict[str, int] = {}
    for element, count in _ELEMENT.findall(formula):
        if element != "H":
            elements[element] = elements.get(element, 0) + int(count or 1)
    return elements, sum(count << 10 * _POSITIONS[element] for element, count in elements.items())


def _check_size(smiles: str) -> None:
    if len(smiles) > MAX_TEXT:
        raise RowError(f"a SMILES has {len(smiles):,} characters, and the limit is {MAX_TEXT:,}")
    mol = Chem.MolFromSmiles(smiles, sanitize=False)
    if mol is not None and (atoms := mol.GetNumHeavyAtoms()) > MAX_ATOMS:
        raise RowError(f"a molecule has {atoms} heavy atoms, and the limit is {MAX_ATOMS}")


def _why_unreadable(smiles: str) -> str:
    if not smiles:
        return "invalid SMILES: a molecule is empty"
    if not _SMILES_TEXT.fullmatch(smiles):
        return "invalid SMILES: it holds a space or a character that SMILES does not use"
    mol = Chem.MolFromSmiles(smiles, sanitize=False)
    if mol is None:
        return "invalid SMILES: check its element symbols, brackets and ring closures"
    for problem in Chem.DetectChemistryProblems(mol):
        if problem.GetType() == "AtomValenceException":
            return f"invalid SMILES: a {mol.GetAtomWithIdx(problem.GetAtomIdx()).GetSymbol()} atom has too many bonds"
    return "invalid SMILES: an aromatic ring is impossible as written (is an [nH] missing?)"

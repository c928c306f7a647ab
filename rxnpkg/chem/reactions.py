"""Reaction SMILES, read and written."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

from rxnpkg.chem.molecules import MAX_ATOMS, MAX_TEXT, Molecule, canonical, molecule, structure, without_maps
from rxnpkg.errors import RowError

__all__ = ["MAX_ATOMS", "MAX_FRAGMENTS", "MAX_TEXT", "Reaction", "canonical", "parse_reaction"]

MAX_FRAGMENTS = 100

# One molecule, or the fragments that the text groups into a salt.
Compound: TypeAlias = tuple[Molecule, ...]

_ARROW = re.compile(r"(?<!-)>")  # `->` is a dative bond.
_EXTENSION = re.compile(r"\s*\|(.*)\|$")
_GROUPS = re.compile(r"(?:^|,)f:(\d{1,4}(?:[.,]\d{1,4})*)")
_PADDING = re.compile(r" ?([.>]) ?")


@dataclass(frozen=True)
class Reaction:
    """Sorted canonical SMILES without atom maps. A salt that the text groups is one item, with dots."""

    reactants: tuple[str, ...]
    agents: tuple[str, ...]
    products: tuple[str, ...]


def parse_reaction(text: str) -> Reaction:
    """Reads `reactants>agents>products`, or substrates alone. Raises `RowError` for anything unusable."""
    return Reaction(*(tuple(sorted(map(smiles_of, side))) for side in read_sides(text)))


def smiles_of(compound: Compound) -> str:
    return compound[0].smiles if len(compound) == 1 else ".".join(sorted(part.smiles for part in compound))


def read_sides(text: str | None) -> list[list[Compound]]:
    """The reactants, agents and products, in the order written."""
    text = (text or "").strip()
    if not text:
        raise RowError("the reaction is empty")
    if len(text) > MAX_TEXT:
        raise RowError(f"the reaction has {len(text):,} characters, and the limit is {MAX_TEXT:,}")
    if text.count(".") + text.count("~") >= MAX_FRAGMENTS:
        raise RowError(f"the reaction has more than the limit of {MAX_FRAGMENTS} fragments")
    if " " in text:
        text = " ".join(text.split())
    groups: list[list[int]] = []
    if text.endswith("|") and (extension := _EXTENSION.search(text)):
        text = text[: extension.start()]
        if found := _GROUPS.search(extension[1]):
            groups = [[int(index) for index in group.split(".")] for group in found[1].split(",")]
    if " " in text:
        text = _PADDING.sub(r"\1", text)
    text = without_maps(text)
    parts = _ARROW.split(text) if "->" in text else text.split(">")
    if len(parts) not in (1, 3):
        raise RowError("a reaction SMILES has two '>' signs: reactants>agents>products")
    reactants, agents, products = parts if len(parts) == 3 else (text, "", "")
    sides = [_side(reactants, "reactants"), _side(agents, "agents"), _side(products, "products")]
    if not sides[0]:
        raise RowError("the reaction has no reactants")
    return _grouped(sides, groups) if groups else sides


def write_reaction(reactants: Iterable[str], product: str) -> str:
    """Canonical `reactants>>product`. Salts are grouped the CXSMILES way, so that they read back as salts."""
    left = sorted(reactants)
    text = f"{'.'.join(left)}>>{product}"
    if text.count(".") < len(left):
        return text
    groups, start = [], 0
    for compound in (*left, product):
        end = start + compound.count(".") + 1
        if end - start > 1:
            groups.append(".".join(map(str, range(start, end))))
        start = end
    return f"{text} |f:{','.join(groups)}|"


def _side(text: str, name: str) -> list[Compound]:
    try:
        if "~" in text:
            return [tuple(map(molecule, part.split("~"))) for part in text.split(".") if part]
        return [(molecule(part),) for part in text.split(".") if part]
    except RowError as error:
        # A ring closure or a branch may span a dot, as in C1.C1.
        if whole := structure(text):
            return [(molecule(part),) for part in whole.split(".")]
        raise RowError(f"{error} (in the {name})") from None


def _grouped(sides: list[list[Compound]], groups: list[list[int]]) -> list[list[Compound]]:
    loose = dict(enumerate((side, part) for side, parts in enumerate(sides) for part in parts))
    result: list[list[Compound]] = [[], [], []]
    for group in groups:
        members = [loose.pop(index) for index in group if index in loose]
        if len(members) < len(group) or len({side for side, _ in members}) > 1:
            raise RowError("the fragment groups (|f:...|) do not fit the reaction")
        result[members[0][0]].append(tuple(fragment for _, part in members for fragment in part))
    for side, part in loose.values():
        result[side].append(part)
    return result

"""Gives the reagents of one reaction their roles."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from rxnpkg.chem.families import Family
from rxnpkg.chem.reagent_files import ROLES, WORKUP
from rxnpkg.chem.reagents import Reagents

CARBON_MONOXIDE = "carbon monoxide"

_NONE_USED = {"none", "-", "–", "—", "--", "neat", "no", "no ligand", "no base", "no additive", "no catalyst"}
_NOT_RECORDED = {"", "n/a", "na", "n.a.", "nan", "null", "n.d.", "unknown", "?"}


class Stated(NamedTuple):
    """A reagent as a column states it."""

    name: str | None
    smiles: str | None
    role: str | None
    equivalents: float | None


class Conditions(NamedTuple):
    # Sorted names. An empty tuple is "none used", and None is "not recorded".
    roles: dict[str, tuple[str, ...] | None]
    equivalents: dict[str, float]
    co_gas: bool | None
    unknown: tuple[str, ...]


class _Use(NamedTuple):
    name: str
    role: str
    equivalents: float | None = None
    # Its role is the dictionary's guess, and may give way to what else is present.
    movable: bool = True


def assign_roles(
    reagents: Reagents, family: Family, agents: Sequence[str], stated: Sequence[Stated] = ()
) -> Conditions:
    """`agents` are names from a reaction SMILES, which may include the work-up. `stated` never do."""
    uses, none_used = _stated_uses(reagents, family, stated)
    listed = sorted(set(agents) - {use.name for use in uses})
    uses += _without_workup(reagents, family, listed, uses)
    if not uses and not none_used:
        return Conditions(dict.fromkeys(ROLES), {}, None, ())

    co_gas: bool | None = any(use.name == CARBON_MONOXIDE for use in uses) or None
    if "gas" in family.roles:
        co_gas = bool(co_gas)
        uses = [use for use in uses if use.name != CARBON_MONOXIDE]
    uses = _in_context(reagents, family, uses, none_used)

    roles: dict[str, tuple[str, ...] | None] = dict.fromkeys(ROLES, ())
    equivalents: dict[str, float] = {}
    for name, role, amount, _ in uses:
        role = role if role in family.roles else "additive"
        roles[role] = tuple(sorted({name, *(roles[role] or ())}))
        if amount is not None and math.isfinite(amount):
            equivalents[role] = equivalents.get(role, 0.0) + amount
    # A ligand with no metal beside it means that the metal went unrecorded.
    for role in (*family.required, *(("metal",) if roles["ligand"] else ())):
        if not roles[role] and role not in none_used:
            roles[role] = None
    unknown = sorted({use.name for use in uses} - reagents.entries.keys())
    return Conditions(roles, equivalents, co_gas, tuple(unknown))


def _usual_role(reagents: Reagents, family: Family, name: str) -> str:
    if name in family.role_of:
        return family.role_of[name]
    return next((role for role in reagents.roles(name) if role in family.roles), "additive")


def _stated_uses(reagents: Reagents, family: Family, stated: Sequence[Stated]) -> tuple[list[_Use], set[str]]:
    uses, none_used = [], set()
    for name, smiles, role, equivalents in stated:
        role = role if role in ROLES else None
        name, smiles = (_cell(text) for text in (name, smiles))
        if (name or smiles or "").lower() in _NONE_USED:
            none_used.add(role or "additive")
            continue
        if name == "CO" and not smiles and role != "solvent" and "gas" in family.roles:
            name = CARBON_MONOXIDE  # Anywhere else, it is methanol's SMILES.
        for position, part in enumerate(reagents.identify(name, smiles)):
            chosen = None if _is_misfiled(reagents, part, role) else role
            usual = _usual_role(reagents, family, part)
            uses.append(_Use(part, chosen or usual, None if position else equivalents, chosen is None))
    return uses, none_used


def _cell(text: str | None) -> str | None:
    text = (text or "").strip()
    return None if text.lower() in _NOT_RECORDED and text != "Na" else text


def _is_misfiled(reagents: Reagents, name: str, role: str | None) -> bool:
    """Catalyst columns hold ligands and organocatalysts too, and ligand columns hold precatalysts."""
    entry = reagents.entries.get(name)
    if entry is None or role in entry.roles:
        return False
    if role == "metal":
        return entry.roles[0] == "ligand" or not any("[" in smiles for smiles in entry.smiles)
    return role == "ligand" and entry.roles[0] == "metal"


def _without_workup(reagents: Reagents, family: Family, names: list[str], stated: list[_Use]) -> list[_Use]:
    uses = {
        name: _Use(name, _usual_role(reagents, family, name))
        for name in names
        if name not in family.workup and reagents.roles(name)[0] != WORKUP
    }
    kept = [use for name, use in uses.items() if name not in family.fallback]
    has_base = any(use.role == "base" for use in (*stated, *kept))
    has_acid = any(use.name in family.acids for use in kept)
    if has_base:  # An acid beside a base is a wash, or a substrate's counter-ion.
        kept = [use for use in kept if use.name not in family.acids]
    if len(kept) < len(uses):
        # Water is no reason to take a solvent for work-up: it is a co-solvent, or work-up itself.
        filled = {use.role for use in (*stated, *kept) if use.name != "water"}
        if has_acid:  # And a wash with base is what ends an acid-catalysed reaction.
            filled.add("base")
        for name in family.fallback:
            if name in uses and uses[name].role not in filled:
                kept.append(uses[name])
                filled.add(uses[name].role)
    return kept


def _in_context(reagents: Reagents, family: Family, uses: list[_Use], none_used: set[str]) -> list[_Use]:
    if family.catalyst:
        # Copper beside palladium is an additive.
        metals = [use for use in uses if use.role == "metal"]
        others = [use for use in metals if not family.catalyst.search(f"{use.name} {reagents.smiles(use.name)}")]
        if len(others) < len(metals):
            uses = [use._replace(role="additive") if use.movable and use in others else use for use in uses]
    for role in family.required:
        if role in none_used or any(use.role == role for use in uses):
            continue
        # Pyridine with no other solvent is the solvent as well as the base.
        for use in [use for use in uses if use.movable and role in reagents.roles(use.name)]:
            if use.role == "additive":
                uses[uses.index(use)] = use._replace(role=role)
            else:
                uses.append(_Use(use.name, role))
    return uses

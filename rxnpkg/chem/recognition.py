"""Tells the reactants of a reaction from its agents, and finds its family and its product."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rxnpkg.chem.families import Family
from rxnpkg.chem.molecules import Molecule, molecule, neutral
from rxnpkg.chem.reactions import Compound, smiles_of
from rxnpkg.chem.reagents import Reagents
from rxnpkg.chem.templates import Centres


class Proposal(NamedTuple):
    family: str
    product: str
    substrates: tuple[str, ...]


class Match(NamedTuple):
    """Substrates and product are neutral, and without counter-ions."""

    family: str
    substrates: tuple[str, ...]
    product: str
    centres: Centres


def parents(compounds: Iterable[Compound]) -> list[Molecule]:
    """The distinct neutral fragments, largest first, in an order that the input's order cannot change."""
    found = {parent.smiles: parent for compound in compounds for parent in map(neutral, compound)}
    return sorted(found.values(), key=_largest_first)


def main_products(reagents: Reagents, products: list[Compound], left: list[Molecule]) -> list[Molecule]:
    """The product, then what may be by-products, counter-ions and unreacted starting material."""
    found = parents(products)
    if len(found) > 1:
        found.sort(key=lambda part: ("C" not in part.elements, part in left, reagents.holds(part)))
    return found


def rebuild(families: Iterable[Family], left: Sequence[Molecule], product: Molecule) -> Match | None:
    """The first family whose template makes `product` from some of the molecules."""
    for family in families:
        changes = family.formula_changes
        skeleton = product.elements.get("C", 0) - family.template.new_atoms
        for arrangement in family.arrangements(left):
            # Counting atoms rules out nearly every arrangement before any pattern is tried.
            if changes:
                change = -product.formula
                for part in arrangement:
                    change += part.formula
                if change not in changes:
                    continue
            elif sum(part.elements.get("C", 0) for part in arrangement) < skeleton:
                continue
            if not family.template.has_elements(arrangement):
                continue
            substrates = tuple(part.smiles for part in arrangement)
            if centres := family.template.rebuild(substrates, product.smiles):
                return Match(family.name, substrates, product.smiles, centres)
    return None


def propose(reagents: Reagents, families: Iterable[Family], left: Sequence[Molecule]) -> list[Proposal]:
    """Every distinct product: family by family, and the most reactive site first."""
    text = ".".join(part.smiles for part in left)
    ranked = []
    for order, family in enumerate(families):
        if not family.may_match(text):
            continue
        for arrangement in family.arrangements(left):
            substrates = tuple(part.smiles for part in arrangement)
            # Morpholine is a substrate only if nothing else can be.
            borrowed = sum(map(reagents.holds, arrangement))
            unused = sum("C" in p.elements and not reagents.holds(p) for p in left if p not in arrangement)
            for rank, product in family.template.propose(substrates):
                ranked.append(((unused, borrowed), order, rank, Proposal(family.name, product, substrates)))
    ranked.sort()
    proposals: dict[str, Proposal] = {}
    for fit, _, _, proposal in ranked:
        if fit == ranked[0][0]:
            proposals.setdefault(proposal.product, proposal)
    return list(proposals.values())


def guess_substrates(
    reagents: Reagents, reactants: list[Compound], left: list[Molecule], product: Molecule
) -> tuple[str, ...]:
    """With no template: the organic reactants that are no known reagent, and whatever supplies missing atoms."""
    chosen = {}
    for compound in reactants:
        for part in compound:
            if "C" in part.elements and not reagents.holds(part):
                parent = neutral(part)
                chosen[parent.smiles] = parent
    missing = {}
    for element, count in product.elements.items():
        for part in chosen.values():
            count -= part.elements.get(element, 0)
        # Oxygen comes from water, air or an oxidant, which are all conditions.
        if count > 0 and (element != "O" or not chosen):
            missing[element] = count
    while missing:
        offers = [(_supply(part, missing), part) for part in left if part.smiles not in chosen]
        (supplied, _), best = max(offers, key=lambda offer: offer[0], default=((0, 0), product))
        if not supplied:
            break
        chosen[best.smiles] = best
        # What is still missing of an element that it supplies is a second equivalent of it.
        missing = {element: count for element, count in missing.items() if element not in best.elements}
    if not chosen:
        return (parents(reactants)[0].smiles,)
    return tuple(part.smiles for part in sorted(chosen.values(), key=_largest_first))


def split_off(compounds: Iterable[Compound], substrates: Sequence[str]) -> tuple[list[str], list[str]]:
    """Each substrate as it was drawn, salt and all, and the other compounds."""
    drawn: dict[str, str] = {}
    others = []
    for compound in compounds:
        smiles = smiles_of(compound)
        held = [parent.smiles for parent in map(neutral, compound) if parent.smiles in substrates]
        if not held:
            others.append(smiles)
        for parent in held:
            # A group that holds two substrates is no salt.
            form = smiles if len(set(held)) == 1 else parent
            drawn[parent] = min(drawn.get(parent, form), form)
    return [drawn[substrate] for substrate in substrates], sorted(others)


def with_counter_ions(reagents: Reagents, reactants: list[str], others: list[str]) -> tuple[list[str], list[str]]:
    """Moves to each charged reactant the loose ions that the other compounds can best spare."""
    salts = []
    for reactant in reactants:
        parts = reactant.split(".")
        while (charge := _charge(parts)) and charge * _charge(others) < 0:
            ions = [i for i, other in enumerate(others) if charge * _charge([other]) < 0]
            chosen = min(ions, key=lambda i: reagents.cost(others[:i] + others[i + 1 :]))
            parts += others[chosen].split(".")
            others = others[:chosen] + others[chosen + 1 :]
        salts.append(".".join(sorted(parts)))
    return salts, others


def _charge(compounds: Iterable[str]) -> int:
    return sum(molecule(part).charge for whole in compounds if "[" in whole for part in whole.split("."))


def _largest_first(part: Molecule) -> tuple[int, str]:
    return -part.size, part.smiles


def _supply(part: Molecule, missing: dict[str, int]) -> tuple[int, int]:
    supplied = 0
    for element, count in missing.items():
        supplied += min(count, part.elements.get(element, 0))
    return supplied, -part.size

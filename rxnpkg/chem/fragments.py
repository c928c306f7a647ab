"""Salts and complexes, taken apart so that every way of drawing one gives the same pieces."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from rdkit import Chem

from rxnpkg.chem.molecules import graph, structure

Pieces: TypeAlias = tuple[str, ...]

TRANSITION_METALS = frozenset(
    {"Ti", "V", "Cr", "Mn", "Fe", "Co", "Ni", "Cu", "Zr", "Mo", "Ru", "Rh", "Pd", "W", "Re", "Os", "Ir", "Pt", "Au"}
)  # fmt: skip
_METALS = TRANSITION_METALS | {"Li", "Na", "K", "Rb", "Cs", "Mg", "Ca", "Ba", "Zn", "Ag", "Tl", "Ce"}
_METAL = Chem.MolFromSmarts(
    f"[{','.join(f'#{Chem.GetPeriodicTable().GetAtomicNumber(metal)}' for metal in sorted(_METALS))}]"
)
_PHOSPHINO_CP = Chem.MolFromSmarts("[#15]~[#6]1~[#6D2;!H2]~[#6D2]~[#6D2]~[#6D2]1")

# What each explanation of a pool of pieces costs. The cheapest is taken.
_REAGENT, _MISSING_COPY, _BARE_METAL, _LEFT_OVER = 4, 3, 10, 20
# Past this many states, the search takes the first reagent that fits.
_MAX_STATES = 500


@lru_cache(maxsize=1 << 16)
def pieces(fragment: str) -> Pieces:
    """A canonical fragment cut at its metal atoms, without stereochemistry or a transition metal's charge."""
    if not any(sign in fragment for sign in "[/\\P"):
        return (fragment,)
    mol = Chem.RWMol(graph(fragment))
    for (index,) in mol.GetSubstructMatches(_METAL):
        _cut_out(mol, mol.GetAtomWithIdx(index))
    mol.UpdatePropertyCache(strict=False)
    for phosphorus, *ring in mol.GetSubstructMatches(_PHOSPHINO_CP):
        _redraw_cyclopentadienide(mol, phosphorus, ring)
    parts = [structure(part) for part in Chem.MolToSmiles(mol, isomericSmiles=False).split(".")]
    return tuple(sorted(filter(None, parts))) if all(parts) else (fragment,)


def pieces_of(fragments: Iterable[str]) -> Pieces:
    return tuple(sorted(piece for fragment in fragments for piece in pieces(fragment)))


def _cut_out(mol: Chem.RWMol, metal: Chem.Atom) -> None:
    for bond in metal.GetBonds():
        donor = bond.GetOtherAtom(metal)
        order = 0 if bond.GetBondType() == Chem.BondType.DATIVE else int(bond.GetBondTypeAsDouble())
        if donor.GetSymbol() in ("P", "As", "N") and donor.GetTotalValence() > 3 and order:
            # A lone pair that was drawn as a bond.
            donor.SetFormalCharge(0)
            donor.SetNumExplicitHs(0)
        else:
            donor.SetNumExplicitHs(donor.GetTotalNumHs())
            donor.SetFormalCharge(donor.GetFormalCharge() - order)
            metal.SetFormalCharge(metal.GetFormalCharge() + order)
        donor.SetNoImplicit(True)
    for donor in metal.GetNeighbors():
        mol.RemoveBond(metal.GetIdx(), donor.GetIdx())
    if metal.GetSymbol() in TRANSITION_METALS:
        metal.SetFormalCharge(0)
        metal.SetNumExplicitHs(0)


def _redraw_cyclopentadienide(mol: Chem.RWMol, phosphorus: int, ring: list[int]) -> None:
    """The rings of dppf come as anions, radicals and dienes, charged at any carbon."""
    for index in (phosphorus, *ring):
        atom = mol.GetAtomWithIdx(index)
        atom.SetFormalCharge(-1 if index == ring[0] else 0)
        atom.SetNumExplicitHs(int(index in ring[1:]))
        atom.SetNumRadicalElectrons(0)
        atom.SetNoImplicit(True)
        atom.SetIsAromatic(False)
    for step in range(5):
        bond = mol.GetBondBetweenAtoms(ring[step], ring[(step + 1) % 5])
        bond.SetBondType(Chem.BondType.DOUBLE if step % 2 else Chem.BondType.SINGLE)
        bond.SetIsAromatic(False)


class Recipe(NamedTuple):
    name: str
    parts: Counter[str]
    # Some sources list each fragment once, so a usual drawing may be short of copies. An odd one may not.
    lenient: bool


class Assembly(NamedTuple):
    cost: int
    names: tuple[str, ...]
    left_over: Pieces


class Assembler:
    """Finds the fewest reagents that account for a pool of pieces. Earlier recipes win ties."""

    def __init__(self, recipes: Iterable[Recipe]) -> None:
        self._alone: dict[str, str] = {}
        self._holding: dict[str, list[Recipe]] = {}
        for recipe in recipes:
            if recipe.parts.total() == 1:
                self._alone.setdefault(*recipe.parts, recipe.name)  # type: ignore[call-arg]
            for piece in recipe.parts:
                self._holding.setdefault(piece, []).append(recipe)
        self._combining = {p for p, found in self._holding.items() if any(r.parts.total() > 1 for r in found)}
        self._cheapest = lru_cache(maxsize=1 << 15)(self._search)

    def __contains__(self, piece: str) -> bool:
        return piece in self._holding

    def assemble(self, pool: Pieces) -> Assembly:
        """`pool` is sorted. Most pieces are whole reagents, and only the others are searched."""
        cost, names, left_over = self._cheapest(tuple(piece for piece in pool if piece in self._combining))
        for piece in pool:
            if piece not in self._combining:
                if piece in self._alone:
                    names += (self._alone[piece],)
                else:
                    left_over += (piece,)
        return Assembly(cost, names, left_over)

    def _search(self, pool: Pieces) -> Assembly:
        present = set(pool)
        recipes = {p: [r for r in self._holding[p] if r.parts.keys() <= present] for p in present}
        solved = {(): Assembly(0, (), ())} | dict[Pieces, Assembly]()

        def solve(rest: Pieces) -> Assembly:
            if rest in solved:
                return solved[rest]
            options = []
            for recipe in recipes[rest[0]]:
                if taken := _take(recipe, rest):
                    cost, names, left_over = solve(taken[1])
                    options.append(Assembly(cost + taken[0], (recipe.name, *names), left_over))
                    if len(solved) > _MAX_STATES:
                        break
            if not options or len(solved) <= _MAX_STATES:
                cost, names, left_over = solve(rest[1:])
                options.append(Assembly(cost + _LEFT_OVER, names, (rest[0], *left_over)))
            solved[rest] = min(options, key=lambda option: option.cost)
            return solved[rest]

        return solve(pool)


def _take(recipe: Recipe, pool: Pieces) -> tuple[int, Pieces] | None:
    """The cost of making the recipe from the pool, and what remains."""
    rest, missing = list(pool), 0
    for piece, needed in recipe.parts.items():
        found = min(needed, pool.count(piece))
        if not found or (found < needed and not recipe.lenient):
            return None
        missing += needed - found
        for _ in range(found):
            rest.remove(piece)
    bare = recipe.parts.total() == 1 and pool[0].strip("[]") in TRANSITION_METALS
    return (_BARE_METAL if bare else _REAGENT) + missing * _MISSING_COPY, tuple(rest)

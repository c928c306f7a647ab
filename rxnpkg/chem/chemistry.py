"""The families and the reagent dictionary, built-in and the user's own, as one object."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from os import PathLike
from typing import Any, NamedTuple

from rxnpkg import storage
from rxnpkg.chem import recognition
from rxnpkg.chem.families import OTHER, Family, built_in_families, make_family, read_family
from rxnpkg.chem.molecules import Molecule
from rxnpkg.chem.reactions import Compound, read_sides, smiles_of, write_reaction
from rxnpkg.chem.reagent_files import built_in_reagents, make_reagent, read_reagents
from rxnpkg.chem.reagents import Reagents, name_key
from rxnpkg.chem.recognition import Match, Proposal
from rxnpkg.chem.roles import Conditions, Stated, assign_roles
from rxnpkg.errors import RowError, RxnError

_YAML = (".yaml", ".yml")


class Reading(NamedTuple):
    """All that one reaction SMILES says."""

    reaction: str
    match: Match
    agents: tuple[str, ...]
    alternatives: tuple[str, ...]


class Chemistry:
    """Make one with `Chemistry.load`."""

    def __init__(self, additions: str) -> None:
        self._additions = additions
        content = json.loads(additions)
        own = {family["name"]: make_family(family, family["name"]) for family in content["families"]}
        # The user's own are tried first, since they are likely to be the more specific.
        self.families = own | {name: f for name, f in built_in_families().items() if name not in own}
        self.reagents = Reagents(
            built_in_reagents(), [make_reagent(**entry, origin="added reagents") for entry in content["reagents"]]
        )
        self._templated = [family for family in self.families.values() if family.sites]
        self._aliases = {
            name_key(alias): family
            for family in reversed(self.families.values())
            for alias in (*family.aliases, family.title, family.name)
        }
        self._assemble = lru_cache(maxsize=1 << 16)(self.reagents.assemble)
        self.conditions = lru_cache(maxsize=1 << 16)(self._conditions)

    @staticmethod
    def load(
        family_files: Iterable[str | PathLike[str]] = (),
        reagent_files: Iterable[str | PathLike[str]] = (),
        additions: Iterable[Mapping[str, Any]] = (),
    ) -> "Chemistry":
        """What is built in, then `$RXN_HOME`'s files, then `additions`, then the files given. Later ones win.

        `family_files` may be a user's `--family` values: those that are not YAML paths are passed over.
        """
        home = storage.home()
        saved = sorted(home.glob("families/*")), sorted(home.glob("reagents/*"))
        given = [storage.location(p) for p in family_files], [storage.location(p) for p in reagent_files]
        families: dict[str, Any] = {}
        reagents: dict[str, Any] = {}
        for layer in (_read_additions(*saved), *additions, _read_additions(*given)):
            families |= {family["name"]: family for family in layer.get("families", ())}
            reagents |= {reagent["name"]: reagent for reagent in layer.get("reagents", ())}
        return _restore(json.dumps({"families": [*families.values()], "reagents": [*reagents.values()]}))

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self._additions,)

    def additions(self) -> dict[str, Any]:
        """The user's own families and reagents as JSON, which `load` takes back."""
        return dict(json.loads(self._additions))

    def family(self, name: str) -> Family:
        """The family with this name, title or alias, or the one loaded from this path."""
        key = read_family(storage.location(name)).name if name.lower().endswith(_YAML) else name
        if family := self.families.get(key) or self._aliases.get(name_key(key)):
            return family
        raise RxnError(f"unknown family {name!r}: choose from {', '.join(self.families)}, or give a YAML file")

    def propose(self, substrates: Sequence[str]) -> list[Proposal]:
        """Every distinct product that a template makes of the substrates, the most likely first."""
        reactants = read_sides(".".join(substrates))[0]
        return recognition.propose(self.reagents, self._templated, recognition.parents(reactants))

    def read(
        self, text: str | None, wanted: Sequence[str] = (), hint: str | None = None, stated: Sequence[Stated] = ()
    ) -> Reading:
        """Raises `RowError` if the text is unusable, or is of none of the `wanted` families."""
        families = [family for family in self._templated if family.may_match(text or "")]
        if wanted and OTHER not in wanted:
            families = [family for family in families if family.name in wanted]
            if text and not families:
                raise _not_wanted(wanted)
        reactants, agents, products = read_sides(text)
        compounds = reactants + agents
        left = recognition.parents(compounds)
        hinted = self._aliases.get(name_key(hint)) if hint else None
        if hinted:
            families.sort(key=lambda family: family is not hinted)

        alternatives: tuple[str, ...] = ()
        if products:
            match = self._recognise(families, reactants, left, products)
            product = recognition.split_off(products, [match.product])[0][0]
        else:
            if not hinted and self._has_metal(compounds, stated):
                families.sort(key=lambda family: "metal" not in family.roles)
            match, alternatives = self._complete(families, reactants, wanted)
            product = match.product
        if wanted and match.family not in wanted:
            raise _not_wanted(wanted)

        drawn, others = recognition.split_off(compounds, match.substrates)
        if any(part.charge for compound in compounds for part in compound if part.smiles in drawn):
            drawn, others = recognition.with_counter_ions(self.reagents, drawn, others)
        names, ions = self._assemble(tuple(others))
        if ions:  # They make one unknown salt.
            names = [*names, ".".join(ions)]
        return Reading(write_reaction(drawn, product), match, tuple(sorted(set(names))), alternatives)

    def _conditions(self, family: str, agents: tuple[str, ...], stated: tuple[Stated, ...] = ()) -> Conditions:
        return assign_roles(self.reagents, self.families[family], agents, stated)

    def _recognise(
        self, families: list[Family], reactants: list[Compound], left: list[Molecule], products: list[Compound]
    ) -> Match:
        candidates = recognition.main_products(self.reagents, products, left)
        for product in candidates:
            if match := recognition.rebuild(families, left, product):
                return match
        substrates = recognition.guess_substrates(self.reagents, reactants, left, candidates[0])
        return Match(OTHER, substrates, candidates[0].smiles, ((),) * (len(substrates) + 1))

    def _complete(
        self, families: list[Family], reactants: list[Compound], wanted: Sequence[str]
    ) -> tuple[Match, tuple[str, ...]]:
        proposals = recognition.propose(self.reagents, families, recognition.parents(reactants))
        for proposal in proposals:
            template = self.families[proposal.family].template
            if centres := template.rebuild(proposal.substrates, proposal.product):
                match = Match(proposal.family, proposal.substrates, proposal.product, centres)
                return match, tuple(other.product for other in proposals if other is not proposal)
        templates = " or ".join(wanted) if wanted else "family's"
        raise RowError(f"no product is given, and no {templates} template fits these substrates")

    def _has_metal(self, compounds: list[Compound], stated: Sequence[Stated]) -> bool:
        agents = self._assemble(tuple(sorted(map(smiles_of, compounds))))[0]
        return bool(self.conditions(OTHER, tuple(agents), tuple(stated)).roles["metal"])


@lru_cache(maxsize=8)
def _restore(additions: str) -> Chemistry:
    return Chemistry(additions)


def _read_additions(family_files: Iterable[Any], reagent_files: Iterable[Any]) -> dict[str, Any]:
    families = [read_family(path) for path in family_files if path.suffix.lower() in _YAML]
    reagents = [entry for path in reagent_files if path.name[:1] not in ".~" for entry in read_reagents(path)]
    return {
        "families": [family.model_dump(mode="json", exclude_defaults=True) for family in families],
        "reagents": [entry._asdict() for entry in reagents],
    }


def _not_wanted(wanted: Sequence[str]) -> RowError:
    return RowError(f"not {'an' if wanted[0][0] in 'aeiou' else 'a'} {' or '.join(wanted)} reaction")

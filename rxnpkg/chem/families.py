"""Reaction families, which are YAML files: a template, and the roles that conditions play."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import permutations
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from rdkit import Chem
from upath import UPath

from rxnpkg.chem.molecules import Molecule, composition
from rxnpkg.chem.templates import Template
from rxnpkg.errors import RxnError

LIBRARY = Path(__file__).with_name("library")
OTHER = "other"
# In the order tried: an aminoboronic acid and a halide are a Suzuki coupling before a C-N coupling.
BUILT_IN = ("suzuki", "negishi", "amide", "cn", "pauson-khand", OTHER)

ReagentRole = Literal["metal", "ligand", "base", "solvent", "additive", "activator"]


class Family(BaseModel):
    """A family's file. docs/chemistry.md describes each key."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str = Field(pattern=r"^[a-z0-9][a-z0-9_-]*$")
    title: str
    aliases: tuple[str, ...] = ()
    sites: dict[str, tuple[str, ...]] = {}
    product: str = ""
    intramolecular: bool = False
    text: tuple[re.Pattern[str], ...] = ()
    loses: tuple[str, ...] = ()
    roles: tuple[ReagentRole | Literal["temperature", "gas", "pressure"], ...] = (
        "metal", "ligand", "base", "solvent", "additive", "activator",
    )  # fmt: skip
    required: tuple[ReagentRole, ...] = ()
    catalyst: re.Pattern[str] | None = None
    kinds: dict[str, re.Pattern[str]] = {}
    role_of: dict[str, ReagentRole] = {}
    workup: tuple[str, ...] = ()
    fallback: tuple[str, ...] = ()
    acids: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if "additive" not in self.roles:
            raise ValueError("roles must include additive, which takes the reagents that fit no other role")
        if not {*self.required, *self.role_of.values()} <= set(self.roles):
            raise ValueError("required and role_of may name only roles that are listed under roles")
        if self.name == OTHER:
            return self
        if not 1 <= len(self.sites) <= 3 or not all(self.sites.values()):
            raise ValueError("sites must list the patterns of one, two or three substrates")
        try:
            self.formula_changes  # noqa: B018
        except KeyError as element:
            raise ValueError(f"loses must list formulae, and {element} is not an element") from None
        maps: list[int] = []
        for slot, patterns in self.sites.items():
            if len(numbers := {_map_numbers(pattern) for pattern in patterns}) > 1:
                raise ValueError(f"the patterns of {slot} must all have the same atom maps")
            maps += numbers.pop()
        if len(set(maps)) < len(maps) or tuple(sorted(maps)) != _map_numbers(self.product):
            raise ValueError("each atom map must occur in one substrate, and once in the product")
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return make_family, (self.model_dump(mode="json"), self.name)

    @property
    def slots(self) -> tuple[str, ...]:
        """The names of the substrates, in template order."""
        return tuple(self.sites)

    @cached_property
    def template(self) -> Template:
        return Template(tuple(self.sites.values()), self.product)

    @cached_property
    def formula_changes(self) -> frozenset[int]:
        """What the substrates may have that the product lacks, as packed formulae. Empty if unknown."""
        pattern = Chem.MolFromSmarts(self.product) or Chem.Mol()
        gained = "".join(atom.GetSymbol() for atom in pattern.GetAtoms() if not atom.GetAtomMapNum())
        return frozenset(composition(lost)[1] - composition(gained)[1] for lost in self.loses)

    def kind(self, metals: Sequence[str] | None) -> str | None:
        """The named variant that these metals make, if the family has variants and the metal is recorded."""
        if metals is None:
            return None
        return next((kind for kind, pattern in self.kinds.items() if pattern.search(" ".join(metals))), None)

    def may_match(self, text: str) -> bool:
        """False for reaction text that lacks the elements which the family needs."""
        for pattern in self.text:  # noqa: SIM110 - a generator would double the cost of refusing a row
            if not pattern.search(text):
                return False
        return True

    def arrangements(self, molecules: Sequence[Molecule]) -> Iterator[tuple[Molecule, ...]]:
        """Every way to put molecules into the slots."""
        if self.sites:
            yield from permutations(molecules, len(self.sites))
        if self.intramolecular:
            yield from permutations(molecules, 1)


def read_family(path: Path | UPath) -> Family:
    try:
        content = yaml.load(path.read_bytes(), yaml.CSafeLoader)
    except (OSError, yaml.YAMLError) as error:
        raise RxnError(f"cannot read the family file {path}: {error}") from None
    if not isinstance(content, dict):
        raise RxnError(f"the family file {path} must hold keys such as name, sites and product")
    name = content.get("name", path.stem.lower())
    return make_family({"name": name, "title": name, **content}, str(path))


def make_family(content: dict[str, Any], origin: str) -> Family:
    try:
        return Family.model_validate(content)
    except ValidationError as error:
        problems = (
            ": ".join([*map(str, problem["loc"][:1]), problem["msg"].removeprefix("Value error, ")])
            for problem in error.errors()
        )
        raise RxnError(f"the family {origin} is not valid: {'; '.join(problems)}") from None


@cache
def built_in_families() -> dict[str, Family]:
    return {name: read_family(LIBRARY / f"{name}.yaml") for name in BUILT_IN}


def cn_kind(metals: Sequence[str] | None) -> str:
    """Buchwald-Hartwig, Ullmann or SNAr."""
    return built_in_families()["cn"].kind(metals) or "C-N coupling"


def _map_numbers(smarts: str) -> tuple[int, ...]:
    pattern = Chem.MolFromSmarts(smarts)
    numbers = [atom.GetAtomMapNum() for atom in pattern.GetAtoms()] if pattern else []
    if not any(numbers):
        raise ValueError(f"{smarts!r} is not a SMARTS pattern with atom maps")
    return tuple(sorted(filter(None, numbers)))

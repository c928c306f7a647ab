"""Settings of `rxn fetch` and `rxn prepare`."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt

from rxnpkg.settings.base import Location, Many, Positional, Settings

PublicSet = Literal["uspto", "buchwald-hartwig", "suzuki-hte", "az-eln", "amide-hte"]
YieldUnit = Literal["auto", "percent", "fraction"]


def column_pairs(value: Any) -> Any:
    if isinstance(value, dict):
        listed = {role: [h] if isinstance(h, str) else h for role, h in value.items()}
        return [f"{role}={header}" for role, headers in listed.items() for header in headers]
    return [value] if isinstance(value, str) else value


Columns = Annotated[list[str], BeforeValidator(column_pairs)]
"""`ROLE=HEADER` pairs, or a mapping from each role to one or several headers."""


class Fetch(Settings):
    """Download and check a public set."""

    name: Annotated[PublicSet, Positional]
    """The set."""

    source: Location | None = None
    """A folder that holds the set's original files, in place of the download."""


class Prepare(Settings):
    """Turn reaction files into a clean dataset."""

    inputs: Annotated[list[Location], Many, Positional] = Field(min_length=1)
    """Paths, globs, s3:// URLs or names of public sets."""

    out: Location
    """The dataset's folder or s3:// URL."""

    family: Annotated[list[Location], Many] = []  # noqa: RUF012
    """Keep only this family: a name, or a YAML file that defines one."""

    column: Columns = []  # noqa: RUF012
    """ROLE=HEADER, for a header that is not recognised. A role may have several; `other` leaves one alone."""

    reagents: Annotated[list[Location], Many] = []  # noqa: RUF012
    """A file of your own entries for the reagent dictionary."""

    yield_basis: Literal["isolated", "area percent", "patent", "unknown"] | None = None
    """How the yields were measured, for rows that don't say."""

    yield_unit: YieldUnit = "auto"
    """Whether yields run to 100 or to 1. With auto, each column's values decide."""

    limit: PositiveInt | None = None
    """Read only this many rows, from the start of the input."""

    require_yield: bool = False
    """Reject rows without a yield."""

    require_solvent: bool = False
    """Reject rows without a solvent."""

    require_conditions: bool = False
    """Reject rows without any reagent or solvent."""

    max_reactants: PositiveInt | None = None
    """Reject rows with more reactants."""

    max_reagents: NonNegativeInt | None = None
    """Reject rows with more reagents, not counting solvents."""

    max_solvents: NonNegativeInt | None = None
    """Reject rows with more solvents."""

    overwrite: bool = False
    """Replace another dataset at --out."""

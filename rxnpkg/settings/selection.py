"""Settings of `rxn select`."""

from typing import Annotated

from pydantic import NonNegativeInt, PositiveInt

from rxnpkg.settings.base import Location, Positional, Settings


class Select(Settings):
    """Pick diverse pairs of substrates for a new screen.

    Each list is a table with a SMILES column, or a .smi file with a molecule on each line.
    """

    first: Annotated[Location, Positional]
    """One list of substrates, such as acids."""
    second: Annotated[Location, Positional]
    """The other list, such as amines."""
    out: Location
    """A folder for selected.csv, products.parquet and report.html."""
    count: PositiveInt = 96
    """How many pairs to pick."""
    family: Location | None = None
    """The reaction: a family's name or YAML file. By default, the one that most pairs fit."""
    reference: Location | None = None
    """Products worth resembling: a prepared dataset, or a list of products or reactions."""
    column: str = "smiles"
    """The header of the lists' SMILES."""
    reference_column: str | None = None
    """The header of the reference's SMILES, if it differs."""
    clusters: PositiveInt = 10
    """How many clusters k-means makes."""
    strata: PositiveInt = 10
    """How many rings each cluster is cut into, by distance from its centre."""
    components: PositiveInt = 16
    """Principal components to cluster on. The map shows the first two."""
    seed: NonNegativeInt = 0
    """Seeds the clusters and the draws."""
    overwrite: bool = False
    """Replace another selection at --out."""

"""Settings of the verbs that answer with trained models, and of the registry's."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from rxnpkg.settings.base import Location, Many, Positional, Settings

MOST_CONDITIONS = 50


class Asking(Settings):
    model: Annotated[Location, Positional]
    """A bundle's path, NAME or NAME@VERSION, or several of them with commas between."""
    exclude: Annotated[list[Location], Many] = Field(default_factory=list)
    """A reagent never to recommend, or a .txt file with one on each line."""
    stock: Annotated[list[Location], Many] = Field(default_factory=list)
    """Recommend only these reagents, and water: a name, or a .txt file with one on each line."""
    overwrite: bool = False
    """Replace the file at --out."""

    @property
    def models(self) -> list[str]:
        return [name for part in self.model.split(",") if (name := part.strip())] or [self.model]


class Predict(Asking):
    """Recommend conditions and estimate yields, with one answer for each reaction, in order."""

    input: Annotated[Location, Positional]
    """A file of reactions, or one reaction SMILES. The substrates alone will do."""
    out: Location | None = None
    """A .jsonl file for whole answers, or a .csv, .xlsx or .parquet file for them beside your own columns."""
    top: Annotated[int, Field(ge=1, le=MOST_CONDITIONS)] = 5
    """How many sets of conditions to give."""
    column: Annotated[list[str], Many] = Field(default_factory=list)
    """ROLE=HEADER, for a header that is not recognised."""
    workers: PositiveInt | None = None
    """Score with this many workers. By default large files use as many as there are CPUs."""


class Plate(Asking):
    """Lay out a screening plate of conditions that are likely, and unlike each other."""

    reaction: Annotated[str, Positional]
    """A reaction SMILES, or the substrates alone."""
    wells: Annotated[int, Field(ge=1, le=96)] = 24
    """How many wells to fill: up to 24 go on a 4 x 6 plate, and more on an 8 x 12."""
    out: Location | None = None
    """A .csv or .xlsx file to record yields in, or an .html plate map."""


class Serve(Settings):
    """Serve the API and the page, following promotions and rollbacks."""

    models: Annotated[list[Location], Many, Positional] = Field(default_factory=list)
    """Bundles' paths, NAME or NAME@VERSION. By default every promoted model."""
    port: Annotated[int, Field(ge=1, le=65535)] = 8000
    """The port to listen on."""
    host: str = "127.0.0.1"
    """The address to listen on. Any but loopback needs a key in RXN_API_KEY."""
    replicas: PositiveInt | None = None
    """The most replicas that each stage scales to. By default half the cluster's CPUs."""


class Models(Settings):
    """The registry: list, show NAME, add NAME BUNDLE, promote NAME@VERSION, or rollback NAME."""

    action: Annotated[Literal["list", "show", "add", "promote", "rollback"], Positional] = "list"
    """What to do."""
    name: Annotated[str | None, Positional] = None
    """NAME, or NAME@VERSION for show and promote. Promoting NAME alone takes its newest version."""
    bundle: Annotated[Location | None, Positional] = None
    """For add, the bundle's path or s3:// URL."""
    promote: bool = False
    """With add, promote the new version too."""

    @model_validator(mode="after")
    def _fits_the_action(self) -> Self:
        wanted = {"list": [], "add": ["NAME", "BUNDLE"]}.get(self.action, ["NAME"])
        if [bool(self.name), bool(self.bundle)] != ["NAME" in wanted, "BUNDLE" in wanted]:
            raise ValueError(" ".join(["write: rxn models", self.action, *wanted]))
        if self.promote and self.action != "add":
            raise ValueError("--promote goes with add")
        return self

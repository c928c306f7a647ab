"""Settings of `rxn run`, and the shape of a recipe."""

from typing import Annotated, Any

from pydantic import Field

from rxnpkg.settings.base import Location, Positional, Settings


class Run(Settings):
    """Run the steps of a YAML recipe, after checking them all."""

    recipe: Annotated[Location, Positional]
    """The recipe's path or s3:// URL."""
    set: dict[str, Any] = Field(default_factory=dict)
    """A value for one of the recipe's variables."""
    check: bool = False
    """Check the recipe, and run nothing."""


class Recipe(Settings):
    variables: dict[str, Any] = Field(default_factory=dict)
    """Values for `${name}`. One that is null has to be given with --set."""
    steps: list[dict[str, dict[str, Any]]] = Field(min_length=1)
    """Each is a verb with its settings. Beside it, `each` may give lists of values to repeat it over."""

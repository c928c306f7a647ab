"""What all verbs' settings share."""

import os
import re
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from rxnpkg.errors import RxnError


class Positional:
    """Marks a field that the command line takes by position."""


class Settings(BaseModel):
    """A verb's settings. A class's docstring and its fields' docstrings are the command's help."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True)

    @classmethod
    def of(cls, **values: Any) -> Self:
        """Validates `values`, and names every mistake in one line."""
        try:
            return cls(**values)
        except ValidationError as error:
            mistakes = []
            for item in error.errors():
                field = ".".join(map(str, item["loc"]))
                message = item["msg"].removeprefix("Value error, ")
                if item["type"] == "extra_forbidden":
                    message = f"no such setting (there are {', '.join(cls.model_fields) or 'none'})"
                mistakes.append(f"{field}: {message}" if field else message)
            raise RxnError("; ".join(mistakes)) from None


def _seconds(value: Any) -> Any:
    if isinstance(value, str) and (parts := re.fullmatch(r"([\d.]+)\s*([smh])", value.strip())):
        return float(parts[1]) * {"s": 1, "m": 60, "h": 3600}[parts[2]]
    return value


def as_text(place: Any) -> Any:
    """A path or URL as text. A dataset or a bundle stands for its `location`."""
    place = getattr(place, "location", place)
    return str(place) if isinstance(place, os.PathLike) or hasattr(place, "protocol") else place


Location = Annotated[str, BeforeValidator(as_text)]
"""A path or URL."""

Seconds = Annotated[float, BeforeValidator(_seconds)]
"""A duration, such as `90s`, `10m` or `2h`."""

Many = BeforeValidator(lambda v: [v] if isinstance(v, str | os.PathLike) else v)
"""Lets one value stand for a list of one."""

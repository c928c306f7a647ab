"""Command-line arguments, made from a verb's settings so that the two cannot drift apart."""

import argparse
import json
import types
from contextlib import suppress
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from rxnpkg.settings.base import Positional, Settings


def add_arguments(parser: argparse.ArgumentParser, settings: type[Settings]) -> None:
    """Values stay text: the settings validate them, as they do for Python and for recipes."""
    for name, field in settings.model_fields.items():
        kind = _plain(field.annotation)
        origin = get_origin(kind)
        options: dict[str, Any] = {"help": _help(field), "default": argparse.SUPPRESS}
        if origin is Literal:
            options["metavar"] = "{" + ",".join(map(str, get_args(kind))) + "}"
        if Positional in field.metadata:
            if origin is list:
                options["nargs"] = "+" if field.is_required() else "*"
            elif not field.is_required():
                options["nargs"] = "?"
            parser.add_argument(name, **{"metavar": name.upper(), **options})
            continue
        if kind is bool:
            options["action"] = argparse.BooleanOptionalAction if field.default is not False else "store_true"
        elif origin is list:
            options["action"] = "append"
        elif origin is dict:
            options |= {"action": _Pair, "metavar": "KEY=VALUE"}
        parser.add_argument(f"--{name.replace('_', '-')}", **options)


def _plain(annotation: Any) -> Any:
    """Without `Annotated` and `| None`."""
    if get_origin(annotation) in (Annotated, Union, types.UnionType):
        return _plain(get_args(annotation)[0])
    return annotation


def _help(field: FieldInfo) -> str:
    text = " ".join((field.description or "").split()).replace("%", "%%")
    if field.is_required():
        return text if Positional in field.metadata else f"{text} Required."
    shown = isinstance(field.default, str | int | float) and not isinstance(field.default, bool)
    return f"{text} Default: {field.default}." if shown else text


class _Pair(argparse.Action):
    """Collects KEY=VALUE flags. A value is JSON if it can be, and otherwise text."""

    def __call__(self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, text: Any, *_: Any) -> None:  # type: ignore[override]
        key, equals, value = text.partition("=")
        if not equals:
            parser.error(f"{self.option_strings[0]} takes KEY=VALUE, not {text!r}")
        with suppress(ValueError):
            value = json.loads(value)
        setattr(namespace, self.dest, getattr(namespace, self.dest, {}) | {key: value})

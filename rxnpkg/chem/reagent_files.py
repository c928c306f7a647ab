"""The files of the reagent dictionary: the built-in one, and the user's own."""

import csv
import io
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple, get_args

from upath import UPath

from rxnpkg.chem.families import LIBRARY, ReagentRole
from rxnpkg.chem.molecules import structure
from rxnpkg.errors import RxnError

WORKUP = "workup"
ROLES: tuple[str, ...] = get_args(ReagentRole)

_COLUMNS = ("name", "roles", "smiles", "synonyms")


class Reagent(NamedTuple):
    name: str
    roles: tuple[str, ...]
    # The usual drawing, then others that are met in data.
    smiles: tuple[str, ...]
    synonyms: tuple[str, ...]


def read_reagents(path: Path | UPath) -> list[Reagent]:
    """A CSV or TSV file with the columns name and roles, and optionally smiles and synonyms."""
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise RxnError(f"cannot read the reagent file {path} as UTF-8 text: {error}") from None
    lines = (line for line in io.StringIO(text, newline="") if not line.startswith("#"))
    header, *rows = [*csv.reader(lines, delimiter="\t" if path.suffix == ".tsv" else ",")] or [[]]
    header = [column.strip().lower() for column in header]
    if not {"name", "roles"} <= set(header) <= set(_COLUMNS):
        raise RxnError(
            f"the reagent file {path} must be CSV (commas) or .tsv with the columns name and roles, "
            f"and may have smiles and synonyms; its header is {header}"
        )
    entries = []
    for row in rows:
        if any(cell.strip() for cell in row[len(header) :]):
            raise RxnError(f"{path}: the row of {row[0]!r} has too many cells: quote names that hold commas")
        if any(cell.strip() for cell in row):
            cells = dict(zip(header, row, strict=False))
            roles, smiles, synonyms = (
                [item.strip() for item in cells.get(column, "").split(";") if item.strip()] for column in _COLUMNS[1:]
            )
            entries.append(make_reagent(cells.get("name", ""), roles, smiles, synonyms, str(path)))
    return entries


def make_reagent(
    name: str, roles: Sequence[str], smiles: Sequence[str], synonyms: Sequence[str], origin: str
) -> Reagent:
    roles = [role.lower() for role in roles]
    if not name.strip() or not roles or not set(roles) <= {*ROLES, WORKUP}:
        raise RxnError(f"{origin}: {name!r} needs a name, and roles among {', '.join(ROLES)} and {WORKUP}")
    drawings = [[structure(part) for part in re.split("[.~]", drawing)] for drawing in smiles]
    if not all(map(all, drawings)):
        raise RxnError(f"{origin}: the SMILES of {name!r} is not valid")
    smiles = [".".join(filter(None, drawing)) for drawing in drawings]
    return Reagent(name.strip(), tuple(roles), tuple(smiles), tuple(synonyms))


@cache
def built_in_reagents() -> list[Reagent]:
    return read_reagents(LIBRARY / "reagents.tsv")

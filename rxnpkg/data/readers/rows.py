"""Files and records as `schema.RAW` rows: one for each of the input's, in order."""

import difflib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import polars as pl
from upath import UPath

from rxnpkg.data.columns import ColumnChoices, Meaning, assign, choices, recognise
from rxnpkg.data.readers.layout import Layout, frame
from rxnpkg.data.readers.source import STATED_PRODUCT, open_source
from rxnpkg.data.readers.table import as_cell
from rxnpkg.data.readers.yields import UnitInDoubt
from rxnpkg.data.schema import QUANTITIES, RAW, ROLES
from rxnpkg.errors import RowError, RxnError


def read_rows(source: str | UPath, columns: ColumnChoices = None) -> Iterator[pl.DataFrame]:
    """Batches of RAW columns, `row` (as the user's editor numbers it) and the user's other columns."""
    for raw, _ in read_with_originals(source, columns):
        yield raw


def read_with_originals(
    source: str | UPath, columns: ColumnChoices = None
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Each batch of `read_rows`, with the same rows of all the file's columns, untouched."""
    opened = open_source(source, choices(columns))
    # Predictions don't depend on recorded yields, so doubtful ones are left out rather than asked about.
    with suppress(UnitInDoubt):
        opened.settle_yields()
    for raw, originals in opened.batches():
        ids = pl.col("id").fill_null(pl.format("row-{}", "row"))
        yield raw.drop(STATED_PRODUCT).with_columns(ids), originals


def from_records(items: Sequence[str | Mapping[str, Any]]) -> pl.DataFrame:
    """RAW rows from reaction SMILES, or from mappings whose keys are a table's usual headers."""
    rows: dict[str, list[Any]] = {name: [] for name in RAW}
    for number, item in enumerate(items, 1):
        try:
            row = _record({"reaction": item} if isinstance(item, str) else item)
        except RxnError as error:
            given = item if isinstance(item, Mapping) else {}
            row = {name: _text(given.get(name)) for name in ("id", "reaction")}
            row |= {"reagents": [], "error": _text(str(error))}
        row["id"] = row["id"] or f"row-{number}"
        for name, column in rows.items():
            column.append(row.get(name))
    return frame(rows)


def _record(item: Any) -> dict[str, Any]:
    if not isinstance(item, Mapping):
        raise RowError("an item must be a reaction SMILES, or an object with a `reaction`")
    cells = {str(key): [_text(value)] for key, value in item.items()}
    meanings = _meanings(tuple(cells))
    layout = Layout(meanings, {key: 1 for key, meaning in meanings.items() if meaning.kind == "yield_percent"})
    row = {name: value for name, (value,) in layout.convert(cells, 1).items()}
    for key, unread in layout.unread.items():
        if meanings[key].kind in (*QUANTITIES, "co_gas") or meanings[key].part == "equivalents":
            raise RowError(f"cannot read {key}: {next(iter(unread))!r}")
    return row


@lru_cache(maxsize=256)
def _meanings(keys: tuple[str, ...]) -> dict[str, Meaning]:
    """Other keys are the caller's own, unless one is so like ours that a condition would go unheard."""
    for key in keys:
        if not recognise(key) and (like := difflib.get_close_matches(key[:40], (*ROLES, *QUANTITIES), 1, 0.85)):
            raise RowError(f"unknown field {key!r}: did you mean {like[0]!r}?")
    try:
        return assign(keys, ())
    except RxnError:
        raise RowError("the item has no `reaction`") from None


def _text(value: Any) -> str | None:
    """JSON allows lone surrogates, which Arrow cannot hold."""
    cell = as_cell(value)
    return cell and cell.encode(errors="replace").decode()

"""Answers and plates as files."""

import base64
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import IO, Any

import polars as pl
import pyarrow.parquet as pq
import xlsxwriter
from pydantic_core import to_json
from upath import UPath

from rxnpkg import pages, storage
from rxnpkg.data.readers.table import as_cell
from rxnpkg.data.schema import QUANTITIES, ROLES
from rxnpkg.data.spreadsheets import defused
from rxnpkg.errors import RxnError
from rxnpkg.inference import drawing
from rxnpkg.inference.answers import Answer
from rxnpkg.inference.jobs import Conditions
from rxnpkg.inference.plates import Plate

ANSWER_FORMATS = ("jsonl", "csv", "xlsx", "parquet")
PLATE_FORMATS = ("csv", "xlsx", "html")
EXCEL_ROWS = 1_048_575

# Text that a spreadsheet shows unchanged as a number, unlike 007 or 1.10.
_PLAIN_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,8}|-?(?:0|[1-9][0-9]{0,5})\.[0-9]{0,3}[1-9]")


def output(out: str, formats: Sequence[str], overwrite: bool) -> tuple[UPath, str]:
    """Where to write and in which format, checked before any work is done."""
    target = storage.location(out)
    if (ending := target.suffix.lower().lstrip(".")) not in formats:
        raise RxnError(f"--out must end in one of {', '.join('.' + each for each in formats)}")
    if target.is_dir():
        raise RxnError(f"{target} is a folder")
    if target.exists() and not overwrite:
        raise RxnError(f"{target} exists already: choose another name, or pass --overwrite")
    return target, ending


@contextmanager
def writing(target: UPath) -> Iterator[IO[bytes]]:
    with storage.replacing(target) as file, file.open("wb") as stream:
        yield stream


def tabulate(
    answers: Sequence[Answer], own: pl.DataFrame, columns: Sequence[str], top: int, ending: str
) -> pl.DataFrame:
    """What `write` takes: whole answers for JSON Lines, or else flat ones beside the user's `own` columns.

    The schema depends on `columns`, the roles and quantities to show, and never on the answers.
    """
    if ending == "jsonl":
        return pl.DataFrame({"line": [to_json(a, inf_nan_mode="null").decode() for a in answers]}, {"line": pl.String})
    flat = [
        *([] if "id" in own else [_texts("id", answers, "id")]),
        _texts("answered_reaction", answers, "reaction"),
        *(_texts(key, answers, key) for key in ("family", "error")),
        pl.Series("in_domain", [a["in_domain"] for a in answers], pl.Boolean),
        *(pl.Series(k, [" ".join(a[k]) or None for a in answers], pl.String) for k in ("notes", "alternatives")),
        *_yields("predicted_yield", [a["yield"] for a in answers]),
    ]
    for rank in range(top):
        sets = [_nth(a["conditions"], rank) for a in answers]
        prefix = f"top{rank + 1}_"
        flat += _conditions(prefix, sets, [*columns, "probability"])
        flat += _yields(f"{prefix}yield", [s.get("yield") for s in sets])
    nearest = [_nth(a["precedents"], 0) for a in answers]
    flat += [_texts(f"precedent_{key}", nearest, key) for key in ("id", "source", "reaction")]
    flat += _conditions("precedent_", nearest, ["similarity", "yield_percent"])
    flat += [_texts(f"{task}_model", [a["models"] for a in answers], task) for task in ("conditions", "yield")]
    taken = {name.lower() for name in own.columns}
    for position, column in enumerate(flat):
        name = column.name
        while name in taken:
            name += "_answer"
        flat[position] = column.alias(name)
    return own.hstack(flat)


def write(tables: Iterable[pl.DataFrame], ending: str, stream: IO[bytes]) -> None:
    """Streams tables of one schema, of which there is at least one."""
    remaining = iter(tables)
    first = next(remaining)
    tables = chain([first], remaining)
    if ending == "jsonl":
        for table in tables:
            stream.writelines(f"{line}\n".encode() for line in table["line"])
    elif ending == "parquet":
        with pq.ParquetWriter(stream, first.to_arrow().schema, compression="zstd") as writer:
            for table in tables:
                writer.write_table(table.to_arrow())
    elif ending == "csv":
        header = pl.DataFrame([first.columns], orient="row")
        stream.write(defused(header).write_csv(include_header=False, include_bom=True).encode())
        for table in tables:
            stream.write(defused(_unnested(table)).write_csv(include_header=False).encode())
    else:
        with _workbook(stream) as workbook:
            _add_sheet(workbook, "Answers", first.columns, tables)


def plate_table(plate: Plate) -> pl.DataFrame:
    """With `yield_percent` filled in, this is input for `rxn prepare`."""
    wells = plate.wells
    columns = [name for name in (*ROLES, *QUANTITIES) if any(well.get(name) not in (None, []) for well in wells)]
    return pl.DataFrame(
        [
            _texts("well", wells, "well"),
            *_conditions("", wells, columns),
            pl.Series("yield_percent", [None] * len(wells), pl.Float64),
            pl.Series("yield_basis", [None] * len(wells), pl.String),
            pl.Series("rank", [well["rank"] for well in wells]),
            *_conditions("", wells, ["probability"]),
            *_yields("predicted_yield", [well.get("yield") for well in wells]),
            pl.Series("reaction", [plate.reaction] * len(wells)),
        ]
    )


def write_plate(plate: Plate, ending: str, stream: IO[bytes]) -> None:
    table = plate_table(plate)
    if ending == "csv":
        write([table], ending, stream)
        return
    grid = {letter: [contents(well) if well else [] for well in row] for letter, row in plate.grid().items()}
    if ending == "html":
        sides = [
            [base64.b64encode(molecule["svg"].encode()).decode() for molecule in side]
            for side in (drawing.reaction(plate.reaction) or {}).values()
        ]
        stream.write(pages.render("plate.html", plate=plate, grid=grid, sides=sides).encode())
        return
    with _workbook(stream) as workbook:
        _add_sheet(workbook, "Wells", table.columns, [table])
        sheet = workbook.add_worksheet("Map")
        style = {"align": "center", "valign": "vcenter"}
        label = workbook.add_format(style | {"bold": True})
        cell = workbook.add_format(style | {"text_wrap": True, "border": 1})
        sheet.set_landscape()
        sheet.fit_to_pages(1, 1)
        sheet.set_column(1, plate.columns, 24)
        sheet.write_row(0, 1, range(1, plate.columns + 1), label)
        for number, (letter, row) in enumerate(grid.items(), 1):
            sheet.set_row(number, 75)
            sheet.write_string(number, 0, letter, label)
            for column, lines in enumerate(row, 1):
                sheet.write_string(number, column, "\n".join(lines), cell)


def contents(conditions: Conditions) -> list[str]:
    """A line for each role that is used, and for the temperature and time."""
    lines = [" / ".join(conditions[role]) for role in ROLES if conditions.get(role)]
    units = {"temperature_c": "°C", "time_h": "h"}
    return lines + [f"{conditions[key]:.3g} {unit}" for key, unit in units.items() if conditions.get(key) is not None]


def remark(estimate: dict[str, Any]) -> str:
    """What kind of yield an estimate is, and why to doubt it."""
    # Beside a yield, a bare "unknown" would seem to speak of the yield.
    basis = "unknown basis" if estimate["basis"] == "unknown" else estimate["basis"]
    return ", ".join(filter(None, (basis, estimate.get("note"), "" if estimate["in_domain"] else "outside the domain")))


def _nth(items: list[dict[str, Any]] | None, position: int) -> dict[str, Any]:
    return items[position] if items and position < len(items) else {}


def _texts(name: str, items: Iterable[dict[str, Any]], key: str) -> pl.Series:
    return pl.Series(name, [as_cell(item.get(key)) for item in items], pl.String)


def _conditions(prefix: str, sets: Sequence[Conditions], keys: Iterable[str]) -> list[pl.Series]:
    return [
        _texts(prefix + key, sets, key)
        if key in ROLES
        else pl.Series(prefix + key, [s.get(key) for s in sets], pl.Float64)
        for key in keys
    ]


def _yields(name: str, estimates: Sequence[dict[str, Any] | None]) -> list[pl.Series]:
    found = [estimate or {} for estimate in estimates]
    remarks = [remark(estimate) if estimate else None for estimate in found]
    value, *ends = _conditions(f"{name}_", found, ("value", "low", "high"))
    return [value.alias(name), *ends, pl.Series(f"{name}_note", remarks, pl.String)]


def _unnested(table: pl.DataFrame) -> pl.DataFrame:
    """Only text, numbers and truth values, which is what a cell can hold."""
    odd = [c for c in table if not (c.dtype.is_numeric() or c.dtype in (pl.String, pl.Boolean))]
    return table.with_columns(pl.Series(c.name, [as_cell(v) for v in c.to_list()], pl.String) for c in odd)


def _workbook(stream: IO[bytes]) -> Any:
    return xlsxwriter.Workbook(stream, {"constant_memory": True, "use_zip64": True, "nan_inf_to_errors": True})


def _add_sheet(workbook: Any, name: str, headers: Sequence[str], tables: Iterable[pl.DataFrame]) -> None:
    sheet, bold = workbook.add_worksheet(name), workbook.add_format({"bold": True})
    sheet.freeze_panes(1, 0)
    for column, header in enumerate(headers):
        sheet.set_column(column, column, min(max(len(header) + 2, 14), 30))
        sheet.write_string(0, column, header, bold)
    for row, cells in enumerate((cells for table in tables for cells in _unnested(table).iter_rows()), 1):
        for column, cell in enumerate(cells):
            if not isinstance(cell, str):
                refused = sheet.write(row, column, cell)
            elif _PLAIN_NUMBER.fullmatch(cell):
                refused = sheet.write_number(row, column, float(cell))
            else:
                refused = sheet.write_string(row, column, cell)
            if refused:
                raise RxnError(f"Row {row} does not fit in an Excel sheet: write .csv or .parquet instead")

"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator

import fastexcel
import polars as pl
from upath import UPath

from rxnpkg.data.readers.table import (
    BATCH_ROWS,
    HEADER_SEARCH_ROWS,
    Batch,
    Chosen,
    Table,
    find_header,
    open_bytes,
    unique_headers,
)
from rxnpkg.errors import RxnError


def read(path: UPath, chosen: Chosen, sheet: str | None = None) -> Table:
    """The named sheet, or else the only one that holds reactions."""
    with open_bytes(path) as stream:
        content = stream.read()
    try:
        workbook = fastexcel.read_excel(content)
        if sheet and sheet not in workbook.sheet_names:
            raise RxnError(f"there is no sheet {sheet!r}. The sheets are {', '.join(workbook.sheet_names)}")
        sheets = {
            name: workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in ([sheet] if sheet else workbook.sheet_names)
        }
    except fastexcel.FastExcelError as error:
        raise RxnError(f"not a readable workbook ({str(error).splitlines()[0]})") from None
    found = {
        name: find_header(cells.head(HEADER_SEARCH_ROWS).rows(), chosen)
        for name, cells in sheets.items()
        if cells.height
    }
    if not found:
        raise RxnError("the workbook is empty")
    # A sheet that only mentions a reaction, such as a legend, has no second recognised header.
    tables = [name for name, (_, score) in found.items() if score > 1]
    if len(tables) > 1:
        raise RxnError(
            f"several sheets hold reactions ({', '.join(tables)}). "
            f"Name each one that you want, as in '{path.name}#{tables[0]}'"
        )
    name = max(found, key=lambda name: found[name][1])
    position = found[name][0]
    headers = unique_headers(sheets[name].row(position))
    cells = sheets[name].slice(position + 1)
    cells.columns = headers
    filled = cells.select(pl.any_horizontal(pl.all().str.strip_chars() != "").fill_null(False)).to_series()
    rows, cells = filled.arg_true() + position + 2, cells.filter(filled)

    def batches() -> Iterator[Batch]:
        for start in range(0, cells.height, BATCH_ROWS):
            yield Batch(rows.slice(start, BATCH_ROWS).to_list(), cells.slice(start, BATCH_ROWS))

    return Table(headers, batches)

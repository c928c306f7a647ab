"""CSV whose text stays text when a spreadsheet opens it."""

from typing import IO

import polars as pl

_FORMULA = r"^(?:\s*[=+\-@]|[\t\r])"
_NUMBER = r"^\s*(?:[+-]?[\d.,]+(?:[eE][+-]?\d+)?\s*%?|-+)\s*$"


def defused(table: pl.DataFrame) -> pl.DataFrame:
    """A spreadsheet runs a CSV cell that starts like a formula, unless an apostrophe comes first."""
    text = pl.selectors.string().as_expr()
    risky = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    return table.with_columns(pl.when(risky).then(text.str.replace("^", "'")).otherwise(text))


def append_csv(file: IO[bytes], rows: pl.DataFrame) -> None:
    file.write(defused(rows).write_csv(include_header=not file.tell()).encode())

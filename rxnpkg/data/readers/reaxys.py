"""The layout of Reaxys's table exports, whose headers `columns` recognises."""

from collections.abc import Iterator
from itertools import compress

import polars as pl

from rxnpkg.data.readers.table import Batch, Table

_STEPS = "Number of Reaction Steps"


def adapt(table: Table) -> Table:
    """Leaves out the footer, and marks the records whose conditions belong to several reactions."""
    if not {"Reaction ID", "Reaction: Links to Reaxys"} <= set(table.headers):
        return table
    is_record = pl.col("Reaction ID").cast(pl.String).str.contains(r"^\s*\d+\s*$").fill_null(False)
    if "Reaction" in table.headers:
        is_record |= pl.col("Reaction").str.contains(">").fill_null(False)
    steps = pl.col(_STEPS).cast(pl.Float64, strict=False) if _STEPS in table.headers else pl.repeat(1, pl.len())

    def batches() -> Iterator[Batch]:
        for batch in table.batches():
            keep, several = batch.cells.select(keep=is_record, several=steps > 1).get_columns()
            errors = [
                "a route of several steps, not one reaction" if multistep else error
                for multistep, error in zip(several, batch.errors or [None] * len(keep), strict=True)
            ]
            if keep.any():
                rows = list(compress(batch.rows, keep))
                yield Batch(rows, batch.cells.filter(keep), list(compress(errors, keep)))

    structures = [("reaction", "Reaction")] if "Reaction" in table.headers else []
    return Table(table.headers, batches, structures, yields_are_percent=True)

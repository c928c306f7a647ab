"""Parquet, whose columns keep their types."""

from collections.abc import Iterator

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from upath import UPath

from rxnpkg.data.readers.table import BATCH_ROWS, Batch, Chosen, Table, open_bytes
from rxnpkg.errors import RxnError


def read(path: UPath, chosen: Chosen) -> Table:
    def batches() -> Iterator[Batch]:
        first = 1
        with open_bytes(path) as stream:
            for batch in pq.ParquetFile(stream, pre_buffer=False).iter_batches(BATCH_ROWS):
                yield Batch(range(first, first + batch.num_rows), pl.DataFrame(batch))
                first += batch.num_rows

    try:
        with open_bytes(path) as stream:
            return Table(pq.read_schema(stream).names, batches)
    except pa.ArrowInvalid as error:
        raise RxnError(f"not a readable Parquet file ({error})") from None

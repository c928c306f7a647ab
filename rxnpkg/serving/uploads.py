"""A table sent as a request's body."""

import io
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import polars as pl

from rxnpkg.data.readers.rows import read_with_originals
from rxnpkg.data.readers.source import FORMATS
from rxnpkg.errors import RxnError
from rxnpkg.serving.schemas import BODY_BYTES, TABLE_ROWS

_UNPACKED_BYTES = 10 * BODY_BYTES


def read_table(content: bytes, suffix: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Its raw rows, and the same rows as the user wrote them."""
    if (suffix := "." + suffix.lower().lstrip(".")) not in FORMATS:
        raise RxnError(f"The file's ending must be one of {', '.join(FORMATS)}")
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(content)) as workbook:
        if sum(member.file_size for member in workbook.infolist()) > _UNPACKED_BYTES:
            raise RxnError(f"The workbook unpacks to over {_UNPACKED_BYTES // 2**20} MiB: use `rxn predict`")
    batches = []
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, f"table{suffix}")).write_bytes(content)
        for batch in read_with_originals(str(file)):
            batches.append(batch)
            if sum(len(raw) for raw, _ in batches) > TABLE_ROWS:
                raise RxnError(f"The table is over the limit of {TABLE_ROWS:,} rows: use `rxn predict`")
    if not batches:
        raise RxnError("The table has no rows under its header")
    return pl.concat(raw for raw, _ in batches), pl.concat(own for _, own in batches)

"""CSV and TSV, with any of the usual separators. SURF is such a table too."""

import csv
from collections.abc import Iterator
from itertools import islice

from upath import UPath

from rxnpkg.data.readers import smiles
from rxnpkg.data.readers.table import (
    HEADER_SEARCH_ROWS,
    Chosen,
    Record,
    Table,
    find_header,
    open_text,
    unique_headers,
)
from rxnpkg.errors import RxnError

# A huge molecule is one row's error, not the file's.
csv.field_size_limit(max(csv.field_size_limit(), 1 << 24))


def read(path: UPath, chosen: Chosen) -> Table:
    with open_text(path) as text:
        lines = list(islice(text, HEADER_SEARCH_ROWS))
    if not any(line.strip() for line in lines):
        raise RxnError("the file is empty")
    heads = {sep: list(csv.reader(lines, delimiter=sep, skipinitialspace=True)) for sep in ",\t;|"}
    found = {sep: find_header(rows, chosen) for sep, rows in heads.items()}
    separator = max(found, key=lambda sep: (found[sep][1], len(heads[sep][found[sep][0]])))
    position, score = found[separator]
    if not score and not chosen and smiles.is_list(lines):
        return smiles.read(path, chosen)
    headers = unique_headers(heads[separator][position])
    return Table.of(headers, lambda: records(path, separator, position + 1, len(headers)))


def records(path: UPath, separator: str, skip: int, width: int) -> Iterator[Record]:
    """The rows that hold anything, numbered as a spreadsheet shows them."""
    row = 0
    with open_text(path) as text:
        reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for row, cells in enumerate(reader, 1):
                if row <= skip or not "".join(cells).strip():
                    continue
                error = None
                if "".join(cells[width:]).strip():
                    error = (
                        f"more cells than headers: {len(cells)} against {width}; "
                        f"put a cell that holds {separator!r} in quotes"
                    )
                padding = [None] * (width - len(cells))
                yield Record(row, [cell or None for cell in cells[:width]] + padding, error)
        except csv.Error as problem:
            raise RxnError(f"row {row + 1} has a misplaced or unclosed quote ({problem})") from None

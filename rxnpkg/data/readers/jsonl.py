"""JSON Lines: an object, or a reaction SMILES string, on each line."""

import json
from collections.abc import Iterator
from typing import Any

from upath import UPath

from rxnpkg.data.readers.table import Chosen, Record, Table, as_cell, open_text
from rxnpkg.errors import RxnError


def read(path: UPath, chosen: Chosen) -> Table:
    headers = list({key: None for _, item, _ in _objects(path) for key in item})
    if not headers:
        raise RxnError("no line holds a JSON object")

    def records() -> Iterator[Record]:
        for row, item, error in _objects(path):
            yield Record(row, [as_cell(item.get(header)) for header in headers], error)

    return Table.of(headers, records)


def _objects(path: UPath) -> Iterator[tuple[int, dict[str, Any], str | None]]:
    with open_text(path) as text:
        for row, line in enumerate(text, 1):
            if not line.strip():
                continue
            try:
                item = json.loads(line)
            except (ValueError, RecursionError) as error:
                yield row, {}, f"not JSON: {error}"
                continue
            if isinstance(item, dict | str):
                yield row, {"reaction": item} if isinstance(item, str) else item, None
            else:
                yield row, {}, "neither a JSON object nor a reaction SMILES"

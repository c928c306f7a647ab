"""Lists of reaction SMILES, one a line, each with an optional CXSMILES block and id."""

import re
from collections.abc import Iterator, Sequence

from upath import UPath

from rxnpkg.data.readers.table import Chosen, Record, Table, open_text

_LINE = re.compile(r"(\S+(?:\s+\|[^|]*\|)?)\s*(.*)")


def is_list(lines: Sequence[str]) -> bool:
    """Whether a file starts with a reaction, and no further cells follow it."""
    first = next((line.strip() for line in lines if _has_content(line)), "")
    parts = _LINE.match(first)
    return bool(parts and re.match(r"[^,;\s]*[>.][^,;\s]*($|\s)", parts[1]) and "\t" not in parts[2])


def read(path: UPath, chosen: Chosen) -> Table:
    def records() -> Iterator[Record]:
        with open_text(path) as text:
            for row, line in enumerate(text, 1):
                if _has_content(line) and (parts := _LINE.match(line.strip())):
                    yield Record(row, (parts[1].strip('"'), parts[2] or None))

    return Table.of(["reaction", "id"], records)


def _has_content(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("#")

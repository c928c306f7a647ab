"""Lists of reaction SMILES, one a line, each with an optional CXSMILES block and id."""

import re
from collections.abc import Iterator, Sequence

from upath import UPath

from rxnpkg.data.readers.table import Chosen, Record, Table, open_text

_LINE = re.compile(r"(\S+(?:\s+\|[^|]*\|)?)\s*(.*)")


def is_list(lines: Sequence[str]) -> bool:
    """Whether a file's first lines hold reactions, with no header and no cell beside them but an id."""
    rows = [parts for line in lines if _has_content(line) and (parts := _LINE.match(line.strip()))]
    reactions = [bool(re.match(r"[^,;\s]*[>.][^,;\s]*($|\s)", row[1])) and "\t" not in row[2] for row in rows]
    return any(reactions) and (reactions[0] or not any(row[2] for row in rows))


def read(path: UPath, chosen: Chosen) -> Table:
    def records() -> Iterator[Record]:
        with open_text(path) as text:
            for row, line in enumerate(text, 1):
                if _has_content(line) and (parts := _LINE.match(line.strip())):
                    yield Record(row, (parts[1].strip('"'), parts[2] or None))

    return Table.of(["reaction", "id"], records)


def _has_content(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("#")

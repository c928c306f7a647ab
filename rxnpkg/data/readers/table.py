"""What every format is read as: headers, and batches of numbered rows."""

import gzip
import io
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import IO, Any, NamedTuple, TypeVar, cast

import charset_normalizer
import polars as pl
from upath import UPath

from rxnpkg.data import columns

BATCH_ROWS = 5_000
# How far down a header may be, under titles and notes.
HEADER_SEARCH_ROWS = 50

Chosen = Sequence[tuple[str, str]]
T = TypeVar("T")


class Record(NamedTuple):
    row: int
    cells: Sequence[str | None]
    error: str | None = None
    # Reagents that a structured format states apart from its cells.
    reagents: Sequence[dict[str, Any]] = ()


class Batch(NamedTuple):
    rows: Sequence[int]
    cells: pl.DataFrame
    errors: Sequence[str | None] = ()
    reagents: Sequence[Sequence[dict[str, Any]]] = ()

    def slice(self, start: int, count: int | None) -> "Batch":
        part = slice(start, None if count is None else start + count)
        return Batch(self.rows[part], self.cells[part], self.errors[part], self.reagents[part])


@dataclass(frozen=True)
class Table:
    headers: list[str]
    # Reads from the start at every call.
    batches: Callable[[], Iterator[Batch]]
    # What the format itself settles, unless the user says otherwise.
    columns: Chosen = field(default=())
    yield_basis: str | None = None
    yields_are_percent: bool = False

    @classmethod
    def of(cls, headers: list[str], records: Callable[[], Iterable[Record]], **settled: Any) -> "Table":
        def batches() -> Iterator[Batch]:
            for some in batched(records(), BATCH_ROWS):
                rows, cells, errors, reagents = zip(*some, strict=True)
                by_header = dict(zip(headers, zip(*cells, strict=True), strict=True))
                yield Batch(rows, pl.DataFrame(by_header, dict.fromkeys(headers, pl.String)), errors, reagents)

        return cls(headers, batches, **settled)


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while some := list(islice(remaining, size)):
        yield some


@contextmanager
def open_bytes(path: UPath) -> Iterator[IO[bytes]]:
    with path.open("rb") as stream:
        yield cast(IO[bytes], gzip.open(stream) if path.suffix.lower() == ".gz" else stream)  # noqa: SIM115


@contextmanager
def open_text(path: UPath) -> Iterator[IO[str]]:
    with open_bytes(path) as stream:
        head = stream.read(1 << 20) + stream.readline()
        # Chemistry looks like noise in any encoding, so what decodes is not ranked by how it reads.
        valid = charset_normalizer.from_bytes(head, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100)
        guess = max(valid, key=lambda match: match.multi_byte_usage, default=None)
        stream.seek(0)
        encoding = guess.encoding if guess and guess.encoding != "utf_8" else "utf-8-sig"
        yield io.TextIOWrapper(stream, encoding, newline="")


def as_cell(value: Any) -> str | None:
    """A typed value as a spreadsheet would hold it. An empty list of reagents says that none is used."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, list | tuple):
        return "; ".join(filter(None, map(as_cell, value))) if value else "none"
    return json.dumps(value, default=str) if isinstance(value, Mapping) else str(value)


def find_header(rows: Sequence[Sequence[str | None]], chosen: Chosen) -> tuple[int, int]:
    """The position of the likeliest header among a sheet's first rows, and its score.

    If no row scores, it is the first of the fullest rows, for a message that lists the headers.
    """
    filled = [[cell for cell in row if cell and cell.strip()] for row in rows]
    scores = [columns.is_header(row, chosen) for row in filled]
    best = max(scores, default=0)
    ranking = scores if best else [len(row) for row in filled]
    return ranking.index(max(ranking)) if rows else 0, best


def unique_headers(cells: Sequence[str | None]) -> list[str]:
    """Blank headers become `column_3`, and repeated ones `Base (2)`."""
    seen: Counter[str] = Counter()
    headers: list[str] = []
    for number, cell in enumerate(cells, 1):
        header = name = (cell or "").strip() or f"column_{number}"
        while seen[header]:
            seen[name] += 1
            header = f"{name} ({seen[name]})"
        seen[header] += 1
        headers.append(header)
    return headers

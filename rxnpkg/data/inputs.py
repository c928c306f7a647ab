"""The inputs of `prepare`: which files they name, and their rows in chunks of one schema."""

import glob
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import polars as pl
from upath import UPath

from rxnpkg import storage
from rxnpkg.data import columns
from rxnpkg.data.dataset import Dataset
from rxnpkg.data.public import fetch
from rxnpkg.data.readers.source import Source, format_of, split_sheet, texts
from rxnpkg.errors import RxnError
from rxnpkg.settings.data import Fetch, Prepare

CHUNK_ROWS = 5_000
# The position of a row's file among the inputs.
FILE = "input_file"


class File(NamedTuple):
    path: UPath
    sheet: str | None = None
    public_set: str | None = None


class Inputs:
    def __init__(self, settings: Prepare) -> None:
        self.settings = settings
        self._chosen = columns.choices(settings.column)
        out = storage.location(settings.out)
        self.files = list(dict.fromkeys(file for text in settings.inputs for file in _files(text, out)))
        self.credits = {f.public_set: fetch.SETS[f.public_set].credit for f in self.files if f.public_set}
        times = Counter(path.name for path in {file.path for file in self.files})
        self.names = [
            (name or (path.name if times[path.name] == 1 else str(path))) + (f"#{sheet}" if sheet else "")
            for path, sheet, name in self.files
        ]

    def fingerprint(self) -> list[tuple[str, str]]:
        return [(name, storage.content_hash(file.path)) for name, file in zip(self.names, self.files, strict=True)]

    @cached_property
    def sources(self) -> list[Source]:
        """All are opened before any is read, so that a mistake in the last stops the run at once."""
        return [
            Source(file.path, () if file.public_set else self._chosen, file.sheet, name)
            for name, file in zip(self.names, self.files, strict=True)
        ]

    @cached_property
    def user_columns(self) -> dict[str, pl.DataType]:
        """A column is text where files disagree on its type."""
        types: dict[str, pl.DataType] = {}
        for source in self.sources:
            for header, name in source.user_columns.items():
                dtype = source.schema[header]
                types[name] = dtype if types.get(name, dtype) == dtype else pl.String()
        return types

    def chunks(self) -> Iterator[pl.DataFrame]:
        """RAW rows, in chunks that depend on nothing but the input."""
        for file, source in zip(self.files, self.sources, strict=True):
            source.settle_yields("percent" if file.public_set else self.settings.yield_unit)
        waiting: list[pl.DataFrame] = []
        remaining = self.settings.limit
        for number, source in enumerate(self.sources):
            for raw, _ in source.batches(remaining):
                waiting.append(self._aligned(raw, number))
                remaining = None if remaining is None else remaining - raw.height
                if sum(map(len, waiting)) >= CHUNK_ROWS:
                    yield pl.concat(waiting, how="diagonal")
                    waiting = []
        if waiting:
            yield pl.concat(waiting, how="diagonal")

    def _aligned(self, raw: pl.DataFrame, number: int) -> pl.DataFrame:
        basis = pl.col("yield_basis").replace("unknown", None)
        return raw.with_columns(
            basis.fill_null(self.settings.yield_basis or "unknown"),
            pl.lit(number, pl.UInt32).alias(FILE),
            *(
                pl.Series(name, texts(raw[name]), dtype) if name in raw else pl.lit(None, dtype).alias(name)
                for name, dtype in self.user_columns.items()
                if raw.schema.get(name) != dtype
            ),
        )


def _files(text: str, out: UPath) -> list[File]:
    if text in fetch.SETS:
        return [File(fetch.run(Fetch.of(name=text)), public_set=text)]
    url, sheet = split_sheet(text)
    path = storage.location(url)
    try:
        if path.is_file():
            return [File(path, sheet)]
        if (path / storage.MANIFEST).is_file():
            return [File(shard) for shard in Dataset.open(path).shards]
        if path.is_dir():
            found = [entry for entry in path.iterdir() if format_of(entry)]
        else:
            matches = path.fs.glob(path.path) if glob.has_magic(path.path) else []
            found = [path.with_segments(match) for match in matches]
        # Excel keeps a `~$` file beside each open workbook.
        found = [p for p in found if not p.name.startswith(("~$", ".")) and out not in p.parents and p.is_file()]
    except OSError as error:
        raise RxnError(f"Cannot read {text}: {error}") from None
    if not found:
        raise RxnError(f"{text} names no file of reactions, and no public set ({', '.join(fetch.SETS)})")
    return [File(path, sheet) for path in sorted(found, key=str)]

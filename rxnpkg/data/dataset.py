"""A prepared dataset: Parquet shards and a manifest, on a disk or on S3."""

import os
from dataclasses import dataclass
from typing import Any, Self

import polars as pl
from upath import UPath

from rxnpkg import storage

KIND = "dataset"
FORMAT_VERSION = 1
SHARD_ROWS = 20_000


@dataclass(frozen=True)
class Dataset:
    """Shards hold every `schema.DATASET` column, then the user's own.

    The manifest has `rows`, `families` (rows of each), `counts` (input, kept, merged, rejected), `digest`
    (of the content), `key` (of the run that made it), `chemistry` (the user's additions) and `user_columns`.
    """

    location: UPath
    manifest: dict[str, Any]

    @classmethod
    def open(cls, url: str | os.PathLike[str] | UPath) -> Self:
        location = storage.location(url)
        return cls(location, storage.read_manifest(location, KIND, FORMAT_VERSION))

    @property
    def shards(self) -> list[UPath]:
        return sorted((self.location / "reactions").glob("*.parquet"), key=lambda shard: shard.name)

    def scan(self) -> pl.LazyFrame:
        """All rows in order. A remote dataset is copied here once, as polars has S3 settings of its own."""
        folder = storage.local_copy(self.location) / "reactions"
        return pl.scan_parquet(sorted(folder.glob("*.parquet")), glob=False, hive_partitioning=False)

    def read(self) -> pl.DataFrame:
        return self.scan().collect()

    def __len__(self) -> int:
        return int(self.manifest["rows"])

    def __repr__(self) -> str:
        return f"<Dataset {self.location}: {len(self):,} reactions>"

"""Writes a dataset from curated chunks, and accounts for every row of them."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import polars as pl

from rxnpkg.data import duplicates
from rxnpkg.data.dataset import SHARD_ROWS
from rxnpkg.data.inputs import FILE, Inputs
from rxnpkg.data.schema import DATASET
from rxnpkg.data.spreadsheets import append_csv
from rxnpkg.errors import RxnError


@dataclass
class Tally:
    kept: int = 0
    merged: int = 0
    without_yield: int = 0
    # Rows whose product was one of several that a template could make.
    ambiguous: int = 0
    reasons: Counter[str] = field(default_factory=Counter)
    families: Counter[str] = field(default_factory=Counter)
    unknown_reagents: Counter[str] = field(default_factory=Counter)
    user_columns: list[str] = field(default_factory=list)
    digest: str = ""

    @property
    def counts(self) -> dict[str, int]:
        parts = {"kept": self.kept, "merged": self.merged, "rejected": self.reasons.total()}
        return {"input": sum(parts.values()), **parts}


def write(chunks: Sequence[Path], inputs: Inputs, folder: Path) -> Tally:
    """Fills `folder` with the shards, `rejected.csv` and `merged.csv`. Chunks are read one at a time."""
    tally = Tally()
    with (folder / "rejected.csv").open("wb") as rejected:
        fates = duplicates.merge(_index(chunks, inputs, rejected, tally))
    (folder / "reactions").mkdir()
    digest = hashlib.sha256()
    with (folder / "merged.csv").open("wb") as merged:
        for number, shard in enumerate(_shards(_kept(chunks, fates, inputs, merged, tally))):
            path = folder / "reactions" / f"{number:06}.parquet"
            shard.write_parquet(path, row_group_size=SHARD_ROWS)
            digest.update(path.read_bytes())
    tally.digest = digest.hexdigest()[:20]
    return tally


def _index(chunks: Sequence[Path], inputs: Inputs, rejected: IO[bytes], tally: Tally) -> pl.DataFrame:
    """Lists the rejected rows, and gives what `duplicates.merge` needs of the others."""
    parts, filled = [], set()
    keys = duplicates.keys(list(inputs.user_columns))
    for chunk in chunks:
        rows = pl.read_parquet(chunk, glob=False)
        bad = rows.select(*_origin(inputs), reason="error").drop_nulls("reason")
        append_csv(rejected, bad)
        tally.reasons.update(_counts(bad["reason"].str.replace(r"(?s): .*", "")))
        rows = rows.filter(pl.col("error").is_null())
        filled |= {name for name in inputs.user_columns if rows[name].count()}
        parts.append(rows.select(*keys, _id(inputs), "source", "year"))
    if not sum(map(len, parts)):
        if not tally.reasons:
            raise RxnError(f"There are no rows in {', '.join(inputs.names[:5])}")
        reason, times = tally.reasons.most_common(1)[0]
        alike = pl.scan_parquet(list(chunks), glob=False).filter(pl.col("error").str.starts_with(reason))
        example = "{}, row {}: {}".format(*alike.select(*_origin(inputs)[:2], "error").head(1).collect().row(0))
        raise RxnError(
            f"No row was kept. The commonest reason, in {times:,} of {tally.reasons.total():,} rows, is as in {example}"
        )
    # Spreadsheets save columns that have neither a header nor a cell.
    tally.user_columns = [n for n in inputs.user_columns if n in filled or not re.fullmatch(r"column_\d+", n)]
    return pl.concat(parts, rechunk=True)


def _kept(
    chunks: Sequence[Path], fates: pl.DataFrame, inputs: Inputs, merged: IO[bytes], tally: Tally
) -> Iterator[pl.DataFrame]:
    for chunk in chunks:
        rows = pl.read_parquet(chunk, glob=False).filter(pl.col("error").is_null())
        fate = fates.slice(tally.kept + tally.merged, rows.height)
        append_csv(merged, rows.select(*_origin(inputs), merged_into=fate["id"]).filter(~fate["kept"]))
        rows = rows.with_columns(fate.drop("kept")).filter(fate["kept"])
        tally.kept += rows.height
        tally.merged += fate.height - rows.height
        tally.without_yield += rows["yield_percent"].null_count()
        tally.ambiguous += int((rows["alternatives"].list.len() > 0).sum())
        tally.families.update(_counts(rows["family"]))
        tally.unknown_reagents.update(_counts(rows["unknown_reagents"].explode().drop_nulls()))
        yield rows.select(pl.selectors.by_name([*DATASET, *tally.user_columns]))


def _shards(parts: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    waiting = None
    for part in parts:
        waiting = part if waiting is None else pl.concat([waiting, part])
        while waiting.height >= SHARD_ROWS:
            yield waiting.head(SHARD_ROWS).rechunk()
            waiting = waiting.slice(SHARD_ROWS)
    if waiting is not None and waiting.height:
        yield waiting.rechunk()


def _origin(inputs: Inputs) -> list[pl.Expr]:
    return [_file(inputs).alias("file"), pl.col("row"), _id(inputs)]


def _file(inputs: Inputs) -> pl.Expr:
    return pl.lit(pl.Series(inputs.names)).gather(pl.col(FILE))


def _id(inputs: Inputs) -> pl.Expr:
    default = pl.format("row-{}", "row")
    return pl.col("id").fill_null(default if len(inputs.names) == 1 else _file(inputs) + ":" + default)


def _counts(values: pl.Series) -> dict[str, int]:
    return dict(values.rename("value").value_counts().sort("value").iter_rows())

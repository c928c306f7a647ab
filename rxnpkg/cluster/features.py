"""Featurization as a Ray Data stage, cached in RXN_HOME for every later run and trial."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import polars as pl
import pyarrow as pa
from tqdm import tqdm
from upath import UPath

from rxnpkg import storage
from rxnpkg.cluster import runtime
from rxnpkg.data.dataset import Dataset
from rxnpkg.data.schema import DATASET
from rxnpkg.errors import RxnError
from rxnpkg.features import featurize

log = logging.getLogger(__name__)

IN_MEMORY = 1_000_000  # rows. Of a larger dataset only a sample is held, and the rest is streamed.
SAMPLE = 100_000

_TASK_ROWS = 2500
_SHARD_ROWS = 20_000
_WAVE_SHARDS = 10  # featurized in one Ray Data run
_POSITION = "position"


class FeatureStore:
    """The rows of a dataset, or of some of its families, and their features."""

    def __init__(self, dataset: Dataset, families: Sequence[str] = ()) -> None:
        present = dataset.manifest["families"]
        if missing := [name for name in families if name not in present]:
            raise RxnError(f"{dataset.location} has no {missing[0]} rows, only {', '.join(present)}")
        self.dataset = dataset
        self.total = sum(present[name] for name in set(families or present))
        self.key = storage.digest(dataset.manifest["digest"], sorted(families), self.is_sampled and pl.__version__)
        self._chosen = pl.col("family").is_in(list(families or present))
        # Whole products are sampled, so no streamed row shares one with a held-out row.
        self._held = pl.col("product").hash() % self.total < SAMPLE if self.is_sampled else pl.lit(True)
        self.rows = dataset.scan().filter(self._chosen, self._held).collect(engine="streaming")

    @property
    def is_sampled(self) -> bool:
        return self.total > IN_MEMORY

    def attach(self, rows: pl.DataFrame, kinds: Iterable[str]) -> pl.DataFrame:
        """Some of `self.rows`, with these kinds of features."""
        positions = rows["id"].replace_strict(self.rows["id"], pl.int_range(len(self.rows), eager=True))
        for kind in dict.fromkeys(kinds):
            files = self._cached(kind, "held", lambda: self.rows.iter_slices(_SHARD_ROWS), len(self.rows))
            features = pl.concat(map(_read, files))[positions]
            # A user's column may have a feature's name.
            rows = rows.rename({name: f"{name} (input)" for name in features.columns if name in self.rows})
            rows = rows.with_columns(features)
        return rows

    def overflow(self, kinds: Sequence[str], usable: pl.Expr) -> list[Callable[[], pl.DataFrame]]:
        """A reader for each shard of the rows beyond the sample, which any worker that sees RXN_HOME can call."""
        if not self.is_sampled:
            return []

        def shards() -> Iterator[pl.DataFrame]:
            for shard in self.dataset.shards:
                if len(rows := _read(shard).filter(self._chosen, ~self._held)):
                    yield rows

        count = self.total - len(self.rows)
        files = [self._cached(kind, "streamed", shards, count) for kind in ("rows", *kinds)]
        return [partial(_read_shard, parts, usable) for parts in zip(*files, strict=True)]

    def _cached(self, kind: str, part: str, shards: Callable[[], Iterator[pl.DataFrame]], count: int) -> list[UPath]:
        """A file for each shard, written whole or not at all, so an interrupted run keeps what it finished."""
        folder = storage.home() / "features" / storage.digest(self.key, featurize.VERSION) / f"{part}-{kind}"
        files: list[UPath] = []
        wave: dict[UPath, pl.DataFrame] = {}
        with tqdm(total=count, desc=f"Making {kind}", unit=" reactions", disable=None, delay=1) as bar:
            for number, rows in enumerate(shards()):
                files.append(folder / f"{number:06}.parquet")
                if files[-1].exists():
                    bar.update(len(rows))
                else:
                    wave[files[-1]] = rows
                if len(wave) == _WAVE_SHARDS:
                    _write(kind, wave, bar)
                    wave = {}
            _write(kind, wave, bar)
        return files


def _write(kind: str, shards: dict[UPath, pl.DataFrame], bar: tqdm) -> None:
    if not shards:
        return
    made = pl.concat(shards.values())
    if kind != "rows":
        made = _features(made[list(DATASET)], kind, bar)
    for file, rows in shards.items():
        with storage.replacing(file) as temporary:
            made[: len(rows)].write_parquet(temporary)
        made = made[len(rows) :]


def _features(rows: pl.DataFrame, kind: str, bar: tqdm) -> pl.DataFrame:
    blocks = [block.to_arrow() for block in rows.with_row_index(_POSITION).iter_slices(_TASK_ROWS)]
    results: Iterable[pa.Table]
    if len(blocks) <= 2:  # done before a cluster would have started
        results = (_featurize(block, kind) for block in blocks)
    else:
        runtime.connect()
        import ray.data

        log.info("Featurizing %s reactions on Ray Data: %s", f"{len(rows):,}", kind)
        stage = ray.data.from_arrow(blocks).map_batches(
            _featurize, fn_args=[kind], batch_size=None, batch_format="pyarrow"
        )
        results = stage.iter_batches(batch_size=None, batch_format="pyarrow")
    parts = []
    for block in results:
        parts.append(pl.DataFrame(block))
        bar.update(len(block))
    return pl.concat(parts).sort(_POSITION).drop(_POSITION)


def _featurize(block: pa.Table, kind: str) -> pa.Table:
    rows = pl.DataFrame(block)
    return featurize.feature_columns(rows, kind).with_columns(rows[_POSITION]).to_arrow()


def _read(file: UPath) -> pl.DataFrame:
    return pl.read_parquet(file.read_bytes())


def _read_shard(files: Sequence[UPath], usable: pl.Expr) -> pl.DataFrame:
    rows, *features = map(_read, files)
    return rows.with_columns(column for part in features for column in part).filter(usable)

"""Featurization as a Ray Data stage, cached in RXN_HOME for every later run and trial."""

import logging
from collections.abc import Iterable, Iterator, Sequence

import polars as pl
import pyarrow as pa
from tqdm import tqdm

from rxnpkg import storage
from rxnpkg.cluster import runtime
from rxnpkg.data.dataset import Dataset
from rxnpkg.data.schema import DATASET
from rxnpkg.errors import RxnError
from rxnpkg.features import featurize

log = logging.getLogger(__name__)

_SHARD_ROWS = 2500
_POSITION = "position"


class FeatureStore:
    """The rows of a dataset, or of some of its families, and their features."""

    def __init__(self, dataset: Dataset, families: Sequence[str] = ()) -> None:
        present = dataset.manifest["families"]
        if missing := [name for name in families if name not in present]:
            raise RxnError(f"{dataset.location} has no {missing[0]} rows, only {', '.join(present)}")
        self.dataset = dataset
        self.key = storage.digest(dataset.manifest["digest"], sorted(families))
        rows = dataset.scan()
        self.rows = (rows.filter(pl.col("family").is_in(families)) if families else rows).collect()

    def attach(self, rows: pl.DataFrame, kinds: Iterable[str]) -> pl.DataFrame:
        """Some of `self.rows`, with these kinds of features."""
        positions = rows["id"].replace_strict(self.rows["id"], pl.int_range(len(self.rows), eager=True))
        for kind in dict.fromkeys(kinds):
            features = self._features(kind)[positions]
            # A user's column may have a feature's name.
            rows = rows.rename({name: f"{name} (input)" for name in features.columns if name in self.rows})
            rows = rows.with_columns(features)
        return rows

    def _features(self, kind: str) -> pl.DataFrame:
        folder = storage.home() / "features" / f"{kind}-{storage.digest(self.key, featurize.VERSION)}"
        if not (folder / storage.MANIFEST).exists():
            with (
                storage.staged(folder) as stage,
                tqdm(total=len(self.rows), desc=f"Making {kind}", unit=" reactions", disable=None) as bar,
            ):
                for number, shard in enumerate(self._compute(kind)):
                    pl.DataFrame(shard).write_parquet(stage / f"{number:06}.parquet")
                    bar.update(len(shard))
                storage.write_json(stage / storage.MANIFEST, {"kind": "features", "rows": len(self.rows)})
        shards = list(storage.local_copy(folder).glob("*.parquet"))
        return pl.scan_parquet(shards, glob=False).sort(_POSITION).drop(_POSITION).collect()

    def _compute(self, kind: str) -> Iterator[pa.Table]:
        rows = self.rows[list(DATASET)].with_row_index(_POSITION)
        shards = [shard.to_arrow() for shard in rows.iter_slices(_SHARD_ROWS)]
        if len(shards) <= 2:  # done before a cluster would have started
            return (_featurize(shard, kind) for shard in shards)
        runtime.connect()
        import ray.data

        log.info("Featurizing %s reactions on Ray Data: %s", f"{len(rows):,}", kind)
        stage = ray.data.from_arrow(shards).map_batches(
            _featurize, fn_args=[kind], batch_size=None, batch_format="pyarrow", udf_modifying_row_count=False
        )
        return iter(stage.iter_batches(batch_size=None, batch_format="pyarrow"))


def _featurize(shard: pa.Table, kind: str) -> pa.Table:
    rows = pl.DataFrame(shard)
    return featurize.feature_columns(rows, kind).with_columns(rows[_POSITION]).to_arrow()

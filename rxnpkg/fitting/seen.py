"""All that a model has learnt from, as hashes: its own rows, its streamed rows, and those of the model it started from.

That says which rows can still test it honestly.
"""

from collections.abc import Iterable

import numpy as np
import polars as pl

from rxnpkg import storage
from rxnpkg.data.schema import ROLES
from rxnpkg.data.splits import GROUPS, NEW_SUBSTRATES
from rxnpkg.inference.bundle import SEEN, Bundle

_KINDS = {
    "experiment": pl.concat_str("reaction", *(pl.col(r).list.join(";").fill_null("?") for r in ROLES), separator="|"),
    "product": GROUPS["product"],
    "pair": GROUPS["pair"],
    "substrate": pl.col("substrates").explode(),
}


def record(parts: Iterable[pl.DataFrame], parent: Bundle | None = None) -> pl.DataFrame:
    """The content of a bundle's file, for rows that come in parts."""
    keys = [_keys(rows, kind).unique() for rows in parts for kind in _KINDS]
    keys += [] if parent is None else [_read(parent)]
    return pl.concat(keys).sort().unique(maintain_order=True).to_frame()


def unseen(rows: pl.DataFrame, bundle: Bundle, split: str = "random") -> np.ndarray:
    """Which rows are as new to a bundle as that split asks: by default, it never learnt that very experiment."""
    if split not in NEW_SUBSTRATES:
        return _is_new(rows, split if split in ("product", "pair") else "experiment", bundle)
    owner = np.repeat(np.arange(len(rows)), rows["substrates"].list.len())
    return np.bincount(owner, _is_new(rows, "substrate", bundle), len(rows)) > NEW_SUBSTRATES.index(split)


def _is_new(rows: pl.DataFrame, kind: str, bundle: Bundle) -> np.ndarray:
    return ~_keys(rows, kind).is_in(_read(bundle).implode()).to_numpy()


def _keys(rows: pl.DataFrame, kind: str) -> pl.Series:
    return pl.Series("key", [storage.key(kind, text) for text in rows.select(_KINDS[kind]).to_series()], pl.Int64)


def _read(bundle: Bundle) -> pl.Series:
    return pl.read_parquet(bundle.folder / SEEN, glob=False)["key"]

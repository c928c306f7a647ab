"""The one featurizer, shared by training and serving."""

from collections.abc import Iterable
from pkgutil import resolve_name

import polars as pl

# Raise this when a featurizer's output changes: it is part of every cache key.
VERSION = 1

# Each takes dataset rows and returns Arrow columns. They load on first use.
FEATURIZERS = {
    "graphs": "rxnpkg.features.graphs:graphs",
    "fingerprints": "rxnpkg.features.fingerprints:fingerprints",
    "descriptors": "rxnpkg.features.descriptors:descriptors",
}


def feature_columns(rows: pl.DataFrame, kind: str) -> pl.DataFrame:
    return pl.DataFrame(resolve_name(FEATURIZERS[kind])(rows))


def featurize(rows: pl.DataFrame, kinds: Iterable[str]) -> pl.DataFrame:
    """`rows`, of which there is at least one, with the columns of each kind of feature."""
    for kind in dict.fromkeys(kinds):
        rows = rows.with_columns(feature_columns(rows, kind))
    return rows

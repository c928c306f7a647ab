"""How new a split's test rows really are."""

from typing import Any

import numpy as np
import polars as pl

from rxnpkg.data.splits import GROUPS
from rxnpkg.features.similarity import FAR, Index


def novelty(seen: pl.DataFrame, test: pl.DataFrame) -> pl.DataFrame:
    """For each test row, what it shares with the `seen` rows, and its nearest one's Tanimoto similarity."""

    def known(values: pl.Expr) -> pl.Expr:
        return values.is_in(seen.select(values).to_series().implode())

    substrates = seen["substrates"].explode().unique().implode()
    return test.select(
        product_seen=known(GROUPS["product"]),
        pair_seen=known(GROUPS["pair"]),
        new_substrates=pl.col("substrates").list.eval(~pl.element().is_in(substrates)).list.sum(),
        similarity=Index(seen.unique("reaction")).nearest(test, 1)[1][:, 0],
    )


def overlap(rows: pl.DataFrame) -> dict[str, Any]:
    """Sums up `novelty`'s rows, as shares."""
    similarity, new = rows["similarity"].to_numpy(), rows["new_substrates"].to_numpy()
    quartiles = np.quantile(similarity, [0.25, 0.5, 0.75]).tolist()
    return {
        "product_seen": rows["product_seen"].mean(),
        "pair_seen": rows["pair_seen"].mean(),
        "one_new_substrate": float(np.mean(new == 1)),
        "two_new_substrates": float(np.mean(new >= 2)),
        "far": float(np.mean(similarity < FAR)),
        "nearest_similarity": dict(zip(("lower_quartile", "median", "upper_quartile"), quartiles, strict=True)),
    }

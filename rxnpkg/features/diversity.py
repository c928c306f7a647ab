"""The substrate selection of Zhang et al. (2025): ECFP, PCA, k-means, then draws by distance from the centres."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from rdkit.Chem import rdFingerprintGenerator
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

from rxnpkg.features.molecules import with_valences

_BITS = 1024
_ECFP = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=_BITS)


def chart(products: Sequence[str], reference: Sequence[str], components: int, clusters: int, seed: int) -> pl.DataFrame:
    """For the products and then the reference: `x`, `y`, `cluster`, `distance` from its centre, and `outlier`.

    An outlier is further from its centre than any of the reference is from its own.
    """
    bits = np.empty((len(products) + len(reference), _BITS), np.float32)
    for row, smiles in zip(bits, [*products, *reference], strict=True):
        row[:] = _ECFP.GetFingerprintAsNumPy(with_valences(smiles))
    places = np.zeros((len(bits), max(components, 2)), np.float32)
    if np.ptp(bits, axis=0).any():
        kept = min(places.shape[1], len(bits), _BITS)
        places[:, :kept] = PCA(kept, random_state=seed).fit_transform(bits)
    clustered = places[:, :components]
    clusters = min(clusters, len(np.unique(clustered.round(3), axis=0)))
    distances = KMeans(clusters, n_init=4, random_state=seed).fit_transform(clustered)
    distance = distances.min(1)
    edge = distance[len(products) :].max() if len(reference) else np.inf
    columns = {"x": places[:, 0], "y": places[:, 1], "cluster": distances.argmin(1) + 1, "distance": distance}
    return pl.DataFrame(columns | {"outlier": distance > edge})


def draw(charted: pl.DataFrame, count: int, strata: int, seed: int) -> pl.DataFrame:
    """Adds each row's `stratum` and whether it is `selected`. Outliers have no stratum.

    Clusters take turns, and within a cluster its strata do, so that a small cluster is not passed over.
    """
    rng = np.random.default_rng(seed)
    inside = charted.with_row_index().filter(~pl.col("outlier"))
    rank = pl.col("distance").rank("ordinal").over("cluster") - 1
    inside = inside.with_columns(stratum=rank * strata // pl.len().over("cluster") + 1, luck=rng.random(len(inside)))
    drawn = (
        inside.with_columns(round=pl.col("luck").rank("ordinal").over("cluster", "stratum"))
        .with_columns(luck=rng.random(len(inside)))
        .sort("round", "luck")
        .with_columns(turn=pl.int_range(pl.len()).over("cluster"))
        .sort("turn", "luck")
        .select("index", "stratum", selected=pl.int_range(pl.len()) < count)
    )
    joined = charted.with_row_index().join(drawn, on="index", how="left", maintain_order="left")
    return joined.drop("index").with_columns(pl.col("selected").fill_null(False))

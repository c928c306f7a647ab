"""Descriptors of each substrate's reacting atom."""

import numpy as np
import polars as pl
import pyarrow as pa

from rxnpkg.chem.descriptors import NAMES, describe
from rxnpkg.features.molecules import ragged


def descriptors(rows: pl.DataFrame) -> dict[str, pa.Array]:
    """`descriptors`: `NAMES` for the first substrate, then their mean for the others, or zeros if there is none."""
    values = np.zeros((len(rows), 2, len(NAMES)), np.float32)
    for row, (substrates, centres) in enumerate(
        zip(rows["substrates"].to_list(), rows["centres"].to_list(), strict=True)
    ):
        for place, smiles in enumerate(substrates):
            described = describe(smiles, tuple(centres[place]) if place < len(centres) else ())
            values[row, min(place, 1)] += described / (len(substrates) - 1) if place else described
    return {"descriptors": ragged(values.ravel(), np.full(len(rows), 2 * len(NAMES)))}

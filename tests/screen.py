"""A generated amide screen, whose yields follow a known rule."""

from functools import cache
from itertools import product

import numpy as np
import polars as pl

from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.data.curation import curate
from rxnpkg.data.readers.rows import from_records
from rxnpkg.features.featurize import featurize

# Each with the points of yield that it adds.
ACIDS = {
    "CC(=O)O": 8,
    "CCC(=O)O": 7,
    "CCCC(=O)O": 7,
    "OC(=O)c1ccccc1": 0,
    "OC(=O)c1ccc(C)cc1": 0,
    "OC(=O)c1ccc(F)cc1": 1,
    "CC(C)(C)C(=O)O": -12,
    "CCC(C)(C)C(=O)O": -13,
}
AMINES = {
    "NCCC": 15,
    "NCCCC": 15,
    "NCc1ccccc1": 14,
    "Nc1ccccc1": -5,
    "Nc1ccc(C)cc1": -4,
    "Nc1ccc(OC)cc1": -3,
    "Nc1ccccn1": -20,
    "Nc1ccc(C)cn1": -19,
}
ACTIVATORS = {"HATU": 20, "PyBOP": 5, "EDC": -5, "DCC": -15}


def curated(records, kinds=("fingerprints", "descriptors", "graphs")):
    rows = curate(from_records(records), Chemistry.load())
    assert rows["error"].null_count() == len(rows)
    return featurize(rows.with_columns(id=pl.format("row-{}", pl.int_range(pl.len()))), kinds)


def table():
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "reaction": f"{acid}.{amine}",
            "activator": activator,
            "solvent": "DMF",
            "yield_percent": 50 + ACIDS[acid] + AMINES[amine] + ACTIVATORS[activator] + rng.normal(0, 1),
            "yield_basis": "area percent",
        }
        for acid, amine, activator in product(ACIDS, AMINES, ACTIVATORS)
    )


@cache
def rows():
    measured = table()
    stated = measured.drop("yield_percent", "yield_basis").to_dicts()
    return curated(stated).with_columns(measured["yield_percent", "yield_basis"])

"""Reasons to reject a row whose chemistry is sound."""

from collections import Counter
from functools import lru_cache

import polars as pl
from rdkit import Chem, rdBase

from rxnpkg.data.readers.source import STATED_PRODUCT
from rxnpkg.data.schema import ROLES
from rxnpkg.settings.data import Prepare

_DISAGREES = (
    "the reaction's product is not the one in the product column: "
    "to use the columns, name them with --column reactant=HEADER"
)


def apply(rows: pl.DataFrame, settings: Prepare) -> pl.DataFrame:
    """Curated rows, with an `error` on those that contradict themselves or fail one of the filters."""
    solvents = pl.col("solvent").list.len().fill_null(0)
    reagents = pl.sum_horizontal(pl.col(role).list.len().fill_null(0) for role in ROLES if role != "solvent")
    reasons = {_DISAGREES: pl.lit(_disagreements(rows))}
    if settings.require_yield:
        reasons["no yield (--require-yield)"] = pl.col("yield_percent").is_null()
    if settings.require_conditions:
        reasons["no conditions (--require-conditions)"] = reagents + solvents == 0
    if settings.require_solvent:
        reasons["no solvent (--require-solvent)"] = solvents == 0
    for name, count, most in (
        ("reactants", pl.col("substrates").list.len(), settings.max_reactants),
        ("reagents", reagents, settings.max_reagents),
        ("solvents", solvents, settings.max_solvents),
    ):
        if most is not None:
            reasons[f"more than {most} {name} (--max-{name})"] = count > most
    failures = (pl.when(fails).then(pl.lit(reason)) for reason, fails in reasons.items())
    return rows.with_columns(pl.coalesce("error", *failures)).drop(STATED_PRODUCT)


def _disagreements(rows: pl.DataFrame) -> pl.Series:
    """Compares heavy atoms only, so that a salt, a tautomer or lost stereochemistry is no disagreement."""
    if rows[STATED_PRODUCT].null_count() == rows.height:
        return pl.repeat(False, rows.height, eager=True)
    differs = []
    for stated, product in rows.select(STATED_PRODUCT, "product").iter_rows():
        ours, theirs = _formulas(product or ""), _formulas(stated or "")
        differs.append(bool(ours and theirs and ours.isdisjoint(theirs)))
    return pl.Series(differs, dtype=pl.Boolean)


@lru_cache(maxsize=10_000)
def _formulas(smiles: str) -> set[frozenset[tuple[int, int]]]:
    """The heavy atoms of each fragment; nothing for a name or a code."""
    with rdBase.BlockLogs():
        molecule = Chem.MolFromSmiles(smiles, sanitize=False) if " " not in smiles else None
    if molecule is None:
        return set()
    elements = [atom.GetAtomicNum() for atom in molecule.GetAtoms()]
    return {
        frozenset(Counter(elements[i] for i in fragment if elements[i] > 1).items())
        for fragment in Chem.GetMolFrags(molecule)
    }

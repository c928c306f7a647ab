"""The columns of a dataset, and of the raw rows that readers hand to curation."""

import polars as pl

ROLES = ("metal", "ligand", "base", "solvent", "additive", "activator")

YIELD_BASES = ("isolated", "area percent", "patent", "unknown")

# Conditions that are numbers. `<role>_equiv` sums the equivalents of the role's reagents.
QUANTITIES = (
    "temperature_c",
    "time_h",
    "pressure_bar",
    "concentration_m",
    *(f"{role}_equiv" for role in ROLES if role != "solvent"),
)

# Columns that pass through curation as they are, null where the input says nothing.
RECORDED: dict[str, pl.DataType] = {
    **{name: pl.Float64() for name in QUANTITIES},
    "co_gas": pl.Boolean(),
    "yield_percent": pl.Float64(),
    "yield_basis": pl.String(),
    "source": pl.String(),
    "year": pl.Int32(),
}

# A reagent as a file states it: by name, by structure or by both, with or without a role.
STATED_REAGENT = pl.Struct(
    {"name": pl.String(), "smiles": pl.String(), "role": pl.String(), "equivalents": pl.Float64()}
)

RAW: dict[str, pl.DataType] = {
    "id": pl.String(),
    # Reaction SMILES as written, or the substrates alone.
    "reaction": pl.String(),
    "family": pl.String(),
    "reagents": pl.List(STATED_REAGENT),
    **RECORDED,
    "error": pl.String(),
}

DATASET: dict[str, pl.DataType] = {
    "id": pl.String(),
    # Canonical `reactants>>products`.
    "reaction": pl.String(),
    "family": pl.String(),
    # Reagent names, sorted. An empty list is "none used"; null is "not recorded".
    **{role: pl.List(pl.String()) for role in ROLES},
    **RECORDED,
    # What models read: canonical SMILES without counter-ions, the substrates in their template's order.
    "substrates": pl.List(pl.String()),
    "product": pl.String(),
    # The reacting atoms of each substrate, then of the product, as positions in those SMILES.
    "centres": pl.List(pl.List(pl.Int16())),
}

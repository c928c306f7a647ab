"""Which rows repeat another, decided on hashes so that millions of rows fit in memory."""

from collections.abc import Sequence

import polars as pl

from rxnpkg.data.schema import QUANTITIES, ROLES


def keys(user_columns: Sequence[str]) -> list[pl.Expr]:
    """Hashes of a row's `experiment` and, where it has a yield, of its `measurement`.

    Replicates can give equal yields, so a row stays if the user's columns (a well, a date) or its source set
    it apart. So does its id, where equal yields are to be expected: in a screen, and at zero. Nothing sets a
    patent's row apart, as one experiment is printed in every patent of its family.
    """
    own = pl.col("yield_basis") != "patent"
    experiment = [pl.col("reaction", *QUANTITIES, "co_gas"), pl.col(ROLES).list.join("\n")]
    if user_columns:
        theirs = pl.selectors.by_name(user_columns)
        said = own & pl.any_horizontal(theirs.is_not_null())
        experiment.append(pl.when(said).then(pl.struct(theirs).hash()).alias("theirs"))
    may_coincide = (pl.col("yield_basis") == "area percent") | (pl.col("yield_percent") == 0)
    measurement = pl.struct(
        "yield_percent", "yield_basis", pl.when(own).then("source"), pl.when(own & may_coincide).then("id")
    )
    return [
        pl.struct(experiment).hash().alias("experiment"),
        pl.when(pl.col("yield_percent").is_not_null()).then(measurement.hash()).alias("measurement"),
    ]


def merge(index: pl.DataFrame) -> pl.DataFrame:
    """For rows of `keys`, `id`, `source` and `year`: whether each is `kept`, and the id that it ends up under.

    A row without a yield joins the first with one. A kept row inherits the source and year that it lacks.
    """
    position, measured = pl.col("position"), pl.col("measurement").is_not_null()
    first_alike = position.min().over("experiment", "measurement")
    first_measured = pl.when(measured).then(position).min().over("experiment")
    index = (
        index.with_row_index("position")
        .with_columns(into=pl.when(measured).then(first_alike).otherwise(first_measured.fill_null(first_alike)))
        .with_columns(kept=pl.col("into") == position)
    )
    inherited = []
    for name in ("source", "year"):
        donor = pl.when(pl.col(name).is_not_null()).then(position).min().over("into")
        inherited.append(pl.coalesce(name, pl.col(name).gather(donor)))
    kept = index.filter("kept")
    ids = _unique(kept["id"])
    return index.select("kept", *inherited, id=ids.gather(kept["position"].search_sorted(index["into"])))


def _unique(ids: pl.Series) -> pl.Series:
    """The second `plate 1` becomes `plate 1#2`."""
    while not (first := ids.is_first_distinct()).all():
        times = pl.int_range(1, pl.len() + 1).over("id")
        numbered = pl.when(first).then("id").otherwise(pl.format("{}#{}", "id", times))
        ids = ids.to_frame("id").select(numbered).to_series()
    return ids

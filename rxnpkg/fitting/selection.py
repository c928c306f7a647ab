"""`rxn select`: from two lists of substrates to the pairs worth screening."""

import logging
from typing import Any

import polars as pl
from matplotlib.figure import Figure

from rxnpkg import pages, storage
from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.data import library
from rxnpkg.data.dataset import Dataset
from rxnpkg.data.spreadsheets import append_csv
from rxnpkg.errors import RxnError
from rxnpkg.features import diversity
from rxnpkg.settings.selection import Select

log = logging.getLogger(__name__)

_KIND = "selection"
_SIDES = ("first", "second")
_MOST_REFERENCE = 100_000  # products, of which a larger reference gives a sample


def run(settings: Select) -> pl.DataFrame:
    """The rows of `selected.csv`, which `rxn predict` and `rxn prepare` can read."""
    chemistry = Chemistry.load([settings.family] if settings.family else [])
    lists = {side: library.read_molecules(getattr(settings, side), settings.column) for side in _SIDES}
    first, second = (rows["parent"].drop_nulls().unique().sort().to_list() for rows in lists.values())
    family = (
        chemistry.family(settings.family) if settings.family else library.likeliest_family(chemistry, first, second)
    )
    reference = _reference(settings, family.name)

    out = storage.location(settings.out)
    choices = settings.model_dump(include={"count", "clusters", "strata", "components", "seed"})
    key = storage.digest([rows.rows() for rows in lists.values()], family.model_dump(), reference, choices)
    storage.already_made(out, _KIND, key, settings.overwrite)

    products = library.enumerate_products(family, first, second)
    charted = diversity.chart(
        products["product"].to_list(), reference, settings.components, settings.clusters, settings.seed
    )
    products = diversity.draw(products.hstack(charted[: len(products)]), settings.count, settings.strata, settings.seed)
    selected = _as_listed(products.filter("selected").sort("cluster", "stratum", "product"), lists, family.name)
    if len(selected) < settings.count:
        log.warning("Only %d products are left to choose from, so all are selected", len(selected))
    if unused := _unused(lists, products, family.name):
        log.warning("%d rows of the lists make no product: the report says why", len(unused))

    counts = {"products": len(products), "reference": len(reference), "outliers": products["outlier"].sum()}
    counts |= {"selected": len(selected)} | {side: selected[side].n_unique() for side in _SIDES}
    clusters = products.group_by("cluster").agg(pl.len(), pl.col("outlier", "selected").sum()).sort("cluster").rows()
    drawn = pages.picture(_map(products, charted[len(products) :]))
    with storage.staged(out) as stage:
        with (stage / "selected.csv").open("wb") as file:
            append_csv(file, selected)
        products.write_parquet(stage / "products.parquet")
        report = pages.render(
            "selection.html", family=family.title, counts=counts, clusters=clusters, unused=unused, map=drawn
        )
        (stage / "report.html").write_text(report, encoding="utf-8")
        storage.write_json(stage / storage.MANIFEST, {"kind": _KIND, "format_version": 1, "key": key, "counts": counts})
    log.info("Selected %d of %s products: %s", len(selected), f"{len(products):,}", out / "selected.csv")
    return selected


def _reference(settings: Select, family: str) -> list[str]:
    if settings.reference is None:
        return []
    if storage.location(settings.reference).is_dir():
        found = Dataset.open(settings.reference).scan().filter(family=family).select("product").collect().to_series()
        if found.is_empty():
            raise RxnError(f"{settings.reference} has no {family} reactions")
    else:
        found = library.read_molecules(settings.reference, settings.reference_column or settings.column)["parent"]
        if found.has_nulls():
            log.warning("%d rows of the reference are unreadable, and are left out", found.null_count())
    found = found.drop_nulls().unique().sort()
    return found.sample(min(len(found), _MOST_REFERENCE), seed=settings.seed).to_list()


def _as_listed(chosen: pl.DataFrame, lists: dict[str, pl.DataFrame], family: str) -> pl.DataFrame:
    """With each substrate as its list writes it, salt and all, and where to find it there."""
    columns: dict[str, pl.Series] = {}
    for side, rows in lists.items():
        listed = chosen[[side]].join(
            rows.unique("parent", keep="first"), left_on=side, right_on="parent", maintain_order="left"
        )
        columns |= {side: listed["smiles"], f"{side}_row": listed["row"], f"{side}_id": listed["id"]}
    reaction = pl.format("{}.{}>>{}", "first", "second", "product")
    return chosen.select(reaction=reaction, family=pl.lit(family), **columns).hstack(chosen["cluster", "stratum"])


def _unused(lists: dict[str, pl.DataFrame], products: pl.DataFrame, family: str) -> list[dict[str, Any]]:
    why = pl.col("error").fill_null(f"it makes no new {family} product with any of the other list")
    return [
        row | {"list": side}
        for side, rows in lists.items()
        for row in rows.join(products, left_on="parent", right_on=side, how="anti").with_columns(why).to_dicts()
    ]


def _map(products: pl.DataFrame, reference: pl.DataFrame) -> Figure:
    figure = Figure(figsize=(7, 5.5))
    axes = figure.subplots()
    inside = products.filter(~pl.col("outlier"))
    layers: list[tuple[str, pl.DataFrame, dict[str, Any]]] = [
        ("Products, by cluster", inside, {"c": inside["cluster"], "cmap": "tab10", "s": 8, "alpha": 0.35}),
        ("Reference", reference, {"c": "#7b8794", "s": 4, "alpha": 0.3}),
        ("Outliers", products.filter("outlier"), {"c": "#d99a00", "s": 16, "marker": "X"}),
        ("Selected", products.filter("selected"), {"c": "#1c2733", "s": 20}),
    ]
    for label, rows, style in layers:
        if len(rows):
            axes.scatter(rows["x"], rows["y"], label=label, linewidths=0, **style)
    axes.set(xlabel="First principal component", ylabel="Second principal component")
    axes.legend(frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4)
    return figure

"""A dataset's `report.html`."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from rdkit import Chem
from rdkit.Chem import Descriptors

from rxnpkg import pages
from rxnpkg.data.assembly import Tally
from rxnpkg.data.inputs import Inputs
from rxnpkg.data.schema import ROLES

# Those of Ryou et al. 2020, section S4, under RDKit's names.
DESCRIPTORS = (
    "MolWt",
    "MolLogP",
    "TPSA",
    "HeavyAtomCount",
    "NumHeteroatoms",
    "NumValenceElectrons",
    "NumHAcceptors",
    "NumHDonors",
    "NumRotatableBonds",
    "RingCount",
    "NumAromaticHeterocycles",
    "NumAromaticCarbocycles",
    "NumSaturatedHeterocycles",
    "NumSaturatedCarbocycles",
    "FractionCSP3",
    "qed",
)
_SAMPLE = 500
_LABELS_SHOWN = 12


def notes(inputs: Inputs, tally: Tally) -> list[str]:
    """What the user should know of how the input was read."""
    found = []
    for source in inputs.sources:
        for header, factor in source.layout.yield_factors.items():
            if factor != 1:
                found.append(f"{source.name}: the yields in {header!r} were read as fractions (0.55 is 55%)")
        for header, cells in source.layout.unread.items():
            examples = ", ".join(repr(cell) for cell, _ in cells.most_common(4))
            found.append(
                f"{source.name}: unreadable or out of range in {header!r}, so left empty: "
                f"{cells.total():,} (such as {examples})"
            )
    if inputs.settings.limit == tally.counts["input"]:
        found.append(f"Only the first {inputs.settings.limit:,} rows were read (--limit)")
    if tally.without_yield:
        found.append(f"Kept rows without a yield: {tally.without_yield:,} of {tally.kept:,}")
    if tally.ambiguous:
        found.append(f"Rows that state no product and could give several, of which one is used: {tally.ambiguous:,}")
    if tally.unknown_reagents:
        found.append(f"Reagents not in the dictionary, kept as they are: {len(tally.unknown_reagents):,}")
    return found


def write(folder: Path, inputs: Inputs, tally: Tally) -> None:
    rows = pl.scan_parquet(sorted((folder / "reactions").iterdir()), glob=False, hive_partitioning=False)
    mappings: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for source in inputs.sources:
        used = tuple((h, f"{m.kind} {m.part} {m.unit}".strip()) for h, m in source.layout.meanings.items())
        mappings.setdefault(used, []).append(source.name)
    sampled, descriptors = _descriptors(rows, tally.kept)
    page = pages.render(
        "dataset.html",
        tally=tally,
        notes=notes(inputs, tally),
        credits=inputs.credits,
        mappings=mappings,
        yields=_yields(rows),
        labels=_labels(rows),
        sampled=sampled,
        descriptors=descriptors,
    )
    (folder / "report.html").write_text(page, encoding="utf-8")


def _yields(rows: pl.LazyFrame) -> list[dict[str, Any]]:
    """Each family and basis has its own distribution: they are not comparable."""
    measured = rows.select("family", "yield_basis", "yield_percent").drop_nulls().collect()
    groups = measured.partition_by("family", "yield_basis", as_dict=True)
    return [
        {"family": family, "basis": basis, **_summary(group["yield_percent"].to_numpy(), (0, 100))}
        for (family, basis), group in sorted(groups.items())
    ]


def _labels(rows: pl.LazyFrame) -> dict[str, dict[str, list[tuple[str, int]]]]:
    labels: dict[str, dict[str, list[tuple[str, int]]]] = {}
    for role in ROLES:
        names = pl.col(role)
        counts = (
            rows.select(
                "family",
                name=pl.when(names.list.len() == 0).then(["none used"]).otherwise(names.fill_null(["not recorded"])),
            )
            .explode("name")
            .group_by("family", "name")
            .len()
            .sort("family", "len", "name", descending=[False, True, False])
            .collect(engine="streaming")
        )
        for (family,), group in counts.partition_by("family", as_dict=True).items():
            ranked = group.select("name", "len").rows()
            shown, rest = ranked[:_LABELS_SHOWN], ranked[_LABELS_SHOWN:]
            if rest:
                shown.append((f"{len(rest):,} more", sum(count for _, count in rest)))
            if len(shown) > 1 or shown[0][0] not in ("none used", "not recorded"):
                labels.setdefault(family, {})[role] = shown
    return labels


def _descriptors(rows: pl.LazyFrame, count: int) -> tuple[int, dict[str, dict[str, Any]]]:
    spaced = rows.select("product").gather_every(max(1, count // 20_000)).collect().to_series()
    products = spaced.drop_nulls().unique(maintain_order=True)
    sample = products.sample(min(_SAMPLE, len(products)), seed=0)
    molecules = [molecule for smiles in sample if (molecule := Chem.MolFromSmiles(smiles))]
    if not molecules:
        return 0, {}
    return len(molecules), {
        name: _summary(np.array([getattr(Descriptors, name)(molecule) for molecule in molecules], float))
        for name in DESCRIPTORS
    }


def _summary(values: np.ndarray, span: tuple[float, float] | None = None) -> dict[str, Any]:
    low, first, median, last, high = np.percentile(values, [0, 1, 50, 99, 100])
    heights, _ = np.histogram(values, 20, span or (first, last))
    return {
        "count": len(values),
        "figures": [low, median, values.mean(), high],
        "bars": (heights / max(1, heights.max())).round(3).tolist(),
    }

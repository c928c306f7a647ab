"""Writes a bundle around a fitted model."""

from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl

from rxnpkg import storage
from rxnpkg.fitting.task import Fitted, Scored
from rxnpkg.inference import bundle


def write_scores(folder: Path, scored: Scored) -> None:
    storage.write_json(folder / "metrics.json", scored.metrics)
    (folder / "report.html").write_text(scored.report, encoding="utf-8")


def write_bundle(folder: Path, fitted: Fitted, rows: pl.DataFrame, seen: pl.DataFrame, about: dict[str, Any]) -> None:
    """Everything but `model/`, which the task has written."""
    write_scores(folder, fitted)
    rows.write_parquet(folder / bundle.ROWS)
    seen.write_parquet(folder / bundle.SEEN, compression="uncompressed")
    fitted.held_out.write_parquet(folder / bundle.HELD_OUT)
    manifest = {
        "kind": bundle.KIND,
        "format_version": bundle.FORMAT_VERSION,
        "rxnpkg_version": version("rxnpkg"),
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "rows": len(rows),
        "families": dict(rows["family"].value_counts().sort("family").iter_rows()),
        "options": fitted.options,
    }
    storage.write_json(folder / storage.MANIFEST, manifest | about | fitted.manifest)

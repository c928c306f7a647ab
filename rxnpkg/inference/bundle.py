"""A trained model's folder, which holds all that prediction needs.

manifest.json   what it is and what it was made from
metrics.json    held-out scores; report.html shows them
rows.parquet    the rows it learnt from, with their fingerprints: its precedents and its domain
held_out.parquet  how well each test row was predicted, to compare it with a later model
seen.parquet    hashes of all that it learnt from, to tell which rows can test it
model/          what the model learnt, as JSON, safetensors, Parquet, XGBoost's format or skops
"""

from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import polars as pl
from upath import UPath

from rxnpkg import storage
from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.data.schema import QUANTITIES, ROLES
from rxnpkg.errors import RxnError
from rxnpkg.features.similarity import Index
from rxnpkg.models import catalog

KIND = "model"
FORMAT_VERSION = 1
ROWS = "rows.parquet"
HELD_OUT = "held_out.parquet"
SEEN = "seen.parquet"

_CLASSES = {
    "conditions": "rxnpkg.inference.conditions:ConditionBundle",
    "yield": "rxnpkg.inference.yields:YieldBundle",
}
_PRECEDENT = ("id", "reaction", "source", *ROLES, "yield_percent", "yield_basis", *QUANTITIES)

Neighbours = tuple[np.ndarray, np.ndarray]  # positions in `Bundle.rows` and similarities, both [queries, k]


class Bundle:
    """Its methods take curated rows without errors, featurized with `features`."""

    def __init__(self, location: UPath, manifest: dict[str, Any]) -> None:
        self.location = location
        self.folder = storage.local_copy(location)
        self.manifest = manifest

    def __repr__(self) -> str:
        return f"<Bundle {self.location}: {self.manifest['model']} for {self.task}>"

    @staticmethod
    def open(place: str | Path | UPath) -> "Bundle":
        """The bundle at a path or URL, as its task's subclass. The model itself loads on first use."""
        location = storage.location(place)
        manifest = storage.read_manifest(location, KIND, FORMAT_VERSION)
        kind = resolve_name(_CLASSES[manifest["task"]]) if manifest["task"] in _CLASSES else Bundle
        return kind(location, manifest)

    @property
    def task(self) -> str:
        """`conditions`, `yield`, or `pretraining` for an encoder that answers nothing by itself."""
        return self.manifest["task"]

    @property
    def families(self) -> list[str]:
        return list(self.manifest["families"])

    @cached_property
    def metrics(self) -> dict[str, Any]:
        return storage.read_json(self.folder / "metrics.json")

    @cached_property
    def chemistry(self) -> Chemistry:
        return Chemistry.load(additions=[self.manifest["chemistry"]])

    @cached_property
    def rows(self) -> pl.DataFrame:
        return pl.read_parquet(self.folder / ROWS, glob=False).rechunk()

    @cached_property
    def model(self) -> Any:
        if self.task not in _CLASSES:
            raise RxnError(f"{self.folder} is a pretrained encoder: give it to `rxn train --pretrained`")
        model = catalog.create(self.task, self.manifest["model"], self.manifest["options"], self.chemistry)
        model.load(self.folder / "model")
        return model

    @property
    def features(self) -> tuple[str, ...]:
        return ("fingerprints", *self.model.features)

    @cached_property
    def _index(self) -> Index:
        return Index(self.rows)

    def neighbours(self, rows: pl.DataFrame, k: int = 5) -> Neighbours:
        return self._index.nearest(rows, k)

    def precedents(self, neighbours: Neighbours, most: int | None = None) -> list[list[dict[str, Any]]]:
        """The neighbours as the answer shows them. Quantities that no row has are left out."""
        positions, similarities = (each[:, :most] for each in neighbours)
        shown = [c for c in _PRECEDENT if c not in QUANTITIES or self.rows[c].null_count() < len(self.rows)]
        found = self.rows[shown][positions.ravel()]
        found.insert_column(3, pl.Series("similarity", similarities.ravel().astype(float).round(3)))
        records, k = found.to_dicts(), positions.shape[1]
        return [records[start : start + k] for start in range(0, len(records), k)]

"""`rxn evaluate`: a model's scores on other data."""

import logging
from typing import Any

import polars as pl

from rxnpkg import storage
from rxnpkg.cluster.features import FeatureStore
from rxnpkg.data.dataset import Dataset
from rxnpkg.errors import RxnError
from rxnpkg.fitting.seen import unseen
from rxnpkg.fitting.task import task_named
from rxnpkg.fitting.writing import write_scores
from rxnpkg.inference.registry import resolve
from rxnpkg.settings.training import Evaluate

log = logging.getLogger(__name__)

_KIND = "evaluation"


def run(settings: Evaluate) -> dict[str, Any]:
    """The content of `metrics.json`."""
    bundle, dataset = resolve(settings.model)[1], Dataset.open(settings.dataset)
    features = bundle.features
    out = storage.location(settings.out) if settings.out else None
    key = storage.digest(bundle.manifest["key"], dataset.manifest["digest"], settings.basis)
    if out is not None:
        storage.already_made(out, _KIND, key, settings.overwrite)

    families = [name for name in bundle.families if name in dataset.manifest["families"]]
    if not families:
        raise RxnError(f"The model knows {', '.join(bundle.families)} reactions, and {dataset.location} has none")
    if others := [name for name in dataset.manifest["families"] if name not in families]:
        log.info("Leaving out the families that the model does not know: %s", ", ".join(others))
    store = FeatureStore(dataset, families if others else ())
    task = task_named(bundle.task, bundle.chemistry)
    rows: pl.DataFrame = store.attach(task.usable(store.rows, settings.basis), features)
    scored = task.evaluate(bundle, rows)
    if seen := int((~unseen(rows, bundle)).sum()):
        log.warning("The model learnt from %d of these %d rows, so its scores on them flatter it", seen, len(rows))
    scored.metrics["rows_seen_in_training"] = seen
    if out is not None:
        with storage.staged(out) as stage:
            write_scores(stage, scored)
            storage.write_json(stage / storage.MANIFEST, {"kind": _KIND, "format_version": 1, "key": key})
    return scored.metrics

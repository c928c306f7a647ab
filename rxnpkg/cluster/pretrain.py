"""`rxn pretrain`: an encoder for `rxn train --pretrained`, from conditions or from masked tokens."""

import logging
from contextlib import suppress

import numpy as np
import polars as pl

from rxnpkg import storage
from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.cluster import train
from rxnpkg.cluster.features import FeatureStore
from rxnpkg.data import splits
from rxnpkg.data.dataset import Dataset
from rxnpkg.errors import RxnError
from rxnpkg.fitting import seen
from rxnpkg.fitting.conditions import Conditions
from rxnpkg.fitting.writing import write_bundle
from rxnpkg.inference.bundle import KIND, Bundle
from rxnpkg.settings.training import Pretrain

log = logging.getLogger(__name__)

_FROM_TOKENS = ("bert", "t5")


def run(settings: Pretrain) -> Bundle:
    model, out = settings.model, storage.location(settings.out)
    store = FeatureStore(Dataset.open(settings.dataset), settings.family)
    excluded = [Dataset.open(place) for place in settings.exclude]
    asked = settings.model_dump(exclude={"dataset", "out", "overwrite", "exclude"})
    key = storage.digest(store.key, asked, [dataset.manifest["digest"] for dataset in excluded])
    if storage.already_made(out, KIND, key, settings.overwrite):
        log.info("%s already holds this encoder", out)
        return Bundle.open(out)

    task = Conditions(Chemistry.load(additions=[store.dataset.manifest["chemistry"]]))
    options = settings.option | ({"epochs": settings.epochs} if settings.epochs else {})
    rows = store.rows
    if store.is_sampled:
        log.info("Pretraining on a sample of %s of the %s rows", f"{len(rows):,}", f"{store.total:,}")
    if model not in _FROM_TOKENS:
        rows = task.usable(rows)
        rows = _without(rows, _held_out_later(rows, settings.seed))
    for dataset in excluded:
        rows = _without(rows, dataset.scan().select("product").collect().to_series())
    if settings.limit and settings.limit < len(rows):
        rows = rows.sample(settings.limit, seed=settings.seed)

    checkpoints = train.checkpoints(key, out)
    log.info("Pretraining %s on %s rows", model, f"{len(rows):,}")
    with train.context_for(settings, checkpoints) as context, storage.staged(out) as stage:
        (stage / "model").mkdir()
        if model not in _FROM_TOKENS:
            featurized = store.attach(rows, ["fingerprints", *task.create(model, options).features])
            fitted = task.pretrain(model, options, featurized, context, stage / "model")
        else:
            from rxnpkg.fitting.masked_tokens import pretrain

            fitted = pretrain(model, options, rows, context, stage / "model", task.chemistry)
        about = train.about(store, settings, context) | {"key": key, "task": "pretraining", "model": model}
        write_bundle(stage, fitted, rows["family", "reaction"], seen.record([rows]), about)
    storage.remove(checkpoints)
    return Bundle.open(out)


def _held_out_later(rows: pl.DataFrame, seed: int) -> pl.Series:
    """The products that `rxn train` would hold out of each family, which must stay new to the encoder."""
    products = [rows["product"].clear()]
    for family in rows.partition_by("family"):
        with suppress(RxnError):  # too small a family to train on
            (fold,) = splits.split(family, "product", seed).folds
            products.append(family["product"][np.concatenate([fold.validation, fold.test])])
    return pl.concat(products)


def _without(rows: pl.DataFrame, products: pl.Series) -> pl.DataFrame:
    return rows.filter(~pl.col("product").is_in(products.implode()))

"""What `--pretrained` names, and keeping the rows it has seen out of the scores."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from rxnpkg import storage
from rxnpkg.data.schema import ROLES
from rxnpkg.data.splits import Fold, Split
from rxnpkg.errors import RxnError
from rxnpkg.inference.bundle import Bundle
from rxnpkg.inference.registry import resolve

log = logging.getLogger(__name__)

SEEN = ("reaction", "product", *ROLES)  # what a bundle has to keep of its rows for `unseen`


def find(reference: str) -> Bundle | None:
    """One of our bundles, or `None` for a folder or hub name that the model has to make sense of."""
    try:
        return resolve(reference)[1]
    except RxnError:
        if (storage.location(reference) / storage.MANIFEST).exists():
            raise
        return None


def place(reference: str, bundle: Bundle | None) -> str:
    if bundle is not None:
        return str(bundle.folder)
    return str(folder.absolute()) if (folder := Path(reference).expanduser()).exists() else reference


def unseen(rows: pl.DataFrame, bundle: Bundle, by_product: bool) -> np.ndarray:
    """Which rows a bundle never learnt from: neither their product, or else not that very experiment."""
    key = pl.col("product")
    if not by_product:
        key = pl.concat_str("reaction", *(pl.col(role).list.join(";").fill_null("?") for role in ROLES), separator="|")
    return ~rows.select(key.is_in(bundle.rows.select(key).to_series().implode())).to_series().to_numpy()


def without_seen(split: Split, rows: pl.DataFrame, bundle: Bundle) -> Split:
    """Moves the held-out rows that `bundle` learnt from into training."""
    new = unseen(rows, bundle, by_product=split.name == "product")
    folds, moved = [], 0
    for fold in split.folds:
        held_out = np.concatenate([fold.validation, fold.test])
        moved += int((~new[held_out]).sum())
        validation, test = fold.validation[new[fold.validation]], fold.test[new[fold.test]]
        if not len(validation) or not len(test):
            raise RxnError(
                "The pretrained model has learnt from the rows that would be held out, so no score would be "
                "honest: pretrain with --exclude DATASET, or with the same --seed"
            )
        folds.append(Fold(np.sort(np.concatenate([fold.train, held_out[~new[held_out]]])), validation, test))
    if moved:
        log.info("%d held-out rows were among the pretrained model's own, and train instead", moved)
    return replace(split, folds=folds)

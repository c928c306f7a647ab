"""What `--pretrained` names, and keeping the rows it has seen out of the scores."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from rxnpkg import storage
from rxnpkg.data.splits import Fold, Split
from rxnpkg.errors import RxnError
from rxnpkg.fitting.seen import unseen
from rxnpkg.inference.bundle import Bundle
from rxnpkg.inference.registry import resolve

log = logging.getLogger(__name__)


def find(reference: str) -> Bundle | None:
    """One of our bundles, or `None` for a folder or hub name that the model has to make sense of."""
    try:
        return resolve(reference)[1]
    except RxnError:
        if (storage.location(reference) / storage.MANIFEST).exists():
            raise
        return None


def identity(place: str, bundle: Bundle | None) -> object:
    """What changes when the pretrained model does."""
    if bundle is not None:
        return bundle.manifest["key"]
    return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(Path(place).glob("*"))]


def place(reference: str, bundle: Bundle | None) -> str:
    if bundle is not None:
        return str(bundle.folder)
    return str(folder.absolute()) if (folder := Path(reference).expanduser()).exists() else reference


def without_seen(split: Split, rows: pl.DataFrame, bundle: Bundle) -> Split:
    """Moves the held-out rows that are not new to `bundle` into training."""
    for strictness in (split.name, "random"):
        new = unseen(rows, bundle, strictness)
        if all(new[fold.validation].any() and new[fold.test].any() for fold in split.folds):
            break
    else:
        raise RxnError(
            "The pretrained model has learnt from the rows that would be held out, so no score would be "
            "honest: pretrain with --exclude DATASET, or with the same --seed"
        )
    note = split.note
    if strictness != split.name:
        note = "The pretrained model knows these substrates, so the test rows are new to it only in their conditions."
        log.warning(note)
    folds, moved = [], 0
    for fold in split.folds:
        held_out = np.concatenate([fold.validation, fold.test])
        moved += len(seen := held_out[~new[held_out]])
        folds.append(Fold(np.union1d(fold.train, seen), *(part[new[part]] for part in (fold.validation, fold.test))))
    if moved:
        log.info("%d held-out rows are not new to the pretrained model, and train instead", moved)
    return replace(split, folds=folds, note=note)

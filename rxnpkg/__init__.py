"""Reaction conditions and yields.

Each function takes the settings of the `rxn` command of its name, as keywords: `rxn train --help` lists them.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from rxnpkg import process
from rxnpkg.errors import RxnError
from rxnpkg.verbs import VERBS

if TYPE_CHECKING:
    import os

    from upath import UPath

    from rxnpkg.cluster.scoring import Written
    from rxnpkg.cluster.tune import Sweep
    from rxnpkg.data.dataset import Dataset
    from rxnpkg.inference.bundle import Bundle
    from rxnpkg.inference.predictor import Predictor

    Place = str | os.PathLike[str]

process.set_environment()

__all__ = ["RxnError", "evaluate", "fetch", "load", "predict", "prepare", "pretrain", "select", "train", "tune"]


def fetch(name: str, **settings: Any) -> UPath:
    """Downloads and checks a public set."""
    return VERBS["fetch"](name=name, **settings)


def prepare(inputs: Place | list[Place], out: Place, **settings: Any) -> Dataset:
    """Turns reaction files into a clean dataset."""
    return VERBS["prepare"](inputs=inputs, out=out, **settings)


def train(dataset: Place | Dataset, task: str, out: Place, **settings: Any) -> Bundle:
    """Trains a model, scores it on held-out rows, and writes one that learnt from all rows."""
    return VERBS["train"](dataset=dataset, task=task, out=out, **settings)


def pretrain(dataset: Place | Dataset, model: str, out: Place, **settings: Any) -> Bundle:
    """Trains an encoder for `train(pretrained=...)` to start from."""
    return VERBS["pretrain"](dataset=dataset, model=model, out=out, **settings)


def tune(dataset: Place | Dataset, task: str, name: str, **settings: Any) -> Sweep:
    """Sweeps architectures and their settings, and registers the winner."""
    return VERBS["tune"](dataset=dataset, task=task, name=name, **settings)


def evaluate(model: Place | Bundle, dataset: Place | Dataset, **settings: Any) -> dict[str, Any]:
    """Scores a model on other data, beside the baselines."""
    return VERBS["evaluate"](model=model, dataset=dataset, **settings)


def predict(model: Place | Bundle, input: Place, out: Place, **settings: Any) -> Written:
    """Answers a file of any size into another, on all cores. `load` gives the answers as objects."""
    return VERBS["predict"](model=model, input=input, out=out, **settings)


def select(**settings: Any) -> Any:
    """Picks diverse substrate pairs for a new screen."""
    return VERBS["select"](**settings)


def load(*models: Place | Bundle) -> Predictor:
    """A predictor over these bundles or registered names, or else over the promoted models."""
    from rxnpkg.inference import predictor
    from rxnpkg.settings.base import as_text

    return predictor.load(*map(as_text, models))

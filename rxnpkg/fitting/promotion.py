"""Whether a new model should replace the one in service."""

import polars as pl

from rxnpkg.features.featurize import featurize
from rxnpkg.fitting.seen import unseen
from rxnpkg.fitting.task import Task
from rxnpkg.inference.bundle import HELD_OUT, Bundle

_LEAST_ROWS = 20
_SAME_TEST = ("rows_key", "split", "folds", "seed", "basis")


def verdict(new: Bundle, current: Bundle | None, task: Task) -> tuple[bool, str]:
    """Whether to promote, and why."""
    if new.manifest.get("beats_baseline") is False:
        return False, "it does not beat the mean on held-out rows"
    if current is None:
        return True, "no version is promoted yet"
    if current.task != new.task:
        return False, f"the current model predicts {current.task}"
    if all(new.manifest.get(key) == current.manifest.get(key) for key in _SAME_TEST):
        ours, theirs = headline(new), headline(current)
        return (
            ours >= theirs,
            f"{task.metric} on the same split is {ours:.3f}, and the current model's {theirs:.3f}",
        )

    # The shipped model has learnt from every row, so it is judged by its held-out twin's predictions.
    rows = new.rows.join(pl.read_parquet(new.folder / HELD_OUT, glob=False), on="id", suffix=" (held out)")
    rows = rows.filter(unseen(rows, current, new.manifest["split"]))
    if len(rows) < _LEAST_ROWS:
        return (
            False,
            f"only {len(rows)} held-out rows are new to the current model, too few to compare them on",
        )
    ours = rows[:, -1].to_numpy().mean()
    theirs = task.merits(current, featurize(rows, current.features)).mean()
    return bool(
        ours >= theirs
    ), f"on {len(rows)} rows new to both, its merit is {ours:.3f} and the current model's {theirs:.3f}"


def headline(bundle: Bundle) -> float:
    summary = bundle.metrics["summary"]
    score = summary["scores"][summary["model"]][summary["metric"]]
    return float("-inf") if score is None else score

"""Ways to hold rows out. Groups are placed by a hash of their content, whatever the order of the rows."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from rxnpkg.errors import RxnError

log = logging.getLogger(__name__)

MIN_ROWS = 10
_MIN_GROUPS = 5
_SMALL = 2000  # rows, below which a tenth is too few to score on
_PLENTY = 5000  # held-out rows, past which more only cost time

GROUPS = {
    "random": pl.col("id"),
    "product": pl.col("product"),
    "pair": pl.col("substrates").list.sort().list.join("."),
}
NEW_SUBSTRATES = ("partial", "full")
_PARTS = {"train": 0, "training": 0, "val": 1, "valid": 1, "validation": 1, "dev": 1, "test": 2}


class CannotSplit(RxnError):
    """The rows have too little variety for this split."""


@dataclass(frozen=True)
class Fold:
    """Row positions. With `partial` and `full`, rows of the other degree of novelty are in none of them."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Split:
    name: str
    folds: list[Fold]
    note: str | None = None  # why it is not the default


def check(name: str, columns: Sequence[str]) -> None:
    """Refuses a split that a dataset with these columns does not have."""
    if (column := column_of(name)) is not None and column not in columns:
        raise RxnError(
            f"There is no split or column called {column!r}. Splits: {', '.join([*GROUPS, *NEW_SUBSTRATES])}, "
            f"time, time:COLUMN, or one of the columns {', '.join(columns)}"
        )


def column_of(name: str) -> str | None:
    if name in GROUPS or name in NEW_SUBSTRATES:
        return None
    return "year" if name == "time" else name.removeprefix("time:")


def split(rows: pl.DataFrame, name: str, seed: int = 0, folds: int = 1) -> Split:
    check(name, rows.columns)
    if len(rows) < MIN_ROWS:
        raise RxnError(f"Training needs at least {MIN_ROWS} usable rows, and there are {len(rows)}")
    column = column_of(name)
    if name in NEW_SUBSTRATES:
        made = _by_substrate(rows, 1 + NEW_SUBSTRATES.index(name), seed, folds)
    elif column is None:
        made = _by_place(_places(rows.select(GROUPS[name]).to_series(), seed, name, folds), folds)
    elif column != name:
        made = _by_time(rows[column], folds)
    elif (parts := _stated_parts(rows[column])) is not None:
        if folds > 1:
            raise RxnError(f"The column {column!r} states one split, so it cannot give {folds} folds")
        made = [_as_stated(parts, rows["id"], seed)]
    else:
        made = _by_place(_places(_text(rows[column]), seed, column, folds), folds)
    for fold in made:
        for part, positions in vars(fold).items():
            if not len(positions):
                raise CannotSplit(f"The {name} split leaves no {part} rows")
    return Split(name, made)


def first_that_applies(rows: pl.DataFrame, names: Sequence[str], seed: int = 0, folds: int = 1) -> Split:
    refusals: list[str] = []
    for name in names:
        try:
            made = split(rows, name, seed, folds)
        except CannotSplit as refusal:
            refusals.append(str(refusal))
            continue
        if not refusals:
            return made
        note = f"{refusals[0]}, so the {name} split is used."
        log.info(note)
        return Split(name, made.folds, note)
    raise CannotSplit(refusals[-1])


def _text(column: pl.Series) -> pl.Series:
    joined = column.cast(pl.List(pl.String)).list.join(";") if column.dtype == pl.List else column
    return joined.cast(pl.String).fill_null("")


def _places(groups: pl.Series, seed: int, name: str, folds: int) -> np.ndarray:
    """Lays the groups out along [0, 1) in the order of their hashes, each as wide as its share of the rows."""
    counts = groups.rename("group").value_counts()
    if len(counts) < (least := max(_MIN_GROUPS, folds)):
        raise CannotSplit(f"The {name} split needs {least} groups, and these rows have {len(counts)}")
    hashes = [hashlib.blake2b(f"{seed} {group}".encode(), digest_size=8).digest() for group in counts["group"]]
    counts = counts[pl.Series(hashes).arg_sort()]
    if counts["count"].to_numpy().max() > len(groups) / (4 * least):
        # A few large groups would leave some parts empty, so each gets the same width.
        counts = counts.with_columns(count=1)
    starts = (counts["count"].cum_sum() - counts["count"]) / counts["count"].sum()
    return groups.replace_strict(counts["group"], starts).to_numpy()


def _stretches(places: np.ndarray, folds: int, share: float) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each fold, which places are its test stretch, and which the validation stretch after that."""
    share = max(share, 1 / len(np.unique(places)))
    width = share if folds == 1 else 1 / folds
    shifted = [(places + 1e-9 - number * width) % 1 for number in range(folds)]
    return [(at < width, (at >= width) & (at < width + share)) for at in shifted]


def _share(rows: int) -> float:
    return min(0.1, _PLENTY / rows) if rows >= _SMALL else 0.15


def _fold(train: np.ndarray, validation: np.ndarray, test: np.ndarray) -> Fold:
    return Fold(np.flatnonzero(train), np.flatnonzero(validation), np.flatnonzero(test))


def _by_place(places: np.ndarray, folds: int) -> list[Fold]:
    stretches = _stretches(places, folds, _share(len(places)))
    return [_fold(~test & ~validation, validation, test) for test, validation in stretches]


def _by_substrate(rows: pl.DataFrame, new: int, seed: int, folds: int) -> list[Fold]:
    """Holds substrates out of every row at once. A test row has exactly `new` that training never saw."""
    used = rows.select(substrate="substrates", slot=pl.int_ranges(pl.col("substrates").list.len()))
    used = used.with_row_index("row").explode("substrate", "slot")
    used = used.with_columns(pl.col("slot").min().over("substrate"))
    places = np.full(len(used), np.nan)  # a slot with too few substrates is never held out
    for slot in used["slot"].unique():
        here = (used["slot"] == slot).to_numpy()
        if (substrates := used["substrate"].filter(here)).n_unique() >= max(_MIN_GROUPS, folds):
            places[here] = _places(substrates, seed, "substrate", folds)

    def count(among: np.ndarray) -> np.ndarray:
        return np.bincount(used["row"].to_numpy(), among, len(rows))

    made = []
    # Two new substrates meet in few rows, so a single split holds out as many as one of five folds.
    for test, validation in _stretches(places, folds if folds > 1 else 5, 0.1)[:folds]:
        clear, validates = count(test) == 0, count(validation) > 0
        made.append(_fold(clear & ~validates, clear & validates, count(test) == new))
    return made


def _by_time(times: pl.Series, folds: int) -> list[Fold]:
    """Each fold is tested on a later period than it learns from. Rows with no date only train."""
    if not times.count():
        raise RxnError(f"No row has a value in {times.name!r}, so the rows cannot be split by time")
    if times.dtype == pl.String:
        try:
            numbers = times.cast(pl.Float64, strict=False)
            dated = numbers.null_count() > times.null_count()
            times = times.str.slice(0, 10).str.to_date("%Y-%m-%d") if dated else numbers
        except pl.exceptions.PolarsError:
            raise RxnError(f"The column {times.name!r} must hold numbers, or dates as YYYY-MM-DD") from None
    order = times.rank("dense").fill_null(0).to_numpy()
    period = max(1, round(len(order) * (_share(len(order)) if folds == 1 else 0.5 / folds)))

    def latest(among: np.ndarray) -> np.ndarray:
        """The newest `period` rows, in whole dates."""
        return among & (order >= max(1, np.sort(order[among])[-period:].min(initial=len(order))))

    made, earlier = [], np.ones(len(order), bool)
    for _ in range(folds):
        test = latest(earlier)
        earlier = earlier & ~test
        validation = latest(earlier)
        made.append(_fold(earlier & ~validation, validation, test))
    return made[::-1]


def _stated_parts(column: pl.Series) -> np.ndarray | None:
    """0, 1 or 2 for the rows that a column calls train, validation or test, and -1 for the rest."""
    parts = _text(column).str.strip_chars().str.to_lowercase().replace_strict(_PARTS, default=-1).to_numpy()
    if not ((parts == 0).any() and (parts == 2).any()):
        return None
    if left_out := int((parts < 0).sum()):
        log.info("%d rows are not train, validation or test in %r, and are not scored", left_out, column.name)
    return parts


def _as_stated(parts: np.ndarray, ids: pl.Series, seed: int) -> Fold:
    validation = parts == 1
    if not validation.any():
        validation = (parts == 0) & (_places(ids, seed, "stated", 1) < _share(len(ids)))
    return _fold((parts == 0) & ~validation, validation, parts == 2)

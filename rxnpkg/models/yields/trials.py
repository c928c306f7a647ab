"""What a yield is predicted for: reactions under conditions, each distinct one held once."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import polars as pl

from rxnpkg.data.schema import QUANTITIES, ROLES

T = TypeVar("T", bound=Hashable)

COLUMNS = (*ROLES, *QUANTITIES, "co_gas")

# The columns that say something, with their values. A role's value is a sorted tuple of names.
Condition = tuple[tuple[str, Any], ...]


def condition_of(values: Mapping[str, Any], columns: Iterable[str]) -> Condition:
    stated = ((column, values.get(column)) for column in columns)
    return tuple(
        (column, tuple(sorted(value)) if isinstance(value, list | tuple) else value)
        for column, value in stated
        if value or (value == 0 and value is not False)
    )


def as_dict(condition: Condition) -> dict[str, Any]:
    """As answers show it, with every role."""
    stated = {column: list(value) if isinstance(value, tuple) else value for column, value in condition}
    return {role: [] for role in ROLES} | stated


def distinct(items: Iterable[T]) -> tuple[list[T], np.ndarray]:
    """The distinct items as they first appear, and each item's position among them."""
    positions: dict[T, int] = {}
    which = np.array([positions.setdefault(item, len(positions)) for item in items], dtype=np.int64)
    return list(positions), which


def first_of(which: np.ndarray) -> np.ndarray:
    """Where each of `distinct`'s items first appears."""
    return np.unique(which, return_index=True)[1]


@dataclass(frozen=True)
class Trials:
    reactions: pl.DataFrame  # featurized rows, whose own conditions are not read
    conditions: list[Condition]
    reaction: np.ndarray  # [trials] position in `reactions`
    condition: np.ndarray  # [trials] position in `conditions`

    @classmethod
    def stated(cls, rows: pl.DataFrame, columns: Sequence[str] = COLUMNS) -> Self:
        """Each row under its own conditions."""
        conditions, condition = distinct(condition_of(row, columns) for row in _values(rows, columns))
        keys = zip(map(tuple, rows["substrates"].to_list()), rows["product"], rows["family"], strict=True)
        reactions, reaction = distinct(keys)
        return cls(rows[first_of(reaction)] if len(reactions) < len(rows) else rows, conditions, reaction, condition)

    @classmethod
    def under(
        cls, rows: pl.DataFrame, sets: Sequence[Sequence[Mapping[str, Any]]], columns: Sequence[str] = COLUMNS
    ) -> Self:
        """Each row under each of its sets. The row gives only the user's own columns that a set lacks."""
        own = _values(rows, [column for column in columns if column not in COLUMNS])
        listed = zip(own, sets, strict=True)
        return cls.crossed(rows, [[condition_of({**row, **one}, columns) for one in many] for row, many in listed])

    @classmethod
    def crossed(cls, rows: pl.DataFrame, sets: Sequence[Sequence[Condition]]) -> Self:
        conditions, condition = distinct(one for many in sets for one in many)
        return cls(rows, conditions, np.repeat(np.arange(len(rows)), [len(many) for many in sets]), condition)

    def __len__(self) -> int:
        return len(self.reaction)

    def __getitem__(self, which: np.ndarray | slice) -> Self:
        reactions, reaction = np.unique(self.reaction[which], return_inverse=True)
        conditions, condition = np.unique(self.condition[which], return_inverse=True)
        kept = [self.conditions[position] for position in conditions]
        return replace(
            self, reactions=self.reactions[reactions], conditions=kept, reaction=reaction, condition=condition
        )

    @cached_property
    def substrates(self) -> list[list[str]]:
        """Of each of `reactions`."""
        return self.reactions["substrates"].to_list()


def _values(rows: pl.DataFrame, columns: Sequence[str]) -> Iterable[dict[str, Any]]:
    present = {column: rows[column].to_list() for column in columns if column in rows.schema}
    return ({column: values[row] for column, values in present.items()} for row in range(len(rows)))

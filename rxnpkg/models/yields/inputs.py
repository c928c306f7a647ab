"""Conditions as numbers: which names are present, and each quantity on a common scale."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from rxnpkg.models.yields.trials import Condition, Trials

_MOST_NAMES = 128  # of one column; rarer ones are known only by their structure
_MARGIN = 0.15  # how far past the tried values a number may be, as a share of them
_REACH = 4  # standard deviations, past which a number is not extrapolated


def names_of(value: Any) -> tuple[str, ...]:
    return () if value is None else value if isinstance(value, tuple) else (str(value),)


def _number(value: Any) -> float | None:
    try:
        number = float(value)
    except (TypeError, ValueError):
        return None
    return number if math.isfinite(number) and not isinstance(value, bool) else None


@dataclass(frozen=True)
class Inputs:
    """Only columns that vary among the training rows are inputs."""

    categories: dict[str, list[str]]  # a column's names
    numbers: dict[str, list[float]]  # a column's median, which also stands for a blank, and its spread
    ranges: dict[str, list[float]]  # of every column of numbers, whether it varies or not

    @classmethod
    def of(cls, trials: Trials) -> Self:
        counts: dict[str, Counter[Any]] = defaultdict(Counter)
        for condition, rows in zip(trials.conditions, np.bincount(trials.condition).tolist(), strict=True):
            for column, value in condition:
                counts[column][value] += rows
        categories, numbers, ranges = {}, {}, {}
        for column, values in sorted(counts.items()):
            if None not in (parsed := [_number(value) for value in values]):
                measured = np.repeat(np.array(parsed), list(values.values()))
                ranges[column] = [float(measured.min()), float(measured.max())]
                if np.ptp(measured) > 0:
                    numbers[column] = [float(np.median(measured)), float(measured.std())]
            elif max(values.values()) < len(trials):
                names: Counter[str] = Counter()
                for value, rows in values.items():
                    names.update(dict.fromkeys(names_of(value), rows))
                categories[column] = sorted(sorted(names), key=lambda name: -names[name])[:_MOST_NAMES]
        return cls(categories, numbers, ranges)

    def untried(self, condition: Condition) -> list[str]:
        """Its columns whose number is well outside the training rows' range, or is no number."""
        found = []
        for column, value in condition:
            if column in self.ranges:
                (low, high), number = self.ranges[column], _number(value)
                if number is None or not low - _MARGIN * abs(low) <= number <= high + _MARGIN * abs(high):
                    found.append(column)
        return found

    @cached_property
    def _places(self) -> dict[tuple[str, str], int]:
        pairs = ((column, name) for column, names in self.categories.items() for name in names)
        return {pair: place for place, pair in enumerate(pairs)}

    @property
    def width(self) -> int:
        return len(self._places) + len(self.numbers)

    def scaled(self, conditions: Sequence[Condition]) -> np.ndarray:
        """[conditions, numbers]"""
        scaled = np.zeros((len(conditions), len(self.numbers)), np.float32)
        for row, values in enumerate(map(dict, conditions if self.numbers else ())):
            for place, (column, (median, spread)) in enumerate(self.numbers.items()):
                if (number := _number(values.get(column))) is not None:
                    scaled[row, place] = min(max((number - median) / spread, -_REACH), _REACH)
        return scaled

    def matrix(self, conditions: Sequence[Condition]) -> np.ndarray:
        """[conditions, width]: a one for each name that is present, then the scaled numbers."""
        present = np.zeros((len(conditions), len(self._places)), np.float32)
        for row, condition in enumerate(conditions):
            pairs = ((column, name) for column, value in condition for name in names_of(value))
            present[row, [self._places[pair] for pair in pairs if pair in self._places]] = 1
        return np.hstack([present, self.scaled(conditions)])

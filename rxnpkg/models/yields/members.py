"""What the ensemble asks of its members."""

import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np

from rxnpkg.models.base import Context
from rxnpkg.models.yields.factors import Factor
from rxnpkg.models.yields.trials import Trials

SUBSTRATES = 2  # factors, which come before those of the conditions


@dataclass(frozen=True)
class Design:
    """What a member learns from."""

    trials: Trials
    substrates: list[Factor]  # of the distinct reactions
    conditions: list[Factor]  # of the distinct conditions
    measured: np.ndarray  # [trials] percent
    start: np.ndarray  # [trials] the mean, or an earlier model's prediction

    @cached_property
    def by_trial(self) -> list[Factor]:
        """All the factors, with a level for each trial."""
        of_reactions = [factor[self.trials.reaction] for factor in self.substrates]
        return of_reactions + [factor[self.trials.condition] for factor in self.conditions]

    @property
    def residuals(self) -> np.ndarray:
        return self.measured - self.start


class Member(ABC):
    """It predicts the points to add to `start`.

    Reactions and conditions are encoded apart, so that each is done once however often it recurs.
    """

    rows: ClassVar[range] = range(sys.maxsize)  # how many it is fit for
    extrapolates: ClassVar[bool] = True  # whether to trust it with new substrates, until rehearsals say otherwise

    @abstractmethod
    def learn(self, design: Design, held_out: list[np.ndarray], context: Context) -> list[np.ndarray]:
        """Learns from all trials, and predicts those of each `held_out` mask from the rest."""

    @abstractmethod
    def encode(self, factors: list[Factor], first: int, count: int) -> np.ndarray:
        """[count, ...] for reactions or conditions, whose factors are numbered from `first`."""

    @abstractmethod
    def combine(self, reactions: np.ndarray, conditions: np.ndarray, trials: Trials, start: np.ndarray) -> np.ndarray:
        """[trials], from the encodings of their reactions and conditions."""

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    @abstractmethod
    def load(self, folder: Path) -> None: ...

"""What the ensemble asks of its members."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from rxnpkg.models.base import Context
from rxnpkg.models.yields.factors import Factor


@dataclass(frozen=True)
class Design:
    """Training trials as factors."""

    substrates: list[Factor]  # of the distinct reactions
    reagents: list[Factor]  # of the distinct conditions
    reaction: np.ndarray  # [trials]
    condition: np.ndarray  # [trials]
    conditions: int


class Member(ABC):
    """It encodes reactions and conditions apart, so that each is done once however often it recurs."""

    most_rows: ClassVar[float] = np.inf

    @abstractmethod
    def learn(
        self, design: Design, targets: np.ndarray, held_out: list[np.ndarray], context: Context
    ) -> list[np.ndarray]:
        """Learns all the targets, and predicts each `held_out` mask's from the rest alone."""

    @abstractmethod
    def of_reactions(self, factors: list[Factor]) -> np.ndarray:
        """[reactions, ...]"""

    @abstractmethod
    def of_conditions(self, factors: list[Factor], count: int) -> np.ndarray:
        """[count, ...]"""

    @abstractmethod
    def combine(
        self, reactions: np.ndarray, conditions: np.ndarray, reaction: np.ndarray, condition: np.ndarray
    ) -> np.ndarray:
        """[trials], from the encodings and each trial's places in them."""

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    @abstractmethod
    def load(self, folder: Path) -> None: ...

"""How new a trial is to a model. Its errors, and so its intervals, depend on that above all."""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from rxnpkg.data.schema import ROLES
from rxnpkg.models.yields.inputs import Inputs, names_of
from rxnpkg.models.yields.trials import Condition, Trials, distinct
from rxnpkg.storage import key

_SHARE = 8  # a rehearsal holds out one in this many rows, pairs, substrates and reagents
_FEWEST = 4  # substrates or reagents of a kind, for any of them to be held out


class Level(IntEnum):
    KNOWN_PAIR = 0
    NEW_PAIR = 1
    NEW_REAGENT = 2
    ONE_NEW_SUBSTRATE = 3
    TWO_NEW_SUBSTRATES = 4

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", " ")


class Novelty(NamedTuple):
    level: np.ndarray  # [trials] the highest `Level` that applies
    new_reagent: np.ndarray  # [trials]
    cause: np.ndarray  # [trials] the same for trials that share the newest thing, and so err together


def _pair(substrates: list[str]) -> int:
    return key("pair", *sorted(substrates))


def _reagents(condition: Condition, inputs: Inputs) -> list[int]:
    """Leaving out a role that the model reads counts as a reagent too, and so does an untried temperature."""
    values = dict(condition)
    named = [key(role, name) for role in ROLES for name in values.get(role, ())]
    named += [key("untried", column) for column in inputs.untried(condition)]
    return named + [
        key(c, n) for c in inputs.categories for n in names_of(values.get(c, "")) if c not in ROLES or not n
    ]


class Seen:
    """The substrates, pairs and reagents that a model learnt from."""

    def __init__(self, keys: Iterable[int], inputs: Inputs) -> None:
        self.keys = frozenset(keys)
        self._inputs = inputs

    @classmethod
    def of(cls, trials: Trials, inputs: Inputs) -> Self:
        keys = {key(smiles) for substrates in trials.substrates for smiles in substrates}
        keys.update(map(_pair, trials.substrates))
        keys.update(reagent for condition in trials.conditions for reagent in _reagents(condition, inputs))
        return cls(keys, inputs)

    def novelty(self, trials: Trials) -> Novelty:
        level, cause = np.array([self._of_reaction(one) for one in trials.substrates])[trials.reaction].T
        unseen = [
            next((reagent for reagent in _reagents(condition, self._inputs) if reagent not in self.keys), 0)
            for condition in trials.conditions
        ]
        reagent = np.array(unseen, np.int64)[trials.condition]
        newest = (reagent != 0) & (level < Level.NEW_REAGENT)
        level, cause = np.where(newest, Level.NEW_REAGENT, level), np.where(newest, reagent, cause)
        return Novelty(level, reagent != 0, np.where(level == Level.KNOWN_PAIR, np.arange(len(level)), cause))

    def _of_reaction(self, substrates: list[str]) -> tuple[int, int]:
        if new := [one for one in map(key, substrates) if one not in self.keys]:
            return (Level.ONE_NEW_SUBSTRATE if len(new) == 1 else Level.TWO_NEW_SUBSTRATES), new[0]
        pair = _pair(substrates)
        return (Level.KNOWN_PAIR if pair in self.keys else Level.NEW_PAIR), pair


def rehearsals(trials: Trials, inputs: Inputs, count: int, seed: int) -> Iterator[tuple[np.ndarray, Novelty]]:
    """Which trials to hold out, and how new they are, so that one fit shows the errors at every level.

    Each holds out some rows, some pairs, some substrates of each place and some reagents of one role.
    Nothing is held out twice for the same reason.
    """
    rng = np.random.default_rng(seed)

    def turns(items: Iterable[object], fewest: int = _FEWEST) -> np.ndarray:
        kinds, which = distinct(items)
        return rng.permutation(max(len(kinds), _SHARE))[which] % _SHARE if len(kinds) >= fewest else which * 0 - 1

    first, second = (turns(tuple(one[place]) for one in trials.substrates) for place in (slice(1), slice(1, None)))
    reasons = [turns(range(len(trials)), 2), first[trials.reaction], second[trials.reaction]]
    if len(trials.reactions) < len(trials) and min(first.max(), second.max()) >= 0:
        reasons.append(turns(range(len(trials.reactions)))[trials.reaction])
    if inputs.categories:
        widest = max(inputs.categories, key=lambda column: len(inputs.categories[column]))
        reasons.append(turns((dict(one).get(widest) for one in trials.conditions), _SHARE)[trials.condition])

    made = 0
    for turn in range(_SHARE):
        held = np.zeros(len(trials), bool)
        for reason in reasons:
            if (held | (reason == turn)).mean() <= 0.6:
                held |= reason == turn
        if held.any() and (made := made + 1) <= count:
            yield held, Seen.of(trials[~held], inputs).novelty(trials[held])

"""The default: unlike models, weighed for each level of novelty by their out-of-fold predictions."""

import logging
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from rxnpkg import storage
from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.errors import RxnError
from rxnpkg.models import catalog
from rxnpkg.models.base import Context
from rxnpkg.models.yields.base import Errors, Examples, YieldModel, YieldOptions, rehearsal_count
from rxnpkg.models.yields.factors import condition_factors, substrate_factors
from rxnpkg.models.yields.members import SUBSTRATES, Design, Member
from rxnpkg.models.yields.novelty import Level, rehearsals
from rxnpkg.models.yields.trials import Condition, Trials
from rxnpkg.settings.base import Many

log = logging.getLogger(__name__)

MemberName = Literal["process", "perceptrons", "extra-trees", "boosted-trees"]

_MEMBERS: dict[MemberName, str] = {
    "process": "process:Process",
    "perceptrons": "perceptrons:Perceptrons",
    "extra-trees": "extra_trees:ExtraTrees",
    "boosted-trees": "tabular:BoostedTrees",
}
_CACHED = 2048  # conditions whose encodings are kept between requests
_TRUST = 25  # rows' worth of belief in the starting weights
_TOGETHER = 0.3  # the correlation assumed between errors that have one cause


class Ensemble(YieldModel):
    """Started from another yield model, it learns that model's errors, and keeps it as its prior."""

    class Options(YieldOptions):
        members: Annotated[list[MemberName], Many] = Field(list(_MEMBERS), min_length=1)
        rehearsals: int = Field(8, ge=1, le=8)
        """The most out-of-fold fits of each member."""
        prior: str | None = None
        """The model of the --pretrained bundle, which sets this and its options."""
        prior_options: dict[str, Any] = Field(default_factory=dict)

    takes_pretrained = True

    @classmethod
    def inherit(cls, manifest: dict[str, Any]) -> dict[str, Any]:
        if manifest["task"] != "yield":
            raise RxnError("This model starts only from another yield model: for an encoder, name its --model")
        return {"prior": manifest["model"], "prior_options": manifest["options"]}

    @property
    def features(self) -> tuple[str, ...]:
        return ("fingerprints", "descriptors", *(self._new_prior().features if self.options.prior else ()))

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*super().columns, *(self._new_prior().columns if self.options.prior else ()))))

    def learn(self, train: Examples, validation: Examples | None, context: Context) -> None:
        members = {name: _member(name) for name in self.options.members}
        self._members = {name: member for name, member in members.items() if len(train) in member.rows}
        if not self._members:
            fit_for = next(iter(members.values())).rows
            raise RxnError(f"This model takes {fit_for[0]} to {fit_for[-1]:,} rows, not {len(train):,}: try ensemble")
        self._take_prior(context)
        trials, start = train.trials, self._start(train.trials)
        conditions = condition_factors(trials.conditions, self.variables, self.chemistry)
        design = Design(trials, substrate_factors(trials.reactions), conditions, train.measured, start)
        count = rehearsal_count(len(train), self.options.rehearsals)
        held_out, novelties = zip(*rehearsals(trials, self.variables, count, context.seed), strict=True)
        rows = np.concatenate([np.flatnonzero(held) for held in held_out])
        level, _, cause = (np.concatenate(column) for column in zip(*novelties, strict=True))
        cause = np.where(level == Level.KNOWN_PAIR, rows, cause)

        guesses = []
        for name, member in self._members.items():
            log.info("  %s: on all rows, and on %d parts of them", name, len(held_out))
            guesses.append(np.concatenate(member.learn(design, list(held_out), context)))
        votes, wanted = self._votes(guesses, start[rows]), design.residuals[rows]
        rehearsed = {one: level == one for one in Level}
        self._weights = np.stack([self._weigh(one, votes[at], wanted[at], cause[at]) for one, at in rehearsed.items()])
        predicted = start[rows] + (votes * self._weights[level]).sum(1)
        self.own_errors = [Errors(level, predicted.clip(0, 100), train.measured[rows])]
        self._encoded: dict[Condition, list[np.ndarray]] = {}

    def _votes(self, guesses: list[np.ndarray], start: np.ndarray) -> np.ndarray:
        """[trials, members + 1] points to add. The last is a vote for the mean over the prior."""
        return np.stack([*guesses, self.mean - start], axis=1).clip(-start[:, None], 100 - start[:, None])

    def _weigh(self, level: Level, votes: np.ndarray, wanted: np.ndarray, cause: np.ndarray) -> np.ndarray:
        """Non-negative least squares, drawn towards equal weights for the members that suit the level."""
        from scipy.optimize import nnls

        suited = [member.extrapolates or level < Level.ONE_NEW_SUBSTRATE for member in self._members.values()]
        usual = np.append(suited, 0) / max(1, sum(suited))
        if not len(wanted):
            # Only the process's corrections fade with distance from what was measured.
            fading = np.array([*(name == "process" for name in self._members), False], float)
            return fading if fading.any() else usual
        # Fifty rows of one new substrate err together, and tell far less than fifty rows of fifty.
        rows_per_fact = 1 + _TOGETHER * (len(cause) / len(np.unique(cause)) - 1)
        pull = np.sqrt(_TRUST * rows_per_fact * (np.mean((wanted - votes @ usual) ** 2) + 1))
        weights = nnls(np.vstack([votes, pull * np.eye(len(usual))]), np.concatenate([wanted, pull * usual]))[0]
        return weights / max(1, weights[:-1].sum())

    def infer(self, trials: Trials) -> np.ndarray:
        substrates, start = substrate_factors(trials.reactions), self._start(trials)
        guesses = [
            member.combine(member.encode(substrates, 0, len(trials.reactions)), conditions, trials, start)
            for member, conditions in zip(self._members.values(), self._conditions(trials.conditions), strict=True)
        ]
        return start + (self._votes(guesses, start) * self._weights[self.seen.novelty(trials).level]).sum(1)

    def _conditions(self, conditions: Sequence[Condition]) -> list[np.ndarray]:
        """Each member's encodings."""
        known = self._encoded
        if new := [condition for condition in conditions if condition not in known]:
            factors = condition_factors(new, self.variables, self.chemistry)
            encoded = [member.encode(factors, SUBSTRATES, len(new)) for member in self._members.values()]
            known = known | {condition: [one[row] for one in encoded] for row, condition in enumerate(new)}
            self._encoded = known if len(known) <= _CACHED else {}
        return [np.stack(rows) for rows in zip(*(known[condition] for condition in conditions), strict=True)]

    def _start(self, trials: Trials) -> np.ndarray:
        """What the members correct."""
        if self.options.prior is None:
            return np.full(len(trials), self.mean)
        return np.nan_to_num(self._prior.predict_trials(trials), nan=self.mean)

    def _new_prior(self, additions: dict[str, Any] | None = None) -> YieldModel:
        chemistry = Chemistry.load(additions=[additions, self.chemistry.additions()]) if additions else self.chemistry
        return catalog.create("yield", self.options.prior, self.options.prior_options, chemistry)

    def _take_prior(self, context: Context) -> None:
        if (context.pretrained is None) != (self.options.prior is None):
            raise RxnError(
                "This model starts only from a yield model's bundle: for a transformer, add --model bert or t5"
            )
        if context.pretrained is not None:
            bundle = Path(context.pretrained)
            self._prior = self._new_prior(storage.read_json(bundle / storage.MANIFEST).get("chemistry"))
            self._prior.load(bundle / "model")
            for family, conditions in self._prior.known.items():
                self.known[family] = list(dict.fromkeys([*self.known.get(family, []), *conditions]))

    def save_learnt(self, folder: Path) -> None:
        learnt = {"members": list(self._members), "weights": self._weights.tolist()}
        if self.options.prior:
            learnt["prior_chemistry"] = self._prior.chemistry.additions()
            self._prior.save(folder / "prior")
        storage.write_json(folder / "ensemble.json", learnt)
        for member in self._members.values():
            member.save(folder)

    def load_learnt(self, folder: Path) -> None:
        learnt = storage.read_json(folder / "ensemble.json")
        self._weights, self._encoded = np.array(learnt["weights"]), {}
        self._members = {name: _member(name) for name in learnt["members"]}
        for member in self._members.values():
            member.load(folder)
        if self.options.prior:
            self._prior = self._new_prior(learnt["prior_chemistry"])
            self._prior.load(folder / "prior")


def _member(name: MemberName) -> Member:
    return resolve_name(f"{__package__}.{_MEMBERS[name]}")()

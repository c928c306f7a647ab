"""The default: unlike models, weighed for each level of novelty by their out-of-fold predictions."""

import json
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
from rxnpkg.models.yields.members import Design, Member
from rxnpkg.models.yields.novelty import Level, rehearsals
from rxnpkg.models.yields.trials import Condition, Trials
from rxnpkg.settings.base import Many

log = logging.getLogger(__name__)

_MEMBERS = {"process": "process:Process", "trees": "tabular:Trees"}
_CACHED = 2048  # conditions whose encodings are kept between requests
_TRUST = 10  # rows' worth of belief in the starting weights


class Ensemble(YieldModel):
    """Started from another yield model, it learns that model's errors, and keeps it as its prior."""

    class Options(YieldOptions):
        members: Annotated[list[Literal["process", "trees"]], Many] = Field(list(_MEMBERS), min_length=1)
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
        self._take_prior(context)
        trials, start = train.trials, self._start(train.trials)
        reagents = condition_factors(trials.conditions, self.inputs, self.chemistry)
        design = Design(
            substrate_factors(trials.reactions), reagents, trials.reaction, trials.condition, len(trials.conditions)
        )
        count = rehearsal_count(len(train), self.options.rehearsals)
        rehearsed = list(rehearsals(trials, self.inputs, count, context.seed))
        held_out, level = [held for held, _ in rehearsed], np.concatenate([level for _, level in rehearsed])

        self._unit = max(float(np.sqrt(np.mean((train.measured - start) ** 2))), 1.0)
        targets = (train.measured - start) / self._unit
        members = {name: _member(name) for name in self.options.members}
        self._members = {name: member for name, member in members.items() if len(train) <= member.most_rows}
        if not self._members:
            most = max(member.most_rows for member in members.values())
            raise RxnError(f"This model takes up to {most:,} rows, not {len(train):,}: try ensemble")
        guesses = []
        for name, member in self._members.items():
            log.info("  ensemble: %s, on all rows and on %d parts of them", name, len(held_out))
            guesses.append(np.concatenate(member.learn(design, targets, held_out, context)))

        rows = np.concatenate([np.flatnonzero(held) for held in held_out])
        votes = np.stack([*guesses, (self.mean - start[rows]) / self._unit], axis=1)
        self._weights = np.stack([self._weigh(votes[level == one], targets[rows][level == one]) for one in Level])
        predicted = start[rows] + self._unit * (votes * self._weights[level]).sum(1)
        self.own_errors = [Errors(level, predicted.clip(0, 100), train.measured[rows])]
        self._encoded: dict[Condition, list[np.ndarray]] = {}

    def _weigh(self, votes: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Non-negative least squares, drawn towards equal weights. The last vote is for the mean over the prior."""
        from scipy.optimize import nnls

        usual = np.append(np.full(len(self._members), 1 / len(self._members)), 0)
        if self.options.prior and not len(targets) and "process" in self._members:
            # Of the members, only its corrections fade with distance from the new results.
            usual = np.append([name == "process" for name in self._members], 0)
        pull = np.sqrt(_TRUST * (np.mean((targets - votes @ usual) ** 2) + 1e-3 if len(targets) else 1))
        return nnls(np.vstack([votes, pull * np.eye(len(usual))]), np.concatenate([targets, pull * usual]))[0]

    def infer(self, trials: Trials) -> np.ndarray:
        substrates, start = substrate_factors(trials.reactions), self._start(trials)
        votes = [
            member.combine(member.of_reactions(substrates), conditions, trials.reaction, trials.condition)
            for member, conditions in zip(self._members.values(), self._conditions(trials.conditions), strict=True)
        ]
        votes.append((self.mean - start) / self._unit)
        return start + self._unit * (np.stack(votes, axis=1) * self._weights[self.seen.novelty(trials).level]).sum(1)

    def _conditions(self, conditions: Sequence[Condition]) -> list[np.ndarray]:
        """Each member's encodings."""
        known = self._encoded
        if new := [condition for condition in conditions if condition not in known]:
            factors = condition_factors(new, self.inputs, self.chemistry)
            encoded = [member.of_conditions(factors, len(new)) for member in self._members.values()]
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
            raise RxnError("--pretrained must name a yield model's bundle for this model to start from")
        if context.pretrained is not None:
            bundle = Path(context.pretrained)
            self._prior = self._new_prior(json.loads((bundle / storage.MANIFEST).read_bytes()).get("chemistry"))
            self._prior.load(bundle / "model")
            for family, conditions in self._prior.known.items():
                self.known[family] = list(dict.fromkeys([*self.known.get(family, []), *conditions]))

    def save_learnt(self, folder: Path) -> None:
        learnt = {"members": list(self._members), "unit": self._unit, "weights": self._weights.tolist()}
        if self.options.prior:
            learnt["prior_chemistry"] = self._prior.chemistry.additions()
            self._prior.save(folder / "prior")
        storage.write_json(folder / "ensemble.json", learnt)
        for member in self._members.values():
            member.save(folder)

    def load_learnt(self, folder: Path) -> None:
        learnt = json.loads((folder / "ensemble.json").read_bytes())
        self._unit, self._weights, self._encoded = learnt["unit"], np.array(learnt["weights"]), {}
        self._members = {name: _member(name) for name in learnt["members"]}
        for member in self._members.values():
            member.load(folder)
        if self.options.prior:
            self._prior = self._new_prior(learnt["prior_chemistry"])
            self._prior.load(folder / "prior")


def _member(name: str) -> Member:
    return resolve_name(f"{__package__}.{_MEMBERS[name]}")()

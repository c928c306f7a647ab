"""A yield model's part of the answer."""

from collections.abc import Callable
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from rxnpkg.data.schema import ROLES
from rxnpkg.evaluation.intervals import Intervals
from rxnpkg.features.similarity import IN_DOMAIN
from rxnpkg.inference.bundle import Bundle
from rxnpkg.models.yields.trials import Condition, Trials, as_dict

_CHUNK = 32  # rows whose known conditions are ranked at once

Estimate = dict[str, Any] | None


class YieldBundle(Bundle):
    """Estimates are in percent, with a 90% interval. They are `None` where there is no honest answer."""

    @property
    def answers(self) -> bool:
        """Whether it beat the mean on held-out rows."""
        return self.manifest["beats_baseline"]

    def estimate(self, rows: pl.DataFrame) -> list[Estimate]:
        """Each row's yield under the conditions that it states."""
        return self._estimates(Trials.stated(rows, self.model.columns))

    def estimate_under(self, rows: pl.DataFrame, sets: list[list[dict[str, Any]]]) -> list[list[Estimate]]:
        """Each row's yield under each of its sets, which give names for roles and values for quantities."""
        found = iter(self._estimates(Trials.under(rows, sets, self.model.columns)))
        return [list(islice(found, len(many))) for many in sets]

    def recommend(
        self, rows: pl.DataFrame, top: int = 5, allowed: Callable[[dict[str, Any]], bool] | None = None
    ) -> list[list[dict[str, Any]]]:
        """For each row, the known conditions of its family with the highest predicted yields."""
        offered = {
            family: [one for one in known if allowed is None or allowed(as_dict(one))]
            for family, known in self.model.known.items()
            if self.answers and family in self.families
        }
        return [ranked for chunk in rows.iter_slices(_CHUNK) for ranked in self._ranked(chunk, offered, top)]

    def _ranked(self, rows: pl.DataFrame, offered: dict[str, list[Condition]], top: int) -> list[list[dict[str, Any]]]:
        candidates = [offered.get(family, []) for family in rows["family"]]
        trials = Trials.crossed(rows, candidates)
        predicted = self.model.predict_trials(trials).round(3) if len(trials) else np.empty(0)
        order = np.lexsort((-predicted, trials.reaction))
        rank = np.arange(len(order)) - np.searchsorted(trials.reaction, trials.reaction)
        best = order[(rank < top) & np.isfinite(predicted[order])]
        ranked: list[list[dict[str, Any]]] = [[] for _ in candidates]
        for trial, estimate in zip(best, self._estimates(trials[best]), strict=True):
            condition = as_dict(trials.conditions[trials.condition[trial]])
            ranked[trials.reaction[trial]].append(condition | {"probability": None, "yield": estimate})
        return ranked

    def _estimates(self, trials: Trials) -> list[Estimate]:
        estimates: list[Estimate] = [None] * len(trials)
        if not self.answers or not len(trials):
            return estimates
        families = self.families
        learnt = np.array([family in families for family in trials.reactions["family"].to_list()])
        stated = np.array([_names_a_reagent(one) or not self._needs_reagents for one in trials.conditions])
        asked = np.flatnonzero(learnt[trials.reaction] & stated[trials.condition])
        if not len(asked):
            return estimates
        if len(asked) < len(trials):
            trials = trials[asked]

        predicted, novelty = self.model.predict_trials(trials), self.model.seen.novelty(trials)
        ends = np.stack([predicted, *self._intervals.around(predicted, novelty)], axis=1).round(1)
        near = self.neighbours(trials.reactions, 1)[1][:, 0] >= IN_DOMAIN
        in_domain = near[trials.reaction] & ~novelty.new_reagent
        basis = {"basis": self.manifest["basis"]}
        note = {"note": "if it works"} if "patent" in self.manifest["bases"] else {}
        for trial, (value, low, high), inside in zip(asked.tolist(), ends.tolist(), in_domain.tolist(), strict=True):
            if not np.isnan(value):
                estimates[trial] = {"value": value, "low": low, "high": high, **basis, "in_domain": inside, **note}
        return estimates

    @cached_property
    def _intervals(self) -> Intervals:
        return Intervals(**self.manifest["intervals"])

    @cached_property
    def _needs_reagents(self) -> bool:
        """A model of rows that named no reagents answers for the substrates alone."""
        return any(_names_a_reagent(one) for known in self.model.known.values() for one in known)


def _names_a_reagent(condition: Condition) -> bool:
    return any(column in ROLES for column, _ in condition)

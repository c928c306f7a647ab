"""A conditions model's part of the answer."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from rdkit import Chem

from rxnpkg.data.labels import NONE, OTHER
from rxnpkg.data.schema import QUANTITIES
from rxnpkg.evaluation.calibration import Calibration
from rxnpkg.features.similarity import IN_DOMAIN, largest
from rxnpkg.inference.bundle import Bundle, Neighbours

_BINS_SHOWN = 5
_CHUNK = 1000


class ConditionBundle(Bundle):
    def recommend(
        self,
        rows: pl.DataFrame,
        neighbours: Neighbours,
        top: int = 5,
        allowed: Callable[[dict[str, Any]], bool] | None = None,
        by_role: bool = True,
    ) -> list[dict[str, Any]]:
        """For each row its `conditions`, `roles` and `in_domain`. `allowed` says which sets may be given."""
        permitted = np.array([allowed(found) for found in self._sets]) if allowed else np.True_
        answers = []
        for start in range(0, len(rows), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            answers += self._answers(rows[chunk], neighbours[0][chunk], top, permitted, by_role)
        in_domain = (neighbours[1][:, 0] >= IN_DOMAIN) & rows["family"].is_in(self.families).to_numpy()
        return [answer | {"in_domain": known} for answer, known in zip(answers, in_domain.tolist(), strict=True)]

    def activations(self, rows: pl.DataFrame) -> list[list[np.ndarray]]:
        """For each row's substrates and then its product, a weight from 0 to 1 for each atom."""
        result = []
        for row in rows.iter_slices(1):
            weights = self.model.activations(row)
            weights = (weights - weights.min()) / (np.ptp(weights) or 1)
            sizes = [Chem.MolFromSmiles(smiles).GetNumAtoms() for smiles in row["substrates"][0]]
            result.append(np.split(weights, np.cumsum(sizes)))
        return result

    def _answers(
        self, rows: pl.DataFrame, near: np.ndarray, top: int, permitted: np.ndarray | np.bool_, by_role: bool
    ) -> list[dict[str, Any]]:
        labels, prediction = self.model.labels, self.model.predict(rows)
        calibration = Calibration(self.manifest["calibration"])
        sets, chances = largest(np.where(labels.offered(rows["family"]) & permitted, prediction.sets, -1), top)
        chances = np.where(chances < 0, -1, calibration.sets(chances)).astype(float).round(3)
        ranked = {}
        if by_role:
            bins = calibration.bins(prediction.bins, labels).astype(float)
            for role, span in labels.spans.items():
                order, values = largest(bins[:, span], _BINS_SHOWN)
                ranked[role] = order.tolist(), values.round(3).tolist()

        answers = []
        listed = zip(rows["family"], sets.tolist(), chances.tolist(), strict=True)
        for row, (name, numbers, set_chances) in enumerate(listed):
            family = self.chemistry.families.get(name)
            conditions = []
            for number, chance in zip(numbers, set_chances, strict=True):
                if chance >= 0:
                    found = self._sets[number] | self._quantities(number, near[row])
                    kind = family and "metal" in found and family.kind(found["metal"])
                    copied = {key: list(v) if isinstance(v, list) else v for key, v in found.items()}
                    conditions.append(copied | ({"kind": kind} if kind else {}) | {"probability": chance})
            roles = {
                role: [self._bins[role][b] | {"probability": p} for b, p in zip(order[row], values[row], strict=True)]
                for role, (order, values) in ranked.items()
                if name in labels.families[role] or name not in self.families
            }
            answers.append({"conditions": conditions, "roles": roles})
        return answers

    def _quantities(self, number: int, near: np.ndarray) -> dict[str, float]:
        """Those of the nearest precedent that ran this set, which suit the reaction better than the set's medians."""
        if self._set_of_row is None or not len(alike := near[self._set_of_row[near] == number]):
            return {}
        return {name: value for name in QUANTITIES if (value := self.rows[name][int(alike[0])]) is not None}

    @cached_property
    def _set_of_row(self) -> np.ndarray | None:
        has_quantities = any(self.rows[name].count() for name in QUANTITIES)
        return self.model.labels.encode(self.rows).sets if has_quantities else None

    @cached_property
    def _sets(self) -> list[dict[str, Any]]:
        sets = self.model.labels.sets.drop("count", "family").with_columns(pl.col(QUANTITIES).round(3))
        return [{key: v for key, v in found.items() if v is not None} for found in sets.to_dicts()]

    @cached_property
    def _bins(self) -> dict[str, list[dict[str, Any]]]:
        smiles = self.chemistry.reagents.smiles
        return {
            role: [{"name": name, "smiles": None if name in (NONE, OTHER) else smiles(name)} for name in names]
            for role, names in self.model.labels.bins.items()
        }

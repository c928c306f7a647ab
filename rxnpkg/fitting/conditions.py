"""The conditions task: score beside the baselines, calibrate, then learn from all rows."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from rxnpkg import pages
from rxnpkg.data import splits
from rxnpkg.data.schema import ROLES
from rxnpkg.data.splits import Split
from rxnpkg.errors import RxnError
from rxnpkg.evaluation import conditions as scoring
from rxnpkg.evaluation.calibration import Calibration
from rxnpkg.evaluation.novelty import novelty, overlap
from rxnpkg.fitting.task import Fitted, Scored, Task
from rxnpkg.inference.bundle import Bundle
from rxnpkg.models.base import Context
from rxnpkg.models.conditions.base import ConditionModel, ErrorReduction

log = logging.getLogger(__name__)

# The ensemble compares every row with every other, which past this size takes longer than it is worth.
_ENSEMBLE_ROWS = 150_000
_CALIBRATION_ROWS = 5000


class Conditions(Task):
    name = "conditions"
    metric = scoring.HEADLINE
    default_splits = ("product", "pair", "random")
    baselines = ("neighbours", scoring.DUMMY)
    sweep = ("ensemble", "mlp", "rgcn", "ggnn")
    streaming_model = "mlp"

    def teaches(self, usable: pl.DataFrame) -> pl.Expr:
        """Rows that record conditions, unless those are known to work badly. A screen teaches through its hits."""
        measured = pl.col("yield_percent")
        outdone = (measured < measured.max().over("reaction") / 2) & pl.col("yield_basis").ne_missing("patent")
        return pl.any_horizontal(pl.col(ROLES).list.len() > 0) & ~((measured == 0) | outdone).fill_null(False)

    def usable(self, rows: pl.DataFrame, basis: str | None = None) -> pl.DataFrame:
        usable = rows.filter(self.teaches(rows))
        if len(usable) < min(len(rows), splits.MIN_ROWS):
            raise RxnError(
                f"Only {len(usable)} of these {len(rows):,} rows record conditions that worked well. "
                "To learn from a screen's failures too, use --task yield"
            )
        return usable

    def default_model(self, rows: pl.DataFrame) -> str:
        return "ensemble" if len(rows) <= _ENSEMBLE_ROWS else "mlp"

    def validate(
        self,
        model: str,
        options: dict[str, Any],
        train: pl.DataFrame,
        validation: pl.DataFrame,
        context: Context,
    ) -> float:
        trained = self.create(model, options)
        trained.fit(train, validation, context)
        bins = np.concatenate([trained.predict(chunk).bins for chunk in validation.iter_slices(2000)])
        return ErrorReduction(trained.labels.encode(validation), trained.labels)(bins)

    def fit(
        self,
        model: str,
        options: dict[str, Any],
        rows: pl.DataFrame,
        split: Split,
        context: Context,
        folder: Path,
    ) -> Fitted:
        scored, held_out, (chosen, calibration) = self.score({model: options}, rows, split, context)
        log.info("Training %s again, on all %s rows", model, f"{len(rows):,}")
        final = self.create(model, chosen.options.model_dump())
        final.fit(rows, None, context)
        final.save(folder)
        manifest = {"calibration": calibration.lines}
        return Fitted(scored.metrics, scored.report, final.options.model_dump(), manifest, held_out)

    def pretrain(
        self, model: str, options: dict[str, Any], rows: pl.DataFrame, context: Context, folder: Path
    ) -> Fitted:
        """Saves the model that was scored, since an encoder gains little from a last few rows."""
        split = splits.first_that_applies(rows, self.default_splits, context.seed)
        scored, held_out, (trained, _) = self.score({model: options}, rows, split, context)
        trained.save(folder)
        return Fitted(scored.metrics, scored.report, trained.options.model_dump(), {"learnt": self.name}, held_out)

    def score(
        self, models: dict[str, dict[str, Any]], rows: pl.DataFrame, split: Split, context: Context
    ) -> tuple[Scored, pl.DataFrame, tuple[ConditionModel, Calibration]]:
        """Held-out scores of the models and the baselines, and the first model's merits and last fit."""
        first = next(iter(models))
        models = models | {name: {} for name in self.baselines if name not in models}
        outcomes: dict[str, list[pl.DataFrame]] = {name: [] for name in models}
        tests, fitted = [], {}
        for number, fold in enumerate(split.folds, 1):
            train, validation, test = rows[fold.train], rows[fold.validation], rows[fold.test]
            sizes = f"{len(train):,} rows to learn, {len(validation):,} to choose on, {len(test):,} to test"
            log.info("%s split, fold %d of %d: %s", split.name.capitalize(), number, len(split.folds), sizes)
            tests.append(test["id", "product"].hstack(novelty(train, test)))
            for name, options in models.items():
                fitted[name] = self._calibrated(name, options, train, validation, context)
                outcomes[name].append(scoring.outcomes(*fitted[name], test))
        by_model = {name: pl.concat(parts, how="diagonal") for name, parts in outcomes.items()}
        test = pl.concat(tests)
        about = {"name": split.name, "folds": len(split.folds), "note": split.note}
        held_out = test.select("id", merit=scoring.merits(by_model[first]))
        return _scored(first, by_model, test, about), held_out, fitted[first]

    def _calibrated(
        self,
        name: str,
        options: dict[str, Any],
        train: pl.DataFrame,
        validation: pl.DataFrame,
        context: Context,
    ) -> tuple[ConditionModel, Calibration]:
        model = self.create(name, options)
        model.fit(train, validation, context)
        sample = validation.sample(min(len(validation), _CALIBRATION_ROWS), seed=0)
        return model, Calibration.fit(model.predict(sample), model.labels.encode(sample), model.labels)

    def evaluate(self, bundle: Bundle, rows: pl.DataFrame) -> Scored:
        name, by_model = bundle.manifest["model"], {}
        by_model[name] = _outcomes(bundle, rows)
        for baseline in self.baselines:
            if baseline != name:
                model = self.create(baseline)
                model.fit(bundle.rows, None, Context())
                by_model[baseline] = scoring.outcomes(model, Calibration({}), rows)
        test = rows["id", "product"].hstack(novelty(bundle.rows, rows))
        return _scored(name, by_model, test, {"name": "other data", "folds": 1, "note": None})

    def merits(self, bundle: Bundle, rows: pl.DataFrame) -> np.ndarray:
        return scoring.merits(_outcomes(bundle, rows))


def _outcomes(bundle: Bundle, rows: pl.DataFrame) -> pl.DataFrame:
    return scoring.outcomes(bundle.model, Calibration(bundle.manifest["calibration"]), rows)


def _scored(model: str, by_model: dict[str, pl.DataFrame], test: pl.DataFrame, split: dict[str, Any]) -> Scored:
    metrics = scoring.metrics(model, by_model, test) | {"split": split | {"overlap": overlap(test)}}
    return Scored(metrics, pages.render("conditions.html", metrics=metrics))

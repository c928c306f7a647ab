"""The yield task: score beside the baselines, calibrate intervals, then learn from all rows."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from rxnpkg import pages
from rxnpkg.data import splits
from rxnpkg.data.splits import Split
from rxnpkg.errors import RxnError
from rxnpkg.evaluation import yields as scoring
from rxnpkg.evaluation.intervals import Intervals
from rxnpkg.evaluation.novelty import novelty, overlap
from rxnpkg.evaluation.parity import parity_plots
from rxnpkg.fitting import pretrained
from rxnpkg.fitting.task import Fitted, Scored, Task
from rxnpkg.inference.bundle import Bundle
from rxnpkg.models.base import Context
from rxnpkg.models.yields.base import Errors, YieldModel

log = logging.getLogger(__name__)

_FEW_ROWS = 200  # below which one split tests too few to say whether a model works
_BASIS = pl.col("yield_basis").fill_null("unknown")


@dataclass(frozen=True)
class HeldOut:
    outcomes: pl.DataFrame  # of every fold's test rows, with the baselines' predictions
    model: YieldModel  # the last fold's
    errors: Sequence[Errors]  # that it made on other rows than its test rows


class Yields(Task):
    name = "yield"
    metric = scoring.HEADLINE
    default_splits = ("pair", "random")
    baselines = ("neighbours", scoring.DUMMY)
    sweep = ("ensemble", "xgboost", "forest", "bert")
    streaming_model = "rgcn"

    def usable(self, rows: pl.DataFrame, basis: str | None = None) -> pl.DataFrame:
        """Rows with a yield, of one basis unless the user pools them."""
        rows = rows.filter(pl.col("yield_percent").is_not_null())
        if rows.is_empty():
            raise RxnError("No row of this dataset has a yield")
        counts = dict(rows.group_by(_BASIS).len().sort("len", "yield_basis", descending=True).iter_rows())
        listed = ", ".join(f"{name} ({count:,} rows)" for name, count in counts.items())
        if basis is None and len(counts) > 1:
            raise RxnError(
                f"These yields were measured in different ways: {listed}. Choose one with --basis, or mix them "
                "with --basis pooled"
            )
        if basis in (None, "pooled"):
            return rows
        if basis not in counts:
            raise RxnError(f"No yield here has the basis {basis!r}. There are: {listed}")
        return rows.filter(_BASIS.eq(basis))

    def teaches(self, usable: pl.DataFrame) -> pl.Expr:
        return pl.col("yield_percent").is_not_null() & _BASIS.is_in(_bases(usable))

    def default_model(self, rows: pl.DataFrame) -> str:
        return "ensemble"

    def validate(
        self, model: str, options: dict[str, Any], train: pl.DataFrame, validation: pl.DataFrame, context: Context
    ) -> float:
        trained = self.create(model, options)
        trained.fit(train, validation if trained.needs_validation else None, context)
        predicted = np.nan_to_num(trained.predict(validation), nan=trained.mean)
        return scoring.r_squared(validation["yield_percent"].to_numpy(), predicted)

    def fit(
        self, model: str, options: dict[str, Any], rows: pl.DataFrame, split: Split, context: Context, folder: Path
    ) -> Fitted:
        split = _enough_folds(rows, split, context)
        held_out = self.hold_out(model, options, rows, split, context)
        log.info("Training %s again, on all %s rows", model, f"{len(rows):,}")
        final = self.create(model, held_out.model.options.model_dump())
        final.fit(rows, None, context)
        final.save(folder)

        test = held_out.outcomes
        tested = Errors(*(test[column].to_numpy() for column in ("level", "predicted", "measured")))
        errors = Errors.joined(final.own_errors or [*held_out.errors, tested])
        about = {"name": split.name, "folds": len(split.folds), "note": split.note}
        scored = self._scored(model, test, about, _bases(rows), calibration=scoring.by_level(errors))
        manifest = {
            "basis": scored.metrics["basis"],
            "bases": _bases(rows),
            "beats_baseline": scored.metrics["beats_baseline"],
            "intervals": asdict(Intervals.of(errors, final.examples(rows))),
        }
        merits = test.select("id", merit=_merits(test["measured"].to_numpy(), tested.predicted, final))
        return Fitted(scored.metrics, scored.report, final.options.model_dump(), manifest, merits)

    def hold_out(
        self, name: str, options: dict[str, Any], rows: pl.DataFrame, split: Split, context: Context
    ) -> HeldOut:
        """Fits the model and the baselines on each fold, and predicts its test rows."""
        found = []
        for number, fold in enumerate(split.folds, 1):
            both, test = rows[np.union1d(fold.train, fold.validation)], rows[fold.test]
            sizes = f"{len(both):,} rows to learn and choose on, {len(test):,} to test"
            log.info("%s split, fold %d of %d: %s", split.name.capitalize(), number, len(split.folds), sizes)
            model = self.create(name, options)
            train, validation = (rows[fold.train], rows[fold.validation]) if model.needs_validation else (both, None)
            model.fit(train, validation, context)
            errors = model.own_errors or model.rehearse(train, context)
            if validation is not None:
                errors = [*errors, model.errors(model.examples(validation))]
            intervals = Intervals.of(Errors.joined(errors), model.examples(train))
            found.append(self._outcomes(name, model, intervals, both, test).with_columns(fold=number))
        return HeldOut(pl.concat(found), model, errors)

    def _outcomes(
        self, name: str, model: YieldModel, intervals: Intervals, train: pl.DataFrame, test: pl.DataFrame
    ) -> pl.DataFrame:
        found = scoring.outcomes(model, intervals, model.examples(train), model.examples(test))
        for baseline in self._others(name):
            other = self.create(baseline, {"columns": model.options.columns})
            other.fit(train, None, Context())
            found = found.with_columns(pl.Series(baseline, other.predict(test)))
        return found.hstack(test[["id"]]).hstack(novelty(train, test))

    def _others(self, name: str) -> list[str]:
        return [baseline for baseline in self.baselines if baseline != name]

    def evaluate(self, bundle: Bundle, rows: pl.DataFrame) -> Scored:
        name, intervals = bundle.manifest["model"], Intervals(**bundle.manifest["intervals"])
        test = self._outcomes(name, bundle.model, intervals, bundle.rows, rows).with_columns(fold=1)
        note = None
        if (learnt := bundle.manifest["bases"]) != _bases(rows):
            note = f"The model learnt yields of another basis ({', '.join(learnt)}) than these."
            log.warning(note)
        return self._scored(name, test, {"name": "other data", "folds": 1, "note": note}, _bases(rows), served=False)

    def merits(self, bundle: Bundle, rows: pl.DataFrame) -> np.ndarray:
        return _merits(rows["yield_percent"].to_numpy(), bundle.model.predict(rows), bundle.model)

    def _scored(
        self,
        name: str,
        test: pl.DataFrame,
        split: dict[str, Any],
        bases: list[str],
        calibration: dict[str, Any] | None = None,
        served: bool = True,
    ) -> Scored:
        metrics = scoring.metrics(name, test, self._others(name))
        warnings = []
        if not metrics["beats_baseline"]:
            consequence = ", so it gives no yields when asked" if served else ""
            warnings.append(f"This model does not beat the mean on held-out rows{consequence}.")
        if metrics["unanswered"]:
            warnings.append(f"It has no answer for {metrics['unanswered']:,} rows, which are scored as the mean.")
        if len(bases) > 1:
            warnings.append(f"These yields were measured in different ways ({', '.join(bases)}), and are pooled.")
        for warning in warnings:
            log.warning(warning)
        if "patent" in bases:
            warnings.append("Patents record successes, so these are the yields to expect if a reaction works.")
        metrics |= {
            "basis": bases[0] if len(bases) == 1 else "pooled",
            "split": split | {"overlap": overlap(test)},
            "calibration": calibration,
            "warnings": [split["note"], *warnings] if split["note"] else warnings,
        }
        return Scored(metrics, pages.render("yields.html", metrics=metrics, parity=pages.picture(parity_plots(test))))


def _bases(rows: pl.DataFrame) -> list[str]:
    return rows.select(_BASIS.unique().sort()).to_series().to_list()


def _merits(measured: np.ndarray, predicted: np.ndarray, model: YieldModel) -> np.ndarray:
    """Minus the squared error, which is what R² adds up."""
    return -((measured - np.nan_to_num(predicted, nan=model.mean)) ** 2)


def _enough_folds(rows: pl.DataFrame, split: Split, context: Context) -> Split:
    if len(rows) >= _FEW_ROWS or len(split.folds) > 1 or splits.column_of(split.name):
        return split
    with suppress(RxnError):
        more = replace(split, folds=splits.split(rows, split.name, context.seed, folds=5).folds)
        start = pretrained.find(context.pretrained) if context.pretrained else None
        return pretrained.without_seen(more, rows, start) if start and start.task == Yields.name else more
    return split

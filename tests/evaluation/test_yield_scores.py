import numpy as np
import polars as pl
import pytest

from rxnpkg.evaluation import yields as scoring
from rxnpkg.evaluation.intervals import Intervals
from rxnpkg.models.yields.base import Errors, Examples
from rxnpkg.models.yields.novelty import Level, Novelty
from rxnpkg.models.yields.trials import Trials
from tests import screen

NOISE = {Level.KNOWN_PAIR: 3, Level.ONE_NEW_SUBSTRATE: 15}


def errors(seed):
    rng = np.random.default_rng(seed)
    level = rng.choice(list(NOISE), 6000)
    predicted = rng.uniform(10, 90, len(level))
    return Errors(level, predicted, (predicted + rng.normal(0, [NOISE[one] for one in level])).clip(0, 100))


def around(intervals, predicted, level):
    return intervals.around(predicted, Novelty(level, level == Level.NEW_REAGENT, level))


@pytest.fixture
def intervals():
    rows = screen.rows()
    return Intervals.of(errors(0), Examples(Trials.stated(rows), rows["yield_percent"].to_numpy()))


def test_intervals_hold_nine_in_ten_at_each_level(intervals):
    fresh = errors(1)
    low, high = around(intervals, fresh.predicted, fresh.level)
    for level in NOISE:
        assert ((low <= fresh.measured) & (fresh.measured <= high))[fresh.level == level].mean() == pytest.approx(
            0.9, abs=0.02
        )


def test_an_uncalibrated_level_never_borrows_from_an_easier_one(intervals):
    low, high = around(intervals, np.full(len(Level), 50.0), np.array(list(Level)))
    assert low[Level.NEW_PAIR] == low[Level.ONE_NEW_SUBSTRATE] < low[Level.KNOWN_PAIR]
    assert [low[-1], high[-1]] == pytest.approx(np.quantile(screen.rows()["yield_percent"], [0.05, 0.95]))


def test_scores_regret_and_cliffs_of_a_worked_example():
    # Two close analogues under two conditions. The model picks the first's better condition, but not the second's.
    bits = screen.curated([f"OC(=O)c1ccc({group})cc1.NCc1ccc2ccccc2c1" for group in ("F", "Cl")])["bits"]
    test = pl.DataFrame({
        "measured": [90.0, 50, 20, 30],
        "predicted": [80.0, 60, 30, 20],
        "frequent": 47.5,
        "usual": [40.0, 60, 40, 60],
        "low": 25.0,
        "high": 95.0,
        "level": 1,
        "cause": [0, 0, 1, 1],
        "reaction": [0, 0, 1, 1],
        "condition": [0, 1, 0, 1],
        "fold": 1,
        "bits": bits[[0, 0, 1, 1]],
    })  # fmt: skip
    metrics = scoring.metrics("ours", test, ["frequent"])
    assert metrics["summary"]["scores"]["ours"] == pytest.approx({"R²": 1 - 400 / 2875, "MAE": 10, "RMSE": 10})
    assert metrics["all"]["coverage"] == 0.75
    regret = {name: points["value"] for name, points in metrics["regret"]["points"].items()}
    assert regret == {"ours": 5, "best overall condition": 20, "any condition": 12.5}
    assert metrics["cliffs"][-1] == {"similarity": 0.5, "pairs": 1, "picked": {"ours": 1, "frequent": 0.5}}

import numpy as np
import polars as pl
import pytest

from rxnpkg.evaluation import conditions
from rxnpkg.evaluation.bootstrap import interval
from rxnpkg.evaluation.calibration import _line, calibration_error
from rxnpkg.models.conditions.base import error_reduction, log_odds


def test_aer_reproduces_the_papers_table():
    """R-GCN on Suzuki couplings, from the accuracies in Table 2 of Ryou et al."""
    dummy = np.array([0.3777, 0.8722, 0.3361, 0.6377, 0.9511])
    rgcn = np.array([0.6306, 0.9036, 0.5455, 0.7049, 0.9624])
    assert error_reduction(1 - rgcn, 1 - dummy) == pytest.approx(0.2767, abs=2e-4)


def outcome(base, whole):
    hits = {f"base@{k}": base for k in (1, 3)} | {f"set@{k}": whole for k in (1, 3, 10)}
    return pl.DataFrame(hits, schema=dict.fromkeys(hits, pl.Float64)).with_columns(
        (pl.col(f"{name}@1") * 0 + 0.5).alias(f"{name}@chance") for name in ("base", "set")
    )


def test_metrics_skip_what_is_not_recorded_and_score_far_rows_apart():
    by_model = {
        "ours": outcome([1, 1, 1, 0, None], [1, 0, 1, 0, None]),
        "frequent": outcome([1, 0, 0, 0, None], [0, 0, 0, 0, None]),
    }
    test = pl.DataFrame({"product": list("abcde"), "similarity": [0.9, 0.9, 0.4, 0.4, 0.4]})
    metrics = conditions.metrics("ours", by_model, test)
    assert metrics["summary"]["scores"]["ours"]["top-1 AER"] == pytest.approx(2 / 3)
    assert metrics["roles"]["base"]["ours"]["top-1"]["value"] == 0.75
    assert metrics["all"]["scores"]["ours"]["role calibration error"]["value"] == 0.25
    assert metrics["far"]["scores"]["ours"]["top-1 AER"]["value"] == 0.5
    assert metrics["all"]["gain_over"]["frequent"]["set top-3"]["value"] == 0.5


def test_scaling_mends_overconfidence():
    rng = np.random.default_rng(0)
    true = rng.uniform(0.05, 0.95, 5000)
    happened, stated = rng.random(5000) < true, 1 / (1 + np.exp(-3 * log_odds(true)))
    assert calibration_error(stated, happened, np.ones(5000)) > 0.1
    assert _line(stated, happened) == pytest.approx([1 / 3, 0], abs=0.06)


def test_rows_of_one_group_do_not_narrow_an_interval():
    values = np.random.default_rng(0).normal(size=50)
    once = interval(lambda weights: np.average(values, weights=weights), np.arange(50))
    repeated = interval(lambda weights: np.average(values.repeat(9), weights=weights), np.arange(50).repeat(9))
    assert repeated == pytest.approx(once)
    assert once["high"] - once["low"] == pytest.approx(2 * 1.96 * values.std() / 50**0.5, rel=0.15)


def test_aer_is_undefined_where_the_commonest_label_is_always_right():
    by_model = {"ours": outcome([1, 0], [1, 0]), "frequent": outcome([1, 1], [1, 1])}
    metrics = conditions.metrics("ours", by_model, pl.DataFrame({"product": ["a", "b"], "similarity": [0.9, 0.9]}))
    assert metrics["summary"]["scores"]["ours"] == {
        "top-1 AER": None,
        "top-3 AER": None,
        "set top-1": 0.5,
        "set top-3": 0.5,
    }

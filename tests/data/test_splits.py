import itertools

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rxnpkg.data import splits
from rxnpkg.errors import RxnError


def screen(amines=15, acids=15, conditions=2):
    grid = list(itertools.product(range(amines), range(acids), range(conditions)))
    return pl.DataFrame(
        {
            "id": [str(cell) for cell in grid],
            "substrates": [[f"amine {a}", f"acid {b}"] for a, b, _ in grid],
            "product": [f"amide {a} {b}" for a, b, _ in grid],
            "year": [2000 + a for a, _, _ in grid],
            "plate": [f"plate {b}" for _, b, _ in grid],
        }
    )


def values(rows, positions, column):
    return set(rows[column][positions].explode() if column == "substrates" else rows[column][positions])


@given(st.sampled_from(["product", "pair", "plate"]), st.integers(0, 99), st.sampled_from([1, 2, 5]))
def test_groups_stay_whole_and_every_row_is_placed(name, seed, folds):
    rows, column = screen(), "plate" if name == "plate" else "product"
    made = splits.split(rows, name, seed, folds).folds
    for fold in made:
        parts = [fold.train, fold.validation, fold.test]
        assert sorted(np.concatenate(parts)) == list(range(len(rows)))
        for one, other in itertools.combinations(parts, 2):
            assert not values(rows, one, column) & values(rows, other, column)
    if folds > 1:
        assert sorted(np.concatenate([fold.test for fold in made])) == list(range(len(rows)))


@pytest.mark.parametrize(("name", "new"), [("partial", 1), ("full", 2)])
def test_substrates_are_held_out_of_every_condition(name, new):
    rows = screen()
    for fold in splits.split(rows, name, folds=5).folds:
        seen = values(rows, np.concatenate([fold.train, fold.validation]), "substrates")
        assert {len(set(pair) - seen) for pair in rows["substrates"][fold.test]} == {new}


def test_row_order_changes_nothing():
    rows = screen()
    tests = [values(r, splits.split(r, "product").folds[0].test, "id") for r in (rows, rows.reverse())]
    assert tests[0] == tests[1]


@pytest.mark.parametrize("name", ["time", "time:day"])
def test_time_tests_on_later_rows(name):
    rows = screen().with_columns(day=pl.format("{}-03-01", "year"))
    for fold in splits.split(rows, name, folds=3).folds:
        train, validation, test = (rows["year"][part] for part in (fold.train, fold.validation, fold.test))
        assert train.max() < validation.min() <= validation.max() < test.min()


def test_a_stated_split_is_kept():
    rows = screen().with_columns(mine=pl.when(pl.col("year") > 2011).then(pl.lit("Test")).otherwise(pl.lit("train")))
    (fold,) = splits.split(rows, "mine").folds
    assert fold.test.tolist() == rows["mine"].eq("Test").arg_true().to_list()
    assert len(fold.train) + len(fold.validation) == 12 * 30


def test_a_screen_of_one_pair_takes_the_next_split_and_says_so():
    made = splits.first_that_applies(screen(1, 1, 48), ["pair", "random"])
    assert made.name == "random"
    assert "pair split needs 5 groups, and these rows have 1" in made.note


def test_a_misspelt_column_is_named():
    with pytest.raises(RxnError, match=r"no split or column called 'plates'.*plate"):
        splits.split(screen(), "plates")

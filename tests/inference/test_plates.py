import random
from itertools import product
from statistics import mean

import openpyxl
import polars as pl
import pytest

import rxnpkg
from rxnpkg import RxnError
from rxnpkg.data.readers.rows import read_rows
from rxnpkg.inference import plates
from rxnpkg.verbs import VERBS
from tests import screen
from tests.generated import SUZUKI

BASES = ["DIPEA", "NMM", "pyridine", "DBU", "K2CO3", "Cs2CO3"]
SOLVENTS = ["DMF", "DCM", "THF", "MeCN", "NMP", "DMSO"]


def test_choice_is_likely_and_varied():
    candidates = [
        {"metal": [f"m{m}"], "base": [f"b{b}"], "solvent": [f"s{s}"], "probability": 0.3 * 0.2**m * 0.7 ** (b + s)}
        for m, b, s in product(range(6), repeat=3)
    ]
    candidates.sort(key=lambda each: -each["probability"])
    chosen = plates.choose(candidates, 24)

    def metals(sets):
        return len({each["metal"][0] for each in sets})

    assert chosen[0] == candidates[0]
    assert len({id(each) for each in chosen}) == 24
    assert metals(chosen) > metals(candidates[:24])
    assert mean(each["probability"] for each in chosen) > 3 * mean(each["probability"] for each in candidates)


def test_a_plate_keeps_to_constraints_and_says_when_it_is_not_full(condition_model):
    plate = rxnpkg.load(condition_model).plate(SUZUKI, exclude=["toluene"])
    assert [well["well"] for well in plate.wells] == ["A1", "A2", "A3", "A4"]
    assert all("toluene" not in well["solvent"] for well in plate.wells)
    assert "Only 4 of the 24" in plate.notes[0]


@pytest.mark.parametrize(("reaction", "reason"), [("C1CC", "cannot be answered"), ("CC(=O)O.CN", "No model here")])
def test_refusals(condition_model, reaction, reason):
    with pytest.raises(RxnError, match=reason):
        rxnpkg.load(condition_model).plate(reaction)


def test_plate_files(condition_model, yield_model, tmp_path):
    def plate(name):
        return VERBS["plate"](model=f"{condition_model},{yield_model}", reaction=SUZUKI, out=tmp_path / name)

    for name in ("plate.csv", "plate.xlsx"):
        wells = plate(name).wells
        (rows,) = read_rows(str(tmp_path / name))
        assert rows["well"].to_list() == [well["well"] for well in wells]
        assert rows["yield_percent"].null_count() == len(wells)  # a prediction is never read as a result
        assert rows["temperature_c"].to_list() == [well["temperature_c"] for well in wells]
    assert wells[0]["metal"][0] in openpyxl.load_workbook(tmp_path / "plate.xlsx")["Map"]["B2"].value
    plate("plate.html")
    assert (tmp_path / "plate.html").read_text().count("<img") == 3
    with pytest.raises(RxnError, match="exists already"):
        plate("plate.csv")


def test_training_on_a_filled_plate_aims_the_next_one(tmp_path):
    """The new pair wants a solvent and a base that made no difference to the earlier ones."""
    rng = random.Random(0)
    earlier = [
        {
            "reaction": f"{acid}.{amine}",
            "activator": activator,
            "base": rng.choice(BASES),
            "solvent": rng.choice(SOLVENTS),
            "yield": 50
            + screen.ACIDS[acid]
            + screen.AMINES[amine]
            + screen.ACTIVATORS[activator] / 2
            + rng.gauss(0, 1),
        }
        for acid, amine, activator in product(screen.ACIDS, screen.AMINES, screen.ACTIVATORS)
    ]
    pl.DataFrame(earlier).write_csv(tmp_path / "earlier.csv")
    rxnpkg.prepare(tmp_path / "earlier.csv", out=tmp_path / "earlier")
    rxnpkg.train(tmp_path / "earlier", task="yield", model="xgboost", out=tmp_path / "first")

    def truth(activator, base, solvent):
        return 20 + screen.ACTIVATORS[activator] / 2 + 40 * (solvent == "MeCN") + 20 * (base == "NMM")

    def plate(model):
        out = tmp_path / f"{model}.csv"
        VERBS["plate"](model=tmp_path / model, reaction="OC(=O)c1ccncc1.Nc1ccccc1F", out=out)
        table = pl.read_csv(out)
        return table, table["activator", "base", "solvent"].rows()

    table, first = plate("first")
    table.with_columns(yield_percent=pl.Series([truth(*well) for well in first])).write_csv(tmp_path / "run.csv")
    rxnpkg.prepare(tmp_path / "run.csv", out=tmp_path / "run")
    rxnpkg.train(tmp_path / "run", task="yield", pretrained=str(tmp_path / "first"), out=tmp_path / "second")
    _, second = plate("second")

    assert len(set(first)) == len(set(second)) == 24
    assert not set(first) & set(second)
    untried = set(product(screen.ACTIVATORS, BASES, SOLVENTS)) - set(first)
    scores = [mean(truth(*well) for well in wells) for wells in (second, first, untried)]
    assert scores[0] > max(scores[1:]) + 5, scores

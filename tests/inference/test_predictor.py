import json
import shutil

import pandas as pd
import polars as pl
import pytest

import rxnpkg
from rxnpkg import RxnError, storage
from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.inference import answers
from rxnpkg.inference.conditions import ConditionBundle
from rxnpkg.inference.lineup import Lineup
from rxnpkg.inference.registry import Registry
from rxnpkg.serving.schemas import Answer
from tests.generated import SUZUKI

AMIDE = "CC(=O)O.CN>>CNC(C)=O"
STATED = {"metal": "Pd(PPh3)4", "base": "potassium carbonate", "solvent": ["toluene"], "temperature_c": 80}


@pytest.fixture(scope="module")
def predictor(condition_model, yield_model):
    return rxnpkg.load(condition_model, yield_model)


def altered(bundle, folder, **changes):
    shutil.copytree(bundle, folder)
    storage.write_json(folder / "manifest.json", storage.read_json(folder / "manifest.json") | changes)
    return folder


def test_the_answer_follows_the_rules_of_the_generated_data(predictor):
    answer = predictor.predict(SUZUKI)
    Answer.model_validate(json.loads(json.dumps(answer, allow_nan=False)))
    assert (answer["family"], answer["error"], answer["in_domain"]) == ("suzuki", None, True)
    assert answer["models"] == {"conditions": "conditions", "yield": "yields"}
    best = answer["conditions"][0]
    assert (best["metal"], best["base"], best["solvent"]) == (["Pd(PPh3)4"], ["K2CO3"], ["toluene"])
    assert best["yield"]["low"] < best["yield"]["value"] < best["yield"]["high"]
    assert best["yield"]["value"] == pytest.approx(75, abs=10)
    assert answer["yield"] is None  # no conditions were stated
    assert len(answer["precedents"]) == 5


def test_stated_conditions_get_the_yield_that_they_have_when_recommended(predictor):
    answer = predictor.predict({"reaction": SUZUKI, "id": "mine", **STATED})
    assert answer["id"] == "mine"
    assert answer["yield"] == answer["conditions"][0]["yield"]


def test_bad_rows_fail_alone_and_keep_their_places(predictor):
    results = predictor.predict([SUZUKI, "C1CC>>CC", "", 7, f"{'C' * 300}N.CC(=O)O", SUZUKI])
    assert [a["id"] for a in results] == [f"row-{n}" for n in range(1, 7)]
    assert [bool(a["error"]) for a in results] == [False, True, True, True, True, False]
    assert results[0] | {"id": "row-6"} == results[5]
    assert all(a["conditions"] is None and a["in_domain"] is None for a in results[1:5])
    assert predictor.predict([]) == []


@pytest.mark.parametrize(("owner", "method"), [(ConditionBundle, "recommend"), (Chemistry, "read")])
def test_a_row_that_breaks_a_step_fails_alone_and_stays_out_of_the_log(predictor, monkeypatch, caplog, owner, method):
    real, secret = getattr(owner, method), "Ic1ccsc1.OB(O)c1ccccc1"

    def fragile(self, given, *rest, **named):
        text = given if isinstance(given, str) else " ".join(given["reaction"])
        if "Ic1ccsc1" in text:
            raise ValueError(text)
        return real(self, given, *rest, **named)

    monkeypatch.setattr(owner, method, fragile)
    results = predictor.predict([SUZUKI, SUZUKI, secret, SUZUKI])
    assert [bool(a["error"]) for a in results] == [False, False, True, False]
    assert "ValueError" in caplog.text and "ccsc" not in caplog.text


def test_one_reaction_has_one_answer_however_it_is_written_or_batched(predictor):
    alone = predictor.predict(SUZUKI)
    for written in ("OB(O)c1ccccc1.Cc1ccc(Br)cc1", "Br[c:1]1ccc(C)cc1.OB(O)[c:2]1ccccc1>>Cc1cc[c:1](-[c:2]2ccccc2)cc1"):
        assert predictor.predict([written, f"Brc1ccc({'C' * 120})cc1.OB(O)c1ccccc1", AMIDE])[0] == alone


def test_substrates_with_two_sites_list_the_other_product(predictor):
    answer = predictor.predict("Clc1ccc(Br)cc1.OB(O)c1ccccc1")
    assert answer["reaction"].endswith(">>Clc1ccc(-c2ccccc2)cc1")
    assert answer["alternatives"] == ["Brc1ccc(-c2ccccc2)cc1"]


def test_what_no_model_covers_is_null(predictor):
    answer = predictor.predict({"reaction": AMIDE, "activator": "HATU"})
    assert (answer["family"], answer["error"], answer["in_domain"]) == ("amide", None, False)
    assert [answer[key] for key in ("conditions", "roles", "yield", "precedents")] == [None] * 4
    assert "No model here covers" in answer["notes"][0]


def test_a_far_reaction_is_flagged(predictor):
    answer = predictor.predict("BrC1=CC2CCC1[Si]2(CC)CC.OB(O)C1=CCSCCSC1")
    assert (answer["in_domain"], answer["notes"]) == (False, [answers.OUTSIDE])


def test_tables_and_files(predictor, tmp_path):
    table = pl.DataFrame({"id": ["a", "b"], "reaction": [SUZUKI, None], "base": [["K2CO3"], None]})
    table.write_parquet(tmp_path / "t.parquet")
    expected = predictor.predict(table.to_dicts())
    assert [(a["id"], bool(a["error"])) for a in expected] == [("a", False), ("b", True)]
    for same in (table, table.to_arrow(), pd.read_parquet(tmp_path / "t.parquet"), tmp_path / "t.parquet"):
        assert predictor.predict(same) == expected
    with pytest.raises(RxnError, match="no file"):
        predictor.predict("misspelt.csv")


def test_constraints_take_any_spelling(predictor):
    sets = predictor.predict(SUZUKI, top=20, exclude=["PhMe", "potassium carbonate"])["conditions"]
    assert {(*s["base"], *s["solvent"]) for s in sets} == {("K3PO4", "1,4-dioxane", "water")}
    sets = predictor.predict(SUZUKI, stock=["Pd(OAc)2", "xphos", "K3PO4", "dioxane"])["conditions"]
    assert [(s["ligand"], s["solvent"]) for s in sets] == [(["XPhos"], ["1,4-dioxane", "water"])]
    nothing = predictor.predict(SUZUKI, stock=["XPhos"])
    assert (nothing["conditions"], nothing["notes"]) == ([], [answers.NOTHING_ALLOWED])
    with pytest.raises(RxnError, match="did you mean toluene"):
        predictor.predict(SUZUKI, exclude=["tolune"])


def test_either_model_answers_alone(condition_model, yield_model):
    answer = rxnpkg.load(condition_model).predict(SUZUKI)
    assert [each["yield"] for each in answer["conditions"]] == [None] * 5
    answer = rxnpkg.load(yield_model).predict(SUZUKI)
    values = [each["yield"]["value"] for each in answer["conditions"]]
    assert values == sorted(values, reverse=True) and len(values) == 5
    assert (answer["roles"], answer["in_domain"], len(answer["precedents"])) == (None, True, 5)


def test_a_yield_model_that_lost_to_its_baseline_says_so(yield_model, tmp_path):
    answer = rxnpkg.load(altered(yield_model, tmp_path / "poor", beats_baseline=False)).predict(SUZUKI)
    assert (answer["conditions"], answer["yield"]) == (None, None)
    assert "did not beat" in answer["notes"][0]


def test_the_most_specific_model_wins(condition_model, tmp_path):
    broad = altered(condition_model, tmp_path / "broad", families=["suzuki", "amide"])
    lineup = Lineup.of([broad, condition_model])
    assert lineup.route("conditions", "suzuki").label == "conditions"
    assert lineup.route("conditions", "amide").label == "broad"
    assert lineup.route("yield", "suzuki") is None


def test_no_models_means_the_promoted_ones(condition_model, yield_model, tmp_path, monkeypatch):
    monkeypatch.setenv("RXN_HOME", str(tmp_path))
    registry = Registry()
    registry.add("unpromoted", yield_model)
    with pytest.raises(RxnError, match="No model is promoted"):
        rxnpkg.load()
    registry.promote("suzuki", registry.add("suzuki", condition_model))
    assert rxnpkg.load().predict(SUZUKI)["models"] == {"conditions": "suzuki@1", "yield": None}


def test_explain_weighs_every_atom(predictor):
    result = predictor.explain(SUZUKI)
    weights = [molecule["weights"] for molecule in (*result["reactants"], *result["products"])]
    assert list(map(len, weights)) == [8, 9, 13]
    assert (min(map(min, weights)), max(map(max, weights))) == (0, 1)
    with pytest.raises(RxnError, match="No conditions model"):
        predictor.explain(AMIDE)

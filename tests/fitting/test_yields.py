import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.errors import RxnError
from rxnpkg.fitting.yields import Yields
from rxnpkg.verbs import VERBS
from tests import screen

PAIR = "CC(=O)O.NCCC"
HATU = {"activator": ["HATU"], "solvent": ["DMF"]}
DCC = {"activator": ["DCC"], "solvent": ["DMF"]}


def prepared(table, folder):
    table.write_csv(folder / "screen.csv")
    return VERBS["prepare"](inputs=folder / "screen.csv", out=folder / "data").location


def trained(table, folder, **settings):
    return VERBS["train"](dataset=str(prepared(table, folder)), task="yield", out=folder / "model", **settings)


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return trained(screen.table(), tmp_path_factory.mktemp("yields"), option={"rehearsals": 4})


def test_the_default_is_scored_on_new_pairs_beside_the_baselines(bundle):
    metrics = bundle.metrics
    scores = {name: row["R²"] for name, row in metrics["summary"]["scores"].items()}
    assert scores["ensemble"] > 0.95 > scores["neighbours"] > scores["frequent"]
    assert list(metrics["levels"]) == ["new pair"]
    assert metrics["regret"]["points"]["ensemble"]["value"] == 0
    assert metrics["regret"]["points"]["any condition"]["value"] == pytest.approx(18.75, abs=1.5)
    assert bundle.manifest["beats_baseline"]
    assert "data:image/png" in (bundle.folder / "report.html").read_text()


def test_an_estimate_is_none_without_conditions_or_for_another_family(bundle):
    asked = [{"reaction": PAIR, **HATU}, PAIR, {"reaction": "Brc1ccccc1.OB(O)c1ccccc1", "base": "K2CO3"}]
    known, bare, suzuki = bundle.estimate(screen.curated(asked))
    assert known["low"] < known["value"] < known["high"]
    assert known["value"] == pytest.approx(93, abs=4)
    assert (known["basis"], known["in_domain"], "note" in known) == ("area percent", True, False)
    assert bare is None
    assert suzuki is None


def test_intervals_widen_for_new_substrates_and_a_new_reagent_is_out_of_domain(bundle):
    far = "O=C(O)C1(C#N)CC1.Nc1nccs1"
    asked = [{"reaction": PAIR, **DCC}, {"reaction": far, **DCC}, {"reaction": PAIR, "activator": "T3P"}]
    known, new, untried = bundle.estimate(screen.curated(asked))
    assert new["high"] - new["low"] > known["high"] - known["low"]
    assert not new["in_domain"]
    assert not untried["in_domain"]


def test_estimates_under_sets_equal_those_of_rows_that_state_them_in_any_batch(bundle):
    other = "OC(=O)c1ccc(Cl)cc1.NCC"
    under = bundle.estimate_under(screen.curated([PAIR, other, other]), [[HATU, {}, DCC], [], [DCC]])
    stated = [(PAIR, HATU), (PAIR, DCC), (other, DCC)]
    alone = [bundle.estimate(screen.curated([{"reaction": one, **roles}]))[0] for one, roles in stated]
    assert under == [[alone[0], None, alone[1]], [], [alone[2]]]


def test_known_conditions_are_ranked_by_yield(bundle):
    rows = screen.curated(["OC(=O)c1ccc(Cl)cc1.NCC", "Brc1ccccc1.OB(O)c1ccccc1"])
    amide, suzuki = bundle.recommend(rows, top=3)
    assert [one["activator"] for one in amide] == [["HATU"], ["PyBOP"], ["EDC"]]
    assert amide[0]["probability"] is None
    assert amide[0]["yield"] == bundle.estimate_under(rows[0], [[HATU]])[0][0]
    assert suzuki == []
    allowed = bundle.recommend(rows[0], top=1, allowed=lambda one: one["activator"] != ["HATU"])
    assert allowed[0][0]["activator"] == ["PyBOP"]


def test_the_default_predicts_without_torch_or_transformers(bundle):
    code = (
        "import sys; from rxnpkg.inference.bundle import Bundle; from tests import screen;"
        "bundle = Bundle.open(sys.argv[1]);"
        f"assert bundle.recommend(screen.curated(['{PAIR}'], bundle.features))[0];"
        "assert not {'torch', 'transformers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, bundle.folder], check=True)


def test_a_filled_plate_aims_the_model_and_keeps_its_conditions(bundle, tmp_path):
    # On this pair HATU fails and EDC is best, against all that the screen taught.
    pair, yields = "OC(=O)c1ccncc1.NCCO", {"HATU": 10, "EDC": 80, "T3P": 40}
    plate = pl.DataFrame(
        {"reaction": pair, "activator": name, "solvent": solvent, "base": base, "yield": value + shift}
        for name, value in yields.items()
        for shift, solvent in enumerate(["DMF", "MeCN", "THF", "NMP"])
        for base in ("DIPEA", "NMM")
    )
    aimed = trained(plate, tmp_path, pretrained=str(bundle.folder), option={"rehearsals": 3})
    assert aimed.metrics["summary"]["rows"] == 24
    rows = screen.curated([pair])
    assert bundle.recommend(rows, 1)[0][0]["activator"] == ["HATU"]
    ranked = aimed.recommend(rows, 100)[0]
    assert ranked[0]["activator"] == ["EDC"]
    assert ranked[0]["yield"]["value"] == pytest.approx(81, abs=6)
    assert ["PyBOP"] in [one["activator"] for one in ranked]
    # One reaction's plate says nothing of how far off another reaction will be.
    elsewhere = aimed.estimate_under(screen.curated([PAIR]), [[HATU]])[0][0]
    assert (elsewhere["low"], elsewhere["high"]) == (0, 100)


def test_a_model_no_better_than_the_mean_says_so_and_gives_no_yields(tmp_path):
    noise = screen.table().with_columns(yield_percent=np.random.default_rng(0).uniform(0, 100, 256))
    bundle = trained(noise, tmp_path, model="xgboost", option={"rounds": 50, "learning_rate": 0.5})
    assert json.loads((bundle.folder / "manifest.json").read_text())["beats_baseline"] is False
    assert "does not beat the mean" in (bundle.folder / "report.html").read_text()
    rows = screen.curated([{"reaction": PAIR, **HATU}])
    assert (bundle.estimate(rows), bundle.recommend(rows)) == ([None], [[]])


def test_patent_yields_are_if_it_works_and_another_basis_is_pointed_out(bundle, tmp_path):
    patents = screen.table().with_columns(yield_basis=pl.lit("patent"))
    estimate = trained(patents, tmp_path, model="neighbours").estimate(screen.curated([{"reaction": PAIR, **HATU}]))
    assert estimate[0]["note"] == "if it works"
    scores = VERBS["evaluate"](model=bundle.folder, dataset=tmp_path / "data")
    assert "another basis (area percent)" in scores["warnings"][0]


def test_bases_are_never_pooled_unasked():
    task = Yields(Chemistry.load())
    rows = pl.DataFrame({"yield_percent": [0.0, 50, None, 70], "yield_basis": ["isolated", "patent", "patent", None]})
    with pytest.raises(RxnError, match=r"patent \(1 rows\).*--basis"):
        task.usable(rows)
    with pytest.raises(RxnError, match="No yield here has the basis"):
        task.usable(rows, "area percent")
    kept = [task.usable(rows, basis)["yield_percent"].to_list() for basis in ("isolated", "unknown", "pooled")]
    assert kept == [[0], [70], [0, 50, 70]]


def test_bert_trains_from_its_own_pretraining(tmp_path):
    data = str(prepared(screen.table(), tmp_path))
    small = {"width": 16, "depth": 1, "learning_rate": 0.01}
    encoder = VERBS["pretrain"](dataset=data, model="bert", out=tmp_path / "encoder", epochs=8, option=small)
    scores = encoder.metrics["summary"]["scores"]
    assert scores["bert"]["masked-token accuracy"] > scores["frequent"]["masked-token accuracy"]
    settings = {"pretrained": str(encoder.folder), "option": {"learning_rate": 0.003, "batch_size": 8}}
    bundle = VERBS["train"](dataset=data, task="yield", model="bert", out=tmp_path / "model", epochs=8, **settings)
    assert bundle.manifest["options"]["width"] == 16
    assert bundle.estimate(screen.curated([{"reaction": PAIR, **HATU}]))[0]["value"] > 60

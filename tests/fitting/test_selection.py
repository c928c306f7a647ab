import polars as pl
import pytest

from rxnpkg.data import library
from rxnpkg.errors import RxnError
from rxnpkg.features.diversity import draw
from rxnpkg.verbs import VERBS
from tests import screen


@pytest.fixture
def lists(tmp_path):
    acids = pl.DataFrame({"SMILES": [*screen.ACIDS, "C1CC", "CCOC"], "ID": ["=A1", *"bcdefghij"]})
    acids.write_csv(tmp_path / "acids.csv")
    (tmp_path / "amines.smi").write_text("".join(f"{amine}.Cl amine {n}\n" for n, amine in enumerate(screen.AMINES)))
    return {"first": tmp_path / "amines.smi", "second": tmp_path / "acids.csv", "out": tmp_path / "picked"}


def test_pairs_come_from_every_cluster_and_can_be_read_back(lists):
    selected = VERBS["select"](**lists, count=12, clusters=4, strata=3)
    assert selected.group_by("cluster").agg(pl.col("stratum").sort())["stratum"].to_list() == [[1, 2, 3]] * 4
    assert selected["first"].str.ends_with(".Cl").all()
    assert selected.equals(VERBS["select"](**lists, count=12, clusters=4, strata=3))
    assert len(pl.read_parquet(lists["out"] / "products.parquet")) == 64
    prepared = VERBS["prepare"](inputs=lists["out"] / "selected.csv", out=lists["out"].with_name("data"))
    assert prepared.manifest["families"] == {"amide": 12}
    report = (lists["out"] / "report.html").read_text()
    assert "invalid SMILES" in report
    assert "no new amide product" in report


def test_products_unlike_the_reference_are_dropped(lists, tmp_path):
    anilides = [
        f"{acyl}C(=O)Nc1ccc({group})cc1" for acyl in ("C", "CC", "CCC", "CC(C)(C)") for group in ("C", "OC", "F")
    ]
    (tmp_path / "known.smi").write_text("\n".join(anilides))
    selected = VERBS["select"](**lists, reference=tmp_path / "known.smi", count=64, clusters=1)
    products = pl.read_parquet(lists["out"] / "products.parquet")
    assert 0 < len(selected) == (~products["outlier"]).sum() < 64
    assert not products.filter(pl.col("product") == "CC(=O)Nc1ccc(C)cc1")["outlier"].item()


def test_ids_stay_text_in_a_spreadsheet(lists):
    VERBS["select"](**lists, count=64)
    assert "'=A1" in pl.read_csv(lists["out"] / "selected.csv")["second_id"]


def test_lists_that_do_not_react_and_another_selection_at_out_are_refused(lists):
    with pytest.raises(RxnError, match="No family's template"):
        VERBS["select"](**lists | {"second": lists["first"]})
    VERBS["select"](**lists, count=4)
    with pytest.raises(RxnError, match="--overwrite"):
        VERBS["select"](**lists, count=5)


def test_a_small_cluster_gets_its_turn():
    charted = pl.DataFrame({"cluster": [1] * 95 + [2] * 5, "distance": range(100), "outlier": False})
    assert draw(charted, 20, 10, seed=0).filter("selected")["cluster"].to_list() == [1] * 15 + [2] * 5


def test_other_processes_make_the_same_products(lists, monkeypatch):
    alone = VERBS["select"](**lists, count=64)
    monkeypatch.setattr(library, "_TASK_PAIRS", 10)
    assert VERBS["select"](**lists, count=64).equals(alone)

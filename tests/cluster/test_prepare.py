import csv
import os
import signal
from pathlib import Path

import polars as pl
import pytest

from rxnpkg.cluster import prepare as stage
from rxnpkg.data import inputs
from rxnpkg.data.schema import DATASET
from rxnpkg.errors import RxnError
from rxnpkg.settings.data import Prepare

R = "CC(=O)O.CN>>CNC(C)=O"
MAPPED = "[CH3:1][NH2:2].O[C:3]([CH3:4])=[O:5]>>[CH3:1][NH:2][C:3]([CH3:4])=[O:5]"
SUZUKI = "Brc1ccccc1.OB(O)c1ccncc1>>c1ccc(-c2ccncc2)cc1"


@pytest.fixture
def prepare(tmp_path):
    def prepare(*tables, out="out", **settings):
        paths = [tmp_path / f"t{number}.csv" for number in range(len(tables))]
        for path, lines in zip(paths, tables, strict=True):
            path.write_text("\n".join(lines))
        return stage.run(Prepare.of(**{"inputs": paths, "out": tmp_path / out, **settings}))

    return prepare


def listed(dataset, name):
    with (dataset.location / name).open() as file:
        return list(csv.DictReader(file))


def amides(count):
    return ["acid,amine,base,yield", *(f"{'C' * (n + 1)}C(=O)O,CN,DIPEA,{n + 2}" for n in range(count))]


def test_every_row_is_accounted_for(prepare):
    lines = ["id,reaction,yield", f"a,{R},55", "=cmd(),C1CC>>CC,3", "c,,4", f"d,{MAPPED},55", f"a,{R},60"]
    dataset = prepare(lines)
    assert dataset.manifest["counts"] == {"input": 5, "kept": 2, "merged": 1, "rejected": 2}
    assert dataset.read().schema == pl.Schema(DATASET)
    assert dataset.read().select("id", "yield_percent").rows() == [("a", 55), ("a#2", 60)]
    rejected = listed(dataset, "rejected.csv")
    assert [(row["file"], row["row"], row["id"]) for row in rejected] == [
        ("t0.csv", "3", "'=cmd()"),
        ("t0.csv", "4", "c"),
    ]
    assert all(row["reason"] for row in rejected)
    assert listed(dataset, "merged.csv") == [{"file": "t0.csv", "row": "5", "id": "d", "merged_into": "a"}]


def test_a_row_without_a_yield_joins_its_twin_and_gives_its_source(prepare):
    dataset = prepare(["reaction,patent", f"{R},US1"], ["reaction,yield", f"{MAPPED},70"])
    assert dataset.read().select("id", "yield_percent", "source").rows() == [("t1.csv:row-2", 70, "US1")]


def test_replicates_and_other_conditions_stay(prepare):
    wells = [("A1", "DBU", 40), ("A2", "DBU", 40), ("A2", "DIPEA", 40), ("A2", "DBU", 40)]
    lines = ["reaction,well,base,yield", *(f"{R},{well},{base},{y}" for well, base, y in wells)]
    assert prepare(lines).read()["id"].to_list() == ["row-2", "row-3", "row-4"]
    assert len(prepare(lines, out="patents", yield_basis="patent")) == 2


def test_reagent_spellings_are_one_label(prepare):
    spellings = ["[K+].[K+].[O-]C([O-])=O", "potassium carbonate", "k2co3 ", "Cs2CO3"]
    dataset = prepare(["reaction,base,yield", *(f"{SUZUKI},{s},{n + 10}" for n, s in enumerate(spellings))])
    assert dataset.read()["base"].to_list() == [["K2CO3"]] * 3 + [["Cs2CO3"]]


def test_a_dataset_is_valid_input(prepare):
    header = "reaction,metal,ligand,base,base eq,solvent,temperature,yield,family_note"
    first = prepare([header, f"{SUZUKI},Pd(OAc)2,none,K2CO3,2,dioxane; water,80,71,x", f"{R},,,,,,,,"])
    assert prepare(inputs=str(first.location), out="again").read().equals(first.read())


def test_a_reaction_that_contradicts_its_product_column_is_rejected(prepare):
    dataset = prepare(["reaction,product,yield", f"{R},CC(=O)NC.Cl,5", f"{R},CCNC(C)=O,6", f"{R},amide 3,7"])
    assert [row["row"] for row in listed(dataset, "rejected.csv")] == ["3"]


def test_filters_and_limit(prepare):
    lines = ["reaction,solvent,yield", f"{R},DMF,5", f"{R},DMF,", f"{R},,6", f"{R},DMF; THF,7", f"{R},THF,8"]
    dataset = prepare(lines, require_yield=True, require_solvent=True, max_solvents=1, limit=4)
    assert [row["reason"].split("--")[1] for row in listed(dataset, "rejected.csv")] == [
        "require-yield)",
        "require-solvent)",
        "max-solvents)",
    ]
    assert len(dataset) == 1


def test_keeping_nothing_is_a_failure_with_its_reason(prepare, tmp_path):
    with pytest.raises(RxnError, match=r"No row was kept.*2 of 2 rows.*row 2: not a suzuki"):
        prepare(amides(2), family="suzuki")
    assert not (tmp_path / "out").exists()


def test_a_rerun_is_free_and_changed_input_is_never_stale(prepare, monkeypatch):
    first = prepare(amides(2))
    with monkeypatch.context() as patch:
        patch.setattr(stage, "curate", None)
        assert prepare(amides(2)).manifest == first.manifest
    with pytest.raises(RxnError, match="--overwrite"):
        prepare(amides(3))
    assert len(prepare(amides(3), overwrite=True)) == 3


def test_an_interrupted_run_goes_on_where_it_stopped(prepare, monkeypatch):
    monkeypatch.setattr(inputs, "CHUNK_ROWS", 1)
    curate, calls = stage.curate, []

    def interrupted_once(*arguments):
        calls.append(1)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return curate(*arguments)

    monkeypatch.setattr(stage, "curate", interrupted_once)
    tables = [amides(1), amides(2), amides(3)]
    with pytest.raises(KeyboardInterrupt):
        prepare(*tables)
    assert prepare(*tables).manifest["counts"] == {"input": 6, "kept": 3, "merged": 3, "rejected": 0}
    assert len(calls) == 4


def test_ray_gives_the_same_dataset(prepare, cluster, monkeypatch):
    tables = [amides(count) for count in range(1, 8)]
    here = prepare(*tables)
    monkeypatch.setattr(inputs, "CHUNK_ROWS", 1)
    monkeypatch.setattr(stage, "_WAVE_CHUNKS", 5)
    assert prepare(*tables, out="there").manifest["digest"] == here.manifest["digest"]


def test_a_killed_worker_loses_and_doubles_no_row(prepare, cluster, monkeypatch, tmp_path):
    tables = [amides(count) for count in range(1, 8)]
    unbroken, curate, killed = prepare(*tables), stage._curate, tmp_path / "killed"

    def dying_once(chunk, job):
        if chunk["number"] == 3 and not killed.exists():
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return curate(chunk, job)

    monkeypatch.setattr(inputs, "CHUNK_ROWS", 1)
    monkeypatch.setattr(stage, "_curate", dying_once)
    broken = prepare(*tables, out="broken")
    assert killed.exists()
    assert broken.read().equals(unbroken.read())
    assert broken.manifest["counts"] == unbroken.manifest["counts"]


def test_the_report(prepare):
    dataset = prepare(["reaction,base,yield", f"{R},<b>base X</b>,0.55", f"{R},DBU,n.d."])
    page = Path(dataset.location / "report.html").read_text()
    assert dataset.read()["yield_percent"].to_list() == [55, None]
    for text in ("read as fractions", "without a yield: 1 of 2", "n.d.", "&lt;b&gt;base X", "FractionCSP3"):
        assert text in page
    assert "<b>" not in page


def test_globs_leave_out_our_own_output(prepare, tmp_path):
    prepare(amides(2), amides(3))
    assert prepare(inputs=f"{tmp_path}/**/*.csv").manifest["inputs"] == ["t0.csv", "t1.csv"]
    with pytest.raises(RxnError, match="names no file"):
        prepare(inputs=f"{tmp_path}/*.xlsx")


def test_remote_input_and_output(tmp_path):
    from upath import UPath

    UPath("memory://bucket/in/a.csv").write_text("\n".join(amides(2)))
    dataset = stage.run(Prepare.of(inputs="memory://bucket/in/*.csv", out="memory://bucket/out"))
    assert [shard.name for shard in dataset.shards] == ["000000.parquet"]
    assert dataset.read()["yield_percent"].to_list() == [2, 3]

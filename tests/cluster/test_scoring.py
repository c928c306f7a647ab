import csv
import json
import os
import subprocess
import sys
import time

import openpyxl
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rxnpkg
from rxnpkg import RxnError, process, storage
from rxnpkg.cluster import parts, runtime
from rxnpkg.data.readers import table
from rxnpkg.inference import export
from rxnpkg.verbs import VERBS
from tests import generated

FORMULA = "=1+1"


@pytest.fixture
def predict(condition_model, yield_model):
    return lambda **settings: VERBS["predict"](model=f"{condition_model},{yield_model}", **settings)


@pytest.fixture
def reactions(tmp_path):
    path = tmp_path / "reactions.csv"
    cells = {
        "id": ["007", "b", "c", "d"],
        "reaction": [generated.SUZUKI, "C1CC>>CC", None, generated.SUZUKI],
        "error": ["mine", None, None, None],
        FORMULA: [FORMULA, "@SUM(A1)", "-78", "{=1}"],
    }
    pl.DataFrame(cells).write_csv(path)
    return path


def test_jsonl_holds_the_whole_answers(predict, reactions, tmp_path):
    written = predict(input=reactions, out=tmp_path / "out.jsonl")
    assert (written.rows, written.failed) == (4, 2)
    lines = (tmp_path / "out.jsonl").read_text().splitlines()
    assert list(map(json.loads, lines)) == predict(input=reactions)


def test_flat_answers_stand_beside_the_users_columns(predict, reactions, tmp_path):
    predict(input=reactions, out=tmp_path / "out.parquet")
    flat, own = pl.read_parquet(tmp_path / "out.parquet"), pl.read_csv(reactions, infer_schema=False)
    assert flat[:, :4].equals(own)
    assert flat["error_answer"].is_null().to_list() == [True, False, False, True]
    assert flat["top1_base"].to_list() == ["K2CO3", None, None, "K2CO3"]
    assert flat["top1_yield"][0] == predict(input=generated.SUZUKI)[0]["conditions"][0]["yield"]["value"]


def test_spreadsheets_run_no_cell(predict, reactions, tmp_path):
    predict(input=reactions, out=tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert [row[3] for row in csv.reader(file)] == ["'=1+1", "'=1+1", "'@SUM(A1)", "-78", "{=1}"]
    predict(input=reactions, out=tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [cell.value for cell in sheet["D"]] == [FORMULA, FORMULA, "@SUM(A1)", -78, "{=1}"]
    assert sheet["A2"].value == "007"
    assert all(cell.data_type != "f" for row in sheet for cell in row)


def test_an_output_is_never_replaced_unasked_or_half_written(predict, reactions, tmp_path, monkeypatch):
    (out := tmp_path / "out.csv").write_text("precious")
    with pytest.raises(RxnError, match="--overwrite"):
        predict(input=reactions, out=out)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(export, "tabulate", lambda *_: 1 / 0)
        predict(input=reactions, out=out, overwrite=True)
    assert out.read_text() == "precious"
    assert predict(input=reactions, out=out, overwrite=True).rows == 4
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.csv", "reactions.csv"]


def test_the_same_command_finds_its_answers_unless_either_file_has_changed(predict, reactions, tmp_path, monkeypatch):
    first = predict(input=reactions, out=(out := tmp_path / "out.csv"))
    monkeypatch.setattr(export, "write", None)
    assert predict(input=reactions, out=out) == first
    with pytest.raises(RxnError, match="--overwrite"):
        predict(input=reactions, out=out, top=2)
    for file in (reactions, out):
        content = file.read_bytes()
        file.write_bytes(content.replace(b"007", b"008"))
        with pytest.raises(RxnError, match="--overwrite"):
            predict(input=reactions, out=out)
        file.write_bytes(content)


def test_stock_from_a_file(predict, tmp_path):
    (stock := tmp_path / "stock.txt").write_text("Pd(PPh3)4\r\npotassium phosphate\r\n\r\n1,4-dioxane\r\n")
    (answer,) = predict(input=generated.SUZUKI, stock=stock)
    assert [each["base"] for each in answer["conditions"]] == [["K3PO4"]]


def test_a_few_reactions_import_no_ray(yield_model):
    script = "import sys; from rxnpkg.cli.main import main; sys.exit(main(sys.argv[1:]) or 'ray' in sys.modules)"
    command = [sys.executable, "-c", script, "predict", yield_model, generated.SUZUKI]
    assert json.loads(subprocess.check_output(command))["family"] == "suzuki"


@pytest.fixture(params=[True, False], ids=["on Ray", "on this machine"])
def on_ray(request, monkeypatch):
    if request.param:
        request.getfixturevalue("cluster")
    monkeypatch.setattr(runtime, "is_at_hand", lambda: request.param)
    return request.param


def test_workers_give_the_same_rows_and_go_on_where_they_stopped(on_ray, yield_model, tmp_path, monkeypatch, caplog):
    caplog.set_level("INFO", "rxnpkg")
    monkeypatch.setattr(table, "BATCH_ROWS", 40)
    monkeypatch.setattr(parts, "_ROWS", 20)
    monkeypatch.setattr(parts, "_ROWS_ON_CLUSTER", 20)
    rows = generated.suzuki(65)
    rows.write_csv(source := tmp_path / "library.csv")

    def predict(name, **settings):
        rxnpkg.predict(yield_model, source, tmp_path / name, **settings)
        return pl.read_parquet(tmp_path / name)

    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(export, "write", lambda tables, *_: (next(tables), 1 / 0))
        predict("parts.parquet", workers=2)
    rows[30, "reaction"] = "C1CC"
    rows.write_csv(source)
    result = predict("parts.parquet", workers=2)

    scored = [message for message in caplog.messages if message.startswith("Scoring")]
    assert scored == ["Scoring 4 of 4 parts", "Scoring 1 of 4 parts"]  # only the part that changed is scored again
    assert result["id"].equals(rows["id"])
    assert result.equals(predict("here.parquet"))
    assert not list(storage.home().glob("runs/predict-*"))


def test_parts_are_scored_by_several_workers_at_once(on_ray, tmp_path):
    class Meeting:
        def score_staged(self, place):
            (tmp_path / str(os.getpid())).touch()
            for _ in range(600):
                if len(list(tmp_path.iterdir())) == 2:
                    break
                time.sleep(0.05)

    # Ray must spread the parts unasked. This machine's pool is always told its size.
    list(
        parts._on_ray(["a", "b"], Meeting(), None) if on_ray else process.in_processes(Meeting().score_staged, "ab", 2)
    )
    assert len(list(tmp_path.iterdir())) == 2


def test_a_worker_that_dies_is_reported_and_not_waited_for():
    with pytest.raises(RxnError, match="One of 2 worker processes died"):
        list(process.in_processes(os._exit, [1, 1], 2))


def test_a_table_shows_what_the_whole_answers_hold(predict, condition_model, yield_model, tmp_path):
    generated.suzuki(30).write_csv(source := tmp_path / "library.csv")
    predict(input=source, out=tmp_path / "out.parquet")
    columns = rxnpkg.load(condition_model, yield_model).lineup.columns
    flat = pl.read_parquet(tmp_path / "out.parquet")
    whole = export.tabulate(predict(input=source), flat[pl.read_csv(source).columns], columns, 5, "parquet")
    assert_frame_equal(flat, whole, check_exact=True)


@pytest.mark.parametrize(("name", "reason"), [("out.txt", "must end in"), ("taken.csv", "exists already")])
def test_a_bad_output_is_refused_before_the_input_is_read(predict, reactions, tmp_path, monkeypatch, name, reason):
    (tmp_path / "taken.csv").touch()
    monkeypatch.setattr(storage, "content_hash", None)
    with pytest.raises(RxnError, match=reason):
        predict(input=reactions, out=tmp_path / name)

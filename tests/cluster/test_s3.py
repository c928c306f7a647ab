from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

import rxnpkg
from rxnpkg import storage
from rxnpkg.inference.registry import Registry
from rxnpkg.verbs import VERBS
from tests import generated
from tests.test_storage import write


def test_replacing_a_folder_leaves_nothing_of_the_old_one(s3):
    target = storage.location(f"{s3}/out")
    write(target, "one", name="old")
    write(target, "two", name="new")
    assert sorted(path.name for path in storage.local_copy(target).rglob("*")) == ["manifest.json", "model", "new"]


def test_a_broken_upload_is_not_taken_for_finished(s3, monkeypatch):
    target = storage.location(f"{s3}/out")
    with monkeypatch.context() as patched, pytest.raises(ZeroDivisionError):
        patched.setattr(target.fs, "put_file", lambda *_: 1 / 0)
        write(target, "one")
    with pytest.raises(rxnpkg.RxnError, match="not a finished model"):
        storage.read_manifest(target, "model", 2)
    assert not storage.already_made(target, "model", "one", overwrite=False)


def test_from_a_file_on_s3_to_an_answer(s3, monkeypatch, tmp_path):
    monkeypatch.setenv("RXN_HOME", f"{s3}/home")
    monkeypatch.setenv("HOME", str(tmp_path))
    storage.location(f"{s3}/raw/rows.csv").write_text(generated.suzuki(80).write_csv())
    dataset = rxnpkg.prepare(f"{s3}/raw/*.csv", f"{s3}/dataset")
    bundles = [rxnpkg.train(dataset, "conditions", f"{s3}/{seed}", model="neighbours", seed=seed) for seed in range(3)]

    with ThreadPoolExecutor(3) as pool:
        versions = pool.map(lambda bundle: Registry().add("suzuki", bundle.location), bundles)
    assert sorted(versions) == [1, 2, 3]
    answer = rxnpkg.load("suzuki@2").predict([generated.SUZUKI])[0]
    assert answer["conditions"][0]["metal"] == ["Pd(PPh3)4"]

    written = VERBS["predict"](model="suzuki@2", input=f"{s3}/raw/rows.csv", out=f"{s3}/answers.parquet")
    answers = pl.read_parquet(storage.location(written.out).read_bytes())
    assert answers["reaction"].to_list() == generated.suzuki(80)["reaction"].to_list()
    assert answers["top1_metal"].null_count() == 0

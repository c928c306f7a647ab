import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from rxnpkg import storage
from rxnpkg.errors import RxnError
from rxnpkg.inference.registry import Registry


@pytest.fixture
def registry(tmp_path):
    return Registry(tmp_path / "registry")


@pytest.fixture
def bundle(tmp_path):
    """Makes a folder with just enough in it to be registered."""

    def make(name, **manifest):
        folder = tmp_path / name
        folder.mkdir()
        basics = {"kind": "model", "format_version": 1, "task": "conditions", "families": ["suzuki"]}
        storage.write_json(folder / "manifest.json", {**basics, "key": name, **manifest})
        storage.write_json(folder / "metrics.json", {})
        return folder

    return make


def test_a_version_is_a_copy_that_never_changes(registry, bundle):
    first = bundle("first")
    assert registry.add("m", first) == 1
    assert registry.add("m", first) == 1
    (first / "weights").write_text("retrained")
    assert registry.add("m", first) == 2
    assert not (registry.place("m", 1) / "weights").exists()


def test_concurrent_adds_give_each_bundle_one_version(registry, bundle):
    folders = [bundle(f"b{i}") for i in range(6)]
    with ThreadPoolExecutor(12) as pool:
        versions = list(pool.map(lambda folder: registry.add("m", folder), folders * 2))
    assert versions[:6] == versions[6:]
    assert sorted(versions[:6]) == registry.versions("m") == [1, 2, 3, 4, 5, 6]
    assert [registry.resolve(f"m@{v}")[1].manifest["key"] for v in versions[:6]] == [f.name for f in folders]
    assert len(list((registry.root / "m" / "bundles").iterdir())) == 6


def test_an_interrupted_add_is_never_seen(registry, bundle, monkeypatch):
    folder = bundle("first")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("os.link", lambda *_: 1 / 0)
        registry.add("m", folder)
    assert registry.names() == []
    assert registry.add("m", folder) == 1


def test_rollback_walks_back_through_the_promotions(registry, bundle):
    for name in "abc":
        registry.add("m", bundle(name))
    assert registry.promoted("m") is None
    assert registry.resolve("m")[0] == "m@3"
    for version in (1, 3, 3, 2):
        registry.promote("m", version)
    assert registry.resolve("m")[0] == "m@2"
    assert [registry.rollback("m"), registry.rollback("m")] == [3, 1]
    with pytest.raises(RxnError, match="no earlier"):
        registry.rollback("m")
    assert registry.promoted("m") == 1


@pytest.mark.parametrize(
    ("manifest", "reason"),
    [({"beats_baseline": False}, "did not beat"), ({"task": "pretraining"}, "encoder")],
)
def test_what_must_not_answer_is_not_promoted(registry, bundle, manifest, reason):
    with pytest.raises(RxnError, match=reason):
        registry.promote("m", registry.add("m", bundle("poor", **manifest)))
    assert registry.promoted("m") is None


def test_references(registry, bundle, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    registry.add("m", bundle("folder"))
    assert registry.resolve("folder")[0] == "folder"
    (tmp_path / "m").mkdir()  # as a dataset of the same name would be
    assert registry.resolve("m")[0] == "m@1"
    registry.add("folder", "folder")
    assert registry.resolve("./folder")[0] == "folder"
    for reference, reason in [
        ("folder", "both"),
        ("m@9", "no version 9"),
        ("n", "has folder, m"),
        ("a/b", "finished"),
    ]:
        with pytest.raises(RxnError, match=reason):
            registry.resolve(reference)


@pytest.mark.parametrize("name", ["", "..", "a/b", "a@1", "a b", "x" * 65, "a\n"])
def test_names_stay_inside_the_registry(registry, name):
    with pytest.raises(RxnError, match="cannot name"):
        registry.versions(name)


def test_a_newer_format_is_refused(registry, bundle):
    registry.add("m", bundle("first"))
    record = registry.root / "m" / "versions" / "1.json"
    storage.write_json(record, {**json.loads(record.read_text()), "format_version": 7})
    with pytest.raises(RxnError, match=r"version 7.*version 1"):
        registry.resolve("m@1")

import pytest

from rxnpkg import storage
from rxnpkg.errors import RxnError


def write(target, key, name="content"):
    with storage.staged(target) as stage:
        (stage / "model").mkdir()
        (stage / "model" / name).write_text(key)
        storage.write_json(stage / storage.MANIFEST, {"kind": "model", "format_version": 2, "key": key})


def test_a_failed_write_leaves_the_old_result(tmp_path):
    target = storage.location(tmp_path / "out")
    write(target, "old")
    with pytest.raises(KeyboardInterrupt), storage.staged(target) as stage:
        (stage / "content").write_text("half")
        raise KeyboardInterrupt
    assert (target / "model" / "content").read_text() == "old"
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_finished_result_is_reused_or_replaced_only_when_asked(tmp_path):
    target = storage.location(tmp_path / "out")
    assert not storage.already_made(target, "model", "one", overwrite=False)
    write(target, "one")
    assert storage.already_made(target, "model", "one", overwrite=False)
    with pytest.raises(RxnError, match="--overwrite"):
        storage.already_made(target, "model", "two", overwrite=False)
    assert not storage.already_made(target, "model", "two", overwrite=True)


def test_replacing_a_result_keeps_the_users_files_beside_it(tmp_path):
    target = storage.location(tmp_path / "out")
    write(target, "one", name="old")
    (target / "raw.csv").write_text("mine")
    write(target, "two", name="new")
    assert sorted(path.name for path in target.rglob("*")) == ["manifest.json", "model", "new", "raw.csv"]


@pytest.mark.parametrize("content", ["[1]", "{", '{"name": "my app"}'])
def test_someone_elses_manifest_is_refused(tmp_path, content):
    (tmp_path / "manifest.json").write_text(content)
    with pytest.raises(RxnError, match="not a model"):
        storage.already_made(storage.location(tmp_path), "model", "one", overwrite=True)


def test_a_folder_of_the_users_own_is_never_replaced(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(RxnError, match="not a model"):
        storage.already_made(storage.location(tmp_path), "model", "one", overwrite=True)


def test_a_newer_format_is_refused_with_both_versions(tmp_path):
    write(storage.location(tmp_path / "out"), "one")
    with pytest.raises(RxnError, match=r"format version 2.* up to version 1"):
        storage.read_manifest(tmp_path / "out", "model", 1)

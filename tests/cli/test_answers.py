import json
import shutil

import pytest

from rxnpkg.cli.main import main
from tests.generated import SUZUKI


@pytest.fixture
def rxn(capsys, tmp_path, monkeypatch):
    monkeypatch.setenv("RXN_HOME", str(tmp_path))
    monkeypatch.setattr("rxnpkg.cli.main.show_progress", lambda: None)

    def run(*arguments, status=0):
        assert main(list(map(str, arguments))) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run


def test_the_registry_from_the_command_line(rxn, yield_model, tmp_path):
    (shutil.copytree(yield_model, tmp_path / "newer") / "note").write_text("retrained")
    assert "empty" in rxn("models", "list")
    assert "promoted" in rxn("models", "add", "y", yield_model, "--promote")
    assert "promoted" not in rxn("models", "add", "y", tmp_path / "newer")
    assert "y@2" in rxn("models", "promote", "y@2")
    assert json.loads(rxn("predict", "y", SUZUKI))["models"]["yield"] == "y@2"
    assert "y@1" in rxn("models", "rollback", "y")
    assert ["promoted" in line for line in rxn("models", "list").splitlines()] == [False, True, False]
    assert "held-out rows" in rxn("models", "show", "y")
    assert "rxn models add NAME BUNDLE" in rxn("models", "add", "y", status=1)
    assert "no version 9" in rxn("models", "promote", "y@9", status=1)


def test_a_terminal_gets_text_that_cannot_drive_it(rxn, yield_model, tmp_path, monkeypatch):
    (tmp_path / "in.csv").write_text(f"id,reaction\na\x1b[2J,{SUZUKI}\n")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    printed = rxn("predict", yield_model, tmp_path / "in.csv")
    assert "yield (90% interval)" in printed and "\x1b" not in printed


def test_a_plate_prints_its_wells_and_a_bad_reaction_fails(rxn, yield_model):
    assert "A1 " in rxn("plate", yield_model, SUZUKI)
    assert "Nothing could be answered" in rxn("predict", yield_model, "C1CC", status=1)

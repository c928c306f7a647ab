import subprocess
import sys

import pytest

from rxnpkg.cli.main import main, parser
from rxnpkg.verbs import VERBS


def test_help_imports_no_heavy_library():
    script = "import sys; from rxnpkg.cli.main import parser; parser(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "polars", "ray", "rdkit", "torch"} & set(loaded.split())


@pytest.mark.parametrize("verb", VERBS)
def test_every_setting_is_explained(verb, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([verb, "--help"])
    assert VERBS[verb].settings.__doc__.split()[0] in capsys.readouterr().out
    assert all(field.description for field in VERBS[verb].settings.model_fields.values())


def test_flags_become_the_same_settings_as_keywords():
    line = "train data --task yield --out m --family cn --family amide --option width=64 --option atoms=element"
    values = vars(parser().parse_args(line.split()))
    settings = VERBS[values.pop("verb")].settings
    option = {"width": 64, "atoms": "element"}
    assert settings.of(**values) == settings(
        dataset="data", task="yield", out="m", family=["cn", "amide"], option=option
    )


def test_all_mistakes_are_named_in_one_line(capsys):
    assert main(["train", "data", "--task", "yields", "--workers", "0"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert all(name in line for name in ("task", "workers", "out"))


def test_a_missing_dataset_gets_no_traceback(tmp_path, capsys):
    assert main(["train", str(tmp_path / "none"), "--task", "yield", "--out", str(tmp_path / "m")]) == 1
    assert "is not a finished dataset" in capsys.readouterr().err

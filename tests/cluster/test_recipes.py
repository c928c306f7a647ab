from pathlib import Path

import pytest
import yaml

from rxnpkg.cli.main import main
from rxnpkg.cluster import recipes
from rxnpkg.errors import RxnError
from tests import generated

RECIPES = sorted((Path(__file__).parents[2] / "rayjobs").glob("*.yaml"))


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda path: path.stem)
def test_shipped_recipes_are_valid(recipe):
    needed = [name for name, value in yaml.safe_load(recipe.read_text())["variables"].items() if value is None]
    assert recipes.read(str(recipe), {name: "yield" if name == "task" else "x.csv" for name in needed})


def test_a_recipe_runs_each_step_once(tmp_path, capsys):
    generated.suzuki(60).write_csv(tmp_path / "rows.csv")
    (tmp_path / "recipe.yaml").write_text("""
        variables: {root: null, models: [frequent, neighbours]}
        steps:
          - prepare: {inputs: "${root}/rows.csv", out: "${root}/data"}
          - each: {model: "${models}"}
            train: {dataset: "${root}/data", task: conditions, model: "${model}", out: "${root}/${model}"}
    """)
    command = ["run", str(tmp_path / "recipe.yaml"), "--set", f"root={tmp_path}"]
    assert main(command) == 0
    assert capsys.readouterr().out.count("top-1 AER") == 2
    written = (tmp_path / "neighbours" / "manifest.json").stat().st_mtime_ns
    assert main(command) == 0
    assert (tmp_path / "neighbours" / "manifest.json").stat().st_mtime_ns == written


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ("trian: {}", "step 2: a step has one verb out of .* not trian"),
        ("train: {dataset: d, task: yields, out: m, sed: 1}", "step 2: task: .*; sed: no such setting"),
        ("train: {dataset: d, task: conditions, out: m, model: rgcn, option: {widht: 8}}", "widht: no such setting"),
        ("tune: {dataset: '${data}', task: yield, name: n}", "there is no variable 'data'"),
        ("train: {dataset: d", "not valid YAML"),
    ],
)
def test_a_mistake_in_a_late_step_is_found_first(tmp_path, step, cause):
    (tmp_path / "recipe.yaml").write_text(f"steps:\n- prepare: {{inputs: a.csv, out: d}}\n- {step}\n")
    with pytest.raises(RxnError, match=cause):
        recipes.read(str(tmp_path / "recipe.yaml"), {})

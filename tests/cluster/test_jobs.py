"""The product as a team runs it: through `ray job`, on two nodes, from S3 to S3."""

import json
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from upath import UPath

from tests import generated
from tests.cluster.conftest import RAY
from tests.processes import free_port, kill, running, tree, wait_until

RAYJOBS = Path(__file__).parents[2] / "rayjobs"


def submit(team, recipe, environment=None, **variables):
    command = [RAY, "job", "submit", "--address", team.dashboard, "--working-dir", RAYJOBS, "--", "python", "run.py"]
    command += [recipe, *(f"--set={name}={value}" for name, value in variables.items())]
    options = {"env": environment or team.environment, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(command, text=True, timeout=900, check=False, **options)


def test_the_pipeline_runs_as_a_job_and_its_winner_answers_through_serve(team, s3, tmp_path):
    UPath(f"{s3}/raw.csv").write_text(generated.suzuki().write_csv())
    models = {"condition_models": "neighbours", "yield_models": "xgboost"}
    job = submit(team, "pipeline.yaml", input=f"{s3}/raw.csv", dataset=f"{s3}/dataset", trials=1, **models)
    assert job.returncode == 0, job.stdout
    assert "Registered suzuki@1, promoted" in job.stdout

    port, log = free_port(), tmp_path / "serve.log"
    command = [sys.executable, "-m", "rxnpkg", "serve", "--port", port]
    with running(command, log, env=team.environment | {"RAY_ADDRESS": team.address}) as service:
        wait_until(lambda: "The page is at" in log.read_text() or service.poll() is not None, "the service")
        assert service.poll() is None, log.read_text()
        reply = httpx.post(f"http://127.0.0.1:{port}/v1/predict", json={"reactions": [generated.SUZUKI]}, timeout=60)
    (answer,) = reply.json()["results"]
    assert answer["models"] == {"conditions": "suzuki@1", "yield": "suzuki-yield@1"}
    assert answer["conditions"][0]["metal"] == ["Pd(PPh3)4"]
    assert answer["conditions"][0]["yield"]["value"] == pytest.approx(75, abs=12)


def test_a_job_that_needs_gpus_the_cluster_lacks_fails_before_its_first_step(team, s3):
    job = submit(team, "multi-gpu.yaml", root=s3)
    assert job.returncode != 0
    assert "4 workers need 4 GPUs" in job.stdout
    assert "Step 1" not in job.stdout


def test_the_cluster_refuses_a_request_without_its_token(team):
    assert httpx.get(f"{team.dashboard}/api/jobs/").status_code == 401


def test_a_sweep_goes_on_after_its_driver_is_killed(team, suzuki_dataset, tmp_path):
    command = [sys.executable, "-m", "rxnpkg", "tune", suzuki_dataset, "--task=conditions", "--name=killed"]
    command += ["--model=mlp", "--trials=6", "--concurrent=1", "--epochs=4"]
    environment = team.environment | {"RAY_ADDRESS": team.address, "RXN_HOME": str(tmp_path)}
    log = tmp_path / "tune.log"
    with running(command, log, env=environment) as driver:
        wait_until(lambda: "trial 3," in log.read_text() or driver.poll() is not None, "three trials")
        kill(tree(driver.pid))
    assert "The winner" not in log.read_text()

    again = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600, check=False)
    assert "Registered killed@1" in again.stdout, again.stderr
    assert "trial 1," not in again.stderr
    (trials,) = tmp_path.glob("runs/killed-*/trials.json")
    assert len(json.loads(trials.read_text())["results"]) == 6

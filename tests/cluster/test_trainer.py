import os
from dataclasses import replace

import pytest
import torch

import rxnpkg
from rxnpkg import storage
from rxnpkg.cluster.crew import Crew
from rxnpkg.cluster.resources import Workers, plan
from rxnpkg.cluster.trainer import Trainer
from rxnpkg.training.loop import fit
from tests.processes import wait_until
from tests.training import lines

pytestmark = pytest.mark.usefixtures("cluster")


def test_two_workers_agree_with_each_other_and_with_one(tmp_path):
    alone = fit(lines.job())
    with Crew(Workers(2), "torch") as crew:
        trainer = Trainer(crew, storage.location(tmp_path))
        trainer(lines.job(learning_rate=0.5))  # leaves nothing behind for the next
        together = trainer(lines.job())

    first, second = together.worker_checksums
    assert first == second
    assert [(record["rows"], record["rows_scored"]) for record in together.history] == [(65, 7)] * 6
    for ours, theirs in zip(together.history, alone.history, strict=True):
        assert ours == pytest.approx(theirs, rel=1e-4)
    torch.testing.assert_close(together.weights, alone.weights, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("count", [1, 2])
def test_training_goes_on_after_a_worker_is_killed(count, tmp_path):
    calls = tmp_path / "calls"

    def score(outputs):
        if count == 1 or torch.distributed.get_rank() == 1:
            with calls.open("a") as file:
                file.write("x")
            if calls.read_text() == "xxxx":
                os.kill(os.getpid(), 9)
        return -float(outputs.var())

    unbroken = fit(replace(lines.job(), score=lambda outputs: -float(outputs.var())))
    with Crew(Workers(count), "torch") as crew:
        trainer = Trainer(crew, storage.location(tmp_path), save_every_s=0)
        trainer(lines.job(epochs=1))
        resumed = trainer(replace(lines.job(), score=score))

    assert len(calls.read_text()) in (6, 7)  # from the checkpoint: starting over would take ten
    for ours, theirs in zip(resumed.history, unbroken.history, strict=True):
        assert ours == pytest.approx(theirs, rel=1e-4)


def test_a_gnn_trains_on_two_workers(suzuki_dataset, tmp_path):
    bundle = rxnpkg.train(suzuki_dataset, "conditions", tmp_path / "model", model="rgcn", workers=2, epochs=8)
    assert bundle.manifest["workers"] == 2
    assert bundle.metrics["summary"]["scores"]["rgcn"]["top-1 AER"] > 0.3


def test_workers_ask_only_for_cpus_that_are_free():
    import ray

    service = ray.remote(num_cpus=0.25)(type("Service", (), {})).remote()
    ray.get(service.__ray_ready__.remote())
    wait_until(lambda: ray.available_resources().get("CPU") == 3.75, "the other tests' CPUs to be freed")
    assert plan(2).cpus == 1
    ray.kill(service)


@pytest.mark.parametrize(("asked", "cause"), [((99, None), "99 CPUs"), ((1, 1), "1 GPUs")])
def test_a_request_that_can_never_be_met_fails_at_once(asked, cause):
    if "GPU" in cause and torch.cuda.is_available():
        pytest.skip("this machine has a GPU")
    with pytest.raises(rxnpkg.RxnError, match=cause):
        plan(*asked)

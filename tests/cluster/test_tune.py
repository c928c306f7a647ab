import itertools
import json
from types import SimpleNamespace

import pytest

import rxnpkg
from rxnpkg.inference.registry import Registry


def test_a_sweep_registers_its_winner_and_keeps_to_one_trial_at_a_time(cluster, suzuki_dataset):
    settings = {"model": ["frequent", "rgcn"], "trials": 3, "concurrent": 1, "epochs": 8}
    sweep = rxnpkg.tune(suzuki_dataset, "conditions", "swept", **settings)

    assert [trial["model"] for trial in sweep.trials][::2] == ["rgcn", "frequent"]
    assert sweep.bundle.manifest["model"] == "rgcn"
    assert Registry().promoted("swept") == sweep.version == 1
    spans = []
    for log in sweep.leaderboard.parent.glob("trials/*/result.json"):
        last = json.loads(log.read_text().splitlines()[-1])
        spans.append((last["timestamp"], last["timestamp"] - last["time_total_s"]))
    for (end, _), (_, start) in itertools.pairwise(sorted(spans)):
        assert end <= start + 1  # timestamps are whole seconds
    assert "neighbours" in sweep.leaderboard.read_text()
    assert list(sweep.leaderboard.parent.glob("trials/*/events.out.tfevents.*"))

    again = rxnpkg.tune(suzuki_dataset, "conditions", "swept", **settings)
    assert (again.version, again.trials) == (1, sweep.trials)

    worse = rxnpkg.tune(suzuki_dataset, "conditions", "swept", model="frequent", trials=1)
    assert (worse.version, worse.promoted, Registry().promoted("swept")) == (2, False, 1)


def test_running_a_sweep_again_undoes_no_rollback(cluster, suzuki_dataset):
    rxnpkg.tune(suzuki_dataset, "conditions", "undone", model="frequent", trials=1)
    assert rxnpkg.tune(suzuki_dataset, "conditions", "undone", model="neighbours", trials=1).promoted
    Registry().rollback("undone")
    again = rxnpkg.tune(suzuki_dataset, "conditions", "undone", model="neighbours", trials=1)
    assert (again.version, again.promoted, Registry().promoted("undone")) == (2, False, 1)


def test_only_networks_ask_for_a_gpu(cluster):
    from rxnpkg.cluster import resources, trials

    asked = {m: trials._request("yield", resources.Workers(gpus=1), {"model": m})["GPU"] for m in ("bert", "forest")}
    assert asked == {"bert": 1, "forest": 0}


def test_reservations_that_a_sweep_leaves_are_released_and_earlier_ones_kept(cluster):
    from ray.util import placement_group, placement_group_table, remove_placement_group

    from rxnpkg.cluster import reservations

    earlier = placement_group([{"CPU": 1}])
    assert earlier.wait(30)
    with reservations.released():
        left = placement_group([{"CPU": 1}])
        assert left.wait(30)
    states = [placement_group_table(group)["state"] for group in (earlier, left)]
    remove_placement_group(earlier)
    assert states == ["CREATED", "REMOVED"]


def test_only_trials_of_one_worker_are_stopped_early(cluster, monkeypatch):
    from rxnpkg.cluster import resources, runtime, trials

    monkeypatch.setattr(runtime, "dashboard_url", lambda: "http://127.0.0.1:8265")
    assert trials._scheduler(resources.Workers(1)) is not None
    assert trials._scheduler(resources.Workers(2)) is None


def test_a_trial_may_use_several_workers(cluster, suzuki_dataset):
    sweep = rxnpkg.tune(suzuki_dataset, "conditions", "wide", model="mlp", trials=1, workers=2, epochs=6)
    (trial,) = sweep.trials
    assert trial["finished"] and trial["score"] > 0
    assert sweep.bundle.manifest["workers"] == 2
    (log,) = sweep.leaderboard.parent.glob("trials/*/result.json")
    assert sum("epoch_score" in line for line in log.read_text().splitlines()) == 6


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"split": "prodcut"}, "no split or column called 'prodcut'"),
        ({"model": "rgnc"}, "no conditions model called 'rgnc'"),
        ({"family": "cn"}, "no cn rows"),
        ({"bugdet": 5}, "bugdet: no such setting"),
    ],
)
def test_a_mistake_is_named_in_one_line_before_any_trial(suzuki_dataset, mistake, cause):
    with pytest.raises(rxnpkg.RxnError, match=cause) as raised:
        rxnpkg.tune(suzuki_dataset, "conditions", "mistaken", **mistake)
    assert "\n" not in str(raised.value)


def test_a_trial_is_judged_once_it_has_had_a_fifth_of_its_epochs(cluster, monkeypatch):
    from rxnpkg.cluster import trials

    reports = []
    monkeypatch.setattr(trials.tune, "report", reports.append)
    curve = trials._Curve("mlp", SimpleNamespace(name="mlp", score=max, epochs=10))
    for epoch in range(1, 11):
        curve({"epoch": epoch, "score": 0.1, "loss": 1})
    assert [report["percent"] for report in reports] == [10, 20, 30, 40, 50, 60, 70, 80, 90, 99]

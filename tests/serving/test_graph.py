import asyncio
import itertools
import os
import shutil
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil
import pytest
import yaml

import rxnpkg
from rxnpkg import RxnError
from rxnpkg.inference.registry import Registry
from rxnpkg.serving import access, launch
from rxnpkg.settings.answering import Serve
from tests import generated
from tests.processes import free_port, wait_until

REACTIONS = generated.suzuki(40, seed=1)["reaction"].to_list()
EAGER = {"max_replicas": 2, "target_ongoing_requests": 0.2, "upscale_delay_s": 2, "downscale_delay_s": 8}
EAGER |= {"look_back_period_s": 4, "metrics_interval_s": 1}

# Its successor is an environment variable, which a cluster that is already running does not see.
pytestmark = pytest.mark.filterwarnings("ignore:The `metrics_interval_s` field")


@pytest.fixture(scope="module")
def registry(tmp_path_factory, condition_model, yield_model):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RXN_HOME", str(tmp_path_factory.mktemp("home")))
        registry = Registry()
        for name, bundle in (("suzuki", condition_model), ("suzuki-yield", yield_model)):
            registry.promote(name, registry.add(name, bundle))
        yield registry


@pytest.fixture(scope="module")
def url(cluster, registry):
    with launch.serving(Serve(port=free_port(), replicas=1), poll_s=0.3, autoscaling={"Conditions": EAGER}) as url:
        yield url


@pytest.fixture(scope="module")
def expected(registry):
    return dict(zip(REACTIONS, map(substance, rxnpkg.load().predict(REACTIONS)), strict=True))


def substance(answer):
    """Without the figures, whose last digit may depend on the batch."""
    return answer["reaction"], answer["conditions"][0]["base"], round(answer["conditions"][0]["yield"]["value"])


@contextmanager
def load(url, expected, clients=4):
    """Gives the replies' model labels as they come, and checks at the end that every reply was right."""
    labels, faults, done = [], [], threading.Event()

    def ask(reactions):
        with httpx.Client(base_url=url, timeout=180, trust_env=False) as client:
            while not done.is_set():
                reaction = next(reactions)
                try:
                    (answer,) = (
                        client.post("/v1/predict", json={"reactions": [reaction]}).raise_for_status().json()["results"]
                    )
                    assert (answer["id"], substance(answer)) == ("row-1", expected[reaction])
                    labels.append(answer["models"]["conditions"])
                except Exception as fault:
                    faults.append(fault)
                    return

    threads = [threading.Thread(target=ask, args=[itertools.cycle(REACTIONS[n::clients])]) for n in range(clients)]
    for thread in threads:
        thread.start()
    try:
        wait_until(lambda: labels or faults, "a first reply")
        yield labels
    finally:
        done.set()
        for thread in threads:
            thread.join()
        assert faults == []


def replicas(name):
    from ray import serve

    return serve.status().applications[launch.APPLICATION].deployments[name].replica_states


def processes(title):
    """Of this test run's own cluster."""
    return [child for child in psutil.Process().children(recursive=True) if title in " ".join(command(child))]


def command(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []


def test_the_graph_gives_the_predictors_answer(url, registry):
    items = [generated.SUZUKI, "C1CC", {"reaction": REACTIONS[0], "base": "K2CO3"}]
    with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
        assert client.post("/v1/predict", json={"reactions": items}).json()["results"] == rxnpkg.load().predict(items)
        assert client.post("/v1/plate", json={"reaction": generated.SUZUKI}).json()["wells"][0]["well"] == "A1"
        assert [client.get(path).status_code for path in ("/", "/readyz", "/page/main.js", "/docs")] == [200] * 4
        assert 'route="/v1/predict",status="200"} 1.0' in client.get("/metrics").text


def test_serve_listens_on_loopback_and_only_models_need_torch(url):
    (proxy,) = processes("ProxyActor")
    listening = {c.laddr for c in proxy.net_connections() if c.status == "LISTEN"}
    assert int(url.rpartition(":")[2]) in {address.port for address in listening}
    assert all(access.is_loopback(address.ip) for address in listening), listening
    for gateway in processes("rxnpkg:Gateway"):
        assert not any("libtorch" in library.path for library in gateway.memory_maps())


def test_replicas_come_with_load_and_go_after_it(url, expected):
    with load(url, expected):
        wait_until(lambda: replicas("Conditions").get("RUNNING") == 2, "a second replica")
    wait_until(lambda: replicas("Conditions") == {"RUNNING": 1}, "the second replica to go")


def test_a_promotion_and_a_rollback_drop_no_request(url, expected, registry, condition_model, tmp_path):
    (shutil.copytree(condition_model, tmp_path / "newer") / "note").write_text("retrained")
    with load(url, expected, clients=2) as labels:
        registry.promote("suzuki", registry.add("suzuki", tmp_path / "newer"))
        wait_until(lambda: labels[-1] == "suzuki@2", "the promotion")
        registry.rollback("suzuki")
        wait_until(lambda: labels[-1] == "suzuki@1", "the rollback")


def test_a_killed_replica_costs_no_request(url, expected):
    with load(url, expected, clients=2) as labels:
        doomed = processes("rxnpkg:Yields")
        assert doomed
        for process in doomed:
            process.kill()
        time.sleep(1)
        before = len(labels)
        wait_until(lambda: len(labels) > before + 10, "answers from the new replica")


def test_a_flood_gets_answers_or_503s(url):
    async def flood():
        limits = httpx.Limits(max_connections=None)
        async with httpx.AsyncClient(base_url=url, timeout=120, limits=limits, trust_env=False) as client:
            return await asyncio.gather(
                *(client.post("/v1/predict", json={"reactions": ["C1"] * 1000}) for _ in range(80))
            )

    replies = asyncio.run(flood())
    assert {reply.status_code for reply in replies} == {200, 503}
    assert all(reply.headers["Retry-After"] == "2" for reply in replies if reply.status_code == 503)


def test_structures_stay_out_of_rays_logs(url):
    import ray

    httpx.post(f"{url}/v1/predict", json={"reactions": ["BrC1CC[Se]", "Brc1cc[se]c1.OB(O)c1ccccc1"]}, trust_env=False)
    logs = [path for path in Path(ray._private.worker._global_node.get_logs_dir_path()).rglob("*") if path.is_file()]
    assert logs and not [path for path in logs if b"[se]" in path.read_bytes().lower()]


@pytest.mark.parametrize("path", sorted((Path(__file__).parents[2] / "serve").glob("*.yaml")), ids=os.path.basename)
def test_configs_are_valid_and_need_a_key_beyond_loopback(cluster, registry, path, monkeypatch):
    from ray.serve.schema import ServeDeploySchema

    from rxnpkg.serving import graph

    config = ServeDeploySchema.model_validate(yaml.safe_load(path.read_text()))
    (application,) = config.applications
    assert application.import_path == "rxnpkg.serving.graph:build"
    assert {each.name for each in application.deployments} <= set(graph.options(graph.Arguments()))
    monkeypatch.delenv("RXN_API_KEY", raising=False)
    if not access.is_loopback(config.http_options.host):
        with pytest.raises(RxnError, match="RXN_API_KEY"):
            graph.build(application.args)
        monkeypatch.setenv("RXN_API_KEY", "a-key-made-up-for-tests")
    assert graph.build(application.args) is not None

import asyncio
import io
import json
import re
import shutil
import subprocess
import sys
import zipfile

import polars as pl
import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

import rxnpkg
from rxnpkg import RxnError, storage
from rxnpkg.inference import drawing
from rxnpkg.inference.registry import Registry
from rxnpkg.serving import schemas, service
from rxnpkg.serving.api import create_app
from rxnpkg.serving.sources import Sources
from rxnpkg.serving.stage import Stage
from rxnpkg.verbs import VERBS
from tests.generated import SUZUKI
from tests.processes import wait_until

KEY = "a-key-made-up-for-tests"


def predict(client, *reactions, **more):
    return client.post("/v1/predict", json={"reactions": reactions, **more})


def test_the_answer_is_the_predictors(client, condition_model, yield_model):
    items = [SUZUKI, "C1CC>>CC", {"reaction": SUZUKI, "id": 7, "base": "K3PO4"}, None, {"id": "x"}, "CC(=O)O.CN"]
    reply = predict(client, *items, top=2, exclude=["toluene"]).json()
    schemas.Results.model_validate(reply)
    assert reply["results"] == rxnpkg.load(condition_model, yield_model).predict(items, 2, exclude=["toluene"])
    assert [bool(answer["error"]) for answer in reply["results"]] == [False, True, False, True, True, False]
    assert predict(client).json() == {"results": []}


def test_explain_plate_draw_and_models(client):
    explained = client.post("/v1/explain", json={"reaction": SUZUKI}).json()
    assert all(molecule["svg"].startswith("<svg") for molecule in explained["reactants"])
    assert len(client.post("/v1/plate", json={"reaction": SUZUKI}).json()["wells"]) == 8
    file = client.post("/v1/plate", json={"reaction": SUZUKI, "format": "csv"})
    assert pl.read_csv(file.content)["well"][0] == "A1"
    salt, broken = client.post("/v1/draw", json={"reactions": ["CC(=O)O.CN.Cl>>CNC(C)=O |f:1.2|", "<b>"]}).json()[
        "drawings"
    ]
    assert ({molecule["smiles"] for molecule in salt["reactants"]}, broken) == ({"CC(=O)O", "CN.Cl"}, None)
    for model in client.get("/v1/models").json()["models"]:
        assert "frequent" in model["summary"]["scores"]


def test_a_table_comes_back_with_its_answers(client):
    reply = client.post("/v1/table", content=f"name,rxn\n=1+1,{SUZUKI}\nbad,C1CC\n")
    table = pl.read_csv(reply.content)
    assert (table["name"].to_list(), table["top1_base"].to_list()) == (["'=1+1", "bad"], ["K2CO3", None])
    assert (reply.headers["X-Rows"], reply.headers["X-Failed-Rows"]) == ("2", "1")


def padded_workbook():
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as workbook:
        workbook.writestr("sheet.xml", bytes(11 * schemas.BODY_BYTES))
    return stream.getvalue()


@pytest.mark.parametrize(
    ("path", "body", "status", "reason"),
    [
        ("predict", lambda: json.dumps({"reactions": ["C"] * 1001}), 422, "at most 1000"),
        ("predict", lambda: '{"reactions": [], "exlude": []}', 422, "exlude"),
        ("predict", lambda: '{"reactions": ["C"], "exclude": ["tolune"]}', 422, "did you mean toluene"),
        ("predict", lambda: '{"reactions": [], "stock": ["\\ud800"]}', 422, "stock"),
        ("predict", lambda: "{", 422, "JSON"),
        ("predict", lambda: " " * (schemas.BODY_BYTES + 1), 413, "10 MiB"),
        ("predict", lambda: (b" " * 2**20 for _ in range(11)), 413, "10 MiB"),
        ("explain", lambda: json.dumps({"reaction": "C" * 300}), 422, "limit is 200"),
        ("table", lambda: "reaction\n" + "C\n" * 10_001, 422, "10,000 rows"),
        ("table", lambda: "reaction\n", 422, "no rows"),
        ("table?suffix=/../x.csv", lambda: "", 422, "ending"),
        ("table?suffix=xlsx", padded_workbook, 422, "unpacks"),
    ],
)
def test_refusals_name_their_cause(client, path, body, status, reason):
    reply = client.post(f"/v1/{path}", content=body(), headers={"Content-Type": "application/json"})
    assert reply.status_code == status
    assert reason in reply.json()["detail"]


def test_overload_says_when_to_come_back(client, monkeypatch):
    monkeypatch.setattr(service, "MOST_WAITING", 1)
    reply = predict(client, SUZUKI, SUZUKI)
    assert (reply.status_code, reply.headers["Retry-After"]) == (503, "2")
    assert predict(client, SUZUKI).status_code == 200


def test_a_key_guards_the_api_but_not_the_probes(local_service):
    with local_service(key=KEY) as client:
        for path in ("/v1/models", "/metrics"):
            statuses = [
                client.get(path, headers=headers).status_code
                for headers in (
                    {},
                    {"Authorization": "Bearer no"},
                    {"Authorization": f"Bearer {KEY}"},
                    {"X-API-Key": KEY},
                )
            ]
            assert statuses == [401, 401, 200, 200]
        assert [client.get(path).status_code for path in ("/", "/healthz", "/readyz")] == [200] * 3


def test_without_a_key_only_this_machine_is_answered(client, yield_model):
    assert client.get("/v1/models", headers={"Host": "rebound.example"}).status_code == 403
    assert client.get("/v1/models", headers={"Host": "localhost:8000"}).status_code == 200
    app = create_app(service.Service(Sources.of([str(yield_model)], Registry()), {}))
    stranger = TestClient(app, "http://localhost", client=("192.0.2.1", 1))  # calls the app, and opens no socket
    assert [stranger.get(path).status_code for path in ("/v1/models", "/", "/healthz")] == [403, 403, 200]


def test_launching_refuses_before_it_starts_anything(client, yield_model, tmp_path, monkeypatch):
    monkeypatch.setattr("rxnpkg.cluster.runtime.connect", None)
    monkeypatch.delenv("RXN_API_KEY", raising=False)
    manifest = shutil.copytree(yield_model, tmp_path / "poor") / "manifest.json"
    storage.write_json(manifest, storage.read_json(manifest) | {"beats_baseline": False})
    for settings, reason in [
        ({"models": yield_model, "host": "0.0.0.0"}, "RXN_API_KEY"),
        ({"models": yield_model, "port": client.base_url.port}, "Cannot listen"),
        ({"models": tmp_path / "poor"}, "did not beat"),
    ]:
        with pytest.raises(RxnError, match=reason):
            VERBS["serve"](**settings)


def test_structures_stay_out_of_logs_and_metrics(client, monkeypatch, caplog):
    def fail(smiles):
        raise ValueError(smiles)

    monkeypatch.setattr(drawing, "reaction", fail)
    assert client.post("/v1/draw", json={"reactions": [SUZUKI]}).status_code == 500
    predict(client, {"reaction": SUZUKI, "family": SUZUKI}, SUZUKI)
    client.get(f"/v1/{SUZUKI}")
    metrics = client.get("/metrics").text
    assert "ValueError" in caplog.text and "OB(O)" not in caplog.text + metrics
    samples = [sample for family in text_string_to_metric_families(metrics) for sample in family.samples]
    assert any(s.name == "rxn_requests_total" and s.labels["route"] == "/v1/predict" for s in samples)


def test_it_follows_the_registry_and_keeps_a_model_whose_successor_is_broken(local_service, yield_model, tmp_path):
    registry = Registry(tmp_path / "registry")
    registry.promote("y", registry.add("y", yield_model))
    (shutil.copytree(yield_model, tmp_path / "newer") / "note").write_text("retrained")
    shutil.rmtree(shutil.copytree(yield_model, tmp_path / "broken") / "model")

    def label(client):
        return predict(client, SUZUKI).json()["results"][0]["models"]["yield"]

    with local_service([], registry=registry) as client:
        registry.promote("y", registry.add("y", tmp_path / "newer"))
        wait_until(lambda: label(client) == "y@2", "the promotion", 30)
        registry.promote("y", registry.add("y", tmp_path / "broken"))
        wait_until(lambda: "y@3" in client.get("/v1/models").json()["problems"], "the failure", 30)
        assert label(client) == "y@2"
        with local_service(["y"], registry=registry) as started_meanwhile:
            assert label(started_meanwhile) == "y@2"
        registry.rollback("y")
        registry.rollback("y")
        wait_until(lambda: label(client) == "y@1", "the rollback", 30)
        assert client.get("/v1/models").json()["problems"] == {}


def test_a_model_asked_for_by_name_has_to_load(yield_model, tmp_path):
    shutil.rmtree(shutil.copytree(yield_model, tmp_path / "broken") / "model")
    sources = Sources.of([str(yield_model), str(tmp_path / "broken")], Registry())
    with pytest.raises(RxnError, match="broken does not load"):
        asyncio.run(service.Service(sources, {"yield": Stage("yield", sources)}).refresh())


def test_the_docs_work_offline(client):
    assets = re.findall(r'(?:src|href)="([^"]+)"', client.get("/docs").text)
    assert len(assets) >= 2
    assert all(asset.startswith("/") and client.get(asset).is_success for asset in assets)


def test_schemathesis_finds_no_500(client, tmp_path):
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{client.base_url}/openapi.json", "--seed=0"]
    command += ["--checks=not_a_server_error", "--max-examples=10", "--phases=examples,coverage,fuzzing"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr

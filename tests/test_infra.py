"""The cluster files are valid. No test starts them."""

import json
from importlib.metadata import version
from pathlib import Path

import jsonschema
import pytest
import yaml

ROOT = Path(__file__).parents[1]
KUBERAY = {"cluster": None, "job": "rayClusterSpec", "service": "rayClusterConfig"}


def read(name):
    return yaml.safe_load((ROOT / name).read_text())


def strict(schema):
    """Kubernetes drops a misspelt field in silence, so here one is an error."""
    if not isinstance(schema, dict):
        return schema
    closed = {"additionalProperties": False} if isinstance(schema.get("properties"), dict) else {}
    return closed | {key: strict(value) for key, value in schema.items()}


@pytest.mark.parametrize("kind", KUBERAY)
def test_kuberay_files_follow_their_schemas(shared, kind):
    schema = json.loads((shared / "kuberay" / f"ray{kind}s.v1.schema.json").read_text())
    jsonschema.validate(read(f"infra/kuberay/{kind}.yaml"), strict(schema))


@pytest.mark.parametrize("kind", KUBERAY)
def test_every_cluster_autoscales_behind_a_token_on_the_locked_ray(kind):
    spec = read(f"infra/kuberay/{kind}.yaml")["spec"]
    cluster = spec.get(KUBERAY[kind], spec)
    assert cluster["authOptions"] == {"mode": "token"}
    assert cluster["enableInTreeAutoscaling"]
    assert cluster["rayVersion"] == version("ray")


def test_the_service_deploys_the_same_graph_as_serve_deploy():
    assert yaml.safe_load(read("infra/kuberay/service.yaml")["spec"]["serveConfigV2"]) == read("serve/cluster.yaml")


def test_the_vm_cluster_follows_rays_schema():
    from ray.autoscaler._private.util import validate_config

    config = read("infra/aws.yaml")
    validate_config(config)
    assert "--env RAY_AUTH_MODE=token" in config["docker"]["run_options"]

import json
import os
import secrets
import shutil
import sys
import tempfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest
import s3fs

from tests.processes import free_port, running, wait_until

RAY = Path(sys.executable).with_name("ray")


@pytest.fixture(scope="package")
def s3_settings(tmp_path_factory):
    """Starts SeaweedFS on loopback, with an empty bucket `team`. Gives the environment that reaches it."""
    if not (weed := shutil.which("weed")):
        pytest.skip("needs SeaweedFS's `weed` on PATH, as an S3 server")
    folder, key, secret = tmp_path_factory.mktemp("s3"), secrets.token_hex(8), secrets.token_hex(16)
    identity = {"name": "tests", "credentials": [{"accessKey": key, "secretKey": secret}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = {
        f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    }
    command = [
        *(weed, "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
        *("-master.peers=none", "-master.volumeSizeLimitMB=256", "-volume.max=40"),
        *("-s3", f"-s3.config={folder / 's3.json'}", "-s3.port.iceberg=0"),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"

    def answers():
        with suppress(httpx.TransportError):
            return httpx.get(endpoint)

    with running(command, folder / "log", cwd=folder):
        wait_until(answers, "SeaweedFS")
        s3fs.S3FileSystem(key=key, secret=secret, endpoint_url=endpoint).mkdir("team")
        yield {"AWS_ENDPOINT_URL": endpoint, "AWS_ACCESS_KEY_ID": key, "AWS_SECRET_ACCESS_KEY": secret}


@pytest.fixture
def s3(s3_settings, monkeypatch):
    """A fresh prefix in the bucket."""
    for name, value in s3_settings.items():
        monkeypatch.setenv(name, value)
    return f"s3://team/{secrets.token_hex(4)}"


@dataclass(frozen=True)
class Team:
    environment: dict  # of someone who may use the cluster
    dashboard: str
    address: str
    root: str


@pytest.fixture(scope="module")
def team(s3_settings):
    """A cluster of two nodes with token authentication. Each has its own home, and RXN_HOME is on S3."""
    root, port, dashboard = f"s3://team/{secrets.token_hex(4)}", free_port(), free_port()
    with ExitStack() as stack:
        # Short, since Ray's sockets lie in it and their paths have a limit.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="team", ignore_cleanup_errors=True)))
        shared = os.environ | s3_settings | {
            "RXN_HOME": f"{root}/home",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
            "PATH": f"{RAY.parent}{os.pathsep}{os.environ['PATH']}",
        }  # fmt: skip

        for name in ("head", "worker", "user"):
            (folder / name).mkdir()
            # With this file, Ray asks no cloud metadata address.
            (folder / name / "ray_bootstrap_config.yaml").write_text("{}")
        environment, log = shared | {"HOME": str(folder / "user")}, folder / "log"
        command = [sys.executable, "-m", "tests.cluster.two_nodes", folder, port, dashboard]
        nodes = stack.enter_context(running(command, log, env=environment))
        wait_until(lambda: "ready\n" in log.read_text() or nodes.poll() is not None, "the two nodes")
        assert nodes.poll() is None, log.read_text()
        yield Team(environment, f"http://127.0.0.1:{dashboard}", f"127.0.0.1:{port}", root)

import ipaddress
import signal
import sys

import psutil
import pytest

from tests.processes import kill, running, tree, wait_until

SCRIPT = """
import os, sys
from rxnpkg.cluster import runtime
runtime.connect(num_cpus=1)
import ray
mode = ray.get(ray.remote(lambda: os.environ["RAY_AUTH_MODE"]).remote())
print("ready", mode, flush=True)
sys.stdin.read()
"""


def listens_beyond_loopback(process):
    sockets = [c.laddr.ip for c in process.net_connections("tcp") if c.status == psutil.CONN_LISTEN]
    return any(not ipaddress.ip_address(ip.removeprefix("::ffff:")).is_loopback for ip in sockets)


@pytest.mark.parametrize("ending", ["exit", "Ctrl-C"])
def test_the_private_cluster_keeps_to_loopback_and_leaves_nothing_behind(tmp_path, ending):
    log = tmp_path / "log"
    with running([sys.executable, "-c", SCRIPT], log, stdin=-1) as driver:
        wait_until(lambda: "ready" in log.read_text() or driver.poll() is not None, "the cluster")
        assert "ready token" in log.read_text()
        processes = tree(driver.pid)
        try:
            assert {"raylet", "gcs_server"} <= {process.name() for process in processes}
            assert [process.cmdline() for process in processes if listens_beyond_loopback(process)] == []
            if ending == "exit":
                driver.stdin.close()
            else:
                driver.send_signal(signal.SIGINT)
            driver.wait(60)
            assert [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE] == []
        finally:
            kill(processes)

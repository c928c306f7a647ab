"""Runs a head and a worker node until it is killed: `two_nodes.py FOLDER PORT DASHBOARD_PORT`.

`ray start` will not join a cluster that is kept to loopback, so Ray's test cluster does the starting.
"""

import os
import signal
import sys
from pathlib import Path

from ray.cluster_utils import Cluster

from tests.processes import free_port

folder, port, dashboard = sys.argv[1:]
# Or a job would look for any cluster on this machine, and might find that of the other tests.
os.environ["RAY_ADDRESS"] = f"127.0.0.1:{port}"
cluster = Cluster()
head = {"gcs_server_port": int(port), "dashboard_port": int(dashboard), "dashboard_host": "127.0.0.1"}
for name, options in {"head": head | {"num_cpus": 0, "temp_dir": f"{folder}/ray"}, "worker": {"num_cpus": 3}}.items():
    os.environ["HOME"] = str(Path(folder, name))
    os.chdir(os.environ["HOME"])
    cluster.add_node(dashboard_agent_listen_port=free_port(), **options)
print("ready", flush=True)
signal.pause()

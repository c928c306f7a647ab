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
cluster = Cluster()
head = {"gcs_server_port": int(port), "dashboard_port": int(dashboard), "dashboard_host": "127.0.0.1"}
for name, options in {"head": head | {"num_cpus": 0}, "worker": {"num_cpus": 3}}.items():
    os.environ["HOME"] = str(Path(folder, name))
    os.chdir(os.environ["HOME"])
    cluster.add_node(temp_dir=f"{folder}/{name[0]}", dashboard_agent_listen_port=free_port(), **options)
    # As `ray start` does. Without it a job joins any cluster on this machine, such as that of the other tests.
    Path(folder, name[0], "ray_current_cluster").write_text(f"127.0.0.1:{port}")
print("ready", flush=True)
signal.pause()

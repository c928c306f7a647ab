"""The Ray cluster that a command runs on: the user's, or else a private one that ends with the process."""

import atexit
import logging
import os
import secrets
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from rxnpkg import storage
from rxnpkg.errors import RxnError

log = logging.getLogger(__name__)

# Ray reads these as it is imported, so `connect` is the first to import it.
_PRIVATE = {
    "RAY_AUTH_MODE": "token",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
    # Despite its name, this binds Ray to 127.0.0.1 on Linux too.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
}
_BOOTSTRAP = "ray_bootstrap_config.yaml"


def is_shared() -> bool:
    """Whether the user has named a cluster, as `ray job` does for its entry point."""
    return bool(os.environ.get("RAY_ADDRESS"))


def is_at_hand() -> bool:
    """Whether there is a cluster that `connect` would not have to start."""
    return is_shared() or _is_connected()


def _is_connected() -> bool:
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()


def connect(dashboard: bool = False, **options: Any) -> None:
    """Joins or starts the cluster, once in a process. Call it before importing Ray."""
    if _is_connected():
        return
    if not is_shared():
        os.environ.update(_PRIVATE, RAY_AUTH_TOKEN=token_file().read_text())
    import ray

    with _own_signal_handlers():
        if is_shared():
            try:
                ray.init(log_to_driver=False, logging_level=logging.WARNING)
            except ConnectionError as error:
                raise RxnError(f"No Ray cluster answers at {os.environ['RAY_ADDRESS']}: {error}") from None
        else:
            log.info("Starting a private Ray cluster (its log: %s)", log_file())
            _start_private(dashboard, options)
    _divert_logs()


def token_file() -> Path:
    """Holds the private cluster's token, which its dashboard asks for. Only its owner can read it."""
    path = storage.scratch() / "ray-token"
    if not path.exists():
        with storage.replacing(storage.location(path)) as file:
            file.touch(mode=0o600)
            file.write_text(secrets.token_hex(32))
    return path


def this_node() -> dict[str, str]:
    """A label selector."""
    import ray

    return {"ray.io/node-id": ray.get_runtime_context().get_node_id()}


def dashboard_url() -> str | None:
    from ray._private.worker import get_dashboard_url

    return f"http://{address}" if (address := get_dashboard_url()) else None


def log_file() -> Path:
    folder = storage.scratch() / "logs"
    folder.mkdir(exist_ok=True)
    return folder / f"ray-{os.getpid()}.log"


@contextmanager
def _own_signal_handlers() -> Iterator[None]:
    """Ray's handler of SIGTERM aborts before anything is cleaned up, and under polars' of SIGINT some waits hang."""
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    yield
    for number, handler in handlers.items():
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(number, handler)


def _start_private(dashboard: bool, options: dict[str, Any]) -> None:
    import ray

    before = set(psutil.Process().children())
    with _home_without_cloud_lookups():
        ray.init(
            address="local",
            include_dashboard=dashboard,
            dashboard_host="127.0.0.1",
            log_to_driver=False,
            logging_level=logging.ERROR,
            **options,
        )
    atexit.register(_stop, set(psutil.Process().children()) - before)


@contextmanager
def _home_without_cloud_lookups() -> Iterator[None]:
    """Ray asks cloud metadata addresses who hosts it, unless the home folder has a bootstrap file.

    So its processes get a mirror of the user's home, credentials and packages included, plus that file.
    """
    real = Path.home()
    mirror = tempfile.TemporaryDirectory(prefix="rxn-home-")
    atexit.register(mirror.cleanup)
    for entry in real.glob("*"):
        if entry.name != _BOOTSTRAP:
            Path(mirror.name, entry.name).symlink_to(entry)
    Path(mirror.name, _BOOTSTRAP).write_text("{}\n")
    os.environ.setdefault("RXN_HOME", str(storage.home()))
    os.environ["HOME"] = mirror.name
    try:
        yield
    finally:
        os.environ["HOME"] = str(real)


def _stop(daemons: set[psutil.Process]) -> None:
    """Ends the cluster, and with it the workers that `ray.shutdown` does not wait for."""
    import ray

    processes = set(daemons)
    for daemon in daemons:
        with suppress(psutil.NoSuchProcess):
            processes.update(daemon.children(recursive=True))
    ray.shutdown()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(processes, timeout=2)


def _divert_logs() -> None:
    """Ray's libraries each set up their own console logging as they load: send it all to the file."""
    import ray.data

    # The raylet's notices, such as of the actors that Serve ends, are in Ray's own logs too.
    ray._private.worker._worker_logs_enabled = False
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = False
    context.print_on_execution_start = False
    quieten()


def quieten() -> None:
    """Points the loggers of the Ray libraries imported so far at the log file."""
    handler = logging.FileHandler(log_file(), delay=True)
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s %(message)s"))
    for name in ("ray", "ray.data", "ray.train", "ray.tune", "ray.serve", "py.warnings"):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [handler], False
    logging.captureWarnings(True)

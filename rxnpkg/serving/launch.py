"""`rxn serve`: starts the graph, and stops it."""

import logging
import signal
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any

from rxnpkg.cluster import resources, runtime
from rxnpkg.errors import RxnError
from rxnpkg.inference.registry import Registry
from rxnpkg.serving import access
from rxnpkg.serving.sources import Sources
from rxnpkg.settings.answering import Serve

log = logging.getLogger(__name__)

APPLICATION = "rxnpkg"


@contextmanager
def serving(settings: Serve, **arguments: Any) -> Iterator[str]:
    """Gives the service's URL once it answers, and stops it afterwards. `arguments` are the graph's."""
    # What can fail at once does so before a cluster starts.
    public = not access.is_loopback(settings.host)
    access.key_fingerprint(public)
    Sources.of(settings.models, Registry())
    if not runtime.is_shared():
        check_free(settings.host, settings.port)

    runtime.connect()
    from ray import serve

    from rxnpkg.serving import graph

    runtime.quieten()
    status = serve.status()
    if status.applications:
        raise RxnError(
            f"The cluster already serves {', '.join(status.applications)}: "
            "deploy beside that with `serve deploy`, or end it with `serve shutdown`"
        )
    replicas = settings.replicas or max(1, int(resources.capacity("CPU")) // 2)
    application = graph.build({"models": settings.models, "public": public, "replicas": replicas} | arguments)
    try:
        if status.proxies:  # an idle Serve would keep its old address
            serve.shutdown()
        serve.start(
            proxy_location="HeadOnly",
            http_options={"host": settings.host, "port": settings.port},
            logging_config={"enable_access_log": False},
        )
        runtime.quieten()
        log.info("Loading the models")
        try:
            gateway = serve.run(application, name=APPLICATION)
        except RuntimeError as error:
            raise RxnError(f"The service did not start: {_cause(error)}") from None
        for name, why in gateway.failures.remote().result().items():
            log.warning("%s does not load, and is not served: %s", name, why)
        host = socket.gethostname() if settings.host in ("0.0.0.0", "::") else settings.host
        yield f"http://{f'[{host}]' if ':' in host else host}:{settings.port}"
    finally:
        # Ray reports the controller's own exit as a failed task.
        with runtime.log_file().open("a") as file, redirect_stdout(file), redirect_stderr(file):
            serve.shutdown()
            time.sleep(0.5)


def run(settings: Serve) -> None:
    """Serves until it is interrupted."""
    with serving(settings) as url:
        where = " on the cluster's head node" if runtime.is_shared() else ""
        log.info("The page is at %s%s, and the API's docs at %s/docs. Ctrl-C stops it.", url, where, url)
        until_interrupted()


def until_interrupted() -> None:
    """Returns on Ctrl-C or SIGTERM."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        while True:
            time.sleep(1)


def check_free(host: str, port: int) -> int:
    """The port if nothing listens on it, or for 0 any free one."""
    try:
        with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            return probe.getsockname()[1]
    except OSError as error:
        raise RxnError(f"Cannot listen on {host} port {port} ({error.strerror}): try another --port") from None


def _cause(error: Exception) -> str:
    """Serve's message ends with the replica's traceback, and that with ours."""
    return str(error).rpartition("RxnError: ")[2].strip()

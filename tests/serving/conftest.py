import asyncio
import threading
from contextlib import contextmanager

import httpx
import pytest
import uvicorn

from rxnpkg.inference.registry import Registry
from rxnpkg.serving import access
from rxnpkg.serving.api import create_app
from rxnpkg.serving.service import Service
from rxnpkg.serving.sources import Sources
from rxnpkg.serving.stage import Stage
from tests.processes import free_port, wait_until


@pytest.fixture(scope="session")
def local_service(condition_model, yield_model):
    """Serves the API on loopback with its stages in this process, which needs no cluster."""

    @contextmanager
    def start(models=(condition_model, yield_model), key=None, registry=None):
        sources = Sources.of(list(map(str, models)), registry or Registry())
        service = Service(sources, {task: Stage(task, sources) for task in ("conditions", "yield")})
        app, port = create_app(service, key and access.fingerprint(key)), free_port()
        server = uvicorn.Server(uvicorn.Config(app, host="127.0.0.1", port=port, log_config=None))

        async def serve():
            await service.refresh()
            following = asyncio.create_task(service.follow(0.1))
            await server.serve()
            following.cancel()

        (thread := threading.Thread(target=asyncio.run, args=[serve()])).start()
        try:
            wait_until(lambda: server.started or not thread.is_alive(), "the server")
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()

    return start


@pytest.fixture(scope="session")
def client(local_service):
    with local_service() as client:
        yield client

"""What every request passes: access, the limit on its size, headers, and its count."""

import hmac
import logging
import re
import time

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rxnpkg.inference.jobs import without_message
from rxnpkg.serving import access
from rxnpkg.serving.metrics import Metrics
from rxnpkg.serving.schemas import BODY_BYTES

log = logging.getLogger(__name__)

_PROBES = ("/healthz", "/readyz")
_PRIVATE = ("/v1/", "/metrics")
_TOO_LARGE = f"The body is over the limit of {BODY_BYTES // 2**20} MiB. Large files go through `rxn predict`"

# Both keep the browser from contacting any other host. The sketcher and Swagger need the second.
_STRICT = "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'self'"
_LOOSE = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'self'"


def problem(status: int, detail: str, **headers: str) -> JSONResponse:
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status, headers)


class Guard:
    def __init__(self, app: ASGIApp, key_fingerprint: str | None, metrics: Metrics) -> None:
        self._app, self._key, self._metrics = app, key_fingerprint, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        started, status, size = time.perf_counter(), 0, 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                headers["Content-Security-Policy"] = _LOOSE if path.startswith(("/sketcher/", "/docs")) else _STRICT
                headers["X-Content-Type-Options"] = "nosniff"
                headers["Cache-Control"] = "no-store" if path.startswith(_PRIVATE) else "no-cache"
            await send(message)

        try:
            await (self._refusal(scope, path) or self._app)(scope, counted, marked)
        except Exception as error:  # left to Serve, its message would go into the log
            log.error("A request failed\n%s", without_message(error))
            if not status:
                await problem(500, "The service failed on this request")(scope, receive, marked)
        if path.startswith("/v1/"):
            route = path if "route" in scope else "other"  # any other path is the caller's own text
            self._metrics.request(route, status, time.perf_counter() - started)

    def _refusal(self, scope: Scope, path: str) -> JSONResponse | None:
        headers = Headers(scope=scope)
        if self._key is None:
            # Checked here as well as at launch, since a config may bind Serve's proxy to any address.
            # The Host header stops a web page from pointing its own name at 127.0.0.1.
            host = re.sub(r":\d+$", "", headers.get("host", "")).strip("[]")
            client = (scope.get("client") or [""])[0]
            if path not in _PROBES and not (access.is_loopback(client) and access.is_loopback(host)):
                return problem(403, f"Without {access.KEY_VARIABLE}, this service answers only on localhost")
        elif path.startswith(_PRIVATE):
            scheme, _, bearer = headers.get("authorization", "").partition(" ")
            given = bearer.strip() if scheme.lower() == "bearer" else headers.get("x-api-key", "")
            if not hmac.compare_digest(access.fingerprint(given), self._key):
                return problem(401, "Send the API key as `Authorization: Bearer KEY`", **{"WWW-Authenticate": "Bearer"})
        length = headers.get("content-length", "")
        return problem(413, _TOO_LARGE) if length.isdecimal() and int(length) > BODY_BYTES else None

"""What every request passes before any work is done for it: the key, the host and the size."""

import hmac
import time
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram
from starlette.datastructures import Headers
from starlette.responses import JSONResponse

from ctl_lightning.serving.requests import MOST_BYTES

LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
# They tell nothing of any text, and a browser or a probe asks for them without a key.
_OPEN = ("/", "/health", "/docs", "/openapi.json")
_PATHS = (*_OPEN, "/predict", "/explain", "/metrics")


class Guard:
    """ASGI middleware. It also counts and times the requests."""

    def __init__(self, app: Any, key: str | None, registry: CollectorRegistry) -> None:
        self._app, self._key = app, key
        self._requests = Counter(
            "ctl_requests", "Requests, by path and status.", ["path", "status"], registry=registry
        )
        self._seconds = Histogram("ctl_request_seconds", "The time to answer.", ["path"], registry=registry)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        start, path = time.perf_counter(), scope["path"] if scope["path"] in _PATHS else "other"

        async def counted(message: Any) -> None:
            if message["type"] == "http.response.start":
                self._requests.labels(path, message["status"]).inc()
                self._seconds.labels(path).observe(time.perf_counter() - start)
            await send(message)

        refusal, body = self._refusal(scope), bytearray()
        while not refusal and scope["method"] == "POST":
            message = await receive()
            body += message.get("body", b"")
            if len(body) > MOST_BYTES:
                refusal = 413, f"The request is over {MOST_BYTES:,} bytes. Send fewer texts at a time."
            if not message.get("more_body"):
                break
        app = JSONResponse({"error": refusal[1]}, refusal[0]) if refusal else self._app
        await app(scope | {"body": body}, receive, counted)

    def _refusal(self, scope: Any) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        if self._key is None:
            # A web page can reach this machine's ports, under its own name or by a form.
            host = headers.get("host", "localhost")
            is_local = host.startswith(tuple(f"{name}:" for name in LOOPBACK)) or host in LOOPBACK
            if not is_local or headers.get("origin", f"http://{host}") != f"http://{host}":
                return (
                    403,
                    "Without CTL_API_KEY, the service answers only on localhost, and no other site's pages.",
                )
        elif scope["method"] != "GET" or scope["path"] not in _OPEN:
            given = headers.get("authorization", "").encode("latin-1")
            if not hmac.compare_digest(given, f"Bearer {self._key}".encode()):
                return 401, "The key is missing or wrong. Send the header `Authorization: Bearer KEY`."
        return None

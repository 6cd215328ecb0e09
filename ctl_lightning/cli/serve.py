"""`serve`: answer over HTTP."""

import os
import signal
import socket
import sys
from importlib.util import find_spec

from ctl_lightning.cli.parser import Parser
from ctl_lightning.cli.predict import running
from ctl_lightning.core.errors import UserError, require

_MOST_CONNECTIONS, _SECONDS_TO_FINISH = 1000, 60


def run(words: list[str]) -> None:
    parser = Parser("serve", "Answer over HTTP, as `predict` does. CTL_API_KEY sets a bearer token.")
    parser.add_run()
    parser.add_argument(
        "--host", default="127.0.0.1", help="any other needs CTL_API_KEY (default: 127.0.0.1)"
    )
    parser.add_argument("--port", type=int, default=8000, help="0 takes a free one (default: 8000)")
    parser.add_rules()
    options = parser.parse(words)
    key = os.environ.get("CTL_API_KEY", "").strip() or None
    require(
        key or options.host in ("127.0.0.1", "localhost", "::1"),
        f"On {options.host!r} others could reach the service. Set CTL_API_KEY to a secret, or leave --host out.",
    )
    missing = [name for name in ("fastapi", "uvicorn", "prometheus_client") if find_spec(name) is None]
    require(
        not missing,
        f"serve needs {', '.join(missing)}. Install ctl-lightning with its extra `serve` or `all`.",
    )
    with _bound(options.host, options.port) as listener:
        import uvicorn

        from ctl_lightning.model.engine import gauge_for
        from ctl_lightning.serving.app import make_app

        engine, decide = running(options)
        for _ in range(2):  # the second small call builds the graphs
            engine.read(gauge_for(engine.model).at([0]))
        config = uvicorn.Config(
            make_app(engine, decide, key),
            log_level="warning",  # a request's line may hold a text
            limit_concurrency=_MOST_CONNECTIONS,
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        # uvicorn finishes what it accepted, and then hands the signal on.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        host = f"[{options.host}]" if ":" in options.host else options.host
        print(f"Serving {options.ckpt_path} at http://{host}:{listener.getsockname()[1]}", flush=True)
        uvicorn.Server(config).run([listener])


def _bound(host: str, port: int) -> socket.socket:
    """Before the model is loaded, so that a port in use is told at once."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise UserError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # its connections inherit that
    return listener

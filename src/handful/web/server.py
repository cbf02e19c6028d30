"""Listen on a port and serve a session until interrupted."""

import errno
import secrets
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from handful.errors import InputError
from handful.project.session import Session
from handful.web.app import create_app
from handful.web.guard import is_loopback

_USUAL_PORTS = range(8750, 8800)


def serve(session: Session, host: str, port: int | None, on_ready: Callable[[str], None]) -> None:
    """`on_ready` is given the page's link. With no port, the first free one from 8750 is used."""
    with _listen(host, port) as listener, session:
        address, port = listener.getsockname()[:2]
        token = None if is_loopback(address) else secrets.token_urlsafe(24)
        config = uvicorn.Config(
            create_app(session, token),
            log_level="warning",
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=3,
        )
        on_ready(link(address, port, token))
        with suppress(KeyboardInterrupt):  # the ordinary way to stop
            uvicorn.Server(config).run([listener])


def link(address: str, port: int | None, token: str | None) -> str:
    if address in ("0.0.0.0", "::"):
        address = socket.gethostname()
    host = f"[{address}]" if ":" in address else address
    return f"http://{host}:{port}/" + (f"?token={token}" if token else "")


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in _USUAL_PORTS if port is None else [port]:
        try:
            listener = socket.create_server((host, candidate), family=family)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise InputError(
                    f"The page cannot listen on {host}: {error.strerror}. Check --host and --port."
                ) from error
        else:
            # Without this, each small reply waits 40 ms for the last one's acknowledgement.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise InputError(f"Port {candidate} is in use. Choose another with --port.")

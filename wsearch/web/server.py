"""Bind a socket and run the app on it."""

import socket
import sys
from collections.abc import Callable
from urllib.parse import quote

import uvicorn

from wsearch.common.errors import InputError
from wsearch.index.index import Index
from wsearch.web.api import create_app
from wsearch.web.origin import Origin

_LOCAL = ("127.0.0.1", "localhost", "::1")
_EVERY_ADDRESS = ("0.0.0.0", "::", "")
# A search waits this long for Python's lock, again and again, while a prediction is being made.
# `scripts/benchmark page` shows the effect.
_TURN_SECONDS = 0.0002


def listen(host: str, port: int, token: str | None) -> socket.socket:
    if host not in _LOCAL and not token:
        raise InputError(
            f"Serving on {host} could show the records to others, so it needs a token. "
            "Leave out --no-token."
        )
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each reply waits 40 ms.
    return listener


def run(
    index: Index,
    origin: Origin,
    listener: socket.socket,
    host: str,
    token: str | None,
    announce: Callable[[str], None],
) -> None:
    # On every address the machine goes by names that nobody listed, and the token guards it.
    hosts = None if host in _EVERY_ADDRESS else (*_LOCAL, host.lower())
    app = create_app(index, origin, hosts=hosts, token=token)
    name = socket.gethostname() if hosts is None else f"[{host}]" if ":" in host else host
    secret = f"#token={quote(token, safe='')}" if token else ""
    announce(f"http://{name}:{listener.getsockname()[1]}/{secret}")
    sys.setswitchinterval(_TURN_SECONDS)
    uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none")).run([listener])

"""What every request must pass before it reaches the API."""

import secrets
from collections.abc import Sequence

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_BODY_BYTES = 1_000_000
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class Guard:
    """Checking Host stops a web page that points its own name at 127.0.0.1."""

    def __init__(self, app: ASGIApp, hosts: Sequence[str] | None, token: str | None) -> None:
        self._app, self._hosts, self._token = app, hosts, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        app = self._app
        if refusal:
            challenge = {"WWW-Authenticate": "Bearer"} if refusal[0] == 401 else None
            app = JSONResponse({"detail": refusal[1]}, refusal[0], challenge)
        await app(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        name, colon, port = headers.get("host", "").lower().rpartition(":")
        host = name if colon and port.isdigit() else name + colon + port
        if self._hosts is not None and host.strip("[]") not in self._hosts:
            return 400, "This server does not answer to that Host."
        if self._token and scope["path"].startswith("/api/"):
            scheme, _, given = headers.get("authorization", "").partition(" ")
            fits = secrets.compare_digest(given.strip(" ").encode("latin-1"), self._token.encode())
            if not (fits and scheme.lower() == "bearer"):
                return (
                    401,
                    "Send the token as 'Authorization: Bearer TOKEN', or open the printed address.",
                )
        if "transfer-encoding" in headers:
            return 411, "Send the body with a Content-Length."
        if int(headers.get("content-length", 0)) > MOST_BODY_BYTES:
            return 413, f"The body is over the limit of {MOST_BODY_BYTES:,} bytes."
        return None

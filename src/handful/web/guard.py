"""Who may talk to the server, and what a browser may do with its replies."""

import ipaddress
import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 2**20

_HOST = re.compile(r"(?:\[(?P<six>[^\]]+)\]|(?P<name>[^:]+))(?::\d+)?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    """With no token, only requests that name this machine pass; with one, only those that know it.

    Either way, a request made by another site's page is refused.
    """

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("Cache-Control", "no-cache")
            await send(message)

        early_reply = self._intercept(Request(scope)) if scope["type"] == "http" else None
        await (early_reply or self._app)(scope, receive, send_with_headers)

    def _intercept(self, request: Request) -> Response | None:
        headers = request.headers
        host = headers.get("host", "")
        # A site can point its own name at 127.0.0.1, but the browser still sends that name.
        if self._token is None and not _names_loopback(host):
            return PlainTextResponse("Open this page as localhost, or start it with --host.", 403)
        own_origins = None, f"http://{host}", f"https://{host}"
        foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if headers.get("origin") not in own_origins or (foreign and request.scope["path"] != "/"):
            return PlainTextResponse("Other sites cannot use this page.", 403)
        if self._token is not None and (reply := self._ask_for_token(request, self._token)):
            return reply
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return PlainTextResponse(f"A request may hold {MAX_BODY_BYTES:,} bytes.", 413)
        return None

    @staticmethod
    def _ask_for_token(request: Request, token: str) -> Response | None:
        def is_token(given: str) -> bool:
            return secrets.compare_digest(given.encode(), token.encode())

        # Cookies ignore ports, and one machine may serve several projects.
        cookie = f"handful-{request.scope['server'][1]}"
        if is_token(request.query_params.get("token", "")):
            welcome = RedirectResponse("./")  # takes the token out of the address bar
            welcome.set_cookie(cookie, token, httponly=True, samesite="lax")
            return welcome
        if is_token(request.cookies.get(cookie, "")):
            return None
        return PlainTextResponse("Open the link that `handful label` printed, with its token.", 401)


def _names_loopback(host: str) -> bool:
    parts = _HOST.fullmatch(host)
    return parts is not None and is_loopback(parts["six"] or parts["name"])

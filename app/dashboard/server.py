"""Runs Streamlit behind a guard, which stands before pages, downloads and the websocket alike."""

import hmac
import re
import secrets
from contextlib import suppress
from pathlib import Path
from urllib.parse import parse_qs

import streamlit as st
from starlette.middleware import Middleware
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_HOST = re.compile(r"(?P<name>[\w.-]+|\[[\da-fA-F:.]+\])(:\d+)?", re.ASCII)
_LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "[::1]")
_MOST_FORM_BYTES = 8192
_LOGIN = """<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark">
<title>judgehouse</title>
<form method="post" style="font-family: sans-serif; max-width: 26rem; margin: 20vh auto">
<h1>judgehouse</h1>
<p>{message} Ask whoever started it.</p>
<label>Token <input name="token" type="password" autofocus required></label>
<button>Go on</button>
</form>
"""


class Guard:
    """ASGI middleware. It refuses other origins, and asks for the token if there is one."""

    def __init__(self, app: ASGIApp, token: str | None, is_loopback: bool, port: int) -> None:
        self._app, self._token, self._is_loopback = app, token, is_loopback
        # A browser sends a cookie to every port of a host, so it holds a secret that ends with this process.
        self._cookie, self._secret = f"judgehouse-{port}", secrets.token_urlsafe(32)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        connection = HTTPConnection(scope)
        is_same_origin = self._is_own_origin(connection)
        if is_same_origin and (not self._token or _is_same(connection.cookies.get(self._cookie, ""), self._secret)):
            answer: ASGIApp = self._app
        elif scope["type"] == "websocket":
            answer = WebSocketClose(1008)
        elif is_same_origin:
            answer = await self._log_in(Request(scope, receive))
        else:
            answer = PlainTextResponse("The dashboard answers only at its own address.", 403)
        return await answer(scope, receive, send)

    def _is_own_origin(self, connection: HTTPConnection) -> bool:
        """Streamlit's own test ignores ports, and asks an outside service for this machine's address.

        It skips that test where the origin is the Host header, letter for letter, and so nothing else may pass here.
        """
        host, origin = connection.headers.get("host", ""), connection.headers.get("origin")
        if not (address := _HOST.fullmatch(host)):
            return False
        # Else a web page could point a name of its own at this machine. Beyond loopback, that name lacks the cookie.
        # The port may be a tunnel's.
        if self._is_loopback and address["name"].lower() not in _LOOPBACK_HOSTS:
            return False
        if origin is None:
            return connection.scope["type"] == "http"
        return origin in (f"http://{host}", f"https://{host}")

    async def _log_in(self, request: Request) -> Response:
        """The form stands in for any page, and leads back to it."""
        if request.method != "POST":
            return _form("This dashboard needs a token.")
        if not _is_same(await _token_in(request), self._token or ""):
            return _form("That is not the token.")
        response = RedirectResponse(request.url, 303)
        response.set_cookie(self._cookie, self._secret, httponly=True, secure=request.url.is_secure)
        return response


def _form(message: str) -> Response:
    return HTMLResponse(_LOGIN.format(message=message), 401, {"Cache-Control": "no-store"})


async def _token_in(request: Request) -> str:
    body = b""
    async for part in request.stream():
        if len(body := body + part) > _MOST_FORM_BYTES:
            return ""
    return parse_qs(body.decode(errors="replace")).get("token", [""])[0].strip()


def _is_same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode(errors="replace"))


_SETTINGS = {
    "server.headless": True,
    "server.fileWatcherType": "none",
    "browser.gatherUsageStats": False,
    # Else Streamlit would print a page's docstrings.
    "runner.magicEnabled": False,
    "client.toolbarMode": "viewer",
    "client.showErrorDetails": "type",
    "logger.hideWelcomeMessage": True,
    "theme.light.primaryColor": "#2563b0",
    "theme.dark.primaryColor": "#3273c8",
    "theme.light.codeTextColor": "#14532d",
    "theme.dark.codeTextColor": "#c9f7d8",
}


def serve(host: str, port: int, token: str | None, is_loopback: bool) -> None:
    """Return at Ctrl-C."""
    app = st.App(Path(__file__).with_name("router.py"), middleware=[Middleware(Guard, token, is_loopback, port)])
    # Without the browser's address, Streamlit would ask an outside service for this machine's.
    place = {"server.address": host, "server.port": port, "browser.serverAddress": host}
    with suppress(KeyboardInterrupt):
        app.run(config=_SETTINGS | place)

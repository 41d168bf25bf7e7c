"""Who gets an answer from the dashboard. The one server here is on loopback, and cannot look up any address."""

import io
import subprocess
import sys
from http.client import HTTPConnection

import pytest
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient
from starlette.websockets import WebSocket, WebSocketDisconnect

from judgehouse.app.dashboard.server import Guard
from tests.app.test_browser import _listens
from tests.processes import free_port, wait_for

_WITHOUT_LOOKUPS = """
from pathlib import Path
from streamlit import net_util
from judgehouse.app.cli import main

net_util.get_external_ip = net_util.get_internal_ip = Path("looked-up").touch
main()
"""
_UPGRADE = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
_UPGRADE |= {"Sec-WebSocket-Key": "MDEyMzQ1Njc4OWFiY2RlZg=="}


async def behind(scope, receive, send):
    if scope["type"] == "http":
        await PlainTextResponse("a prompt")(scope, receive, send)
    else:
        await WebSocket(scope, receive, send).accept()


def visitor(token=None, is_loopback=True):
    """It calls the guard in this process, with no socket."""
    return TestClient(Guard(behind, token, is_loopback, 8501), base_url="http://127.0.0.1:8501")


def connects(client, host="127.0.0.1:8501", origin="http://127.0.0.1:8501"):
    headers = {"Host": host} | ({"Origin": origin} if origin else {})
    try:
        with client.websocket_connect("ws://127.0.0.1:8501/_stcore/stream", headers=headers):
            return True
    except WebSocketDisconnect:
        return False


@pytest.mark.parametrize("host", ["127.0.0.1:8501", "localhost:8501", "[::1]:8501", "localhost:9000", "localhost"])
def test_its_own_origin_gets_in_also_through_a_tunnel(host):
    assert connects(visitor(), host, f"http://{host}")
    assert visitor().get("/sql", headers={"Host": host}).text == "a prompt"


@pytest.mark.parametrize("is_loopback", [True, False])
@pytest.mark.parametrize(
    "origin",
    [
        "https://other.example",
        "http://127.0.0.1:8502",
        "http://127.0.0.1",
        "http://localhost:8501",
        "http://127.0.0.1:8501.other.example",
        "null",
    ],
)
def test_another_origin_is_refused_even_with_the_token(origin, is_loopback):
    (client := visitor("secret", is_loopback)).post("/", data={"token": "secret"})
    assert connects(client)
    assert not connects(client, origin=origin)
    assert client.get("/media/x.csv", headers={"Origin": origin}).status_code == 403


def test_a_websocket_must_name_its_origin():
    assert not connects(visitor(), origin=None)


@pytest.mark.parametrize(
    "host", ["other.example:8501", "localhost.other.example:8501", "localhost:8501/x", "x@localhost:8501", ""]
)
def test_on_loopback_a_forged_host_gets_nothing(host):
    assert not connects(visitor(), host, f"http://{host}")
    assert visitor().get("/", headers={"Host": host}).status_code == 403


def test_beyond_loopback_any_name_needs_the_token():
    client, place = visitor("secret", is_loopback=False), ("team.example:8501", "http://team.example:8501")
    assert not connects(client, *place)
    client.post("/", data={"token": "secret"})
    assert connects(client, *place)


def test_the_token_opens_the_page_that_was_asked_for_and_is_not_kept():
    client = visitor("sé cret")
    for wrong in ({}, {"token": ""}, {"token": "sé"}, {"token": "sé cret", "more": "x" * 10_000}):
        assert "That is not the token" in client.post("/", data=wrong).text
    assert (client.get("/").status_code, connects(client)) == (401, False)

    page = client.post("/items?item=p5", data={"token": " sé cret "})
    assert (page.text, str(page.url)) == ("a prompt", "http://127.0.0.1:8501/items?item=p5")
    cookie = page.history[0].headers["set-cookie"]
    assert ("HttpOnly" in cookie, "cret" in cookie) == (True, False)
    assert visitor("sé cret").get("/", headers={"Cookie": cookie.split(";")[0]}).status_code == 401


@pytest.mark.parametrize("flags", [(), ("--label",)])
def test_beyond_loopback_there_is_always_a_token(workspace, monkeypatch, flags):
    """Nothing is bound, and nothing is started."""
    served = []
    monkeypatch.setattr("os.environ", {"JUDGEHOUSE_LABEL_TOKEN": " "})
    monkeypatch.setattr("socket.create_server", lambda *_, **__: io.StringIO())
    monkeypatch.setattr("judgehouse.app.dashboard.server.serve", lambda _, __, *guard: served.append(guard))
    said = [workspace("ui", "--host", host, *flags).err for host in ("0.0.0.0", "::", "localhost")]
    monkeypatch.setenv("JUDGEHOUSE_LABEL_TOKEN", "my-own")
    assert "my-own" not in "".join(workspace("ui", "--host", host, *flags).err for host in ("0.0.0.0", "::1"))

    (first, second, *tokens), loopbacks = zip(*served, strict=True)
    assert (first in said[0], second in said[1], len(first), first != second) == (True, True, 32, True)
    assert (tokens, loopbacks) == ([None, "my-own", "my-own"], (False, False, True, False, True))


def test_the_real_server_is_guarded_whole_and_looks_up_no_address(workspace, monkeypatch):
    monkeypatch.setenv("JUDGEHOUSE_LABEL_TOKEN", "secret")
    own = f"http://127.0.0.1:{(port := free_port())}"

    def ask(path, headers, body=None):
        connection = HTTPConnection("127.0.0.1", port)
        try:
            connection.request("POST" if body else "GET", path, body, headers)
            return connection.getresponse()
        finally:
            connection.close()

    command = [sys.executable, "-P", "-c", _WITHOUT_LOOKUPS, "ui", "--port", str(port)]
    with subprocess.Popen(command, cwd=workspace.root) as server:
        try:
            wait_for(lambda: server.poll() is not None or _listens(port))
            paths = "/", "/sql", "/media/result.csv", "/_stcore/host-config", "/_stcore/metrics"
            assert {ask(path, {}).status for path in paths} == {401}
            assert ask("/_stcore/stream", _UPGRADE | {"Origin": own}).status == 403

            admitted = {"Cookie": ask("/", {}, "token=secret").getheader("Set-Cookie").split(";")[0]}
            assert ask("/sql", admitted).status == 200
            origins = own, "https://other.example", f"http://127.0.0.1:{port - 1}"
            statuses = [ask("/_stcore/stream", _UPGRADE | admitted | {"Origin": each}).status for each in origins]
            assert statuses == [101, 403, 403]
            server.terminate()
            assert server.wait(120) == 0
        finally:
            server.kill()
    assert not (workspace.root / "looked-up").exists()

"""`ui`: serves the dashboard until Ctrl-C."""

import os
import secrets
import socket
from typing import Annotated

from typer import Option

from judgehouse.app.cli import options as o
from judgehouse.app.cli.terminal import Terminal
from judgehouse.app.dashboard import LABELLING_SWITCH
from judgehouse.ingest.errors import InputError

_TOKEN = "JUDGEHOUSE_LABEL_TOKEN"
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_HOST_HELP = f"The address to listen on. Beyond loopback, every page needs a token: {_TOKEN}, or one that is printed."


def ui(
    port: Annotated[int, Option(min=1, max=65535, help="The port to listen on.")] = 8501,
    host: Annotated[str, Option(help=_HOST_HELP)] = "127.0.0.1",
    label: Annotated[bool, Option("--label", help="Add a page for labelling.")] = False,
    project: o.ProjectFolder = None,
) -> None:
    """Serve the dashboard."""
    root, terminal = o.client(project).root, Terminal()
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {os.strerror(error.errno or 0)}. Try --port."
        ) from None
    address = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    terminal.say(f"The dashboard is at {address}  (Ctrl-C stops.)")
    if label:
        terminal.say(f"Label at {address}/label")
    token, is_loopback = os.environ.get(_TOKEN, "").strip(), host in _LOOPBACK
    if token:
        terminal.say(f"It asks for the token in {_TOKEN}.")
    elif not is_loopback:
        token = secrets.token_urlsafe(24)
        terminal.say(f"It asks for this token: {token}  (To choose your own, set {_TOKEN}.)")
    if not is_loopback:
        terminal.warn("Nothing is encrypted. On a network that you do not trust, use an SSH tunnel and no --host.")
    os.environ["JUDGEHOUSE_PROJECT"] = str(root)
    os.environ[LABELLING_SWITCH] = "1" if label else ""
    # Streamlit takes a while to import, and no other command needs it.
    from judgehouse.app.dashboard.server import serve

    serve(host, port, token or None, is_loopback)

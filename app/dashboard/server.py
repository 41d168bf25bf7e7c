"""Runs Streamlit behind the guard."""

from contextlib import suppress
from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware

from judgehouse.app.dashboard.guard import Guard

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
    "theme.dark.primaryColor": "#5b9be6",
}


def serve(host: str, port: int, token: str | None, is_loopback: bool) -> None:
    """Return at Ctrl-C."""
    app = st.App(Path(__file__).with_name("router.py"), middleware=[Middleware(Guard, token, is_loopback, port)])
    # Without the browser's address, Streamlit would ask an outside service for this machine's.
    place = {"server.address": host, "server.port": port, "browser.serverAddress": host}
    with suppress(KeyboardInterrupt):
        app.run(config=_SETTINGS | place)

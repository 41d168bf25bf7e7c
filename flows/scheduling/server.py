"""Finds a Prefect server: the team's, or one of our own on loopback with its records in the store."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from filelock import FileLock

from judgehouse.flows.workers import cause_of_death, listen_to_parent
from judgehouse.ingest.errors import InputError, JudgehouseError
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.files import make_inside

START_SECONDS = 300

_QUIET = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    # Prefect's records get its logs and tracebacks; the terminal gets our messages.
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_INTERNAL_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW": "ignore",
    # A project's own files must not be taken for packages.
    "PYTHONSAFEPATH": "1",
}


@contextmanager
def prefect_server(project: ProjectDir, port: int | None = None) -> Iterator[Callable[[], None]]:
    """Point Prefect at a server, and give a function that waits for it. Import Prefect in between.

    With a port, a server of our own is a full one, with schedules and pages. Without, it is a brief one.
    """
    with ExitStack() as stack:
        stack.callback(_restore_environment, dict(os.environ))
        os.environ |= _QUIET | os.environ
        if os.environ.get("PREFECT_API_URL"):
            yield _reach_team_server
            return
        wait = stack.enter_context(_own_server(project, port))
        # A process that has run before, such as a notebook's, has Prefect imported with other settings.
        from prefect.settings import PREFECT_API_URL, temporary_settings

        stack.enter_context(temporary_settings({PREFECT_API_URL: os.environ["PREFECT_API_URL"]}))
        yield wait


def _restore_environment(before: dict[str, str]) -> None:
    for name in os.environ.keys() - before.keys():
        del os.environ[name]
    os.environ |= before


@contextmanager
def _own_server(project: ProjectDir, port: int | None) -> Iterator[Callable[[], None]]:
    home = make_inside(project.store, "prefect")
    kind, port = "brief" if port is None else "full", _free_port(port or 0)
    os.environ |= {
        "PREFECT_HOME": str(home),
        "PREFECT_PROFILES_PATH": str(home / "profiles.toml"),
        "PREFECT_API_URL": f"http://127.0.0.1:{port}/api",
        "PREFECT_UI_ENABLED": str(kind == "full"),
        "PREFECT_UI_STATIC_DIRECTORY": str(home / "ui"),
    }
    command = [sys.executable, "-P", "-m", __name__, str(port), kind]
    with (home / "server.log").open("w") as log:
        # In a session of its own, so that it outlives a Ctrl-C for long enough to record it.
        server = subprocess.Popen(
            command, cwd=home, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True
        )
    try:
        # `erase` clears this folder, and must know that it is in use.
        with FileLock(home / f"server-{port}.lock"):
            yield lambda: _wait(server, port, home / "server.log")
    finally:
        server.terminate()
        with suppress(subprocess.TimeoutExpired):
            server.wait(5)
        server.kill()
        server.communicate()


def _free_port(wanted: int) -> int:
    try:
        with socket.create_server(("127.0.0.1", wanted)) as probe:
            return probe.getsockname()[1]
    except OSError:
        raise InputError(f"Port {wanted} is taken. Choose another with --port, or set PREFECT_API_URL.") from None


def _wait(server: subprocess.Popen[bytes], port: int, log: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        connection = HTTPConnection("127.0.0.1", port, timeout=5)
        with suppress(OSError, HTTPException):
            connection.request("GET", "/api/health")
            if connection.getresponse().status == 200:
                return connection.close()
        time.sleep(0.1)
    with log.open("rb") as errors:
        cause = f"See {log}." if server.returncode is None else cause_of_death(server.returncode, errors)
    raise JudgehouseError(f"The Prefect server did not start. {cause}\n`run --no-prefect` needs none.")


def _reach_team_server() -> None:
    from prefect.client.orchestration import get_client

    with suppress(Exception), get_client(sync_client=True) as client:
        if client.api_healthcheck() is None:
            return
    raise JudgehouseError("No Prefect server answers at PREFECT_API_URL. Start it, unset that, or pass --no-prefect.")


def _serve() -> None:
    """The process in which our own server runs. Its arguments are `PORT brief|full`."""
    # So not even `kill -9` leaves a server behind.
    listen_to_parent()
    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=sys.argv[2] == "brief", final=True)
    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="error", timeout_graceful_shutdown=2)


if __name__ == "__main__":
    _serve()

"""Runs dbt in a process of its own, to render our models and to build a project's own."""

import atexit
import hashlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryFile
from typing import NamedTuple

from judgehouse import dbt_project
from judgehouse.flows.workers import cause_of_death
from judgehouse.ingest.errors import JudgehouseError

DBT_PROJECT = Path(dbt_project.__file__).parent
EVIDENCE_MACRO = DBT_PROJECT / "duckdb_macros" / "evidence_of.sql"


_PARTS = ("models", "macros", "tests")


def digest(project: Path | None = None) -> str:
    """Hash all that dbt reads of a project, by default ours."""
    folder = project or DBT_PROJECT
    files = [file for part in _PARTS for file in (folder / part).rglob("*") if file.is_file()]
    named = sorted((str(file.relative_to(folder)), file.read_bytes()) for file in (*files, folder / "dbt_project.yml"))
    return hashlib.sha256(repr(named).encode()).hexdigest()


def copy_project(folder: Path, custom_models: Path | None = None) -> Path:
    """Return a fresh copy. dbt's record of its last parse stays, so that unchanged files are not read again."""
    for part in _PARTS:
        shutil.rmtree(folder / part, ignore_errors=True)
    _copy(DBT_PROJECT, folder)
    if custom_models:
        _copy(custom_models, folder / "models" / "custom")
    return folder


def _copy(source: Path, target: Path) -> None:
    # Without permissions, as an installed package may be read-only.
    for file in source.rglob("*"):
        if file.is_file() and not {"__pycache__", "target", "logs"} & set(file.relative_to(source).parts):
            (target / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target / file.relative_to(source))


class Answer(NamedTuple):
    faults: list[str]
    rendered: str = ""


class Dbt:
    def __init__(self) -> None:
        # Settings meant for the user's other dbt projects must not steer ours.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("DBT_")}
        environment |= {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}
        # -P keeps the working directory out of the import path.
        command = [sys.executable, "-P", "-m", f"{__package__}.dbt_worker"]
        self._errors = errors = TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=errors, env=environment, text=True)

    def start(self, project: Path, *arguments: str) -> None:
        """Begin a dbt command, or with no arguments only parse the project. Follow it with `finish`."""
        self._send(project, arguments)

    def start_rendering(self, project: Path) -> None:
        """Begin to render the passes, in a copy that is then spoilt for other commands. Follow it with `finish`."""
        self._send(project, None)

    def _send(self, project: Path, arguments: tuple[str, ...] | None) -> None:
        # A dead worker is reported by `finish`. Windows calls its pipe an invalid argument.
        with suppress(OSError):
            print(json.dumps([str(project), arguments]), file=self.process.stdin, flush=True)

    def finish(self) -> Answer:
        if not (answer := self.process.stdout and self.process.stdout.readline()):
            raise JudgehouseError(f"dbt stopped. {cause_of_death(self.process.wait(), self._errors)}")
        return Answer(*json.loads(answer))

    def run(self, project: Path, *arguments: str) -> list[str]:
        """Return what went wrong."""
        self.start(project, *arguments)
        return self.finish().faults

    def close(self) -> None:
        self.process.kill()
        with suppress(OSError):
            self.process.communicate()
        self._errors.close()


_IDLE: dict[int, Dbt] = {}
"""By process, the dbt of its last build. Starting one takes seconds, and a notebook builds again and again."""


@contextmanager
def open_dbt() -> Iterator[Dbt]:
    if not (dbt := _IDLE.pop(os.getpid(), None)) or dbt.process.poll() is not None:
        dbt = Dbt()
    try:
        yield dbt
        _IDLE.setdefault(os.getpid(), dbt)
    finally:
        if dbt not in _IDLE.values():
            dbt.close()


@atexit.register
def _close_idle() -> None:
    if dbt := _IDLE.pop(os.getpid(), None):
        dbt.close()

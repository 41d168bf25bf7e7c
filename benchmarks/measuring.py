"""Runs a command as a process of its own, and measures it."""

import atexit
import compileall
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import duckdb
import psutil

RELEASE = "d24c213"
"""The commit that speed is measured against."""
LATER_RELEASE = "cdcae48"
"""The one for the first answer, and for a few pairs more in a large benchmark."""


class Measured(NamedTuple):
    seconds: float
    gigabytes: float
    """The peak resident memory of it and its children together, looked at 20 times a second."""
    gigabytes_before_build: float
    """Its own peak until the build's scratch file is there."""

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


Command = Callable[..., Measured]
"""`judgehouse` or `released`."""


def judgehouse(project: Path, *arguments: str | Path) -> Measured:
    return _measure(project, arguments, None)


def released(project: Path, *arguments: str | Path, release: str = RELEASE) -> Measured:
    """Run a command of a release, with this environment's packages. Give it a project of its own."""
    return _measure(project, arguments, release)


def released_parser(release: str) -> str:
    """Return the id that a release puts on the replies that it has read."""
    package = "ingest" if release == RELEASE else "judgehouse.ingest"
    command = [sys.executable, "-c", f"from {package}.protocols import PARSER; print(PARSER)"]
    return subprocess.check_output(command, cwd=_release_folder(release), text=True).strip()


def program(release: str | None) -> tuple[list[str], dict[str, str]]:
    """Return the words that start a release, or with None this checkout, and their environment."""
    folder = _release_folder(release) if release else _compiled(Path(__file__).parents[1])
    package = "app" if release == RELEASE else "judgehouse"
    return [sys.executable, "-P", "-m", package], os.environ | {"PYTHONPATH": str(folder)}


@contextmanager
def running(project: Path, *arguments: str | Path, is_released: bool) -> Iterator[psutil.Popen]:
    """Start a command, and interrupt it on the way out."""
    process = _start(project, arguments, RELEASE if is_released else None, subprocess.DEVNULL)
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
        process.wait()


def _start(project: Path, arguments: Sequence[str | Path], release: str | None, stderr: int) -> psutil.Popen:
    words, environment = program(release)
    command = [*words, *arguments, "--project", project]
    return psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=stderr, text=True, env=environment)


@cache
def _release_folder(release: str) -> Path:
    folder = Path(tempfile.mkdtemp(prefix="judgehouse-release-"))
    atexit.register(shutil.rmtree, folder)
    archive = folder / "release.tar"
    subprocess.run(["git", "archive", "-o", archive, release], cwd=Path(__file__).parents[1], check=True)
    with tarfile.open(archive) as files:
        files.extractall(folder, filter="data")
    return _compiled(folder)


@cache
def _compiled(folder: Path) -> Path:
    """As an installed package is, even where Python is told to write no bytecode."""
    for package in ("app", "flows", "heads", "ingest", "judgehouse"):
        compileall.compile_dir(folder / package, quiet=2)
    return folder


def _measure(project: Path, arguments: Sequence[str | Path], release: str | None) -> Measured:
    process = _start(project, arguments, release, subprocess.PIPE)
    start, peak, peak_before_build, is_building = time.perf_counter(), 0, 0, False
    while True:
        with suppress(psutil.NoSuchProcess):
            sizes = [each.memory_info().rss for each in (process, *process.children(recursive=True))]
            is_building = is_building or (project / "store" / "build" / "scratch.duckdb").exists()
            peak, peak_before_build = max(peak, sum(sizes)), max(peak_before_build, 0 if is_building else sizes[0])
        with suppress(subprocess.TimeoutExpired):
            _, said = process.communicate(timeout=0.05)
            break
    if process.returncode:
        raise SystemExit(f"judgehouse {arguments[0]} failed:\n{said}")
    return Measured(time.perf_counter() - start, peak / 1e9, peak_before_build / 1e9)


def query(project: Path, sql: str) -> list[tuple]:
    with duckdb.connect(project / "store" / "warehouse.duckdb", read_only=True) as db:
        return db.execute(sql).fetchall()

"""Runs a command as a process of its own, and measures it."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import duckdb
import psutil


class Measured(NamedTuple):
    seconds: float
    gigabytes: float
    """The peak resident memory of it and its children together, looked at 20 times a second."""
    gigabytes_before_build: float
    """Its peak until it starts a child, which is dbt."""

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


def judgehouse(project: Path, *arguments: str | Path) -> Measured:
    command = [sys.executable, "-m", "judgehouse", *arguments, "--project", project]
    start, peak, peak_before_build = time.perf_counter(), 0, None
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    while True:
        with suppress(psutil.NoSuchProcess):
            children = process.children(recursive=True)
            if children and peak_before_build is None:
                peak_before_build = peak
            peak = max(peak, sum(each.memory_info().rss for each in (process, *children)))
        with suppress(subprocess.TimeoutExpired):
            _, said = process.communicate(timeout=0.05)
            break
    if process.returncode:
        raise SystemExit(f"judgehouse {arguments[0]} failed:\n{said}")
    return Measured(time.perf_counter() - start, peak / 1e9, (peak_before_build or peak) / 1e9)


def query(project: Path, sql: str) -> list[tuple]:
    with duckdb.connect(project / "store" / "warehouse.duckdb", read_only=True) as db:
        return db.execute(sql).fetchall()

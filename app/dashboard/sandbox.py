"""Runs a visitor's SQL in a process of its own, which can read the warehouse and nothing else.

DuckDB's own limits do not cover every allocation or stop every function, so the process is watched too.
"""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import duckdb
import psutil

from judgehouse.flows.workers import cause_of_death
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.store.warehouse import Table, is_one_query, lock_settings, quoted
from judgehouse.ingest.writing import to_json

SECONDS = 20
ROWS = 10_000
CHARACTERS = 50_000_000
MEMORY_BYTES = 2 << 30

_SECONDS_BETWEEN_LOOKS = 0.02
_TOO_LARGE = "The query needs too much memory. `judgehouse sql` has no such limit."


class SandboxReply(NamedTuple):
    table: Table | None = None
    is_cut: bool = False
    problem: str | None = None


def run_query(warehouse: Path, query: str, seconds: float = SECONDS, memory: int = MEMORY_BYTES) -> SandboxReply:
    command = [sys.executable, "-P", "-B", "-m", __name__, str(warehouse)]
    with TemporaryFile() as errors, subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=errors) as process:
        answer = _watched(process, query, seconds, memory)
        if not answer:
            return SandboxReply(problem=f"The query's process died. {cause_of_death(process.returncode, errors)}")
    if "problem" in answer:
        return SandboxReply(problem=answer["problem"])
    return SandboxReply(Table(answer["columns"], [tuple(row) for row in answer["rows"]]), answer["is_cut"])


def _watched(process: subprocess.Popen[bytes], query: str, seconds: float, memory: int) -> dict[str, Any]:
    """It is watched from outside, as not every system enforces a process's limit on memory. Empty if it died."""
    end, watched = time.monotonic() + seconds, psutil.Process(process.pid)
    with ThreadPoolExecutor(1) as pool:
        written = pool.submit(process.communicate, query.encode())
        while not wait([written], _SECONDS_BETWEEN_LOOKS).done:
            with suppress(psutil.Error):
                if (is_late := time.monotonic() > end) or watched.memory_info().rss > memory:
                    process.kill()
                    late = f"The query took over {seconds:g} s. `judgehouse sql` has no such limit."
                    return {"problem": late if is_late else _TOO_LARGE}
    return json.loads(written.result()[0]) if process.returncode == 0 else {}


def _answer(warehouse: str, query: str) -> dict[str, Any]:
    db = duckdb.connect(config={"threads": 2, "memory_limit": f"{MEMORY_BYTES // 2}B", "temp_directory": ""})
    db.execute(f"attach {quoted(warehouse)} as warehouse (read_only); use warehouse")
    off = ("enable_external_access", "autoinstall_known_extensions", "autoload_known_extensions")
    for setting in (*off, "python_enable_replacements", "enable_progress_bar"):
        db.execute(f"set {setting} = false")
    lock_settings(db)
    if not is_one_query(db, query):
        return {"problem": "Write one query that only reads: SELECT, FROM, PIVOT, EXPLAIN, DESCRIBE or SHOW."}
    result = db.execute(query)
    rows = result.fetchmany(ROWS + 1)
    return {
        "columns": [column[0] for column in result.description],
        "rows": rows[:ROWS],
        "is_cut": len(rows) > ROWS,
    }


if __name__ == "__main__":
    try:
        written = to_json(_answer(sys.argv[1], sys.stdin.buffer.read().decode()))
    except (duckdb.Error, InputError) as error:
        written = to_json({"problem": str(error)})
    too_much = to_json({"problem": "The result is too large for this page. Use `judgehouse export`."})
    sys.stdout.buffer.write((written if len(written) <= CHARACTERS else too_much).encode())

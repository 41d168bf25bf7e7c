"""Runs a visitor's SQL in a process of its own, which can read the warehouse and nothing else.

DuckDB's own limits do not cover every allocation or stop every function, so the process has limits too.
"""

import json
import resource
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from judgehouse.ingest.store.warehouse import Table, quoted
from judgehouse.ingest.writing import to_json

SECONDS = 20
ROWS = 10_000
CHARACTERS = 50_000_000
MEMORY_BYTES = 2 << 30


class Answer(NamedTuple):
    table: Table | None = None
    is_cut: bool = False
    problem: str | None = None


def run_query(warehouse: Path, query: str, seconds: float = SECONDS) -> Answer:
    command = [sys.executable, "-P", "-B", "-m", __name__, str(warehouse)]
    try:
        done = subprocess.run(command, input=query.encode(), capture_output=True, timeout=seconds, check=False)
        answer = json.loads(done.stdout)
    except subprocess.TimeoutExpired:
        return Answer(problem=f"The query took over {seconds:g} s. `judgehouse sql` has no such limit.")
    except ValueError:
        return Answer(problem="The query needs too much memory. `judgehouse sql` has no such limit.")
    if "problem" in answer:
        return Answer(problem=answer["problem"])
    return Answer(Table(answer["columns"], [tuple(row) for row in answer["rows"]]), answer["is_cut"])


def _answer(warehouse: str, query: str) -> dict[str, Any]:
    db = duckdb.connect(config={"threads": 2, "memory_limit": f"{MEMORY_BYTES // 2}B", "temp_directory": ""})
    db.execute(f"attach {quoted(warehouse)} as warehouse (read_only); use warehouse")
    off = ("enable_external_access", "autoinstall_known_extensions", "autoload_known_extensions")
    for setting in (*off, "python_enable_replacements", "enable_progress_bar"):
        db.execute(f"set {setting} = false")
    db.execute("set lock_configuration = true")
    if [statement.type for statement in db.extract_statements(query)] != [duckdb.StatementType.SELECT]:
        return {"problem": "Write one query that only reads: SELECT, FROM, DESCRIBE or SHOW."}
    result = db.execute(query)
    found = result.fetchmany(ROWS + 1)
    return {"columns": [column[0] for column in result.description], "rows": found[:ROWS], "is_cut": len(found) > ROWS}


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    try:
        written = to_json(_answer(sys.argv[1], sys.stdin.buffer.read().decode()))
    except duckdb.Error as error:
        written = to_json({"problem": str(error)})
    too_much = to_json({"problem": "The result is too large for this page. Use `judgehouse export`."})
    sys.stdout.buffer.write((written if len(written) <= CHARACTERS else too_much).encode())

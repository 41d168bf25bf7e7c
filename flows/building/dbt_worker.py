"""The process in which dbt runs. It takes a JSON command on each line of input, and answers with a line.

dbt takes seconds to import and to parse a project, so one process serves pass after pass, and build after build.
"""

import gc
import hashlib
import json
import os
import sys
import threading
from pathlib import Path
from queue import SimpleQueue
from typing import Any


def main() -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    commands: SimpleQueue[str] = SimpleQueue()
    threading.Thread(target=_listen, args=[commands], daemon=True).start()
    manifests: dict[str, Any] = {}
    # dbt makes millions of small objects, and Python would search them for cycles again and again.
    gc.set_threshold(200_000)
    while True:
        folder, arguments = json.loads(commands.get())
        with Path(folder).with_name("dbt_worker.log").open("w") as log:
            os.dup2(log.fileno(), 2)
        print(json.dumps(_invoke(folder, arguments, manifests)), file=answers, flush=True)


def _listen(commands: SimpleQueue[str]) -> None:
    for line in sys.stdin:
        commands.put(line)
    # Our parent is done or dead. An orphan would keep the store's files locked.
    os._exit(0)


def _digest(folder: Path) -> str:
    files = [file for part in ("models", "macros", "tests") for file in (folder / part).rglob("*") if file.is_file()]
    return hashlib.sha256(
        repr(sorted((str(f.relative_to(folder)), f.read_bytes()) for f in files)).encode()
    ).hexdigest()


def _invoke(folder: str, arguments: list[str], manifests: dict[str, Any]) -> list[str]:
    """Return what went wrong."""
    from dbt.adapters.duckdb.connections import DuckDBConnectionManager
    from dbt.cli.main import dbtRunner

    from judgehouse.flows.building.dbt_plugin import Plugin

    os.chdir(folder)
    places = ["--project-dir", folder, "--profiles-dir", folder]
    places += ["--target-path", str(Path(folder, "target")), "--log-path", str(Path(folder, "logs"))]
    quiet = ["--log-level", "none", "--log-level-file", "info", "--no-write-json", "--no-populate-cache"]
    if (key := _digest(Path(folder))) not in manifests:
        parsed = dbtRunner().invoke(["parse", *places, *quiet])
        if not parsed.success:
            return [str(parsed.exception)]
        manifests[key] = parsed.result
    if not arguments:
        return []
    outcome: Any = dbtRunner(manifests[key]).invoke([*arguments, *places, *quiet])
    while Plugin.opened:
        Plugin.opened.pop().close()
    DuckDBConnectionManager.close_all_connections()
    if outcome.exception:
        return [str(outcome.exception)]
    return [f"{r.node.name}: {r.message}" for r in outcome.result if r.status in ("error", "fail")]


if __name__ == "__main__":
    main()

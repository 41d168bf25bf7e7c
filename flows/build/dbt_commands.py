"""dbt's commands. Only the worker imports this, and nothing else reaches into dbt."""

import json
from pathlib import Path
from typing import Any, ClassVar

from dbt.adapters.duckdb.connections import DuckDBConnectionManager
from dbt.adapters.duckdb.plugins import BasePlugin
from dbt.cli.main import dbtRunner
from dbt.contracts.graph.manifest import Manifest
from duckdb import DuckDBPyConnection

from judgehouse.flows.build.dbt import Answer, digest


class Plugin(BasePlugin):
    """Gives dbt's connection the statistics."""

    opened: ClassVar[list[DuckDBPyConnection]] = []
    """dbt would keep these, and so the files' locks, until its process ends."""

    def configure_connection(self, conn: DuckDBPyConnection) -> None:
        # Rendering has no plugin, and need not wait for scipy.
        from judgehouse.flows.build.passes import lend_statistics

        lend_statistics(conn)
        self.opened.append(conn)


_QUIET = ("--log-level", "none", "--log-level-file", "none", "--no-write-json", "--no-populate-cache")

_manifests: dict[str, Manifest] = {}


def render(folder: Path) -> Answer:
    """Render in a copy of the project that has no store. The macro can give its result only as a line of the log."""
    faults, logged = list[str](), list[str]()

    def watch(event: Any) -> None:
        if event.info.name == "JinjaLogDebug":
            logged.append(event.data.msg)
        elif event.info.name in ("RunningOperationCaughtError", "RunningOperationUncaughtError"):
            faults.append(event.data.exc)

    # dbt connects even to render, so it gets an empty file of the warehouse's name.
    empty = {"type": "duckdb", "path": "warehouse.duckdb"}
    (folder / "profiles.yml").write_text(json.dumps({"judgehouse": {"target": "empty", "outputs": {"empty": empty}}}))
    if error := dbtRunner(callbacks=[watch]).invoke(["run-operation", "render_passes", *_options(folder)]).exception:
        faults.append(str(error))
    return Answer(faults, "" if faults else logged[-1])


def invoke(folder: Path, arguments: list[str]) -> list[str]:
    """Return what went wrong. With no arguments it only parses."""
    if (key := digest(folder)) not in _manifests:
        parsed: Any = dbtRunner().invoke(["parse", *_options(folder)])
        if not parsed.success:
            return [str(parsed.exception)]
        _manifests[key] = parsed.result
        _manifests[key].build_flat_graph()
    if not arguments:
        return []
    outcome: Any = dbtRunner(_manifests[key]).invoke([*arguments, *_options(folder)])
    while Plugin.opened:
        Plugin.opened.pop().close()
    DuckDBConnectionManager.close_all_connections()
    if outcome.exception:
        return [str(outcome.exception)]
    return [f"{r.node.name}: {r.message}" for r in outcome.result if r.status in ("error", "fail")]


def _options(folder: Path) -> list[str]:
    places = {"project-dir": folder, "profiles-dir": folder, "target-path": folder / "target", "log-path": folder}
    return [*(f"--{name}={path}" for name, path in places.items()), *_QUIET]

"""dbt's commands, on a parse that is kept. Only the worker imports this, and nothing else reaches into dbt."""

import os
import pickle
import sys
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar

from dbt.adapters.duckdb.connections import DuckDBConnectionManager
from dbt.adapters.duckdb.plugins import BasePlugin
from dbt.cli.main import dbtRunner
from dbt.contracts.graph.manifest import Manifest
from duckdb import DuckDBPyConnection
from platformdirs import user_cache_path

from judgehouse.flows.build.dbt import digest
from judgehouse.heads.statistics import Sums
from judgehouse.ingest.errors import JudgehouseError
from judgehouse.ingest.ids import content_id


class Plugin(BasePlugin):
    """Gives dbt's connection the statistics, which have their one home in Python."""

    opened: ClassVar[list[DuckDBPyConnection]] = []
    """dbt would keep these, and so the files' locks, until its process ends."""

    def configure_connection(self, conn: DuckDBPyConnection) -> None:
        conn.create_function("estimate", _estimate)
        self.opened.append(conn)


def _estimate(sums: list[float], is_share: bool) -> list[float]:
    mean = Sums(*sums).mean()
    if is_share:
        return list(mean.share_interval)
    return [*mean.interval, mean.p_value] if mean.prompts > 1 else []


_QUIET = ("--log-level", "none", "--log-level-file", "none", "--no-write-json", "--no-populate-cache")
_KEPT_PARSES = 5

_manifests: dict[str, Manifest] = {}


def invoke(folder: Path, arguments: list[str]) -> list[str]:
    """Return what went wrong. With no arguments it only parses."""
    try:
        manifest = _manifest(folder)
    except JudgehouseError as error:
        return [str(error)]
    if not arguments:
        return []
    outcome: Any = dbtRunner(manifest, [watcher := _Watcher()]).invoke([*arguments, *_places(folder), *_QUIET])
    while Plugin.opened:
        Plugin.opened.pop().close()
    DuckDBConnectionManager.close_all_connections()
    if outcome.exception:
        return [str(outcome.exception)]
    return watcher.faults or [f"{r.node.name}: {r.message}" for r in outcome.result if r.status in ("error", "fail")]


def _places(folder: Path) -> list[str]:
    places = {"project-dir": folder, "profiles-dir": folder, "target-path": folder / "target", "log-path": folder}
    return [f"--{name}={path}" for name, path in places.items()]


class _Watcher:
    """Logs each model of ours as it starts. dbt's own log would take a quarter of a small build's time."""

    def __init__(self) -> None:
        self.step = "dbt"
        self.faults: list[str] = []

    def __call__(self, event: Any) -> None:
        if event.info.name == "JinjaLogDebug":
            self.step = event.data.msg
            print(f"{datetime.now(UTC):%T.%f} {self.step}", file=sys.stderr)
        elif event.info.name in ("RunningOperationCaughtError", "RunningOperationUncaughtError"):
            self.faults.append(f"{self.step}: {event.data.exc}")


def _manifest(folder: Path) -> Manifest:
    key = content_id("parse", digest(folder), sys.version, [version(name) for name in ("dbt-core", "dbt-duckdb")])
    if key not in _manifests:
        is_ours = not (folder / "models" / "custom").exists()
        _manifests[key] = Manifest(**_our_parse(folder, key)) if is_ours else _parse(folder)
        _manifests[key].build_flat_graph()
    return _manifests[key]


def _our_parse(folder: Path, key: str) -> Any:
    """It is the same in every store, so it is kept in the user's cache."""
    kept = user_cache_path("judgehouse") / key
    # A damaged pickle may raise anything.
    with suppress(Exception):
        return pickle.loads(kept.read_bytes())
    parsed = _parse(folder, "--no-partial-parse")
    parts = {name: getattr(parsed, name) for name in ("nodes", "sources", "macros", "unit_tests")}
    _keep(parts, kept)
    return parts


def _parse(folder: Path, *flags: str) -> Any:
    parsed = dbtRunner().invoke(["parse", *_places(folder), *_QUIET, *flags])
    if not parsed.success:
        raise JudgehouseError(str(parsed.exception))
    return parsed.result


def _keep(parts: dict[str, Any], file: Path) -> None:
    """A home that cannot be written costs only time."""
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        for old in sorted(file.parent.glob("parse-*"), key=os.path.getmtime)[: 1 - _KEPT_PARSES]:
            old.unlink()
        (partial := file.with_suffix(f".{os.getpid()}")).write_bytes(pickle.dumps(parts))
        partial.replace(file)

"""The history of runs and builds."""

import json
import uuid
from contextlib import suppress
from functools import cached_property
from importlib.metadata import PackageNotFoundError, version
from typing import Any, Literal

from duckdb import DuckDBPyConnection

from judgehouse.ingest.settings.schema import Settings
from judgehouse.ingest.store.database import append_new, now, select

RunStatus = Literal["running", "succeeded", "capped", "failed", "interrupted"]

_MAY_HOLD_KEYS: Any = {
    table: {"__all__": {"api_key_env": True, "headers": True, "query": True, "engine_args": {"hf_token", "extra_body"}}}
    for table in ("judges", "systems")
}
_USAGE = """
    select count(*) as calls, count(*) filter (finish_reason = 'error') as failed_calls,
        sum(coalesce(prompt_tokens, 0) + coalesce(lost_prompt_tokens, 0)) as prompt_tokens,
        sum(coalesce(completion_tokens, 0) + coalesce(lost_completion_tokens, 0)) as completion_tokens,
        sum(cost) as cost
    from calls where run_id = ?
"""
_RECORDED = {"judgehouse", "duckdb", "dbt-core", "prefect", "scikit-learn", "torch", "transformers", "vllm"}


class Run:
    """Enters the history on its first `begin`, so a command that fails before any work leaves no trace."""

    def __init__(self, command: str, settings: Settings) -> None:
        started = now()
        self.run_id = f"{started:%Y%m%dT%H%M%S}-{uuid.uuid4().hex[:6]}"
        self.has_begun = False
        self.published_calls = 0
        """How many of its calls the warehouse has."""
        self._row = {
            "run_id": self.run_id,
            "command": command,
            "status": "running",
            "started_at": started,
            "settings": settings.model_dump_json(exclude_defaults=True, exclude=_MAY_HOLD_KEYS),
        }

    @cached_property
    def row(self) -> dict[str, Any]:
        versions = {}
        for name in _RECORDED:
            with suppress(PackageNotFoundError):
                versions[name] = version(name)
        return self._row | {"versions": json.dumps(versions, sort_keys=True)}

    def begin(self, db: DuckDBPyConnection) -> None:
        if not self.has_begun:
            # We hold the lock, so any other run that is still "running" was killed.
            db.execute("update runs set status = 'interrupted' where status = 'running'")
            append_new(db, "runs", "run_id", [self.row])
            self.has_begun = True

    def usage(self, db: DuckDBPyConnection) -> dict[str, Any]:
        """Count its stored calls and their tokens, under the names that the published `runs` has."""
        return select(db, _USAGE, self.run_id)[0]

    def end(self, db: DuckDBPyConnection, status: RunStatus, message: str | None = None) -> None:
        db.execute(
            "update runs set status = ?, message = ?, finished_at = ? where run_id = ?",
            [status, message, now(), self.run_id],
        )

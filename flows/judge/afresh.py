"""Asking a system afresh. Each reply is stored as a further attempt at its call, and the earlier ones stay."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.ingest.engines import Reply
from judgehouse.ingest.store.calls import StoreLedger
from judgehouse.ingest.store.database import keys, scalar
from judgehouse.ingest.store.journal import Tables

# The caller holds the store, so a run that is still "running" was killed.
_INTERRUPTED = """
    select list(run_id) from runs
    where command = 'generate' and status in ('running', 'interrupted') and started_at > coalesce(
        (select max(started_at) from runs where command = 'generate' and status in ('succeeded', 'failed')), '-infinity'
    )
"""
_LAST_MADE_BY = """
    select call_id from calls where call_id in (from keys)
    group by call_id having list_contains(?::varchar[], arg_max(run_id, rowid))
"""


def interrupted_generates(db: DuckDBPyConnection) -> list[str]:
    """Return those since the last that came to an end. One that failed is not resumed: its fault may be for good."""
    return scalar(db, _INTERRUPTED) or []


class FreshLedger(NamedTuple):
    """Reuses only the replies of this run, and of those that it resumes."""

    store: StoreLedger
    resumed: list[str]

    def replies(self, call_ids: Sequence[str], without: Collection[str]) -> dict[str, Reply]:
        with keys(self.store.db, call_ids):
            recent = self.store.db.execute(_LAST_MADE_BY, [[self.store.run.run_id, *self.resumed]]).fetchall()
        return self.store.replies([call_id for (call_id,) in recent], without)

    def begin(self) -> str:
        return self.store.begin()

    def write(self, tables: Tables) -> None:
        self.store.write(tables)

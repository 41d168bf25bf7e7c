"""The stored calls of systems under test: which of them may be used again, and whether a run got all its answers."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.ingest.engines import Reply
from judgehouse.ingest.store.calls import Run, StoreLedger
from judgehouse.ingest.store.database import append, keys, now, scalar, select
from judgehouse.ingest.store.journal import Tables

# The caller holds the store, so a run that is still "running" was killed. One that failed is not resumed, as its
# fault may last. Nor is one whose last answer is from an earlier night, as the system may have changed since.
_INTERRUPTED = """
    with earlier as (from runs where command = $1 and run_id != $2),
    unfinished as (
        select run_id from earlier
        where status in ('running', 'interrupted') and started_at > coalesce(
            (select max(started_at) from earlier where status not in ('running', 'interrupted')), '-infinity'
        )
    )
    select list(distinct run_id) from calls semi join unfinished using (run_id) having max(answered_at) > $3
"""
RESUMED_WITHIN = timedelta(hours=12)
_LAST_ATTEMPTS = """
    select call_id, run_id, answered_at, reply as text, finish_reason, error, latency_ms, cost, returned
    from calls where call_id in (from keys) qualify rowid = max(rowid) over (partition by call_id)
"""


class SystemLedger:
    """If `is_fresh`, it reuses only the replies of this command, which began at `since`, and of runs that it resumes.

    A reply that is asked for afresh is stored as a further attempt at its call, and the earlier ones stay.
    """

    def __init__(
        self, db: DuckDBPyConnection, run: Run, since: datetime, is_fresh: bool, resumes: bool, waiting: datetime | None
    ) -> None:
        """`waiting` is the start of the command that left the verdicts on the last answers to a batch, if one did."""
        self.db, self._store, self._is_fresh = db, StoreLedger(db, run), is_fresh
        resumed = scalar(db, _INTERRUPTED, run.command, run.run_id, now() - RESUMED_WITHIN) if resumes else None
        self._since, self._resumed, self.waiting = since, set(resumed or ()), waiting
        self.resumed_calls: dict[str, datetime] = {}
        """Those whose replies came from an interrupted run, and would else have been asked for again, and when."""

    def replies(self, call_ids: Sequence[str], without: Collection[str] = ()) -> dict[str, Reply]:
        """A failure of this command stands, as to ask again would give the system a second chance."""
        with keys(self.db, call_ids):
            rows = select(self.db, _LAST_ATTEMPTS)
        replies = {}
        for row in rows:
            call_id, run_id, answered_at = row.pop("call_id"), row.pop("run_id"), row.pop("answered_at")
            is_own = answered_at >= self._since
            is_awaited = bool(self.waiting and answered_at >= self.waiting - RESUMED_WITHIN)
            if row["finish_reason"] in without and not (is_own or is_awaited):
                continue
            is_resumed = self._is_fresh and not is_own and (run_id in self._resumed or is_awaited)
            if is_resumed:
                self.resumed_calls[call_id] = answered_at
            if is_resumed or not self._is_fresh or is_own:
                replies[call_id] = Reply(**row)
        return replies

    def begin(self) -> str:
        return self._store.begin()

    def write(self, tables: Tables) -> None:
        self._store.write(tables)


class AskedQuestions(NamedTuple):
    """A benchmark's row in `asked_questions`. It has none from the start of a run until its systems have answered."""

    db: DuckDBPyConnection
    benchmark: str

    def hash(self) -> str | None:
        return scalar(self.db, "select questions_hash from asked_questions where benchmark = ?", self.benchmark)

    def forget(self) -> None:
        self.db.execute("delete from asked_questions where benchmark = ?", [self.benchmark])

    def record(self, questions_hash: str) -> None:
        append(self.db, "asked_questions", [{"benchmark": self.benchmark, "questions_hash": questions_hash}])


class PendingSystems(NamedTuple):
    """Those that were asked for a benchmark, and have given it no response since. Their earlier ones pass no gate."""

    db: DuckDBPyConnection
    benchmark: str

    def among(self, systems: Collection[str]) -> list[str]:
        pending = scalar(self.db, "select list(system) from pending_systems where benchmark = ?", self.benchmark)
        return [system for system in systems if system in (pending or ())]

    def add(self, systems: Collection[str]) -> None:
        self.remove(systems)
        append(self.db, "pending_systems", [{"benchmark": self.benchmark, "system": system} for system in systems])

    def remove(self, systems: Collection[str]) -> None:
        if pending := self.among(systems):
            query = "delete from pending_systems where benchmark = ? and list_contains(?, system)"
            self.db.execute(query, [self.benchmark, pending])

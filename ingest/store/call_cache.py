"""Access to the store that never waits for the write lock: brief reads, and a call cache for scoring."""

import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from judgehouse.ingest.engines.base import Reply
from judgehouse.ingest.errors import DamagedWarehouse, StoreBusyError
from judgehouse.ingest.forks import around_forks
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.calls import REPLY_COLUMNS, Run, as_replies, stored_replies
from judgehouse.ingest.store.database import Row, now, scalar
from judgehouse.ingest.store.journal import FAILURE, Journal, Tables
from judgehouse.ingest.store.tombstones import ErasedFilter, T
from judgehouse.ingest.store.upgrade.migrate import migrate
from judgehouse.ingest.store.warehouse import attach_warehouse
from judgehouse.ingest.store.writer import hold_store
from judgehouse.ingest.writing import LOCKS_OPEN_FILES

_COLUMNS = ", ".join(REPLY_COLUMNS)
_IS_ATTACHED = "select count(*) from duckdb_databases() where database_name = 'warehouse'"
_AS_PUBLISHED = f"""
    create temp view calls as
    select {_COLUMNS}, 0 as rowid from warehouse.calls union all select {_COLUMNS}, rowid + 1 from memory.calls;
    create temp view heads as select head_id, parameters::varchar as document from warehouse.heads;
    create temp view items as select benchmark, null as retired_at from warehouse.conditions;
    create temp view head_assignments as
    select benchmark, judge, head_id, 0 as added_at, null as retired_at from warehouse.conditions;
"""


@contextmanager
def glance(project: ProjectDir) -> Iterator[DuckDBPyConnection]:
    """Give the store's heads and benchmarks, or while it is held, those of the last build."""
    with ExitStack() as stack:
        yield _if_free(project, stack) or stack.enter_context(_as_published(project))


@contextmanager
def if_free(project: ProjectDir) -> Iterator[DuckDBPyConnection | None]:
    """Give the store to read, or None while it is held. Be quick: a writer waits for a second only."""
    with ExitStack() as stack:
        yield _if_free(project, stack)


def upgrade_if_free(project: ProjectDir) -> None:
    """Call before a model is identified, as an upgrade may give its id an alias."""
    with if_free(project):
        pass


def without_erased(project: ProjectDir, benchmark: str, records: Sequence[T], warn: Callable[[str], None]) -> list[T]:
    """For commands that ask a model before they write any item. While the store is held, its hashes cannot be read."""
    with if_free(project) as db:
        return list(ErasedFilter(db, benchmark, warn)(records) if db else records)


class CallCache:
    """A call cache that does not wait for the write lock. Threads may share it.

    It finds calls in the journal, the warehouse and the store, and keeps new ones in the journal.
    """

    def __init__(self, project: ProjectDir, run: Run) -> None:
        self._project, self._run, self._journal = project, run, Journal(project.store)
        self._journal_lock, self._lock, self._stamps = threading.Lock(), threading.Lock(), dict[str, object]()
        self._db: DuckDBPyConnection | None = None
        self._is_detached = False
        around_forks(self._closed)

    def replies(self, call_ids: Sequence[str], without: Collection[str]) -> dict[str, Reply]:
        # The journal comes first, as a call leaves it only once it is published.
        with self._journal_lock:
            kept = self._journal.find(call_ids)
        replies = as_replies(([row[name] for name in REPLY_COLUMNS] for row in kept), without)
        if len(replies) == len(call_ids):
            return replies
        with self._lock:
            try:
                replies = stored_replies(db := self._caught_up(), call_ids, without) | replies
                # A judge may live for days, and on Windows no build could be published meanwhile.
                if LOCKS_OPEN_FILES and scalar(db, _IS_ATTACHED):
                    db.execute("detach warehouse")
                    self._is_detached = True
                return replies
            except BaseException:
                # After Ctrl-C it may have an unfinished result, and would refuse every later query.
                self._disconnect()
                raise

    def begin(self) -> str:
        return self._run.run_id

    def close(self) -> None:
        """It opens again if it is used."""
        with self._closed():
            pass

    def write(self, tables: Tables) -> None:
        if calls := [row for call in tables["calls"] if (row := _worth_keeping(call))]:
            run = self._run.row | {"status": "succeeded", "finished_at": now()}
            with self._journal_lock:
                self._journal.write({"runs": [run], **tables, "calls": calls})

    @contextmanager
    def _closed(self) -> Iterator[None]:
        """No connection may cross a fork. DuckDB's would crash the child, and SQLite's could lose its calls."""
        with self._lock, self._journal_lock:
            self._journal.close()
            self._disconnect()
            yield

    def _disconnect(self) -> None:
        db, self._db = self._db, None
        if db:
            db.close()

    def _caught_up(self) -> DuckDBPyConnection:
        """Follow a new build, and fetch the calls that no build has published, as after an interrupted run."""
        project = self._project
        if (stamp := _stamp(project.warehouse)) != self._stamps.get("warehouse") or not self._db:
            self._disconnect()
            self._db, self._stamps = _as_published(project), {"warehouse": stamp}
        elif self._is_detached:
            attach_warehouse(self._db, project.warehouse)
        self._is_detached = False
        if (stamp := _stamp(*project.store.glob("raw.duckdb*"))) != self._stamps.get("raw"):
            with ExitStack() as stack:
                if raw := _if_free(project, stack):
                    is_published = scalar(self._db, "from duckdb_databases() where database_name = 'warehouse'")
                    built = scalar(self._db, "select built_at from warehouse.build") if is_published else None
                    later = raw.sql("from calls where answered_at >= $1 or $1 is null order by rowid", params=[built])
                    self._db.register("later", later.to_arrow_table())
                    self._db.execute("delete from memory.calls; insert into memory.calls from later")
                    self._stamps["raw"] = stamp
        return self._db


def _worth_keeping(call: Row) -> Row | None:
    """A failure is kept for what it may be billed. It reaches the store late, so it gets an id that hides no reply."""
    if call["finish_reason"] != "error":
        return call
    if not call["lost_prompt_tokens"]:
        return None
    return {**call, "call_id": content_id(FAILURE, call["call_id"], call["run_id"], str(call["answered_at"]))}


def _if_free(project: ProjectDir, stack: ExitStack) -> DuckDBPyConnection | None:
    with suppress(StoreBusyError):
        if (store := stack.enter_context(hold_store(project.store, "score", wait=0))).path.exists():
            return stack.enter_context(store.read())
    return None


def _as_published(project: ProjectDir) -> DuckDBPyConnection:
    """Return an empty store in memory, with the last build's rows under the store's own names."""
    migrate(db := duckdb.connect(), project.store)
    if project.warehouse.exists():
        with suppress(DamagedWarehouse):
            attach_warehouse(db, project.warehouse)
            db.execute(_AS_PUBLISHED)
    return db


def _stamp(*files: Path) -> list[tuple[int, int]]:
    with suppress(FileNotFoundError):
        return [(stat.st_mtime_ns, stat.st_size) for stat in map(Path.stat, files)]
    return []

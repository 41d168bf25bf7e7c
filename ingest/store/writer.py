"""The store's one writer: its lock, its connection and its transactions. The OS frees the lock however it ends."""

import os
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection
from filelock import FileLock, Timeout

from judgehouse.ingest.errors import JudgehouseError, StoreBusyError
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.changes import log_change
from judgehouse.ingest.store.database import SETTINGS, append_new, connect, discard, now, rewrite
from judgehouse.ingest.store.files import (
    RAW,
    make_inside,
    make_private,
    make_store,
    put_in_place,
    restricting_new_files,
)
from judgehouse.ingest.store.handover import refuse_if_stopped, settle
from judgehouse.ingest.store.journal import FAILURE, KEYS, Journal
from judgehouse.ingest.store.model_aliases import save_aliases
from judgehouse.ingest.store.revisions import summarize
from judgehouse.ingest.store.status import WRITER_FILE, Summary
from judgehouse.ingest.store.tombstones import save_tombstones, tombstones_in
from judgehouse.ingest.store.upgrade.migrate import identities_with_keys, is_outdated, migrate
from judgehouse.ingest.store.upgrade.side_files import clear_side_files
from judgehouse.ingest.store.votes import take_in

SMALL_BYTES = 16_000_000
"""A smaller file is not worth the time."""

MOST_FREE = 0.25

_FINAL = f"(finish_reason != 'error' or starts_with(call_id, '{FAILURE}'))"
"""The calls that no later attempt replaces."""


class Store:
    """The right to write to a project's store. Get one from `hold_store`."""

    def __init__(self, folder: Path, command: str = "add", stays_open: bool = False) -> None:
        self.folder, self._command, self._stays_open = folder, command, stays_open
        self._lasting: DuckDBPyConnection | None = None
        """DuckDB's first connection to a file is slow to open, and its last to close. So one outlasts the others."""
        self.path = folder / RAW
        self._taken: int | None = None
        """The last entry of the journal that the store has."""

    @contextmanager
    def open(self) -> Iterator[DuckDBPyConnection]:
        with ExitStack() as stack:
            is_new = not self.path.exists()
            db = stack.enter_context(connect(self.path))
            if is_new:
                make_private(self.path)
            if self._taken is None:
                migrate(db, self.folder)
                clear_side_files(self.folder)
                save_aliases(self.folder, db)
                save_tombstones(self.folder, tombstones_in(db))
                self.take_in_journal(db)
                if identities := identities_with_keys(db, self.folder):
                    # It brings in the engines, which most commands need not wait for.
                    from judgehouse.ingest.store.upgrade.keys import remove_keys

                    stack.close()
                    remove_keys(self.folder, identities, self.taken)
                    db = stack.enter_context(connect(self.path))
                if not Summary.read(self.folder):
                    summarize(db).save(self.folder)
            if self._stays_open and not self._lasting:
                self._lasting = duckdb.connect(self.path, config=dict(SETTINGS))
            try:
                yield db
            except duckdb.Error:
                # After some errors, DuckDB refuses every query until the file is opened anew.
                self.close()
                raise

    def close(self) -> None:
        """Call before the file is copied, replaced or opened by another process. It opens again if it is used."""
        lasting, self._lasting = self._lasting, None
        if lasting:
            lasting.close()

    def save_status(self) -> None:
        """Tell readers how the store stands now."""
        with self.open() as db:
            summarize(db)._replace(settings_files=self._summary.settings_files).save(self.folder)

    def note_settings(self, project: ProjectDir) -> None:
        """Tell readers that the warehouse agrees with the settings that this command began with."""
        self._summary._replace(settings_files=list(project.settings_files.items())).save(self.folder)

    @property
    def _summary(self) -> Summary:
        return Summary.read(self.folder) or Summary()

    def begin_calls(self) -> None:
        """From here on no other command waits for this one, and the store is ahead of the warehouse even if killed."""
        mark_brief(self.folder, False)
        self.mark_unbuilt()

    def mark_unbuilt(self) -> None:
        """Call before a change is committed, as a kill would keep `save_status` from telling of it."""
        self._summary._replace(is_unbuilt=True).save(self.folder)

    @contextmanager
    def read(self) -> Iterator[DuckDBPyConnection]:
        """Open an existing store read-only, which is quicker, unless it must be upgraded first."""
        with duckdb.connect(self.path, read_only=True) as db:
            if not is_outdated(db):
                save_aliases(self.folder, db)
                yield db
                return
        with self.open() as db:
            yield db

    @contextmanager
    def transaction(self, *, is_trial: bool = False) -> Iterator[DuckDBPyConnection]:
        """Open the store for a change that happens whole or not at all. It is logged for `undo`, or else a trial."""
        with self.open() as db:
            db.begin()
            start = now()
            yield db
            if log_change(db, self._command, start, now()) and not is_trial:
                self.mark_unbuilt()
            db.execute("rollback" if is_trial else "commit")

    @property
    def taken(self) -> int:
        return self._taken or 0

    @property
    def was_opened(self) -> bool:
        return self._taken is not None

    def forget_journal(self) -> None:
        """Call once all that was taken in is published."""
        with closing(Journal(self.folder)) as journal:
            journal.forget(self.taken)

    def take_in_journal(self, db: DuckDBPyConnection) -> bool:
        """Return whether it had anything new."""
        before = self.taken
        with closing(Journal(self.folder)) as journal:
            number, tables = journal.after(before)
            while tables:
                db.begin()
                for name in ("runs", "models", "texts", "calls"):
                    append_new(db, name, KEYS[name], tables[name], _FINAL if name == "calls" else "true")
                if tables["draws"] or tables["votes"]:
                    take_in(db, tables["draws"], tables["votes"])
                db.commit()
                number, tables = journal.after(number)
        self._taken = number
        return number > before


@contextmanager
def hold_store(
    folder: Path, command: str, wait: float = 1, say: Callable[[str], None] | None = None
) -> Iterator[Store]:
    """Become the store's one writer, or raise StoreBusyError. `say` is told of a longer wait."""
    make_store(folder)
    with restricting_new_files(folder), locked(folder, command, wait, say):
        settle(folder)
        if command != "erase":
            refuse_if_stopped(folder)
        with closing(Store(folder, command, stays_open=True)) as store:
            try:
                yield store
            except BaseException:
                # The fault may be the store's own, such as a full disk; the first error is the one to show.
                with suppress(JudgehouseError, OSError, duckdb.Error):
                    if store.was_opened:
                        store.save_status()
                raise
            if store.was_opened:
                store.save_status()
                store.close()
                compact_if_wasteful(store.path)


def compact_if_wasteful(path: Path) -> None:
    """It is only housekeeping: where it fails, as on a full disk, the file stays as it is."""
    if path.stat().st_size >= SMALL_BYTES:
        fresh = path.parent / "build" / "compacted.duckdb"
        try:
            with suppress(JudgehouseError, duckdb.Error, OSError):
                if _is_wasteful(path):
                    make_inside(path.parent, "build")
                    rewrite(path, fresh)
                    put_in_place(fresh, path)
        finally:
            discard(fresh)


def _is_wasteful(path: Path) -> bool:
    with connect(path) as db:
        db.execute("checkpoint")
        query = "select free_blocks > ? * total_blocks or tags['storage_version'] like 'v1.0.%' "
        query += "from pragma_database_size() join duckdb_databases() using (database_name) where path is not null"
        return bool(db.execute(query, [MOST_FREE]).fetchall()[0][0])


BRIEF = ("benchmarks", "build", "check", "compare", "plan", "sheet")
"""The commands that call no model. They wait for each other, and for any command's build."""


@contextmanager
def locked(folder: Path, command: str, wait: float, say: Callable[[str], None] | None) -> Iterator[None]:
    """Raises StoreBusyError, which names the holder, where the wait could be hours."""
    lock, holder, has_said = FileLock(folder / "writer.lock"), folder / WRITER_FILE, False
    while True:
        with suppress(Timeout):
            lock.acquire(timeout=wait)
            break
        who = "another judgehouse command"
        with suppress(FileNotFoundError):
            who = holder.read_text(encoding="utf-8")
        if command not in BRIEF or not (folder / "writer.brief").exists():
            raise StoreBusyError(f"The store is held by {who}. Try again when that has finished.")
        if say and not has_said:
            say(f"Waiting for {who}.")
        has_said = True
    try:
        mark_brief(folder, command in BRIEF)
        process = f"process {os.getpid()} on {socket.gethostname()}, since {datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
        holder.write_text(f"`judgehouse {command}` ({process})", encoding="utf-8")
        yield
    finally:
        holder.unlink(missing_ok=True)
        lock.release()


@contextmanager
def in_turn(folder: Path, say: Callable[[str], None]) -> Iterator[bool]:
    """For commands that rewrite the settings before they hold the store. Give whether this one had to wait."""
    lock, has_waited = FileLock(folder / "settings.lock"), False
    try:
        lock.acquire(blocking=False)
    except Timeout:
        say("Waiting for another `compare` or `check` in this folder.")
        lock.acquire()
        has_waited = True
    try:
        yield has_waited
    finally:
        lock.release()


def mark_brief(folder: Path, is_brief: bool) -> None:
    """Say whether the holder is worth waiting for. Each holder says so anew."""
    if is_brief:
        (folder / "writer.brief").touch()
    else:
        (folder / "writer.brief").unlink(missing_ok=True)

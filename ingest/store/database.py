"""Opening the raw store: the writer's lock, the connection, and bulk writes."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyConnection

from judgehouse.ingest.store.changes import log_change
from judgehouse.ingest.store.compacting import compact_if_wasteful
from judgehouse.ingest.store.connection import connect as connect
from judgehouse.ingest.store.erase_request import refuse_if_stopped
from judgehouse.ingest.store.handover import settle
from judgehouse.ingest.store.journal import FAILURE, KEYS, Journal
from judgehouse.ingest.store.locking import locked
from judgehouse.ingest.store.migrate import migrate
from judgehouse.ingest.store.permissions import RAW, make_private, make_store, restricting_new_files
from judgehouse.ingest.store.saved_marks import marks_in, save_marks

Row = Mapping[str, Any]

_FINAL = f"(finish_reason != 'error' or starts_with(call_id, '{FAILURE}'))"
"""The calls that no later attempt replaces."""


def now() -> datetime:
    """Return the time in UTC, which is the zone of every timestamp in the store."""
    return datetime.now(UTC).replace(tzinfo=None)


class Store:
    """The right to write to a project's store. Get one from `hold_store`."""

    def __init__(self, folder: Path, command: str = "add") -> None:
        self.folder, self._command = folder, command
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
                migrate(db)
                save_marks(self.folder, marks_in(db))
                self.take_in_journal(db)
                if identities := self._identities_with_keys(db):
                    # Only now, as it is written with this module's functions.
                    from judgehouse.ingest.store.upgrade.keys import remove_keys

                    stack.close()
                    remove_keys(self.folder, identities, self.taken)
                    db = stack.enter_context(connect(self.path))
            yield db

    @contextmanager
    def transaction(self, *, is_trial: bool = False) -> Iterator[DuckDBPyConnection]:
        """Open the store for a change that happens whole or not at all. It is logged for `undo`, or else a trial."""
        with self.open() as db:
            db.begin()
            start = now()
            yield db
            log_change(db, self._command, start, now())
            db.execute("rollback" if is_trial else "commit")

    @property
    def taken(self) -> int:
        return self._taken or 0

    def tidy(self) -> None:
        """Call while the store is not open."""
        if self._taken is not None:
            compact_if_wasteful(self.path)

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
                    # Only now, as it is written with this module's functions.
                    from judgehouse.ingest.store.votes import take_in

                    take_in(db, tables["draws"], tables["votes"])
                db.commit()
                number, tables = journal.after(number)
        self._taken = number
        return number > before

    def _identities_with_keys(self, db: DuckDBPyConnection) -> set[str]:
        """Return those that an earlier release wrote with their `extra_body`."""
        with closing(Journal(self.folder)) as journal:
            models = [*select(db, "select identity from models"), *journal.rows("models")]
        options = {model["identity"]: json.loads(model["identity"]).get("options", {}) for model in models}
        return {identity for identity, own in options.items() if isinstance(own.get("extra_body"), dict)}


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
        yield (store := Store(folder, command))
        store.tidy()


def append(db: DuckDBPyConnection, table: str, rows: Sequence[Row]) -> None:
    """Insert rows by column name; a column that a row lacks is NULL."""
    if rows:
        schema = db.sql(f"from {table} limit 0").to_arrow_table().schema
        # Not through `register`: a transaction would hold on to every view's rows until it ends.
        db.from_arrow(pa.Table.from_pylist(rows, schema=schema)).insert_into(table)


def append_new(db: DuckDBPyConnection, table: str, key: str, rows: Sequence[Row], among: str = "true") -> None:
    """Insert those rows of a content-addressed table whose key it lacks, among the rows that count."""
    fresh = {row[key]: row for row in rows}
    with keys(db, list(fresh)):
        for (stored,) in db.execute(f"select {key} from {table} where {key} in (from keys) and {among}").fetchall():
            fresh.pop(stored, None)
    append(db, table, list(fresh.values()))


@contextmanager
def keys(db: DuckDBPyConnection, values: Sequence[str]) -> Iterator[None]:
    """Offer texts to queries as the table `keys`, which is far quicker than a list parameter."""
    db.register("keys", pa.table({"key": pa.array(values, pa.string())}))
    yield
    db.unregister("keys")


def select(db: DuckDBPyConnection, query: str, *parameters: object) -> list[dict[str, Any]]:
    result = db.execute(query, parameters)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def scalar(db: DuckDBPyConnection, query: str, *parameters: object) -> Any:
    """Return the first value of a query's first row, or None if it has no row."""
    rows = db.execute(query, parameters).fetchall()
    return rows[0][0] if rows else None

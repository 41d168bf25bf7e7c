"""DuckDB files and their rows: connecting, querying, bulk and versioned writes, and rewriting a file."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import pyarrow as pa
from duckdb import DuckDBPyConnection

from judgehouse.ingest.errors import JudgehouseError, interruptible_queries
from judgehouse.ingest.store.warehouse import quoted

SETTINGS = {
    # DuckDB 1.x clients must be able to open what we write.
    "storage_compatibility_version": "v1.0.0",
    "autoinstall_known_extensions": "false",
    # Larger work spills to disk. DuckDB's own limit, most of the machine, would crowd out a model.
    "memory_limit": os.environ.get("JUDGEHOUSE_MEMORY_LIMIT", "2GB"),
}


@contextmanager
def connect(path: Path) -> Iterator[DuckDBPyConnection]:
    """Open a database file for writing. Work left uncommitted is rolled back on the way out."""
    try:
        with interruptible_queries(), duckdb.connect(path, config=dict(SETTINGS)) as db:
            db.execute("set global TimeZone = 'UTC'; set enable_progress_bar = false")
            # In a file whose format has zstd. By default it is tried only where texts average 4,096 bytes.
            db.execute("set global zstd_min_string_length = 100")
            yield db
    except (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
        raise JudgehouseError(f"Cannot write to {path}: {error}") from None
    except duckdb.OutOfMemoryException:
        raise JudgehouseError(
            f"DuckDB needs more than {SETTINGS['memory_limit']} here. Set JUDGEHOUSE_MEMORY_LIMIT, say to 8GB."
        ) from None


def discard(database: Path) -> None:
    """Remove a scratch database, and whatever a killed writer left beside it."""
    for path in (database, database.with_name(f"{database.name}.wal")):
        path.unlink(missing_ok=True)
    shutil.rmtree(database.with_name(f"{database.name}.tmp"), ignore_errors=True)


Row = Mapping[str, Any]


def now() -> datetime:
    """Return the time in UTC, which is the zone of every timestamp in the store."""
    return datetime.now(UTC).replace(tzinfo=None)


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


DERIVED = ("opening_id", "question_id", "split_id", "unmet", "is_inherited", "file_id", "old_sides", "is_pinned")
"""The columns that are worked out from other rows, and so are written in place."""


def write_derived(db: DuckDBPyConnection, table: str, column: str, values: Mapping[int, object]) -> None:
    """`values` are by rowid."""
    if values:
        db.register("derived", pa.table({"row": pa.array(values, pa.int64()), "value": list(values.values())}))
        db.execute(f"update {table} set {column} = value from derived where {table}.rowid = derived.row")
        db.unregister("derived")


CHUNK_ROWS = 20_000

_BOOKKEEPING = ("source", "added_at", "retired_at", *DERIVED)


class Counts(NamedTuple):
    new: int = 0
    changed: int = 0
    unchanged: int = 0

    def __str__(self) -> str:
        return f"{self.new:,} new, {self.changed:,} changed, {self.unchanged:,} unchanged"


class StagedRows:
    """Rows for a table, of which `apply` writes those that differ from the current row of their key.

    A row that is replaced gets a `retired_at`, and stays.
    """

    def __init__(self, db: DuckDBPyConnection, table: str, key: Sequence[str]) -> None:
        self.db, self.table, self.key = db, table, key
        self.name = f"staged_{table}"
        self._rows: list[Row] = []
        db.execute(f"create or replace temp table {self.name} as select *, 0::bigint as row from {table} limit 0")

    def add(self, row: Row) -> None:
        self._rows.append(row)
        if len(self._rows) >= CHUNK_ROWS:
            self.flush()

    def flush(self) -> None:
        append(self.db, self.name, self._rows)
        self._rows = []

    @property
    def values(self) -> list[str]:
        """The columns that decide whether two rows say the same."""
        columns = self.db.execute(f"from {self.table} limit 0").description
        return [column[0] for column in columns if column[0] not in _BOOKKEEPING]

    def apply(self) -> Counts:
        """Each key must be staged once at most."""
        self.flush()
        db, table, staged, moment = self.db, self.table, self.name, now()
        current = f"{table}.retired_at is null"
        same = f"select {staged}.rowid from {staged} semi join {table} on {self._match(self.values)} and {current}"
        unchanged = scalar(db, f"delete from {staged} where rowid in ({same})")
        changed = scalar(
            db, f"update {table} set retired_at = ? from {staged} where {self._match(self.key)} and {current}", moment
        )
        added = scalar(db, f"insert into {table} select * exclude (row) replace (? as added_at) from {staged}", moment)
        db.execute(f"drop table {staged}")
        return Counts(added - changed, changed, unchanged)

    def _match(self, columns: Sequence[str]) -> str:
        return " and ".join(f"{self.table}.{c} is not distinct from {self.name}.{c}" for c in columns) or "true"


def revise(db: DuckDBPyConnection, table: str, key: Sequence[str], rows: Sequence[Row]) -> Counts:
    staged = StagedRows(db, table, key)
    for row in rows:
        staged.add(row)
    return staged.apply()


_FORMAT = "v1.2.0"
"""The first that can pack long texts. In older ones, a single text of 4,096 bytes leaves its whole column unpacked."""


def rewrite(path: Path, fresh: Path, is_published: bool = False) -> None:
    """Copy a database into a new file. Nothing else gives back free blocks and wipes what they held.

    Rows keep their order, as the last attempt at a call is the one that counts.
    """
    version = SETTINGS["storage_compatibility_version"] if is_published else _FORMAT
    discard(fresh)
    with connect(path) as db:
        db.execute(f"attach {quoted(fresh)} as fresh (storage_version '{version}')")
        db.execute(f'copy from database "{path.stem}" to fresh')
        db.execute("checkpoint fresh; detach fresh")
    with fresh.open("rb+") as file:
        os.fsync(file.fileno())

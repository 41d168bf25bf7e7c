"""Tables whose rows can be replaced. The old row gets a `retired_at` and stays."""

from collections.abc import Sequence
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.ingest.store.database import Row, append, now, scalar
from judgehouse.ingest.store.derived import DERIVED

CHUNK_ROWS = 20_000

_BOOKKEEPING = ("source", "added_at", "retired_at", *DERIVED)


class Counts(NamedTuple):
    new: int = 0
    changed: int = 0
    unchanged: int = 0

    def __str__(self) -> str:
        return f"{self.new:,} new, {self.changed:,} changed, {self.unchanged:,} unchanged"


class Revision:
    """Stages rows for a table, and then applies those that differ from the current row of their key."""

    def __init__(self, db: DuckDBPyConnection, table: str, key: Sequence[str]) -> None:
        self.db, self.table, self.key = db, table, key
        self.staged = f"staged_{table}"
        self._rows: list[Row] = []
        db.execute(f"create or replace temp table {self.staged} as select *, 0::bigint as row from {table} limit 0")

    def add(self, row: Row) -> None:
        self._rows.append(row)
        if len(self._rows) >= CHUNK_ROWS:
            self.flush()

    def flush(self) -> None:
        append(self.db, self.staged, self._rows)
        self._rows = []

    @property
    def values(self) -> list[str]:
        """The columns that decide whether two rows say the same."""
        columns = self.db.execute(f"from {self.table} limit 0").description
        return [column[0] for column in columns if column[0] not in _BOOKKEEPING]

    def apply(self) -> Counts:
        """Each key must be staged once at most."""
        self.flush()
        db, table, staged, moment = self.db, self.table, self.staged, now()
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
        return " and ".join(f"{self.table}.{c} is not distinct from {self.staged}.{c}" for c in columns) or "true"


def revise(db: DuckDBPyConnection, table: str, key: Sequence[str], rows: Sequence[Row]) -> Counts:
    revision = Revision(db, table, key)
    for row in rows:
        revision.add(row)
    return revision.apply()

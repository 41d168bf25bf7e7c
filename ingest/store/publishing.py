"""Puts a finished warehouse in place, in one step that a crash cannot tear."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from duckdb import DuckDBPyConnection

from judgehouse.ingest.store.database import Row, append, connect, discard
from judgehouse.ingest.store.files import make_inside, put_in_place
from judgehouse.ingest.store.warehouse import is_damaged
from judgehouse.ingest.writing import replacing


@contextmanager
def publishing(built: Path, published: Path) -> Iterator[DuckDBPyConnection]:
    """Open a warehouse for its last changes, and then publish it. Readers of the old file go on seeing it whole."""
    with connect(built) as db:
        yield db
        # DuckDB says nothing if, on closing, it has no room to move its log into the file.
        db.execute("checkpoint")
    put_in_place(built, published)


def empty_if_damaged(published: Path) -> bool:
    """Return whether it held anything. The next build then keeps nothing of it but its mode."""
    if not (published.exists() and published.stat().st_size and is_damaged(published)):
        return False
    with replacing(published) as partial:
        partial.write_bytes(b"")
    return True


def publish_rows(published: Path, tables: Mapping[str, Sequence[Row]]) -> None:
    """Add rows that no other table derives from, without a build. The caller holds the store."""
    copy = make_inside(published.parent, "build") / published.name
    discard(copy)
    shutil.copyfile(published, copy)
    with publishing(copy, published) as db:
        for table, rows in tables.items():
            append(db, table, rows)

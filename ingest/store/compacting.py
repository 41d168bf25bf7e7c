"""Writes the raw store anew, which alone gives back free blocks and wipes what they held."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from judgehouse.ingest.errors import JudgehouseError
from judgehouse.ingest.store.connection import SETTINGS, connect, discard
from judgehouse.ingest.store.permissions import make_inside, put_in_place
from judgehouse.ingest.store.warehouse import quoted

SMALL_BYTES = 16_000_000
"""A smaller file is not worth the time."""

MOST_FREE = 0.25

_FORMAT = "v1.2.0"
"""The first that can pack long texts. In older ones, a single text of 4,096 bytes leaves its whole column unpacked."""


def compact_if_wasteful(path: Path) -> None:
    """It is only housekeeping: where it fails, as on a full disk, the file stays as it is."""
    if path.exists() and path.stat().st_size >= SMALL_BYTES:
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


def rewrite(path: Path, fresh: Path, is_published: bool = False) -> None:
    """Rows keep their order, as the last attempt at a call is the one that counts."""
    with _attached(path, fresh, SETTINGS["storage_compatibility_version"] if is_published else _FORMAT) as db:
        db.execute(f'copy from database "{path.stem}" to fresh')
    with fresh.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def _attached(path: Path, fresh: Path, version: str) -> Iterator[DuckDBPyConnection]:
    discard(fresh)
    with connect(path) as db:
        db.execute(f"attach {quoted(fresh)} as fresh (storage_version '{version}')")
        yield db
        db.execute("checkpoint fresh; detach fresh")

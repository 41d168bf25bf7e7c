"""Numbered migrations. A store's format version is the number of the last one applied to it."""

from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from judgehouse.ingest.errors import JudgehouseError

MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("[0-9][0-9][0-9]_*.sql"))


def format_version(db: DuckDBPyConnection) -> int:
    if not db.execute("from duckdb_tables() where table_name = 'migrations'").fetchall():
        return 0
    return db.execute("select max(version) from migrations").fetchall()[0][0]


def migrate(db: DuckDBPyConnection) -> None:
    """Bring a store up to date in one transaction, so that a failure leaves it as it was."""
    version = format_version(db)
    if version > len(MIGRATIONS):
        raise JudgehouseError(
            f"This store has format {version}, and this judgehouse knows formats up to {len(MIGRATIONS)}. "
            "Upgrade judgehouse. The store was not touched."
        )
    if version == len(MIGRATIONS):
        return
    db.begin()
    db.execute("create table if not exists migrations (version integer, name varchar, applied_at timestamp)")
    for number, file in enumerate(MIGRATIONS[version:], start=version + 1):
        try:
            db.execute(file.read_text(encoding="utf-8"))
        except duckdb.Error as error:
            db.rollback()
            raise JudgehouseError(f"The upgrade {file.stem} failed: {error}\nThe store is as it was.") from None
        db.execute("insert into migrations values (?, ?, now())", [number, file.stem])
    if version:
        _backfill(db, version)
    db.commit()


def _backfill(db: DuckDBPyConnection, version: int) -> None:
    # Only now, as it is written with the functions of a module that imports this one.
    from judgehouse.ingest.store.upgrade.backfill import BACKFILLS

    for needed_from, fill in BACKFILLS.items():
        if version < needed_from:
            fill(db)

"""Numbered migrations. A store's format version is the number of the last one applied to it."""

import json
from contextlib import closing
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from judgehouse.ingest.errors import JudgehouseError
from judgehouse.ingest.store.journal import Journal

MIGRATIONS = sorted((Path(__file__).parents[1] / "migrations").glob("[0-9][0-9][0-9]_*.sql"))


def format_version(db: DuckDBPyConnection) -> int:
    if not db.execute("from duckdb_tables() where table_name = 'migrations'").fetchall():
        return 0
    return db.execute("select max(version) from migrations").fetchall()[0][0]


def is_outdated(db: DuckDBPyConnection) -> bool:
    return format_version(db) < len(MIGRATIONS)


def identities_with_keys(db: DuckDBPyConnection, store: Path) -> set[str]:
    """Return the models' identities that still hold their `extra_body`, for `keys.remove_keys`."""
    with closing(Journal(store)) as journal:
        identities = {model["identity"] for model in journal.rows("models")}
    identities.update(identity for (identity,) in db.execute("select identity from models").fetchall())
    return {text for text in identities if isinstance(json.loads(text).get("options", {}).get("extra_body"), dict)}


def migrate(db: DuckDBPyConnection, store: Path) -> None:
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
        _backfill(db, store, version)
    db.commit()


def _backfill(db: DuckDBPyConnection, store: Path, version: int) -> None:
    # Only a store that is upgraded waits for these imports.
    from judgehouse.ingest.store.upgrade.backfill import BACKFILLS

    for needed_from, fill in BACKFILLS:
        if version < needed_from:
            fill(db, store)

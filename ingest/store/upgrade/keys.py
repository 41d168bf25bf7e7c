"""Earlier releases stored `extra_body` with each model, and a key may be in it. No id changes as it goes."""

import json
import shutil
from contextlib import closing
from pathlib import Path

from duckdb import DuckDBPyConnection

from judgehouse.ingest.engines.base import Model
from judgehouse.ingest.engines.server.access import secrets_in
from judgehouse.ingest.store.database import connect, discard, rewrite
from judgehouse.ingest.store.files import RAW, make_inside, put_in_place
from judgehouse.ingest.store.identities import stored_identity
from judgehouse.ingest.store.journal import Journal
from judgehouse.ingest.store.publishing import empty_if_damaged

_COLUMNS = """
    select schema_name, table_name, column_name from duckdb_columns() semi join duckdb_tables() using (table_oid)
    where database_name = current_database() and data_type in ('VARCHAR', 'JSON')
        and column_name in ('identity', 'model_identity', 'error', 'message')
"""


def remove_keys(store: Path, identities: set[str], taken: int) -> None:
    """`taken` is the last entry of the journal that the raw store has.

    The files are written anew, as an update leaves the old bytes. Every step can be done twice, and the raw store,
    by which a kill is noticed, comes last.
    """
    shutil.rmtree(store / "build", ignore_errors=True)
    discard(store / "compacted.duckdb")
    empty_if_damaged(warehouse := store / "warehouse.duckdb")
    if warehouse.exists() and warehouse.stat().st_size:
        _write_anew(warehouse, identities)
    with closing(Journal(store)) as journal:
        journal.forget_models_and_failures(taken)
        journal.wipe(0)
    _write_anew(store / RAW, identities)


def _write_anew(path: Path, identities: set[str]) -> None:
    folder = make_inside(path.parent, "build")
    copy, fresh = folder / path.name, folder / "rewritten.duckdb"
    try:
        shutil.copyfile(path, copy)
        with connect(copy) as db:
            _hide(db, identities)
        rewrite(copy, fresh, is_published=path.name != RAW)
        put_in_place(fresh, path)
    finally:
        discard(copy)
        discard(fresh)


def _hide(db: DuckDBPyConnection, identities: set[str]) -> None:
    """A server's error may have quoted the key, and one of the project's own models may have copied a column."""
    models = {identity: Model(**json.loads(identity)) for identity in identities}
    hidden = {identity: stored_identity(model) for identity, model in models.items()}
    secrets = {secret for model in models.values() for secret in secrets_in(model.options["extra_body"])}
    blanked = dict.fromkeys(sorted(secrets, key=len, reverse=True), "[key]")
    for schema, table, column in db.execute(_COLUMNS).fetchall():
        update = f'update "{schema}"."{table}" set {column} = replace({column}, $1, $2) where contains({column}, $1)'
        for old, new in (hidden if column.endswith("identity") else blanked).items():
            db.execute(update, [old, new])

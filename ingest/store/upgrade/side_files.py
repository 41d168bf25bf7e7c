"""Release 0.2 noted what was stale in four files beside the store. The store's own tables take their place."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from judgehouse.ingest.ids import content_id
from judgehouse.ingest.store.database import append
from judgehouse.ingest.store.files import read_side_file
from judgehouse.ingest.store.revisions import SettingsFiles, record_given_files

_FILES_READ = "files_read.json"


def files_last_read(store: Path) -> dict[str, SettingsFiles]:
    return read_side_file(store / _FILES_READ, _parse) or {}


def _parse(saved: Any) -> dict[str, SettingsFiles]:
    """A listing was written out whole, and is now its hash."""
    return {
        name: SettingsFiles(list(map(os.fspath, files)), None if listing is None else _hash(listing), None)
        for name, (files, listing) in saved.items()
    }


def _hash(listing: object) -> str:
    return content_id("listing", json.dumps(listing, sort_keys=True))


def take_in_side_files(db: DuckDBPyConnection, store: Path) -> None:
    """The given files were not noted, so each row's `source` is taken to start at the project's folder."""
    rows = [{"benchmark": name, **last._asdict()} for name, last in files_last_read(store).items()]
    append(db, "settings_files", rows)
    tables = ("items", "outputs", "labels", "grades", "imports")
    sources = db.execute(" union ".join(f"select source from {table}" for table in tables)).fetchall()
    record_given_files(db, store.parent, [store.parent / source for (source,) in sources])


def clear_side_files(store: Path) -> None:
    """Call once the migration is committed."""
    for name in (_FILES_READ, "receipts.json", "cut_short.jsonl", "unbuilt", "vllm_variants.json"):
        with suppress(OSError):
            (store / name).unlink()

"""Models whose calls are stored under another id than their settings give. Only an upgrade adds such an alias.

The table is copied to a file beside the store, for scorers, which cannot wait for the store.
"""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection

from judgehouse.ingest.store.files import read_side_file, write_side_file

if TYPE_CHECKING:
    from judgehouse.ingest.engines import Model

_FILE = "model_aliases.json"


def resolve_alias(model: "Model", root: Path) -> "Model":
    """Return the model as the project's store knows it."""
    options = _saved(root / "store").get(model.model_id)
    return model if options is None else replace(model, options=options)


def save_aliases(store: Path, db: DuckDBPyConnection) -> None:
    rows = db.execute("select model_id, options from model_aliases").fetchall()
    if rows and (aliases := {model_id: json.loads(options) for model_id, options in rows}) != _saved(store):
        write_side_file(store / _FILE, aliases)


def _saved(store: Path) -> dict[str, dict[str, object]]:
    if not (path := store / _FILE).exists():
        return {}
    return read_side_file(path, dict) or {}

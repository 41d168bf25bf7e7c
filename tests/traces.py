"""Finds a text in the files that judgehouse keeps."""

import duckdb


def traces_in(folder, text):
    """Return the files and tables that have it. DuckDB packs texts, so its tables are read as well as its bytes."""
    found = []
    for file in (file for file in folder.rglob("*") if file.is_file()):
        found += [file.name] * (text.encode() in file.read_bytes())
        if file.suffix == ".duckdb":
            with duckdb.connect(file, read_only=True) as db:
                for schema, table in db.execute(
                    "select table_schema, table_name from information_schema.tables"
                ).fetchall():
                    found += [table] * (text in repr(db.execute(f"from {schema}.{table}").fetchall()))
    return found

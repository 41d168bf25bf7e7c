"""The few columns of `items` and `outputs` that are worked out from other rows, and so are written in place."""

from collections.abc import Mapping

import pyarrow as pa
from duckdb import DuckDBPyConnection

DERIVED = ("opening_id", "question_id", "split_id", "unmet", "is_inherited", "file_id", "old_sides")
CHUNK_ROWS = 100_000


def write_derived(db: DuckDBPyConnection, table: str, column: str, values: Mapping[int, object]) -> None:
    """`values` are by rowid."""
    if values:
        db.register("derived", pa.table({"row": pa.array(values, pa.int64()), "value": list(values.values())}))
        db.execute(f"update {table} set {column} = value from derived where {table}.rowid = derived.row")
        db.unregister("derived")

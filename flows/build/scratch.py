"""The scratch database as the fits see it. A statement costs milliseconds, so small conditions share each one."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection
from numpy.typing import NDArray

from judgehouse.flows.arrays import Columns, as_columns
from judgehouse.ingest.store.database import Row, append

BATCH_ROWS = 100_000
"""About so many rows are read, or wait to be written, at a time. A larger condition goes alone."""

_ARRAY_ROWS_TO_A_ROW = 5
"""They take less memory, and DuckDB writes them twice as fast in whole row groups."""


class ScratchDatabase:
    """Reads conditions and writes the schema `fitted`, in batches.

    A query names the conditions that it is for as `parts`, and gives each row's `part`.
    `parts` has a condition's `benchmark` and `judge`, and `is_first` on one of each benchmark.
    """

    def __init__(self, db: DuckDBPyConnection, conditions: Sequence[Row]) -> None:
        """`conditions` are in the order in which they will be read, each with its `size` in cells of evidence."""
        self.db = db
        self._places: dict[tuple[str, str | None], tuple[int, int]] = {}
        self._read: dict[str, tuple[int, pa.Table, NDArray[Any]]] = {}
        self._rows, self._arrays = defaultdict[str, list[Row]](list), defaultdict[str, list[pa.Table]](list)
        self._waiting = 0.0
        parts, batch, filled = [], 0, 0
        for part, condition in enumerate(conditions):
            batch, filled = (batch + 1, 0) if filled + condition["size"] > BATCH_ROWS else (batch, filled)
            filled += condition["size"]
            place = self._places[condition["benchmark"], condition["judge"]] = part, batch
            is_first = self._places.setdefault((condition["benchmark"], None), place) == place
            parts.append({**condition, "part": part, "batch": batch, "is_first": is_first})
        db.execute("create temp table all_parts (part int, batch int, benchmark text, judge text, is_first bool)")
        append(db, "all_parts", parts)

    def table(self, query: str, benchmark: str, judge: str | None = None) -> pa.Table:
        """Return a condition's rows, or with no judge a benchmark's."""
        part, batch = self._places[benchmark, judge]
        if query not in self._read or self._read[query][0] != batch:
            self._read.pop(query, None)
            self.db.execute(f"create or replace temp view parts as from all_parts where batch = {batch}")
            table = self.db.sql(query).to_arrow_table()
            if (np.diff(table["part"].to_numpy()) < 0).any():
                table = table.sort_by("part")
            self._read[query] = batch, table.drop_columns("part"), table["part"].to_numpy()
        _, table, parts = self._read[query]
        start, end = np.searchsorted(parts, [part, part + 1])
        if end == len(parts) and end - start > BATCH_ROWS:
            del self._read[query]
        return table.slice(start, end - start)

    def columns(self, query: str, benchmark: str, judge: str | None = None) -> Columns:
        return as_columns(self.table(query, benchmark, judge))

    def add_rows(self, table: str, rows: Iterable[Row], **shared: Any) -> None:
        """Each of `shared` is a column that is the same in every row."""
        self._rows[table] += (added := [{**row, **shared} for row in rows])
        self._count(len(added))

    def add_arrays(self, table: str, arrays: Mapping[str, NDArray[Any]], texts: Mapping[str, str | None]) -> None:
        """NaN becomes NULL. Each of `texts` is a column that is the same in every row."""
        columns = {name: pa.array(array, from_pandas=True) for name, array in arrays.items()}
        count = len(arrays["item_key"])
        columns |= {name: pa.repeat(pa.scalar(text, pa.string()), count) for name, text in texts.items()}
        self._arrays[table].append(pa.table(columns))
        self._count(count / _ARRAY_ROWS_TO_A_ROW)

    def flush(self) -> None:
        for table, rows in self._rows.items():
            append(self.db, f"fitted.{table}", rows)
        for table, parts in self._arrays.items():
            self.db.register("arrays", pa.concat_tables(parts, promote_options="permissive"))
            self.db.execute(f"insert into fitted.{table} by name from arrays").unregister("arrays")
        self._rows.clear()
        self._arrays.clear()
        self._waiting = 0

    def _count(self, rows: float) -> None:
        self._waiting += rows
        if self._waiting >= BATCH_ROWS:
            self.flush()

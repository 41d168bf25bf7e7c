"""Rows that a program holds: a pandas or Polars frame, an Arrow table, or any collection of dicts."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers.options import ReadOptions
from judgehouse.ingest.readers.rows import MOST_NESTING, Row, Source, Sources
from judgehouse.ingest.records import BadRow, Item, Origin

NAME = "the data"


def sources_of(data: Any) -> list[str | Source]:
    """Return the sources of a path, of several, or of rows."""
    if isinstance(data, str | os.PathLike):
        return [str(data)]
    rows = _rows(data)
    if rows and all(isinstance(row, str | os.PathLike) for row in rows):
        return list(map(str, rows))
    return [Source(NAME, Path(NAME), rows=rows)]


def read(source: Source, options: ReadOptions) -> Iterator[Row | BadRow]:
    for number, row in enumerate(source.rows or (), start=1):
        if not isinstance(row, Mapping):
            yield BadRow(Origin(source.name, number), f"it is a {type(row).__name__}. Give a dict of its fields.")
        elif not is_empty(row):
            yield Row(Origin(source.name, number), _plain(row))


def is_empty(row: Mapping[str, Any]) -> bool:
    return all(_plain(value) is None for value in row.values())


def item_places(names: Sources, items: Sequence[Item]) -> list[int | None]:
    """Return the place among `items` of each row that a program gave, or None for a row that gave no item.

    A program matches results to its rows by position. For files, every item has a place.
    """
    source = names[0]
    if not isinstance(source, Source) or source.rows is None:
        return list(range(len(items)))
    places: dict[int, int] = {}
    for place, item in enumerate(items):
        if places.setdefault(item.origin.row, place) != place:
            raise InputError(f"{item.origin} holds several items, and a row gets one result. Give each its own row.")
    return [places.get(number) for number in range(1, len(source.rows) + 1)]


def _rows(data: Any) -> list[Any]:
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        return _pandas_rows(data)
    for method in ("to_dicts", "to_pylist"):
        if hasattr(data, method):
            return getattr(data, method)()
    if isinstance(data, Mapping) or not isinstance(data, Iterable):
        raise InputError(f"Give paths, a pandas or Polars frame, or a list of dicts, and not a {type(data).__name__}.")
    return list(data)


def _pandas_rows(frame: Any) -> list[Any]:
    """An index with a name is a column. Whole numbers that a gap has turned into floats are whole again."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named) if named else frame
    if not frame.columns.is_unique:
        raise InputError(f"{NAME} has two columns named {frame.columns[frame.columns.duplicated()][0]!r}. Rename one.")
    gapped = [name for name, cells in frame.items() if cells.dtype.kind == "f" and cells.hasnans]
    frame = frame.astype({name: frame[name].convert_dtypes().dtype for name in gapped})
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def _plain(value: Any, depth: int = 0) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if depth <= MOST_NESTING + 1 and isinstance(value, Mapping):
        return {str(key): _plain(part, depth + 1) for key, part in value.items()}
    if depth <= MOST_NESTING + 1 and isinstance(value, list | tuple):
        return [_plain(part, depth + 1) for part in value]
    is_missing = math.isnan(value) if isinstance(value, float) else type(value).__name__ in ("NAType", "NaTType")
    return None if is_missing else value

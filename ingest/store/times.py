"""Keeps the column `time` of items, and says why it is empty where a question needs it."""

import json
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from typing import Any

from duckdb import DuckDBPyConnection

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.records import excerpt
from judgehouse.ingest.store.database import scalar, select, write_derived
from judgehouse.ingest.times import Unreadable, own_time, times_of

NO_TIMES = "Give it a column `time` of dates, or name that column with --map time=COLUMN."

_CURRENT = "benchmark = $1 and retired_at is null"
_MAY_HAVE_TIMES = """regexp_matches(extra, '(?i)"([^"]*(time|date|created|started)[^"]*|ts(_[ab])?)":')"""
_OF_FILES = f"""
    select rowid as row, source, left(prompt, 200) as prompt, extra, time from items
    where {_CURRENT} and {_MAY_HAVE_TIMES} and source in (select source from items where {_CURRENT} and {{touched}})
    order by source, position
"""
# Rows without ids that ask the same take each other's place, unless `time` tells them apart.
_ADDED_APART = f"""
    select any_value(extra) from items
    where {_CURRENT} and time is not null and response_b is null and regexp_full_match(item_id, 'item-[0-9a-f]{{24}}')
        and file_id not in (select file_id from source_files where benchmark = $1 and is_in_settings)
    having count(distinct source) > 1 and count(distinct added_at) > 1
"""


def note_times(db: DuckDBPyConnection, benchmark: str, since: datetime = datetime.min) -> None:
    """Look at each file that has given rows since then. A new row may settle how the others are to be read."""
    read = _read(select(db, _OF_FILES.format(touched="added_at >= $2"), benchmark, since))
    times = ((row, time if isinstance(time, datetime) else None) for row, time in read)
    write_derived(db, "items", "time", {row["row"]: time for row, time in times if time != row["time"]})


def require_times(db: DuckDBPyConnection, benchmark: str, asking: str) -> None:
    """Raise InputError unless the items' times can be relied on. `asking` names the flag or setting that needs them."""
    for row, time in _read(select(db, _OF_FILES.format(touched="time is null and old_sides is null"), benchmark)):
        if isinstance(time, Unreadable):
            raise InputError(f"{row['source']}, the row that asks {excerpt(row['prompt'])}: {time.problem}")
    if not scalar(db, f"select count(time) from items where {_CURRENT}", benchmark):
        raise InputError(f"{asking} needs the items' times, and {benchmark} has none. {NO_TIMES}")
    if (extra := scalar(db, _ADDED_APART, benchmark)) and not own_time(json.loads(extra)):
        raise InputError(
            f"{asking} needs every row, and the files of {benchmark} were added one by one, so a repeated prompt may "
            "have replaced an earlier day's. Add them again, and name the column of dates with --map time=COLUMN."
        )


def _read(rows: list[dict[str, Any]]) -> Iterator[tuple[dict[str, Any], datetime | Unreadable | None]]:
    for _, group in groupby(rows, key=lambda row: row["source"]):
        of_file = list(group)
        yield from zip(of_file, times_of([json.loads(row["extra"]) for row in of_file]), strict=True)

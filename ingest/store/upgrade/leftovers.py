"""Earlier releases noted no row's file, and only counted each system's responses that its latest reading lacked."""

import os
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path

from duckdb import DuckDBPyConnection

from judgehouse.ingest.store.database import scalar, select
from judgehouse.ingest.store.lag import files_last_read
from judgehouse.ingest.store.sources import RESPONSES, mark_old_items, record_files, source_file

# Where the count fits the rows from before the last write, those are the old ones. Else any may be, until the file is
# read again. Among several files, the count may be no more than the rows of the others.
_MARK = f"""
    insert into old_responses
    with own as (
        select *, added_at < max(added_at) over () as is_earlier from ({RESPONSES})
        where retired_at is null and list_contains(systems, $system)
    )
    select $benchmark, response_id, $counted_at, null from own
    qualify (count(distinct file_id) over () = 1 or count(*) over () <= $old) and file_id is not null
        and own.added_at <= $counted_at and (is_earlier or count_if(is_earlier) over () != $old)
        and response_id not in (select response_id from old_responses where benchmark = $benchmark)
"""


def files_and_old_responses(db: DuckDBPyConnection) -> None:
    """A row's `source` is taken to start at the project's folder."""
    store = Path(
        scalar(db, "select path from duckdb_databases() where database_name = current_database()") or ""
    ).parent
    named = files_last_read(store)
    query = "select benchmark, source from items where not paired union select benchmark, source from outputs"
    for benchmark, source in db.execute(query).fetchall():
        if source != "the data":
            file = source_file(store.parent, store.parent / source, _is_among(source, named.get(benchmark, ())))
            record_files(db, benchmark, [file._replace(written_at=None)])
            for table in ("items", "outputs"):
                update = f"update {table} set file_id = ? where benchmark = ? and source = ?"
                db.execute(update, [file.file_id, benchmark, source])
    counts = "select benchmark, system, responses as old, added_at as counted_at from leftovers"
    for row in select(db, f"{counts} where retired_at is null and responses > 0"):
        db.execute(_MARK, row)
        mark_old_items(db, row["benchmark"])


def _is_among(source: str, files: Sequence[str]) -> bool:
    names = [os.path.normpath(name).replace("**/", "") for name in files]
    return any(fnmatch(os.path.normpath(source), pattern) for name in names for pattern in (name, f"{name}/*"))

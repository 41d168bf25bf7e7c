"""The steps of an upgrade that SQL alone cannot do. No text, id, split or label changes."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from fnmatch import fnmatch
from pathlib import Path

from duckdb import DuckDBPyConnection

from judgehouse.ingest.prompts import opening_id
from judgehouse.ingest.records import FAILURE_MARKER, Text, Turn
from judgehouse.ingest.store.database import CHUNK_ROWS, scalar, select, write_derived
from judgehouse.ingest.store.frame import regroup
from judgehouse.ingest.store.outputs import IS_OLD, output_of
from judgehouse.ingest.store.pairing import question_of
from judgehouse.ingest.store.sources import RESPONSES, mark_old_items, record_files, source_file
from judgehouse.ingest.store.times import note_times
from judgehouse.ingest.store.upgrade.change_log import log_earlier_changes
from judgehouse.ingest.store.upgrade.side_files import files_last_read, take_in_side_files
from judgehouse.ingest.store.upgrade.vllm_ids import add_aliases

# Where the count fits the rows from before the last write, those are the old ones. Else any may be, until the file is
# read again. Among several files, the count may be no more than the rows of the others.
_MARK_OLD = f"""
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


def _note_prompts_and_failures(db: DuckDBPyConnection, store: Path) -> None:
    for side in "ab":
        query = f"update items set failure_{side} = trim(response_{side}, e' \\n\\r\\t')"
        db.execute(f"{query} where regexp_full_match(response_{side}, ?)", [FAILURE_MARKER])
    query = "select rowid, prompt, conversations ->> 'prompt' from items where rowid >= ? and rowid < ?"
    for start in range(0, (scalar(db, "select max(rowid) from items") or 0) + 1, CHUNK_ROWS):
        rows = db.execute(query, [start, start + CHUNK_ROWS]).fetchall()
        write_derived(db, "items", "opening_id", {row: opening_id(_prompt(*texts)) for row, *texts in rows})
    for benchmark in scalar(db, "select list(distinct benchmark) from items") or ():
        regroup(db, benchmark)


def _prompt(text: str, turns: str | None) -> Text:
    return tuple(Turn(**turn) for turn in json.loads(turns)) if turns else text


def note_files_and_old_responses(db: DuckDBPyConnection, store: Path) -> None:
    """Earlier releases noted no row's file, and only counted each system's responses that its latest reading lacked.

    A row's `source` is taken to start at the project's folder.
    """
    named = {benchmark: last.files for benchmark, last in files_last_read(store).items()}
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
        db.execute(_MARK_OLD, row)
        mark_old_items(db, row["benchmark"])


def _is_among(source: str, files: Sequence[str]) -> bool:
    names = [os.path.normpath(name).replace("**/", "") for name in files]
    return any(fnmatch(os.path.normpath(source), pattern) for name in names for pattern in (name, f"{name}/*"))


def _note_unmet(db: DuckDBPyConnection, store: Path) -> None:
    for benchmark in scalar(db, "select list(distinct benchmark) from outputs") or ():
        _note_unmet_in(db, benchmark)


def _note_unmet_in(db: DuckDBPyConnection, benchmark: str) -> None:
    """As the stored pairs were made: by the exact prompt, or without the system prompt if each was asked once."""
    current = "from outputs where benchmark = ? and retired_at is null"
    query = f"select rowid, record {current} and not {IS_OLD}"
    questions: dict[Text, dict[int, tuple[Text, str]]] = defaultdict(dict)
    for row, record in db.execute(query, [benchmark]).fetchall():
        output = output_of(record, "")
        questions[question_of(output.prompt)][row] = output.prompt, str(output.response.system)
    systems, unmet = set(scalar(db, f"select list(distinct system) {current}", benchmark) or ()), {}
    for rows in questions.values():
        counts, asked = Counter(system for _, system in rows.values()), set(rows.values())
        for row, (prompt, system) in rows.items():
            met = {other for other in counts if (prompt, other) in asked or counts[other] == counts[system] == 1}
            if systems - met:
                unmet[row] = json.dumps(sorted(systems - met))
    write_derived(db, "outputs", "unmet", unmet)


def _pin_protocols(db: DuckDBPyConnection, store: Path) -> None:
    """`effort` was `full` by default. A run's settings leave out what had its default."""
    if not scalar(db, "select settings ->> 'effort' from runs order by started_at desc limit 1"):
        db.execute("update assignments set is_pinned = true where retired_at is null")


def _note_times(db: DuckDBPyConnection, store: Path) -> None:
    for benchmark in scalar(db, "select list(distinct benchmark) from items") or ():
        note_times(db, benchmark)


BACKFILLS: list[tuple[int, Callable[[DuckDBPyConnection, Path], None]]] = [
    (9, _note_prompts_and_failures),
    (9, note_files_and_old_responses),
    (9, _note_unmet),
    (9, _pin_protocols),
    (9, add_aliases),
    (9, log_earlier_changes),
    (9, take_in_side_files),
    (12, _note_times),
]
"""Each with the format that first needs it. They run in order, once the store has the newest format's columns."""

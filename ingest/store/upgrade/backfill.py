"""Fills the columns that a migration adds, where SQL alone cannot. No text, id, split or label changes."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable

from duckdb import DuckDBPyConnection

from judgehouse.ingest.prompts import opening_id
from judgehouse.ingest.records import FAILURE_MARKER, Text, Turn
from judgehouse.ingest.store.database import CHUNK_ROWS, scalar, write_derived
from judgehouse.ingest.store.frame import regroup
from judgehouse.ingest.store.outputs import IS_OLD, output_of
from judgehouse.ingest.store.pairing import question_of
from judgehouse.ingest.store.upgrade.leftovers import files_and_old_responses


def _prompts_and_failures(db: DuckDBPyConnection) -> None:
    for side in "ab":
        query = f"update items set failure_{side} = trim(response_{side}, e' \\n\\r\\t')"
        db.execute(f"{query} where regexp_full_match(response_{side}, ?)", [FAILURE_MARKER])
    query = "select rowid, prompt, conversations ->> 'prompt' from items where rowid >= ? and rowid < ?"
    for start in range(0, (scalar(db, "select max(rowid) from items") or 0) + 1, CHUNK_ROWS):
        rows = db.execute(query, [start, start + CHUNK_ROWS]).fetchall()
        write_derived(db, "items", "opening_id", {row: opening_id(_prompt(*texts)) for row, *texts in rows})
    for benchmark in scalar(db, "select list(distinct benchmark) from items") or ():
        regroup(db, benchmark)
    files_and_old_responses(db)
    for benchmark in scalar(db, "select list(distinct benchmark) from outputs") or ():
        _note_unmet(db, benchmark)


def _prompt(text: str, turns: str | None) -> Text:
    return tuple(Turn(**turn) for turn in json.loads(turns)) if turns else text


def _note_unmet(db: DuckDBPyConnection, benchmark: str) -> None:
    """As the stored pairs were made: by the exact prompt, or without the system prompt if each was asked once."""
    current = "from outputs where benchmark = ? and retired_at is null"
    query = f"select rowid, record {current} and not {IS_OLD}"
    questions: dict[Text, dict[int, tuple[Text, str]]] = defaultdict(dict)
    for row, record in db.execute(query, [benchmark]).fetchall():
        output = output_of(record, "")
        questions[question_of(output.prompt)][row] = output.prompt, str(output.response.system)
    systems, unmet = set(scalar(db, f"select list(distinct system) {current}", benchmark) or ()), {}
    for own in questions.values():
        counts, asked = Counter(system for _, system in own.values()), set(own.values())
        for row, (prompt, system) in own.items():
            met = {other for other in counts if (prompt, other) in asked or counts[other] == counts[system] == 1}
            if systems - met:
                unmet[row] = json.dumps(sorted(systems - met))
    write_derived(db, "outputs", "unmet", unmet)


BACKFILLS: dict[int, Callable[[DuckDBPyConnection], None]] = {9: _prompts_and_failures}
"""By the format that first needs each. They run once the store has the newest format's columns."""

"""A copy of the marks of what was erased, for scorers, which cannot wait for the store."""

from pathlib import Path
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.ingest.store.side_files import read_side_file, write_side_file

MARKS_FILE = "erased.json"


class SavedMarks(NamedTuple):
    ids: frozenset[str]
    may_be_earlier: bool
    """Whether the store was made before format 9, so that a mark may be of an earlier reading of a row."""


def marks_in(db: DuckDBPyConnection) -> SavedMarks:
    # A store that is only glanced at may be of an earlier format.
    if not db.execute("from duckdb_tables() where table_name = 'erased'").fetchall():
        return SavedMarks(frozenset(), False)
    ids = frozenset(mark for (mark,) in db.execute("select mark_id from erased").fetchall())
    # A new store gets all its migrations at one moment.
    query = "select max(version) < 9 or min(applied_at) < max(applied_at) filter (version = 9) from migrations"
    return SavedMarks(ids, bool(ids and db.execute(query).fetchall()[0][0]))


def saved_marks(store: Path) -> SavedMarks | None:
    return read_side_file(store / MARKS_FILE, lambda own: SavedMarks(frozenset(own["ids"]), own["may_be_earlier"]))


def save_marks(store: Path, marks: SavedMarks) -> None:
    if marks != saved_marks(store):
        write_side_file(store / MARKS_FILE, {"ids": sorted(marks.ids), "may_be_earlier": marks.may_be_earlier})

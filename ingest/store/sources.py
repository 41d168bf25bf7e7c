"""The files that responses came from, and when each was last written."""

import os
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.ingest.ids import content_id
from judgehouse.ingest.store.database import append, keys, select


class SourceFile(NamedTuple):
    """A row of `source_files`."""

    file_id: str
    name_id: str
    """Of its path with no link followed, so that `latest.csv` is one file wherever it points."""
    source: str
    is_in_settings: bool
    written_at: datetime | None
    read_at: datetime | None = None


def source_file(root: Path, path: Path, is_in_settings: bool = False, part: str | None = None) -> SourceFile:
    """`part` is the sheet or split that is read. Paths count from the project's folder, as that may move."""
    resolved, named = (_from_root(root, own) for own in (path.resolve(), path.parent.resolve() / path.name))
    file_id, name_id = (content_id("file", own, part) for own in (resolved, named))
    return SourceFile(file_id, name_id, resolved, is_in_settings, _written_at(path))


def _written_at(path: Path) -> datetime | None:
    return datetime.fromtimestamp(path.stat().st_mtime, UTC).replace(tzinfo=None) if path.is_file() else None


def _from_root(root: Path, path: Path) -> str:
    root = root.resolve()
    return (Path(os.path.relpath(path, root)) if path.anchor == root.anchor else path).as_posix()


def stored_files(db: DuckDBPyConnection, benchmark: str) -> list[SourceFile]:
    query = "select * exclude (benchmark) from source_files where benchmark = ?"
    return [SourceFile(**row) for row in select(db, query, benchmark)]


def record_files(db: DuckDBPyConnection, benchmark: str, files: Sequence[SourceFile]) -> None:
    rows = {file.file_id: file._asdict() | {"benchmark": benchmark} for file in files}
    with keys(db, list(rows)):
        db.execute("delete from source_files where benchmark = ? and file_id in (from keys)", [benchmark])
    append(db, "source_files", list(rows.values()))


def last_written(db: DuckDBPyConnection, root: Path, benchmark: str, file_ids: Collection[str]) -> datetime | None:
    """Return when the oldest of these files was written.

    One in the settings may have been written again with the same bytes, which no run reads. Any other counts as added.
    """
    times = [
        (file.is_in_settings and _written_at(root / file.source)) or file.written_at
        for file in stored_files(db, benchmark)
        if file.file_id in file_ids
    ]
    return min(filter(None, times), default=None)

"""The files whose rows were added to the store, which no output may replace."""

from contextlib import suppress
from pathlib import Path

from duckdb import DuckDBPyConnection

from judgehouse.ingest.ids import content_id
from judgehouse.ingest.project import Project
from judgehouse.ingest.readers import Sources
from judgehouse.ingest.readers.files import find_sources
from judgehouse.ingest.store.files import read_side_file, write_side_file
from judgehouse.ingest.store.sources import source_file

_FILE = "files_given.json"
"""It can be read while the store is held. It has only hashes, as a file's name may be a text that is erased."""


def note_given(project: Project, names: Sources) -> None:
    files = [source.path for source in find_sources(names, Path()) if source.rows is None]
    known = _noted(project)
    if new := {path_id for file in files for path_id in _path_ids(project, file)} - known:
        write_side_file(project.store / _FILE, sorted(known | new))


def was_given(project: Project, file: Path) -> bool:
    return not _noted(project).isdisjoint(_path_ids(project, file))


def named_sources(db: DuckDBPyConnection) -> set[str]:
    """Return the files that a store's or a warehouse's rows name, as typed. Earlier releases noted no more."""
    tables = db.execute("select table_name from duckdb_columns() where column_name = 'source' and schema_name = 'main'")
    queries = [f'select distinct source from "{table}" where source is not null' for (table,) in tables.fetchall()]
    return {source for query in queries for (source,) in db.execute(query).fetchall()}


def _noted(project: Project) -> set[str]:
    return read_side_file(project.store / _FILE, set) or set()


def _path_ids(project: Project, file: Path) -> set[str]:
    """A project may move with its files or without them. Some file systems heed no case."""
    with suppress(OSError):
        paths = source_file(project.root, file).source, str(file.resolve())
        return {content_id("path", path.casefold()) for path in paths}
    return set()

"""Whether the warehouse is behind the store, or the store behind the files. Readers ask this without a lock."""

import glob
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from judgehouse.ingest.errors import JudgehouseError
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.project import Project
from judgehouse.ingest.store.files import read_side_file, write_side_file
from judgehouse.ingest.store.journal import Journal

Listing = str
"""A hash of files' names, sizes and times. A name may be a text that was erased."""
_Marks = dict[str, tuple[list[str], Listing | None]]

_FILE = "files_read.json"


def mark_unbuilt(store: Path) -> None:
    (store / "unbuilt").touch()


def mark_built(store: Path) -> None:
    (store / "unbuilt").unlink(missing_ok=True)


def is_unbuilt(store: Path) -> bool:
    return (store / "unbuilt").exists()


def list_files(project: Project, names: Sequence[str]) -> Listing:
    """Return the listing of the files that these names cover."""
    found = [str(Path(name).expanduser()) for name in names]
    found += [match for name in found for match in glob.glob(name, root_dir=project.root, recursive=True)]  # noqa: PTH207
    files = [file for path in map(project.root.joinpath, found) for file in (path, *path.rglob("[!.~]*"))]
    stats = {file: file.stat() for file in files if file.is_file() and not file.is_relative_to(project.store)}
    root = str(project.root)
    return _hashed({str(file).removeprefix(root): [s.st_size, s.st_mtime_ns] for file, s in stats.items()})


def mark_read(project: Project, listings: dict[str, Listing]) -> None:
    """Record these benchmarks' files as they were just before they were read, and forget those that have none now.

    A benchmark that has left the settings keeps a mark with no listing.
    """
    entries = project.settings.benchmarks
    marks = {
        name: (names, listing if name in entries else None)
        for name, (names, listing) in _marks(project).items()
        if name not in entries or entries[name].files
    }
    _save(project, marks | {name: (entries[name].files, own) for name, own in listings.items()})


def abandoned(project: Project) -> list[str]:
    """Return the benchmarks that came from `files`, and that the settings no longer have."""
    return [name for name in _marks(project) if name not in project.settings.benchmarks]


def adopt(project: Project, benchmark: str) -> None:
    """One that is added to by hand is wanted again."""
    if benchmark in abandoned(project):
        _save(project, {name: mark for name, mark in _marks(project).items() if name != benchmark})


def files_last_read(store: Path) -> dict[str, list[str]]:
    """Return each benchmark's `files`, as a run last read them."""
    return {name: names for name, (names, _) in (read_side_file(store / _FILE, _parsed) or {}).items()}


def lags(project: Project) -> Iterator[str]:
    if (file := project.store / _FILE).exists() and read_side_file(file, _parsed) is None:
        yield f"These results may be behind their files: store/{_FILE} is damaged. `judgehouse run` writes it again."
    for benchmark, (names, listing) in _marks(project).items():
        if listing is not None and list_files(project, names) != listing:
            yield f"These results are behind the files of {benchmark}, which were written since. Run `judgehouse run`."
    if is_unbuilt(project.store):
        yield "These results are behind the store, which has changed since the last build. Run `judgehouse run`."
    # A reader may have no right to write here, which SQLite needs.
    with suppress(JudgehouseError, OSError), closing(Journal(project.store)) as journal:
        if any(not vote["is_second_look"] for vote in journal.rows("votes")):
            yield "These results are behind the labels given in the browser. Run `judgehouse build`."


def _save(project: Project, marks: _Marks) -> None:
    write_side_file(project.store / _FILE, marks)


def _marks(project: Project) -> _Marks:
    return read_side_file(project.store / _FILE, _parsed) or {}


def _parsed(saved: Any) -> _Marks:
    """Earlier releases wrote their listings out."""
    return {
        name: ([*map(os.fspath, names)], _hashed(own) if isinstance(own, dict) else own)
        for name, (names, own) in saved.items()
    }


def _hashed(files: dict[str, list[int]]) -> Listing:
    return content_id("listing", json.dumps(files, sort_keys=True))

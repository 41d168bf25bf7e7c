"""The store's folder: who can read it, and the small JSON files in it.

A new store is private and ignored by git, and later files take the raw store's mode.
The JSON files can be derived again, so a damaged one counts as a missing one.
"""

import json
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from judgehouse.ingest.writing import keep_mode, replace_file, replacing

RAW = "raw.duckdb"

_IGNORE_ALL = "# judgehouse keeps every prompt and response in this folder.\n*\n"


def make_store(store: Path) -> None:
    """A folder that is there already keeps its mode."""
    store.mkdir(0o700, exist_ok=True)
    hide_from_git(store)


def hide_from_git(store: Path) -> None:
    """A `.gitignore` that is there is the user's to edit. A reader may have no right to write one."""
    with suppress(OSError), (store / ".gitignore").open("x", encoding="utf-8") as file:
        file.write(_IGNORE_ALL)


def make_inside(store: Path, name: str) -> Path:
    """Return a folder in the store, which is made if need be."""
    make_store(store)
    with suppress(FileExistsError):
        (store / name).mkdir(_most_rights(store))
    return store / name


def make_private(file: Path) -> None:
    with suppress(OSError):
        file.chmod(0o600)


def restrict(path: Path) -> None:
    """Take from a new file in the store the rights that the raw store does not give."""
    # Not every file system has modes, and another process may have removed the file.
    with suppress(OSError):
        path.chmod(stat.S_IMODE(path.stat().st_mode) & (_most_rights(path.parent) | stat.S_ISGID))


@contextmanager
def restricting_new_files(store: Path) -> Iterator[None]:
    before = set(store.iterdir())
    try:
        yield
    finally:
        for path in set(store.iterdir()) - before:
            restrict(path)


def put_in_place(fresh: Path, path: Path) -> None:
    """Replace a file of the store in one step, which a crash cannot tear. It keeps its mode."""
    with fresh.open("rb+") as file:
        os.fsync(file.fileno())
    keep_mode(path if path.exists() else path.with_name(RAW), fresh)
    replace_file(fresh, path)


def _most_rights(store: Path) -> int:
    """Those who may read the raw store may also enter folders."""
    mode = stat.S_IMODE((store / RAW).stat().st_mode) if (store / RAW).exists() else 0
    return 0o700 | mode | (mode & 0o044) >> 2


T = TypeVar("T")


def read_side_file(path: Path, parse: Callable[[Any], T]) -> T | None:
    """`parse` gets the JSON value, and may take its shape for granted."""
    with suppress(FileNotFoundError, ValueError, TypeError, LookupError, AttributeError):
        return parse(json.loads(path.read_bytes()))
    return None


def write_side_file(path: Path, value: object) -> None:
    with replacing(path) as partial:
        if not path.exists():
            partial.touch()
            restrict(partial)
        partial.write_text(json.dumps(value), encoding="utf-8")

"""Who can read the store. A new one is private and ignored by git, and later files take the raw store's mode."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from judgehouse.ingest.renaming import replace_file
from judgehouse.ingest.writing import keep_mode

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

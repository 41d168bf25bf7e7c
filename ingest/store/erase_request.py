"""The request of an erase that was confirmed. It stays in the store to the end, so a kill cannot lose it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from judgehouse.ingest.errors import JudgehouseError, StoreBusyError
from judgehouse.ingest.store.side_files import read_side_file, write_side_file

REQUEST = "erasing.json"
_LOCK = "erasing.lock"


class Target(NamedTuple):
    benchmark: str | None
    item_ids: list[str]
    containing: str | None


def save_request(store: Path, target: Target) -> None:
    write_side_file(store / REQUEST, target._asdict())


def saved_request(store: Path) -> Target | None:
    if not (path := store / REQUEST).exists():
        return None
    if target := read_side_file(path, lambda fields: Target(**fields)):
        return target
    raise JudgehouseError(f"An erase did not finish, and {path} is damaged. Delete that file, and erase again.")


def drop_request(store: Path) -> None:
    (store / REQUEST).unlink(missing_ok=True)


@contextmanager
def erasing(store: Path) -> Iterator[None]:
    """Show readers that the erase is still at work."""
    with FileLock(store / _LOCK):
        yield


def was_stopped(store: Path) -> bool:
    """Whether there is a request that no process is working on."""
    if not (store / REQUEST).exists():
        return False
    try:
        with FileLock(store / _LOCK, timeout=0):
            return (store / REQUEST).exists()
    except Timeout:
        return False


def refuse_if_stopped(store: Path) -> None:
    if was_stopped(store):
        raise StoreBusyError("An erase was stopped before it finished. `judgehouse build` finishes it.")

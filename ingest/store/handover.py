"""What lets an erase survive a kill: its saved request, and the handover of the store that it has made.

The request stays to the end. The new files are made in a folder beside the old ones, and renaming that folder decides
the handover. If the process is killed after that, the store's next holder does the rest.
"""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from judgehouse.ingest.errors import JudgehouseError, StoreBusyError
from judgehouse.ingest.store.files import make_inside, read_side_file, write_side_file
from judgehouse.ingest.store.journal import Journal
from judgehouse.ingest.writing import keep_mode, replace_file

REQUEST = "erasing.json"
_LOCK = "erasing.lock"


class EraseRequest(NamedTuple):
    benchmark: str | None
    item_ids: list[str]
    containing: str | None


def save_request(store: Path, request: EraseRequest) -> None:
    write_side_file(store / REQUEST, request._asdict())


def saved_request(store: Path) -> EraseRequest | None:
    if not (path := store / REQUEST).exists():
        return None
    if request := read_side_file(path, lambda fields: EraseRequest(**fields)):
        return request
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


_DRAFT, _DECIDED, _SWEEP = "draft", "decided", "sweep.txt"
_FILES = ("warehouse.duckdb", "raw.duckdb", "build")
_SWEPT = ("build", "prefect", "compacted.duckdb*", "*.duckdb.wal", "*.duckdb.tmp")


def draft_folder(store: Path) -> Path:
    return store / _DRAFT


def make_draft(store: Path) -> Path:
    return make_inside(store, _DRAFT)


def hand_over(store: Path, taken: int) -> None:
    """`taken` is the last entry of the journal that the draft has considered."""
    for name in _FILES:
        keep_mode(store / name, draft_folder(store) / name)
    (draft_folder(store) / _SWEEP).write_text(str(taken))
    draft_folder(store).rename(store / _DECIDED)
    settle(store)


def settle(store: Path) -> None:
    """Drop a draft, or finish a handover. Every step can be done twice."""
    _remove(draft_folder(store))
    decided = store / _DECIDED
    if (sweep := decided / _SWEEP).exists():
        for path in [path for pattern in _SWEPT for path in store.glob(pattern)]:
            _remove(path)
        if not (decided / "warehouse.duckdb").exists():
            _remove(store / "warehouse.duckdb")
        with closing(Journal(store)) as journal:
            journal.wipe(int(sweep.read_text()))
        sweep.unlink()
    if decided.exists():
        for name in _FILES:
            if (decided / name).exists():
                replace_file(decided / name, store / name)
        drop_request(store)
        _remove(decided)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)

"""Replaces the store's files by others that were made beside them.

Renaming their folder decides it. If the process is killed after that, the store's next holder does the rest.
"""

import shutil
from contextlib import closing
from pathlib import Path

from judgehouse.ingest.renaming import replace_file
from judgehouse.ingest.store.erase_request import drop_request
from judgehouse.ingest.store.journal import Journal
from judgehouse.ingest.store.permissions import make_inside
from judgehouse.ingest.writing import keep_mode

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

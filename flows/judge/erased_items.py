"""A scorer may be given a text that was erased. It is judged as any other, but its calls are not kept."""

from collections.abc import Collection, Sequence
from pathlib import Path

from judgehouse.ingest.engines import Reply
from judgehouse.ingest.errors import StoreBusyError
from judgehouse.ingest.records import Item
from judgehouse.ingest.store.calls import Ledger
from judgehouse.ingest.store.files import RAW
from judgehouse.ingest.store.journal import Tables
from judgehouse.ingest.store.tombstones import (
    TOMBSTONES_FILE,
    SavedTombstones,
    Tombstones,
    save_tombstones,
    saved_tombstones,
    tombstones_in,
)
from judgehouse.ingest.store.writer import hold_store


class CurrentMarks:
    """Follows the store's marks, as a judge may outlive an erase. Threads may share it."""

    def __init__(self, store: Path) -> None:
        self._store = store
        self._last: tuple[object, Tombstones] = None, Tombstones()

    def __call__(self) -> Tombstones:
        """Raises StoreBusyError where they must be read from the raw store, and another command has that."""
        last_stamp, marks = self._last
        if (stamp := self._stamp()) is None or stamp != last_stamp:
            saved = saved_tombstones(self._store) or self._from_raw_store()
            self._last = stamp, (marks := Tombstones(*saved) if saved else Tombstones())
        return marks

    def _stamp(self) -> tuple[int, int] | None:
        stat = path.stat() if (path := self._store / TOMBSTONES_FILE).exists() else None
        return (stat.st_mtime_ns, stat.st_size) if stat else None

    def _from_raw_store(self) -> SavedTombstones | None:
        if not (self._store / RAW).exists():
            return None
        try:
            with hold_store(self._store, "score", wait=5) as store, store.read() as db:
                save_tombstones(self._store, tombstones_in(db))
        except StoreBusyError:
            # Whoever opens the store saves them.
            if not saved_tombstones(self._store):
                raise
        return saved_tombstones(self._store)


class SievedLedger:
    """Keeps the calls for some items, unless any of the items is erased. That may happen while the calls are made."""

    def __init__(self, ledger: Ledger, current: CurrentMarks, items: Sequence[Item]) -> None:
        self._ledger, self._current, self._items = ledger, current, items
        self._checked: tuple[Tombstones | None, bool] = None, False

    def replies(self, call_ids: Sequence[str], without: Collection[str]) -> dict[str, Reply]:
        return self._ledger.replies(call_ids, without)

    def begin(self) -> str:
        return self._ledger.begin()

    def write(self, tables: Tables) -> None:
        if (marks := self._current()) is not self._checked[0]:
            self._checked = marks, any(map(marks.cover_scored, self._items))
        if not self._checked[1]:
            self._ledger.write(marks.without_erased_calls(tables))

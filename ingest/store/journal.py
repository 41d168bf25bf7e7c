"""Rows that wait beside the store. Anyone may write here at any time, and the store's next writer takes them in.

They stay until a build has published them, so that a call or a label can always be found without the store.
"""

import json
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import FileLock

from judgehouse.ingest.errors import JudgehouseError
from judgehouse.ingest.store.files import restrict

KEYS = {"runs": "run_id", "models": "model_id", "texts": "text_id", "calls": "call_id"}
KEYS |= {"draws": "draw_id", "votes": "vote_id"}
"""The tables that it holds rows for."""

FAILURE = "failure"
"""The tag of the id that a failed call has here."""

Tables = Mapping[str, Sequence[Mapping[str, Any]]]

_SCHEMA = """
    pragma journal_mode = wal;
    pragma synchronous = normal;
    create table if not exists entries (number integer primary key autoincrement, name text, key text unique, row text);
    create index if not exists entries_by_name on entries (name);
    create table if not exists reservations (holder text primary key, key text, until real);
"""


class Journal:
    """It is SQLite, which many processes can write to at once. Threads may share one."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "journal.sqlite"
        self._db: sqlite3.Connection | None = None
        self._lock = threading.Lock()

    def write(self, tables: Tables) -> None:
        entries = [(name, r[KEYS[name]], json.dumps(r, default=str)) for name, rows in tables.items() for r in rows]
        with self._transaction() as db:
            db.executemany("insert or ignore into entries (name, key, row) values (?, ?, ?)", entries)

    def find(self, keys: Sequence[str]) -> list[dict[str, Any]]:
        entries = self._select(
            "select row from entries where key in (select value from json_each(?))", json.dumps(keys)
        )
        return [self._parsed(row, is_timed=False) for (row,) in entries]

    def rows(self, table: str) -> list[dict[str, Any]]:
        """Return all of a table's rows, oldest first."""
        entries = self._select("select row from entries where name = ? order by number", table)
        return [self._parsed(row) for (row,) in entries]

    def after(self, number: int, most: int = 20_000) -> tuple[int, Tables]:
        """Return the next entries, and the number of the last."""
        entries = self._select(
            "select number, name, row from entries where number > ? order by 1 limit ?", number, most
        )
        tables = {table: [self._parsed(row) for _, name, row in entries if name == table] for table in KEYS}
        return (entries[-1][0], tables) if entries else (number, {})

    def reserve(self, holder: str, keys: Iterable[str], seconds: float) -> str | None:
        """Return the first key that nobody else holds, and hold it in place of the holder's last."""
        with self._transaction() as db:
            # To write first takes the lock, so that two cannot find the same key free.
            db.execute("delete from reservations where holder = ? or until < ?", [holder, time.time()])
            held = {key for (key,) in db.execute("select key from reservations")}
            if free := next((key for key in keys if key not in held), None):
                db.execute("insert into reservations values (?, ?, ?)", [holder, free, time.time() + seconds])
            return free

    def forget(self, number: int) -> None:
        self._select("delete from entries where number <= ?", number)

    def forget_models_and_failures(self, number: int) -> None:
        """No reader looks for them here."""
        self._select(
            "delete from entries where number <= ? and (name = 'models' or key like ?)", number, f"{FAILURE}-%"
        )

    def wipe(self, number: int) -> None:
        """Forget entries, and leave no trace of them in the files."""
        self.forget(number)
        self._select("vacuum")
        if any(is_busy for is_busy, *_ in self._select("pragma wal_checkpoint(truncate)")):
            raise JudgehouseError(f"Another process keeps reading {self.path}. Stop it, and run any command again.")

    def close(self) -> None:
        with self._lock:
            if self._db:
                self._db.close()
            self._db = None

    def _select(self, query: str, *parameters: object) -> list[Any]:
        if not self.path.exists():
            return []
        with self._transaction() as db:
            return db.execute(query, parameters).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock:
                if not self._db:
                    # SQLite does not wait for another process that is setting up the same file.
                    with FileLock(self.path.with_suffix(".lock")):
                        is_new = not self.path.exists()
                        self._db = sqlite3.connect(self.path, timeout=60, check_same_thread=False)
                        if is_new:
                            restrict(self.path)
                        self._db.executescript(_SCHEMA)
                with self._db:
                    yield self._db
        except sqlite3.Error as error:
            raise self._unusable(str(error).partition(" with text ")[0]) from None

    def _parsed(self, row: str, is_timed: bool = True) -> dict[str, Any]:
        """SQLite keeps no checksums, so damage may show only here."""
        try:
            fields = json.loads(row).items()
            return {k: datetime.fromisoformat(v) if is_timed and k.endswith("_at") else v for k, v in fields}
        except (ValueError, TypeError, AttributeError):
            raise self._unusable("an entry cannot be read") from None

    def _unusable(self, reason: str) -> JudgehouseError:
        return JudgehouseError(
            f"Cannot use {self.path}: {reason}. If it is damaged, stop all that use this project, and move "
            f"{self.path.name}* out of the store. That loses only the labels from the browser and the calls of "
            "`score` and `pick` that no command has taken in yet."
        )

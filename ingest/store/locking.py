"""The lock of the store's one writer. The OS frees it however the process ends."""

import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from judgehouse.ingest.errors import StoreBusyError

BRIEF = ("benchmarks", "build", "check", "compare", "plan", "sheet")
"""The commands that call no model. They wait for each other, and for any command's build."""


@contextmanager
def locked(folder: Path, command: str, wait: float, say: Callable[[str], None] | None) -> Iterator[None]:
    """Raises StoreBusyError, which names the holder, where the wait could be hours."""
    lock, holder, has_said = FileLock(folder / "writer.lock"), folder / "writer.txt", False
    while True:
        with suppress(Timeout):
            lock.acquire(timeout=wait)
            break
        who = "another judgehouse command"
        with suppress(FileNotFoundError):
            who = holder.read_text(encoding="utf-8")
        if command not in BRIEF or not (folder / "writer.brief").exists():
            raise StoreBusyError(f"The store is held by {who}. Try again when that has finished.")
        if say and not has_said:
            say(f"Waiting for {who}.")
        has_said = True
    try:
        mark_brief(folder, command in BRIEF)
        process = f"process {os.getpid()} on {socket.gethostname()}, since {datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
        holder.write_text(f"`judgehouse {command}` ({process})", encoding="utf-8")
        yield
    finally:
        holder.unlink(missing_ok=True)
        lock.release()


@contextmanager
def in_turn(folder: Path, say: Callable[[str], None]) -> Iterator[bool]:
    """For commands that rewrite the settings before they hold the store. Give whether this one had to wait."""
    lock, has_waited = FileLock(folder / "settings.lock"), False
    try:
        lock.acquire(blocking=False)
    except Timeout:
        say("Waiting for another `compare` or `check` in this folder.")
        lock.acquire()
        has_waited = True
    try:
        yield has_waited
    finally:
        lock.release()


def mark_brief(folder: Path, is_brief: bool) -> None:
    """Say whether the holder is worth waiting for. Each holder says so anew."""
    if is_brief:
        (folder / "writer.brief").touch()
    else:
        (folder / "writer.brief").unlink(missing_ok=True)

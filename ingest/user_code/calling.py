"""Calls a user's function on many rows, a few at a time, and gives up on a call that takes too long.

Calls are made in threads, and coroutines on one event loop in a thread of its own, so the caller may be in a loop too.
"""

import asyncio
import inspect
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Generator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Generic, NamedTuple, TypeVar

from judgehouse.ingest.forks import OncePerProcess

T = TypeVar("T")

_LOOK_EVERY_SECONDS = 0.05
_MOST_CHARACTERS = 300
_OURS = str(Path(__file__).parent)


class Failure(Exception):
    """A call failed for a reason that needs no traceback. `detail` is shown, and not stored."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason)
        self.detail = detail


class Outcome(NamedTuple):
    value: Any = None
    error: str | None = None
    """One line. None if the call returned."""
    detail: str = ""
    """The user's own traceback, or the last of what their command wrote to standard error."""
    seconds: float = 0.0
    is_timed_out: bool = False


def failed(error: BaseException) -> Outcome:
    if isinstance(error, Failure):
        return Outcome(error=one_line(str(error)), detail=error.detail)
    return Outcome(error=one_line(f"{type(error).__name__}: {error}".removesuffix(": ")), detail=users_traceback(error))


def one_line(text: str) -> str:
    return " ".join(text.encode(errors="replace").decode().split())[:_MOST_CHARACTERS]


def with_reason(returned: Any) -> tuple[Any, str | None]:
    """A grade may come with a line on why, as a pair."""
    if isinstance(returned, tuple) and len(returned) == 2 and isinstance(returned[1], str | None):
        return plain_value(returned[0]), returned[1] and one_line(returned[1])
    return plain_value(returned), None


def plain_value(value: Any) -> Any:
    """Return a scalar of numpy or torch as Python's."""
    return value.item() if getattr(value, "ndim", None) == 0 else value


def users_traceback(error: BaseException) -> str:
    """Return the traceback without our own frames."""
    whole = traceback.TracebackException.from_exception(error)
    importers = (_OURS, "<frozen importlib", str(Path(inspect.__file__).with_name("importlib")))
    whole.stack[:] = [frame for frame in whole.stack if not frame.filename.startswith(importers)]
    return "".join(whole.format()).rstrip()


def call_each(
    function: Callable[[T], Any], rows: Sequence[T], concurrency: int, timeout: float
) -> Generator[tuple[int, Outcome], None, None]:
    """Yield each row's place and outcome as it comes. To close the generator abandons the open calls.

    A coroutine that is overdue is cancelled. A thread cannot be stopped, so it is left behind, and another takes over.
    """
    pool = _Pool(function, rows)
    try:
        for _ in range(min(concurrency, len(rows))):
            pool.add_worker()
        for _ in rows:
            yield pool.next_outcome(timeout)
    finally:
        pool.close()


class _Pool(Generic[T]):
    """Whoever takes a row out of `_started` reports it, so a late outcome is dropped."""

    def __init__(self, function: Callable[[T], Any], rows: Sequence[T]) -> None:
        self._function, self._rows, self._places = function, rows, iter(range(len(rows)))
        self._started: dict[int, float] = {}
        self._awaited: dict[int, Future[Outcome]] = {}
        self._outcomes = SimpleQueue[tuple[int, Outcome]]()
        self._next_look, self._is_closed, self._has_cancelled = 0.0, False, False

    def add_worker(self) -> None:
        threading.Thread(target=copy_context().run, args=[self._work], name="user-code", daemon=True).start()

    def next_outcome(self, timeout: float) -> tuple[int, Outcome]:
        while True:
            if (moment := time.monotonic()) >= self._next_look:
                self._next_look = moment + _LOOK_EVERY_SECONDS
                self._give_up(moment - timeout, timeout)
            with suppress(Empty):
                return self._outcomes.get(timeout=_LOOK_EVERY_SECONDS)

    def close(self) -> None:
        self._is_closed = True
        for place in self._awaited.copy():
            self._cancel(place)
        if self._has_cancelled:
            # A command's process is killed as its coroutine ends, which must be before ours does.
            with suppress(TimeoutError):
                asyncio.run_coroutine_threadsafe(asyncio.sleep(_LOOK_EVERY_SECONDS), _event_loop()).result(1)

    def _give_up(self, before: float, timeout: float) -> None:
        for place, started in self._started.copy().items():
            if started < before and self._started.pop(place, 0.0):
                self._cancel(place)
                error = f"It had not finished after {timeout:g} seconds."
                self._outcomes.put((place, Outcome(error=error, seconds=timeout, is_timed_out=True)))
                self.add_worker()

    def _cancel(self, place: int) -> None:
        if future := self._awaited.pop(place, None):
            self._has_cancelled |= future.cancel()

    def _work(self) -> None:
        for place in self._places:
            if self._is_closed:
                return
            started = self._started[place] = time.monotonic()
            outcome = self._call(place)
            if not self._started.pop(place, 0.0):
                return
            self._outcomes.put((place, outcome._replace(seconds=time.monotonic() - started)))

    def _call(self, place: int) -> Outcome:
        try:
            if not inspect.isawaitable(value := self._function(self._rows[place])):
                return Outcome(value)
            future = self._awaited[place] = asyncio.run_coroutine_threadsafe(_awaited(value), _event_loop())
            return future.result()
        # It is the user's code, which may even call `sys.exit`.
        except BaseException as error:
            return failed(error)
        finally:
            self._awaited.pop(place, None)


async def _awaited(value: Awaitable[Any]) -> Outcome:
    try:
        return Outcome(await value)
    # The last two would end the loop.
    except (Exception, SystemExit, KeyboardInterrupt) as error:
        return failed(error)


@OncePerProcess
def _event_loop() -> asyncio.AbstractEventLoop:
    """It outlives each use, as a user's client may stay bound to the loop that it first ran on."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="user-code-loop", daemon=True).start()
    return loop

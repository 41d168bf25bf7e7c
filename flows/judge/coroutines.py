"""Runs coroutines in the caller's own thread, with no event loop.

So judging works the same inside a running asyncio loop, from any thread and after a fork, and Ctrl-C is an ordinary
exception. A coroutine here awaits only `Future`s, and goes on at the moment that its future is set. An EngineError is
raised where the coroutine is awaited. Any other exception goes to whoever set the future, and so ends the command.
"""

from collections.abc import Coroutine, Generator, Iterable
from typing import Any, Generic, Self, TypeVar

from judgehouse.ingest.errors import EngineError

T = TypeVar("T")


class Future(Generic[T]):
    """A value that is still to come. It belongs to one thread."""

    __slots__ = ("_error", "_value", "_waiting", "is_done")
    _value: T

    def __init__(self) -> None:
        self.is_done = False
        self._error: EngineError | None = None
        self._waiting: list[tuple[Coroutine[Any, None, Any], Future[Any]]] = []

    def __await__(self) -> Generator[Self, None, T]:
        if not self.is_done:
            yield self
        return self.result()

    def result(self) -> T:
        if self._error:
            # One error may end thousands of items, and would keep the frames of them all.
            raise self._error.with_traceback(None)
        return self._value

    def set(self, value: T) -> None:
        self._value = value
        self._wake()

    def _wake(self) -> None:
        self.is_done = True
        for coroutine, future in self._waiting:
            future._follow(coroutine)
        self._waiting.clear()

    def _follow(self, coroutine: Coroutine[Any, None, T]) -> None:
        """Run a coroutine until it has to wait, or ends and so gives this future its outcome."""
        try:
            coroutine.send(None)._waiting.append((coroutine, self))
            return
        except StopIteration as end:
            self._value = end.value
        except EngineError as error:
            self._error = error
        self._wake()


def start(coroutine: Coroutine[Any, None, T]) -> Future[T]:
    """Run a coroutine until it first has to wait. Return the future of its result."""
    future: Future[T] = Future()
    future._follow(coroutine)
    return future


async def gather(coroutines: Iterable[Coroutine[Any, None, T]]) -> list[T]:
    """Run coroutines side by side, and return their results in order."""
    futures = [start(coroutine) for coroutine in coroutines]
    return [await future for future in futures]

"""Keeps as many requests in flight as each server is allowed, the lowest rank first, and all within one allowance."""

import asyncio
import math
import threading
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import count
from typing import Any, NamedTuple, Protocol, TypeVar, runtime_checkable
from urllib.parse import urlsplit

from judgehouse.ingest.engines.base import Reply, Request
from judgehouse.ingest.engines.server.costs import Budget, BudgetAccount
from judgehouse.ingest.forks import OncePerProcess
from judgehouse.ingest.settings.models import ModelSettings

T = TypeVar("T")


@OncePerProcess
def event_loop() -> asyncio.AbstractEventLoop:
    """The one loop for all servers. It has a thread of its own, so callers need not be async."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="servers", daemon=True).start()
    return loop


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    return asyncio.run_coroutine_threadsafe(work, event_loop()).result()


@runtime_checkable
class AsyncEngine(Protocol):
    """An engine that takes its requests one by one."""

    settings: ModelSettings

    async def ask(self, request: Request, account: BudgetAccount) -> tuple[Reply | None, Exception | None]:
        """Return the reply, if there is one to keep, and the reason to send no more calls, if there is one."""


class QueuedRequest(NamedTuple):
    """A request that waits its turn. Its functions are called in the event loop's thread, and must not raise."""

    rank: int
    request: Request
    is_wanted: Callable[[], bool]
    """Asked as its turn comes. If not, it is delivered with no reply."""
    deliver: Callable[[Reply | None, Exception | None], None]


def servers_of(settings: ModelSettings) -> frozenset[str]:
    """Return the hosts and ports. Models that have the same ones share a limit."""
    return frozenset(urlsplit(url).netloc.lower().replace("localhost", "127.0.0.1") for url in settings.addresses)


@dataclass(eq=False)
class _EngineQueue:
    """One engine's requests."""

    engine: AsyncEngine
    account: BudgetAccount
    neighbours: list["_EngineQueue"]
    """The queues to its server that have work."""
    waiting: list[tuple[int, int, QueuedRequest]] = field(default_factory=list)
    in_flight: int = 0

    @property
    def limit(self) -> int:
        return self.engine.settings.concurrency


class Dispatcher:
    """An engine has at most its own `concurrency` in flight, and engines on one server the largest of theirs."""

    def __init__(self, allowance: float = math.inf) -> None:
        self._budget, self._numbers = Budget(allowance), count()
        self._queues: dict[AsyncEngine, _EngineQueue] = {}
        self._servers: dict[frozenset[str], list[_EngineQueue]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def submit(self, engine: AsyncEngine, requests: Sequence[QueuedRequest]) -> None:
        event_loop().call_soon_threadsafe(self._enqueue, engine, requests)

    def close(self) -> None:
        """Abandon the requests that are open. None is delivered once this returns."""
        wait_for(self._abandon())

    def _enqueue(self, engine: AsyncEngine, requests: Sequence[QueuedRequest]) -> None:
        if not (queue := self._queues.get(engine)):
            neighbours = self._servers.setdefault(servers_of(engine.settings), [])
            queue = self._queues[engine] = _EngineQueue(engine, BudgetAccount(self._budget), neighbours)
        if queue not in queue.neighbours:
            queue.neighbours.append(queue)
        for queued in requests:
            heappush(queue.waiting, (queued.rank, next(self._numbers), queued))
        self._fill(queue.neighbours)

    def _fill(self, queues: list[_EngineQueue]) -> None:
        while turn := _next_turn(queues):
            self._tasks.add(task := asyncio.create_task(self._send(turn)))
            task.add_done_callback(self._tasks.discard)

    async def _send(self, turn: tuple[_EngineQueue, QueuedRequest] | None) -> None:
        """It goes on with the next request, as a task for each would slow a fast server."""
        while turn:
            queue, queued = turn
            try:
                reply, stop = await queue.engine.ask(queued.request, queue.account)
            except Exception as error:
                reply, stop = None, error
            queued.deliver(reply, stop)
            queue.in_flight -= 1
            turn = _next_turn(queue.neighbours)

    async def _abandon(self) -> None:
        for queue in self._queues.values():
            queue.waiting.clear()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)


def _next_turn(queues: list[_EngineQueue]) -> tuple[_EngineQueue, QueuedRequest] | None:
    """Take the next request that a server has room for, and count it as in flight."""
    # A lone queue shares no limit, and this runs once for every call.
    if len(queues) > 1:
        queues[:] = [queue for queue in queues if queue.waiting or queue.in_flight]
        if sum(queue.in_flight for queue in queues) >= max((queue.limit for queue in queues), default=0):
            return None
    while ready := [queue for queue in queues if queue.waiting and queue.in_flight < queue.limit]:
        queue = min(ready, key=lambda queue: queue.waiting[0])
        *_, queued = heappop(queue.waiting)
        if queued.is_wanted():
            queue.in_flight += 1
            return queue, queued
        queued.deliver(None, None)
    return None

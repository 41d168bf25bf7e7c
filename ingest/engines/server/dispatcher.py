"""Keeps as many requests in flight as each server is allowed, the lowest rank first, and all within one allowance."""

import asyncio
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple, Protocol, runtime_checkable
from urllib.parse import urlsplit

from judgehouse.ingest.engines.base import Reply, Request
from judgehouse.ingest.engines.server.loop import event_loop, wait_for
from judgehouse.ingest.engines.server.purse import Funds, Purse
from judgehouse.ingest.settings.models import ModelSettings


@runtime_checkable
class Served(Protocol):
    """An engine that takes its requests one by one."""

    settings: ModelSettings

    async def ask(self, request: Request, purse: Purse) -> tuple[Reply | None, Exception | None]:
        """Return the reply, if there is one to keep, and the reason to send no more calls, if there is one."""


class Order(NamedTuple):
    """Its functions are called in the event loop's thread, and must not raise."""

    rank: int
    request: Request
    is_wanted: Callable[[], bool]
    """Asked as its turn comes. If not, it is delivered with no reply."""
    deliver: Callable[[Reply | None, Exception | None], None]


def servers_of(settings: ModelSettings) -> frozenset[str]:
    """Return the hosts and ports. Models that have the same ones share a limit."""
    return frozenset(urlsplit(url).netloc.lower().replace("localhost", "127.0.0.1") for url in settings.addresses)


@dataclass(eq=False)
class _Line:
    """One engine's orders."""

    engine: Served
    purse: Purse
    neighbours: list["_Line"]
    """The lines to its server that have work."""
    waiting: list[tuple[int, int, Order]] = field(default_factory=list)
    in_flight: int = 0

    @property
    def limit(self) -> int:
        return self.engine.settings.concurrency


class Dispatcher:
    """An engine has at most its own `concurrency` in flight, and engines on one server the largest of theirs."""

    def __init__(self, allowance: float = math.inf) -> None:
        self._funds, self._numbers = Funds(allowance), count()
        self._lines: dict[Served, _Line] = {}
        self._servers: dict[frozenset[str], list[_Line]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def submit(self, engine: Served, orders: Sequence[Order]) -> None:
        event_loop().call_soon_threadsafe(self._enqueue, engine, orders)

    def close(self) -> None:
        """Abandon the orders that are open. None is delivered once this returns."""
        wait_for(self._abandon())

    def _enqueue(self, engine: Served, orders: Sequence[Order]) -> None:
        if not (line := self._lines.get(engine)):
            purse = Purse(self._funds)
            line = self._lines[engine] = _Line(engine, purse, self._servers.setdefault(servers_of(engine.settings), []))
        if line not in line.neighbours:
            line.neighbours.append(line)
        for order in orders:
            heappush(line.waiting, (order.rank, next(self._numbers), order))
        self._fill(line.neighbours)

    def _fill(self, lines: list[_Line]) -> None:
        while turn := _next_turn(lines):
            self._tasks.add(task := asyncio.create_task(self._send(turn)))
            task.add_done_callback(self._tasks.discard)

    async def _send(self, turn: tuple[_Line, Order] | None) -> None:
        """It goes on with the next order, as a task for each would slow a fast server."""
        while turn:
            line, order = turn
            try:
                reply, stop = await line.engine.ask(order.request, line.purse)
            except Exception as error:
                reply, stop = None, error
            order.deliver(reply, stop)
            line.in_flight -= 1
            turn = _next_turn(line.neighbours)

    async def _abandon(self) -> None:
        for line in self._lines.values():
            line.waiting.clear()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)


def _next_turn(lines: list[_Line]) -> tuple[_Line, Order] | None:
    """Take the next order that a server has room for, and count it as in flight."""
    # A lone line shares no limit, and this runs once for every call.
    if len(lines) > 1:
        lines[:] = [line for line in lines if line.waiting or line.in_flight]
        if sum(line.in_flight for line in lines) >= max((line.limit for line in lines), default=0):
            return None
    while ready := [line for line in lines if line.waiting and line.in_flight < line.limit]:
        line = min(ready, key=lambda line: line.waiting[0])
        *_, order = heappop(line.waiting)
        if order.is_wanted():
            line.in_flight += 1
            return line, order
        order.deliver(None, None)
    return None

"""Keeps requests within the money that is left, and adds up what one call's requests may be billed."""

import asyncio
import math
from collections.abc import AsyncIterator, Coroutine
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

from judgehouse.ingest.engines.base import Reply
from judgehouse.ingest.settings.prices import Price


class Empty(Exception):
    """The next request could cost more than is left."""


@dataclass
class Charge:
    """What a request may be billed: the most that it can, until its reply says."""

    prompt_tokens: int
    completion_tokens: int
    cached_tokens: int = 0
    is_known: bool = False

    def waive(self) -> None:
        self.prompt_tokens, self.completion_tokens, self.is_known = 0, 0, True

    def correct(self, reply: Reply) -> None:
        """No prompt has 0 tokens, so a server that says so does not count them."""
        if reply.prompt_tokens and reply.completion_tokens is not None:
            self.prompt_tokens, self.completion_tokens = reply.prompt_tokens, reply.completion_tokens
            self.cached_tokens, self.is_known = reply.cached_tokens or 0, True


@dataclass
class Funds:
    """The money that several purses draw on."""

    left: float
    open: int = 0
    promises: dict["Tab", float] = field(default_factory=dict)
    """What calls that are between two requests may need for the next. One left unfinished is paid for in vain."""
    settled: asyncio.Condition = field(default_factory=asyncio.Condition)

    @property
    def is_capped(self) -> bool:
        return self.left < math.inf


class Purse:
    """One model's. Make and use it inside one event loop."""

    def __init__(self, price: Price | None, funds: Funds) -> None:
        self._price, self._funds = price or Price(input=0, output=0), funds
        self._closed: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()

    def close(self, cause: Exception) -> None:
        """No request is to be sent any more."""
        if not self._closed.done():
            self._closed.set_result(cause)

    async def unless_closed(self, waiting: Coroutine[Any, Any, None], is_brief: bool) -> None:
        """Wait, but raise the cause as soon as the purse is closed. A brief wait is not worth watching."""
        if is_brief and not self._closed.done():
            return await waiting
        either: list[asyncio.Future[Any]] = [task := asyncio.create_task(waiting), self._closed]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        finally:
            task.cancel()
        if self._closed.done():
            raise self._closed.result()
        return None

    def holding(self, charge: Charge, tab: "Tab") -> AbstractAsyncContextManager[None]:
        """Set the most aside while a request is open. Wait for it, if other calls may leave enough."""
        return self._holding(charge, tab) if self._funds.is_capped else nullcontext()

    @asynccontextmanager
    async def _holding(self, charge: Charge, tab: "Tab") -> AsyncIterator[None]:
        funds, most = self._funds, self._cost(charge)

        def is_decided() -> bool:
            promised = 0.0 if tab in funds.promises else math.fsum(funds.promises.values())
            return most + promised <= funds.left or not (funds.open or promised)

        async with funds.settled:
            await funds.settled.wait_for(is_decided)
            if most > funds.left:
                raise Empty
            funds.promises.pop(tab, None)
            funds.left, funds.open = funds.left - most, funds.open + 1
        try:
            yield
        finally:
            funds.left, funds.open = funds.left + most - self._cost(charge), funds.open - 1
            funds.promises[tab] = most
            await self._notify()

    async def settle(self, tab: "Tab", reply: Reply | None) -> None:
        """Call as a call ends. Its reply shows how long the prompt of its lost requests really was."""
        if not self._funds.is_capped:
            return
        self._funds.promises.pop(tab, None)
        if reply and reply.prompt_tokens:
            excess = sum(charge.prompt_tokens - reply.prompt_tokens for charge in tab.charges if not charge.is_known)
            self._funds.left += self._price.of(excess, 0)
        await self._notify()

    async def _notify(self) -> None:
        async with self._funds.settled:
            self._funds.settled.notify_all()

    def _cost(self, charge: Charge) -> float:
        return self._price.of(charge.prompt_tokens, charge.completion_tokens, charge.cached_tokens)


@dataclass(eq=False)
class Tab:
    """The requests of one call."""

    purse: Purse
    charges: list[Charge] = field(default_factory=list)

    @property
    def is_blank(self) -> bool:
        return not any(charge.prompt_tokens for charge in self.charges)

    def added_to(self, reply: Reply) -> Reply:
        """Give the reply, as lost tokens, all that was charged beyond its own."""
        # All of a call's requests have one prompt, so the reply's count replaces a bound.
        prompt = sum(c.prompt_tokens if c.is_known else reply.prompt_tokens or c.prompt_tokens for c in self.charges)
        completion = sum(charge.completion_tokens for charge in self.charges)
        lost = prompt - (reply.prompt_tokens or 0), completion - (reply.completion_tokens or 0)
        return replace(reply, lost_prompt_tokens=lost[0], lost_completion_tokens=lost[1]) if any(lost) else reply

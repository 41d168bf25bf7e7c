"""Keeps requests within the money that is left, and adds up what one call's requests may be billed."""

import asyncio
import math
from collections.abc import AsyncIterator, Coroutine
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

from judgehouse.ingest.engines.base import Reply
from judgehouse.ingest.engines.server.pricing import Pricing
from judgehouse.ingest.settings.prices import Price


class Empty(Exception):
    """The next request could cost more than is left."""

    def __init__(self, most: float) -> None:
        super().__init__(most)
        self.most = most


@dataclass
class Charge:
    """What a request may be billed: a bound on its prompt and its whole budget, until its reply says."""

    pricing: Pricing
    prompt_tokens: int
    completion_tokens: int
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    is_known: bool = False
    reported_cost: float | None = None
    price: Price | None = None
    """As it was when the reply came."""

    @property
    def cost(self) -> float | None:
        if self.reported_cost is not None:
            return self.reported_cost
        if not (price := self.price or self.pricing.price()):
            return None
        rates = price.for_prompt(self.prompt_tokens)
        return rates.of(self.prompt_tokens, self.completion_tokens, self.cached_tokens, self.cache_write_tokens)

    @property
    def most(self) -> float:
        if self.is_known or self.reported_cost is not None:
            return self.cost or 0.0
        return self.pricing.most(self.prompt_tokens, self.completion_tokens)

    def waive(self) -> None:
        self.prompt_tokens, self.completion_tokens, self.is_known = 0, 0, True

    def correct(self, reply: Reply) -> None:
        """No prompt has 0 tokens, so a server that says so does not count them."""
        self.price = self.pricing.price(reply.served_model, reply.service_tier)
        self.reported_cost = reply.cost if self.pricing.trusts_reported_cost else None
        if reply.prompt_tokens and reply.completion_tokens is not None:
            self.prompt_tokens, self.completion_tokens = reply.prompt_tokens, reply.completion_tokens
            self.cached_tokens, self.cache_write_tokens = reply.cached_tokens or 0, reply.cache_write_tokens or 0
            self.is_known = True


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

    def __init__(self, funds: Funds) -> None:
        self._funds, self.is_capped = funds, funds.is_capped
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
        funds = self._funds

        def is_decided() -> bool:
            promised = 0.0 if tab in funds.promises else math.fsum(funds.promises.values())
            return charge.most + promised <= funds.left or not (funds.open or promised)

        async with funds.settled:
            await funds.settled.wait_for(is_decided)
            if (most := charge.most) > funds.left:
                raise Empty(most)
            funds.promises.pop(tab, None)
            funds.left, funds.open = funds.left - most, funds.open + 1
        try:
            yield
        finally:
            funds.left, funds.open = funds.left + most - charge.most, funds.open - 1
            funds.promises[tab] = most
            await self._notify()

    async def settle(self, tab: "Tab", reply: Reply | None) -> None:
        """Call as a call ends. Its reply shows how long the prompt of its lost requests really was."""
        if not self._funds.is_capped:
            return
        self._funds.promises.pop(tab, None)
        if reply and reply.prompt_tokens:
            self._funds.left += sum(c.most for c in tab.charges) - sum(c.most for c in tab.charges_given(reply))
        await self._notify()

    async def _notify(self) -> None:
        async with self._funds.settled:
            self._funds.settled.notify_all()


@dataclass(eq=False)
class Tab:
    """The requests of one call."""

    purse: Purse
    charges: list[Charge] = field(default_factory=list)

    @property
    def is_blank(self) -> bool:
        return not any(charge.prompt_tokens for charge in self.charges)

    def charges_given(self, reply: Reply) -> list[Charge]:
        """All of a call's requests have one prompt, so the reply's count replaces a bound."""
        counted = reply.prompt_tokens
        return [replace(c, prompt_tokens=counted) if counted and not c.is_known else c for c in self.charges]

    def added_to(self, reply: Reply) -> Reply:
        """Give the reply the call's cost, and as lost tokens all that was charged beyond its own."""
        charges = self.charges_given(reply)
        costs = [charge.cost for charge in charges if charge.prompt_tokens]
        known = [cost for cost in costs if cost is not None]
        return replace(
            reply,
            lost_prompt_tokens=sum(c.prompt_tokens for c in charges) - (reply.prompt_tokens or 0),
            lost_completion_tokens=sum(c.completion_tokens for c in charges) - (reply.completion_tokens or 0),
            lost_cached_tokens=max(sum(c.cached_tokens for c in charges) - (reply.cached_tokens or 0), 0),
            lost_cache_write_tokens=max(
                sum(c.cache_write_tokens for c in charges) - (reply.cache_write_tokens or 0), 0
            ),
            cost=sum(known) if known else None,
            is_cost_reported=any(charge.reported_cost is not None for charge in charges),
            unconfirmed_cost=sum(max(c.most - (c.cost or 0), 0) for c in charges if not c.is_known),
        )

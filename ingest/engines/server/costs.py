"""What a server's requests cost, the most that they can, and the budget that keeps them within a cap."""

import asyncio
import math
import re
from collections.abc import AsyncIterator, Coroutine, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

from judgehouse.ingest.engines.base import Reply
from judgehouse.ingest.engines.server.arguments import ServerArguments
from judgehouse.ingest.engines.server.prompt_cache import FEWEST_TOKENS
from judgehouse.ingest.settings import prices
from judgehouse.ingest.settings.models import ModelSettings
from judgehouse.ingest.settings.prices import BATCH_FACTOR, Price, list_price, listed_context

HOST_SPREAD = 5
"""Under a cap, OpenRouter may use the hosts that charge up to so many times the price."""

_LARGEST_CONTEXT = 2_000_000
_THINKS_OUTSIDE_BUDGET = re.compile(r"grok-(?![12]|3(?!-mini))(?!.*non-reasoning)", re.IGNORECASE)


class Pricing:
    """The prices of one model's requests."""

    def __init__(self, settings: ModelSettings, is_batched: bool = False) -> None:
        self.factor = BATCH_FACTOR if is_batched else 1.0
        arguments = ServerArguments.of(settings) if settings.is_served else ServerArguments()
        self._user_price, self._provider, self._model = settings.price, settings.habits.prices, str(settings.model)
        self._timeout = timedelta(seconds=min(arguments.timeout, 86_400))
        tier = arguments.extra_body.get("service_tier")
        self._service_tier = tier if isinstance(tier, str) else None
        self._billed_as = {(self._model, self._service_tier)}
        """Each model and service tier that was asked for, or has answered."""
        self.trusts_reported_cost = self._provider in ("openrouter", "x-ai")
        """Another server's figure may be in any unit, or be 0 for a price that it does not know."""
        self._has_hosts = self._provider == "openrouter"
        self._unbudgeted_tokens = 0
        if _THINKS_OUTSIDE_BUDGET.search(self._model):
            # xAI's budget covers the visible reply alone, so only the context ends a thought.
            self._unbudgeted_tokens = listed_context("x-ai", self._model.rpartition("/")[2]) or _LARGEST_CONTEXT

    def price(self, served_model: str | None = None, service_tier: str | None = None) -> Price | None:
        """The user's, or else what is listed now for the model that answered. Later bounds allow for that one too."""
        if self._user_price or not self._provider:
            return self._user_price
        service_tier = service_tier or self._service_tier
        for model in filter(None, (served_model, self._model)):
            if price := list_price(self._provider, model, service_tier=service_tier):
                self._billed_as.add((model, service_tier))
                return price
        return None

    def max_cost(self, prompt_tokens: int, budget: int) -> float:
        """For a body that went through `with_ceiling`. It is 0 without a price."""
        written = budget + self._unbudgeted_tokens
        costs = [price.for_prompt(prompt_tokens).most(prompt_tokens, written) for price in self._possible_prices()]
        return self.factor * max(costs, default=0.0) * (HOST_SPREAD if self._has_hosts else 1)

    def expected(self, prompt_tokens: float, completion_tokens: float, read: float = 0, written: float = 0) -> float:
        """For a plan. These shares of the prompt are read from the cache, and written to it."""
        if not (price := self.price()):
            return 0.0
        cached = (read * prompt_tokens, written * prompt_tokens)
        rates, is_long = price.for_prompt(prompt_tokens), sum(cached) >= FEWEST_TOKENS
        return self.factor * rates.of(prompt_tokens, completion_tokens, *(cached if is_long else ()))

    def with_ceiling(self, body: dict[str, Any]) -> dict[str, Any]:
        """Tell OpenRouter the most that a host may charge. A lower ceiling of the user's own stays."""
        if not (self._has_hosts and (price := self.price())):
            return body
        routing = _table(body.get("provider"))
        ceiling = _table(routing.get("max_price"))
        for name, rate in (("prompt", price.input), ("completion", price.output)):
            if not _is_at_most(ceiling.get(name), HOST_SPREAD * rate):
                ceiling[name] = f"{HOST_SPREAD * rate:f}"
        return body | {"provider": routing | {"max_price": ceiling}}

    def _possible_prices(self) -> Iterator[Price]:
        """A list price may rise while a request is open."""
        if self._user_price:
            yield self._user_price
        elif self._provider:
            moments = (start := prices.now()), start + self._timeout
            for model, tier in self._billed_as:
                yield from filter(None, (list_price(self._provider, model, moment, tier) for moment in moments))


def _table(value: object) -> dict[str, Any]:
    return dict(value) if isinstance(value, dict) else {}


def _is_at_most(amount: Any, limit: float) -> bool:
    try:
        return float(amount) <= limit
    except (TypeError, ValueError):
        return False


class BudgetExhausted(Exception):
    """The next request could cost more than is left."""

    def __init__(self, max_cost: float) -> None:
        super().__init__(max_cost)
        self.max_cost = max_cost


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
        tokens = self.prompt_tokens, self.completion_tokens, self.cached_tokens, self.cache_write_tokens
        return self.pricing.factor * rates.of(*tokens)

    @property
    def max_cost(self) -> float:
        if self.is_known or self.reported_cost is not None:
            return self.cost or 0.0
        return self.pricing.max_cost(self.prompt_tokens, self.completion_tokens)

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
class Budget:
    """The money that is left under a cap, for all models together."""

    left: float
    open: int = 0
    reserved: dict["CallCharges", float] = field(default_factory=dict)
    """What calls that are between two requests may need for the next. One left unfinished is paid for in vain."""
    settled: asyncio.Condition = field(default_factory=asyncio.Condition)

    @property
    def is_capped(self) -> bool:
        return self.left < math.inf


class BudgetAccount:
    """One model's access to the budget. Make and use it inside one event loop."""

    def __init__(self, budget: Budget) -> None:
        self._budget, self.is_capped = budget, budget.is_capped
        self._closed: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()

    def close(self, cause: Exception) -> None:
        """No request is to be sent any more."""
        if not self._closed.done():
            self._closed.set_result(cause)

    async def unless_closed(self, waiting: Coroutine[Any, Any, None], is_brief: bool) -> None:
        """Wait, but raise the cause as soon as the account is closed. A brief wait is not worth watching."""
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

    def reserve(self, charge: Charge, call: "CallCharges") -> AbstractAsyncContextManager[None]:
        """Set the most aside while a request is open. Wait for it, if other calls may leave enough."""
        return self._reserve(charge, call) if self._budget.is_capped else nullcontext()

    @asynccontextmanager
    async def _reserve(self, charge: Charge, call: "CallCharges") -> AsyncIterator[None]:
        budget = self._budget

        def is_decided() -> bool:
            reserved = 0.0 if call in budget.reserved else math.fsum(budget.reserved.values())
            return charge.max_cost + reserved <= budget.left or not (budget.open or reserved)

        async with budget.settled:
            await budget.settled.wait_for(is_decided)
            if (max_cost := charge.max_cost) > budget.left:
                raise BudgetExhausted(max_cost)
            budget.reserved.pop(call, None)
            budget.left, budget.open = budget.left - max_cost, budget.open + 1
        try:
            yield
        finally:
            budget.left, budget.open = budget.left + max_cost - charge.max_cost, budget.open - 1
            budget.reserved[call] = max_cost
            await self._notify()

    async def settle(self, call: "CallCharges", reply: Reply | None) -> None:
        """Call as a call ends. Its reply shows how long the prompt of its lost requests really was."""
        if not self._budget.is_capped:
            return
        self._budget.reserved.pop(call, None)
        if reply and reply.prompt_tokens:
            held = sum(charge.max_cost for charge in call.charges)
            self._budget.left += held - sum(charge.max_cost for charge in call.charges_given(reply))
        await self._notify()

    async def _notify(self) -> None:
        async with self._budget.settled:
            self._budget.settled.notify_all()


@dataclass(eq=False)
class CallCharges:
    """The charges for all the requests of one call."""

    account: BudgetAccount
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
            unconfirmed_cost=sum(max(c.max_cost - (c.cost or 0), 0) for c in charges if not c.is_known),
        )

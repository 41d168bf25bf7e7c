"""What a request to one model costs, and the most that it can."""

import re
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from judgehouse.ingest.engines.server.arguments import ServerArguments
from judgehouse.ingest.settings import prices
from judgehouse.ingest.settings.models import ModelSettings
from judgehouse.ingest.settings.prices import Price, list_price, listed_context

HOST_SPREAD = 5
"""Under a cap, OpenRouter may use the hosts that charge up to so many times the price."""

_LARGEST_CONTEXT = 2_000_000
_THINKS_OUTSIDE_BUDGET = re.compile(r"grok-(?![12]|3(?!-mini))(?!.*non-reasoning)", re.IGNORECASE)
_SHORTEST_CACHED_PROMPT = 1024


class Pricing:
    def __init__(self, settings: ModelSettings) -> None:
        arguments = ServerArguments.of(settings) if settings.is_served else ServerArguments()
        self._own, self._provider, self._model = settings.price, settings.habits.prices, str(settings.model)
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
        if self._own or not self._provider:
            return self._own
        service_tier = service_tier or self._service_tier
        for model in filter(None, (served_model, self._model)):
            if price := list_price(self._provider, model, service_tier=service_tier):
                self._billed_as.add((model, service_tier))
                return price
        return None

    def most(self, prompt_tokens: int, budget: int) -> float:
        """For a body that went through `with_ceiling`. It is 0 without a price."""
        written = budget + self._unbudgeted_tokens
        costs = [price.for_prompt(prompt_tokens).most(prompt_tokens, written) for price in self._possible_prices()]
        return max(costs, default=0.0) * (HOST_SPREAD if self._has_hosts else 1)

    def expected(self, prompt_tokens: float, completion_tokens: float) -> float:
        """For a plan. OpenAI writes every long prompt to its cache unasked, and Anthropic does not."""
        if not (price := self.price()):
            return 0.0
        is_written = bool(self._provider) and "gpt-" in self._model and prompt_tokens >= _SHORTEST_CACHED_PROMPT
        rates = price.for_prompt(prompt_tokens)
        return rates.of(prompt_tokens, completion_tokens, 0, prompt_tokens if is_written and rates.cache_write else 0)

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
        if self._own:
            yield self._own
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

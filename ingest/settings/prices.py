"""What tokens cost: as the settings say, or as the provider lists it."""

from datetime import UTC, date, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from pydantic import ConfigDict, Field

from judgehouse.ingest.settings.section import Section

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

CACHE_WRITE_FACTOR = 1.25
"""What OpenAI and Anthropic charge for writing to the prompt cache, as a multiple of the input price."""

BATCH_FACTOR = 0.5
"""What a request in a batch costs, as a multiple of its usual price."""

_LISTED_AS = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cached_input": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
}


class Rates(Section):
    """Per million tokens, in any one currency."""

    model_config = ConfigDict(allow_inf_nan=False)

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached_input: float | None = Field(default=None, ge=0)
    cache_write: float | None = Field(default=None, ge=0)

    @property
    def cached(self) -> float:
        return self.input if self.cached_input is None else self.cached_input

    @property
    def written(self) -> float:
        return CACHE_WRITE_FACTOR * self.input if self.cache_write is None else self.cache_write

    def of(
        self, prompt_tokens: float, completion_tokens: float, cached_tokens: float = 0, cache_write_tokens: float = 0
    ) -> float:
        """The tokens that were read from the cache, or written to it, are among the prompt's."""
        plain = prompt_tokens - cached_tokens - cache_write_tokens
        prompt = plain * self.input + cached_tokens * self.cached + cache_write_tokens * self.written
        return (prompt + completion_tokens * self.output) / 1e6

    def most(self, prompt_tokens: float, completion_tokens: float) -> float:
        """Whatever the cache does with the prompt."""
        return (prompt_tokens * max(self.input, self.cached, self.written) + completion_tokens * self.output) / 1e6


class Tier(Rates):
    """The rates for every token of a request whose prompt has more than `over` tokens."""

    over: int = Field(gt=0)


class Price(Rates):
    """Its own rates are those of short prompts."""

    tiers: tuple[Tier, ...] | None = None
    since: date | None = None
    """Calls before this day, in UTC, keep the cost that they had. Without it, a user's price corrects them all."""

    def for_prompt(self, tokens: float) -> Rates:
        reached = [tier for tier in self.tiers or () if tokens > tier.over]
        return max(reached, key=lambda tier: tier.over) if reached else self


def now() -> datetime:
    return datetime.now(UTC)


def list_price(
    provider: str, model: str, moment: datetime | None = None, service_tier: str | None = None
) -> Price | None:
    """Return a provider's list price.

    In US dollars, now or at that moment, from the data that genai-prices ships with. Nothing is fetched.
    """
    return _list_price(provider, model, (moment or now()).replace(second=0, microsecond=0), service_tier)


def listed_context(provider: str, model: str) -> int | None:
    listing = _look_up(provider, model, now(), None)
    return listing.model.context_window if listing else None


@lru_cache(maxsize=1024)
def _list_price(provider: str, model: str, minute: datetime, service_tier: str | None) -> Price | None:
    if not (listing := _look_up(provider, model, minute, service_tier)):
        return None
    listed = {ours: getattr(listing.model_price, theirs) for ours, theirs in _LISTED_AS.items()}
    starts = sorted({tier.start for rate in listed.values() for tier in getattr(rate, "tiers", ())} - {0})
    tiers = tuple(Tier(over=start, **_rates(listed, start + 1)) for start in starts)
    return Price(tiers=tiers or None, **_rates(listed, 1))


def _look_up(provider: str, model: str, moment: datetime, service_tier: str | None) -> "PriceCalculation | None":
    from genai_prices import Usage, calc_price

    context = {"service_tier": service_tier} if service_tier else None
    try:
        return calc_price(Usage(), model, provider_id=provider, genai_request_timestamp=moment, price_context=context)
    except LookupError:
        return None


def _rates(listed: dict[str, Any], prompt_tokens: int) -> dict[str, Any]:
    """Where the list has no rate for the cache, its tokens are ordinary input."""
    rates = {}
    for name, rate in listed.items():
        if hasattr(rate, "tiers"):
            rates[name] = float([rate.base, *(tier.price for tier in rate.tiers if prompt_tokens > tier.start)][-1])
        elif rate is not None:
            rates[name] = float(rate)
    return dict.fromkeys(listed, rates.get("input", 0.0)) | {"output": 0.0} | rates

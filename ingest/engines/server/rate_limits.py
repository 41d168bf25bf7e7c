"""One limit for all requests to a server: the one that the settings give, or the one that its refusals show."""

import asyncio
import math
from time import monotonic
from weakref import WeakValueDictionary

from judgehouse.ingest.settings.models import ModelSettings

LONGEST_BACKOFF_SECONDS = 30
_REFUSALS_BY_CHANCE = 2
"""So few only pause us. They say little about a limit."""
_FIRST_RATE = 64
_LONG_ROUND = 20


class RateLimiter:
    """Spaces out the requests to one server. A refusal pauses them all, and ends a round.

    The next round starts below the rate that was refused, far below if that came soon, but never much below what
    has got through before. It then speeds up, slowly at first, in case the limit has risen.
    """

    def __init__(self, settings: ModelSettings, backoff: float) -> None:
        self._request_gap = 60 / (settings.requests_per_minute or math.inf)
        self._token_gap = 60 / (settings.tokens_per_minute or math.inf)
        self._backoff, self._queue = backoff, asyncio.Lock()
        self._first_rate, self._proven, self._rounds, self._refusals = math.inf, 0.0, 0, 0
        self._began: float | None = None
        self._next, self._taken, self._is_paused = 0.0, 0, False
        self.failed_pauses = 0
        """How many in a row were followed by nothing but refusals."""

    @property
    def _rate(self) -> float:
        """Requests a second."""
        return self._first_rate * (1 + (self._taken / 100) ** 3)

    @property
    def is_free(self) -> bool:
        """Whether a request could go at once."""
        return not self._queue.locked() and self._next <= monotonic()

    async def acquire(self, tokens: float) -> None:
        """Wait until a request of about this size may be sent."""
        async with self._queue:
            while (wait := self._next - monotonic()) > 0:
                await asyncio.sleep(wait)
            if self._is_paused:
                self._resume()
            self._began = self._began or monotonic()
            self._next = monotonic() + max(1 / self._rate, self._request_gap, tokens * self._token_gap)
            self._taken += 1

    def refused(self, wait: float) -> None:
        backoff = min(self._backoff * 2**self.failed_pauses, LONGEST_BACKOFF_SECONDS)
        self._next = max(self._next, monotonic() + max(wait, backoff))
        self._taken, self._refusals, self._is_paused = max(self._taken - 1, 0), self._refusals + 1, True

    def _resume(self) -> None:
        self._is_paused = False
        self.failed_pauses = 0 if self._taken else self.failed_pauses + 1
        if not (self._taken and self._began):
            return
        through = self._taken / (monotonic() - self._began)
        # The first round may have spent an allowance that the server had saved up.
        self._proven = through if self._rounds < 2 else max(through, 0.99 * self._proven)
        if self._refusals > _REFUSALS_BY_CHANCE:
            refused = self._rate if self._rate < math.inf else max(through, _FIRST_RATE * (self._taken < _LONG_ROUND))
            self._first_rate = max(0.9 * self._proven, refused * (0.8 if self._taken >= _LONG_ROUND else 0.5))
        self._rounds, self._taken, self._began = self._rounds + 1, 0, None


_IN_USE = WeakValueDictionary[object, RateLimiter]()


def rate_limiter_for(url: str, settings: ModelSettings, backoff: float) -> RateLimiter:
    """Models that have the same address, key and stated limits share a limiter, for as long as any of them is open."""
    limits = settings.api_key_env, settings.requests_per_minute, settings.tokens_per_minute, backoff
    return _IN_USE.setdefault((asyncio.get_running_loop(), url, *limits), RateLimiter(settings, backoff))

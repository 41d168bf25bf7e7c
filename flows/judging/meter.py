"""What one command has spent, and the caps on it."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from judgehouse.ingest.engines import Reply, Request
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.settings.models import Price

_FRAMING_TOKENS = 16
"""More than a chat template adds to a message, or than a label written as text takes."""


class CapReached(Exception):
    """The next call could pass a cap. All that was answered is saved."""


@dataclass
class Meter:
    max_calls: int | None = None
    max_cost: float | None = None
    made: Counter[str] = field(default_factory=Counter)
    """The calls that were made, by finish reason."""
    cost: float = 0.0
    last_error: str | None = None

    @property
    def calls(self) -> int:
        return self.made.total()

    @property
    def failed_calls(self) -> str | None:
        """A message, if any call failed."""
        if not self.made["error"]:
            return None
        return f"{self.made['error']:,} calls failed, the last with: {self.last_error}\nRun again to retry them."

    def check_not_all_failed(self, made_before: Counter[str]) -> None:
        if set(made := self.made - made_before) == {"error"}:
            raise EngineError(f"stopped, as {made.total():,} calls in a row failed: {self.last_error}")

    def batch_size(self, wanted: int, items_done: int) -> int:
        """Shrink batches as a cap comes near, so that it cuts one item short and not a whole batch."""
        if self.max_calls is None and self.max_cost is None:
            return wanted
        used = max(self.calls / (self.max_calls or math.inf), self.cost / (self.max_cost or math.inf))
        return max(1, min(wanted, int(items_done * (1 - used) / used / 2))) if used else 1

    def affordable(self, requests: Sequence[Request], price: Price | None, thought_tokens: int) -> int:
        """Return how many of the first requests surely fit. Raises CapReached if not even one does."""
        count = len(requests) if self.max_calls is None else min(len(requests), self.max_calls - self.calls)
        if count <= 0:
            raise CapReached(f"Stopped at the cap of {self.max_calls:,} calls.")
        if self.max_cost is None or price is None:
            return count
        left = self.max_cost - self.cost
        for index, request in enumerate(requests[:count]):
            left -= _most_cost(request, price) + thought_tokens * price.output / 1e6
            if left < 0 and index:
                return index
            if left < 0:
                raise CapReached(f"Stopped at the cost cap of {self.max_cost:g}, having spent {self.cost:.4g}.")
        return count

    def spend(self, request: Request, reply: Reply, price: Price | None) -> None:
        self.made[reply.finish_reason] += 1
        if reply.finish_reason == "error":
            self.last_error = reply.error
        if price and reply.prompt_tokens is not None and reply.completion_tokens is not None:
            self.cost += price.of(reply.prompt_tokens, reply.completion_tokens)
        elif price and reply.finish_reason in ("stop", "length"):
            self.cost += _most_cost(request, price)


def _most_cost(request: Request, price: Price) -> float:
    """No token is shorter than a byte."""
    prompt = sum(len(message["content"].encode()) + _FRAMING_TOKENS for message in request.chat)
    return price.of(prompt, max(request.max_tokens, _FRAMING_TOKENS))

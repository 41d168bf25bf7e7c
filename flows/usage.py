"""What one command has spent, and the caps on it."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from judgehouse.ingest.engines import Reply, Request
from judgehouse.ingest.engines.base import UNPAID


class CapReached(Exception):
    """The next call could pass a cap. All that was answered is saved."""


@dataclass
class UsageTracker:
    """The calls and cost of one command, against its caps."""

    max_calls: int | None = None
    max_cost: float | None = None
    made: Counter[str] = field(default_factory=Counter)
    """The calls that were made, by finish reason."""
    cost: float = 0.0
    unconfirmed_cost: float = 0.0
    """How much more the requests that got no answer may be billed."""
    last_error: str | None = None
    bills: dict[str, list[float]] | None = None
    """If given, it gets the cost of each call, by the texts that it was made for."""
    refusals: dict[str, Reply] = field(default_factory=dict)
    """By call, the replies of a kind that the command retries, but for errors. To ask again would only pay again."""

    @property
    def calls(self) -> int:
        return self.made.total()

    @property
    def failed_calls(self) -> str | None:
        """A message, if any call failed."""
        if not self.made["error"]:
            return None
        return f"{self.made['error']:,} calls failed, the last with: {self.last_error}\nRun again to retry them."

    @property
    def money_left(self) -> float:
        return math.inf if self.max_cost is None else self.max_cost - self.cost - self.unconfirmed_cost

    def out_of_money(self, most: float) -> CapReached:
        """`most` is what the next call could cost."""
        spent = f"having spent {self.cost:.4g}"
        if self.unconfirmed_cost:
            spent += f", and up to {self.unconfirmed_cost:.4g} more on requests that got no reply"
        reason = f"Stopped at the cost cap of {self.max_cost:g}, {spent}: the next call could cost up to {most:.4g}."
        return CapReached(f"{reason} {'Run again' if self.calls else 'Raise the cap'} to go on.")

    @property
    def is_cost_unknown(self) -> bool:
        """Whether there is a cap on cost, and no call yet to say what one costs."""
        return self.max_cost is not None and not self.calls

    def has_room(self, calls: float) -> bool:
        """Whether so many more calls are likely to stay under the caps."""
        if self.max_calls is not None and self.calls + calls > self.max_calls:
            return False
        return not self.calls or calls * self.cost / self.calls <= self.money_left

    def affordable(self, requests: Sequence[Request], most_cost: Callable[[Request], float], open_calls: int) -> int:
        """Return how many of the first requests surely fit. Raises CapReached if none does, and no call is open."""
        count = (
            len(requests) if self.max_calls is None else min(len(requests), self.max_calls - self.calls - open_calls)
        )
        if count <= 0 and not open_calls:
            raise CapReached(f"Stopped at the cap of {self.max_calls:,} calls. Run again to go on.")
        if self.max_cost is None:
            return count
        left = self.money_left
        for index, request in enumerate(requests[:count]):
            left -= (most := most_cost(request))
            if most and left < 0:
                if index:
                    return index
                raise self.out_of_money(most)
        return count

    def spend(self, request: Request, reply: Reply) -> None:
        self.cost += (cost := reply.cost or 0.0)
        self.unconfirmed_cost += reply.unconfirmed_cost
        if self.bills is not None:
            self.bills.setdefault(request.group, []).append(cost)
        if reply.error != UNPAID:
            self.made[reply.finish_reason] += 1
            self.last_error = reply.error if reply.finish_reason == "error" else self.last_error

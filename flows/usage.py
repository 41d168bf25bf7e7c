"""What one command has spent, and the caps on it."""

import math
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from judgehouse.ingest.engines import Reply, Request
from judgehouse.ingest.engines.base import UNPAID
from judgehouse.ingest.errors import EngineError, counted
from judgehouse.ingest.store.database import now


class CapReached(Exception):
    """The next call could pass a cap. All that was answered is saved."""

    meanwhile: str | None = None
    """What to say instead, if anything, where a run that waits for its batches goes on once they end."""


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
    """By call, the failed replies that the command is not to ask for again. It does retry an error outside a batch."""
    started_at: datetime = field(default_factory=now)
    submitted: int = 0
    collected: int = 0
    """The requests that it has put in batches, and those of its calls that came from any."""
    pending_cost: float = 0.0
    """The most that the open batches can cost."""
    halts: dict[str, EngineError] = field(default_factory=dict)
    """By model, why it submits no more batches."""
    has_last_batch: bool = False
    """Whether the rest cannot fit under the cap. Ever smaller batches would then take a day each, to no end."""

    @property
    def calls(self) -> int:
        return self.made.total()

    @property
    def failed_calls(self) -> str | None:
        """A message, if any call failed."""
        if not self.made["error"]:
            return None
        return (
            f"{counted(self.made['error'], 'call')} failed, the last with: {self.last_error}\nRun again to retry them."
        )

    @property
    def money_left(self) -> float:
        held = self.unconfirmed_cost + self.pending_cost
        return math.inf if self.max_cost is None else self.max_cost - self.cost - held

    @property
    def calls_left(self) -> float:
        """A request in a batch counts for the command that submits it."""
        return math.inf if self.max_calls is None else self.max_calls - self.calls + self.collected - self.submitted

    def rest(self) -> "UsageTracker":
        """Return one for a later step of the command, which may spend what is left."""
        is_begun = self.max_cost is not None and self.money_left < self.max_cost
        return UsageTracker(max_cost=max(self.money_left, sys.float_info.min) if is_begun else self.max_cost)

    def out_of_calls(self) -> CapReached:
        return CapReached(f"Stopped at the cap of {counted(self.max_calls or 0, 'call')}. Run again to go on.")

    def out_of_money(self, most: float) -> CapReached:
        """`most` is what the next call could cost."""
        spent = f"having spent {self.cost:.4g}"
        if self.unconfirmed_cost:
            spent += f", and up to {self.unconfirmed_cost:.4g} more on requests that got no reply"
        if self.pending_cost:
            spent += f", with up to {self.pending_cost:.4g} more in open batches"
        reason = f"Stopped at the cost cap of {self.max_cost:g}, {spent}: the next call could cost up to {most:.4g}."
        return CapReached(f"{reason} {'Run again' if self.calls or self.pending_cost else 'Raise the cap'} to go on.")

    @property
    def is_cost_unknown(self) -> bool:
        """Whether there is a cap on cost, and no call yet to say what one costs."""
        return self.max_cost is not None and not self.calls

    def has_room(self, calls: float) -> bool:
        """Whether so many more calls are likely to stay under the caps."""
        if calls > self.calls_left:
            return False
        return not self.calls or calls * self.cost / self.calls <= self.money_left

    def affordable(self, requests: Sequence[Request], most_cost: Callable[[Request], float], open_calls: int) -> int:
        """Return how many of the first requests surely fit. Raises CapReached if none does, and no call is open."""
        count = int(min(len(requests), self.calls_left - open_calls))
        if count <= 0 and not open_calls:
            raise self.out_of_calls()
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

    def collect(self, call_id: str, request: Request, reply: Reply) -> None:
        """Count a call that a batch has finished."""
        self.spend(request, reply)
        self.collected += 1
        if reply.finish_reason not in ("stop", "length"):
            self.refusals[call_id] = reply

    def spend(self, request: Request, reply: Reply) -> None:
        self.cost += (cost := reply.cost or 0.0)
        self.unconfirmed_cost += reply.unconfirmed_cost
        if self.bills is not None:
            self.bills.setdefault(request.group, []).append(cost)
        if reply.error != UNPAID:
            self.made[reply.finish_reason] += 1
            self.last_error = reply.error if reply.finish_reason == "error" else self.last_error

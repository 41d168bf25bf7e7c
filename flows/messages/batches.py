"""What is said of batches."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from judgehouse.flows.messages.phrases import Stale, amount
from judgehouse.ingest.errors import counted

if TYPE_CHECKING:
    from judgehouse.ingest.store.batches import Batch

_COLLECT = "`judgehouse run --wait`"


class Pending(Stale):
    """Verdicts wait for a batch."""

    @classmethod
    def of(cls, items: int) -> "Pending":
        return cls(f"the verdicts on {counted(items, 'item')} wait for a batch")

    @property
    def sentence(self) -> str:
        return f"It is too early to tell: {self.reason}."

    def step(self, usual: str) -> str:
        return f"collect them with {_COLLECT}, and ask again."


def submitted(batch: "Batch") -> str:
    return f"{batch.judge}: submitted a batch of {counted(batch.requests, 'request')}{_at_most([batch])}."


def collected(batch: "Batch") -> str:
    if batch.status == "completed" and batch.answered == batch.requests:
        return f"{batch.judge}: collected a batch of {counted(batch.requests, 'answer')}."
    kept = f"{batch.answered:,} of its {batch.requests:,} requests came back"
    return f"{batch.judge}: a batch has ended as {batch.status}. {kept}.{_cause(batch)}"


def why_not_again(batch: "Batch") -> str | None:
    """Say why this command is not to submit what a batch left undone, if it is not.

    A full queue is no reason, as the next batch is smaller, unless there is no smaller one.
    """
    from judgehouse.ingest.store.batches import QUEUE_IS_FULL

    if (batch.message or "").startswith(QUEUE_IS_FULL) and batch.queued_tokens * batch.requests > batch.tokens:
        return None
    if batch.answered == batch.requests or (batch.answered and batch.status in ("completed", "expired")):
        return None
    return f"its batch {batch.provider_id} ended as {batch.status}.{_cause(batch)} Run again to submit the rest."


def still_open(batches: Sequence["Batch"]) -> str:
    count, requests = len(batches), sum(batch.requests for batch in batches)
    start = "A batch is open" if count == 1 else f"{count:,} batches are open"
    return f"{start}, with {counted(requests, 'request')}{_at_most(batches)}."


def to_collect(batches: Sequence["Batch"]) -> str:
    return f"{still_open(batches)} A later run collects the answers, and {_COLLECT} waits for them."


def waiting(batches: Sequence["Batch"]) -> str:
    return f"{still_open(batches)} Waiting, for up to a day. After Ctrl-C, the same command goes on from here."


def in_rounds(cap_for_one: float) -> str:
    return (
        "Under this cap the requests go in several rounds, as each is held at the most that it can cost. "
        f"A cap of {amount(1.01 * cap_for_one, 'cost')} would send them at once."
    )


def orphaned(batch: "Batch") -> str:
    return (
        f"A batch of {batch.requests:,} requests is open for {batch.judge}, and no judge has that model and its "
        "arguments any more. It is paid for all the same. To collect it, restore them."
    )


def unknown(batch: "Batch", until: datetime | None) -> str:
    start = f"The provider does not know the batch {batch.provider_id or batch.batch_id}."
    if not until:
        return f"{start} It is given up, and its {batch.requests:,} requests are asked again."
    return f"{start} If the key or the address has changed, restore it. It is given up at {until:%Y-%m-%d %H:%M} UTC."


def _at_most(batches: Sequence["Batch"]) -> str:
    costs = [batch.max_cost for batch in batches if batch.max_cost is not None]
    return f", at a cost of at most {amount(sum(costs), 'cost')}" if len(costs) == len(batches) else ""


def _cause(batch: "Batch") -> str:
    return f" The provider says: {batch.message.rstrip('.')}." if batch.message else ""

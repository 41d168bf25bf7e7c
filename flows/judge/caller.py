"""Answers requests from the store where it can, and from a model where it must."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self, cast

from judgehouse.flows.judge.backends import Backend
from judgehouse.flows.judge.meter import Meter
from judgehouse.flows.judge.sender import Call, Sender
from judgehouse.ingest.engines import Reply, Request
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.store.calls import CallLog, Ledger

FAILED = Reply("", "error")


@dataclass(eq=False)
class _Round:
    """Requests whose replies are wanted together."""

    backend: Backend
    requests: Sequence[Request]
    ids: list[str]
    rank: int
    then: Callable[[list[str], list[Reply]], None]
    replies: list[Reply | None]
    missing: int


class Caller:
    """Use it once, in a `with` block, at whose end every reply is saved. Equal requests are one call.

    Stored calls that finished for a reason in `retry` are made again. Only an error is retried twice by one meter.
    """

    def __init__(self, ledger: Ledger, meter: Meter, retry: Collection[str]) -> None:
        self.meter, self.log, self._ledger, self._retry = meter, CallLog(ledger), ledger, retry
        self._sender = Sender(self.log, meter, self._settle)
        self._unlooked: list[tuple[_Round, int]] = []
        self._waiting: dict[str, list[tuple[_Round, int]]] = {}
        self.asked, self.unanswered = Counter[frozenset[str]](), Counter[frozenset[str]]()
        """How many requests, by their models' places."""
        self.failures: dict[Backend, EngineError] = {}
        """Why these models have left requests unanswered for good."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._sender.close()
        finally:
            self.log.close()

    def ask(
        self, backend: Backend, requests: Sequence[Request], rank: int, then: Callable[[list[str], list[Reply]], None]
    ) -> None:
        """A later `step` gives `then` the calls' ids and replies. A lower rank is sent sooner."""
        if not (count := len(requests)):
            return then([], [])
        ids = [request.call_id(backend.model) for request in requests]
        asked = _Round(backend, requests, ids, rank, then, [None] * count, count)
        self._unlooked += [(asked, index) for index in range(count)]
        self.asked[backend.places] += count
        self.unanswered[backend.places] += count
        return None

    def step(self) -> None:
        """Answer some of what was asked, waiting if need be. Raises CapReached."""
        before, has_found = self.unanswered.total(), False
        while self._unlooked:
            has_found |= self._look_up()
        self._sender.send(may_wait=bool(before) and not has_found)

    def answer(self, backend: Backend, requests: Sequence[Request], advance: Callable[[], None]) -> list[Reply]:
        """Wait for the replies to one batch. Raises EngineError if the model stops working."""
        answers: dict[int, Reply] = {}

        def then(index: int, _: list[str], replies: list[Reply]) -> None:
            (answers[index],) = replies
            advance()

        for index, request in enumerate(requests):
            self.ask(backend, [request], 0, partial(then, index))
        while len(answers) < len(requests):
            self.step()
            if backend in self.failures:
                raise self.failures[backend]
        return [answers[index] for index in range(len(requests))]

    def is_done_with(self, backend: Backend) -> bool:
        """Whether it has no call open."""
        return not self._sender.open[backend]

    def give_up_on(self, backend: Backend, reason: EngineError) -> None:
        self._sender.halts[backend] = self.failures[backend] = reason

    def _look_up(self) -> bool:
        """Return whether any reply was found. One that has just come may not be in the store yet."""
        unlooked, self._unlooked = self._unlooked, []
        ids = {asked.ids[index] for asked, index in unlooked} - self._waiting.keys()
        found = {call_id: self.meter.refusals[call_id] for call_id in ids & self.meter.refusals.keys()}
        found |= self.log.unsaved(ids, self._retry)
        found |= self._ledger.replies(list(ids - found.keys()), self._retry)
        for asked, index in unlooked:
            if reply := found.get(call_id := asked.ids[index]):
                self._fill(asked, index, reply)
            elif call_id in self._waiting:
                self._waiting[call_id].append((asked, index))
            else:
                self._waiting[call_id] = [(asked, index)]
                self._make(Call(asked.backend, asked.requests[index], call_id, asked.rank))
        return len(ids) > len(ids & self._waiting.keys())

    def _make(self, call: Call) -> None:
        self._sender.unsent[call.backend].append(call)

    def _settle(self, call: Call, outcome: Reply | EngineError) -> None:
        if isinstance(outcome, Reply) and outcome.finish_reason in self._retry and outcome.finish_reason != "error":
            self.meter.refusals[call.call_id] = outcome
        for asked, index in self._waiting.pop(call.call_id):
            if isinstance(outcome, Reply):
                self._fill(asked, index, outcome)
            elif asked.backend is call.backend:
                self.failures.setdefault(call.backend, outcome)
                self.unanswered[call.backend.places] -= 1
            else:
                # Another judge has the same model, and may still work.
                self._unlooked.append((asked, index))

    def _fill(self, asked: _Round, index: int, reply: Reply) -> None:
        asked.replies[index], asked.missing = reply, asked.missing - 1
        self.unanswered[asked.backend.places] -= 1
        if not asked.missing:
            asked.then(asked.ids, cast(list[Reply], asked.replies))


class Recaller(Caller):
    """Makes no call: a request that is not stored has failed."""

    def _make(self, call: Call) -> None:
        self._settle(call, FAILED)


class ForgivingCaller(Caller):
    """Once a call has failed, a model that stops working fails the other requests too, and raises nothing."""

    def _settle(self, call: Call, outcome: Reply | EngineError) -> None:
        super()._settle(call, FAILED if isinstance(outcome, EngineError) and self.meter.failed_calls else outcome)

"""Answers requests from the store where it can, and from a model where it must."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from queue import Empty, SimpleQueue
from typing import NamedTuple, Self, cast

from duckdb import DuckDBPyConnection

from judgehouse.flows.judge.backends import Backend, easy_requests
from judgehouse.flows.session import Session
from judgehouse.flows.usage import UsageTracker
from judgehouse.ingest.engines import Engine, Reply, Request
from judgehouse.ingest.engines.base import FAILURES_IN_A_ROW, UNPAID
from judgehouse.ingest.engines.server.costs import BudgetExhausted
from judgehouse.ingest.engines.server.dispatcher import AsyncEngine, Dispatcher, QueuedRequest
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.settings.prices import Price
from judgehouse.ingest.store.calls import CallLog, Ledger, StoreLedger

GATHER_SECONDS = 0.25
"""While servers have plenty to do, replies are gathered for so long: a look in the store costs as much for one."""


class Call(NamedTuple):
    backend: Backend
    request: Request
    call_id: str
    rank: int
    is_canary: bool = False
    """After a row of failures, an easy pair shows whether the fault is the judge's or the items'."""


class Sender:
    """Tells `settle` of each call's reply, or of why it cannot be made."""

    def __init__(
        self, log: CallLog, tracker: UsageTracker, settle: Callable[[Call, Reply | EngineError], None]
    ) -> None:
        self._log, self._tracker, self._settle = log, tracker, settle
        self.unsent: dict[Backend, list[Call]] = defaultdict(list)
        self.halts: dict[Backend, EngineError] = {}
        """Told only once another call is needed, so that what was answered in full still counts."""
        self.open, self._inbox = Counter[Backend](), SimpleQueue[tuple[Call, Reply | None]]()
        self._dispatcher, self._calls_before = Dispatcher(), 0
        self._stop: Exception | None = None

    def send(self, may_wait: bool) -> None:
        """Send what can go, and settle what has come. Raises CapReached once nothing is open and nothing can go."""
        if halted := [backend for backend in self.unsent if backend in self.halts and not self.open[backend]]:
            return self._drop(halted[0])
        if not self.open.total():
            if not (may_wait and self.unsent):
                return None
            self._count_the_money()
        served = [backend for backend in self.unsent if not backend.is_local]
        for backend in served:
            self._send_to(backend)
        if self.open.total():
            self._gather(may_wait and self.halts.keys().isdisjoint(b for b in served if not self.open[b]))
        elif not served:
            self._send_to(max(self.unsent, key=lambda backend: bool(backend.batch_items)))
        return None

    def close(self) -> None:
        """Replies that were logged and not yet settled are paid for all the same."""
        if self.open.total():
            self._dispatcher.close()
        while not self._inbox.empty():
            call, reply = self._inbox.get()
            if reply:
                self._tracker.spend(call.request, reply)

    def _count_the_money(self) -> None:
        """A dispatcher counts a lost request for the most that it can cost, and the tracker may know better."""
        if isinstance(self._stop, BudgetExhausted) and self._tracker.calls == self._calls_before:
            raise self._tracker.out_of_money(self._stop.max_cost)
        self._dispatcher, self._calls_before, self._stop = (
            Dispatcher(self._tracker.money_left),
            self._tracker.calls,
            None,
        )

    def _drop(self, backend: Backend) -> None:
        backend.failures = 0
        for call in self.unsent.pop(backend):
            self._settle(call, self.halts[backend])

    def _send_to(self, backend: Backend) -> None:
        is_in_doubt = backend.failures >= FAILURES_IN_A_ROW
        if self._stop or backend in self.halts or (is_in_doubt and self.open[backend]):
            return
        calls = [_canary(backend)] if is_in_doubt else sorted(self.unsent[backend], key=lambda call: call.rank)
        price = backend.settings.tariff if backend.is_local else None
        thought = cast(int, backend.model.options.get("thinking_tokens", 0))
        if not (count := self._tracker.affordable([call.request for call in calls], price, thought, self.open.total())):
            return
        try:
            engine = backend.load()
            self._log.begin()
            if not isinstance(engine, AsyncEngine):
                last_rank = sorted({call.rank for call in calls})[: engine.batch_items][-1]
                count = sum(call.rank <= last_rank for call in calls[:count])
            if not is_in_doubt:
                del self.unsent[backend]
                self.unsent |= {backend: calls[count:]} if calls[count:] else {}
            self._make(backend, engine, calls[:count])
        except EngineError as halt:
            self.halts[backend] = halt

    def _make(self, backend: Backend, engine: Engine, calls: list[Call]) -> None:
        if isinstance(engine, AsyncEngine):
            self.open[backend] += len(calls)
            orders = [
                QueuedRequest(c.rank, c.request, partial(self._is_wanted, c), partial(self._deliver, c)) for c in calls
            ]
            return self._dispatcher.submit(engine, orders)
        unanswered = dict(enumerate(calls))
        try:
            with closing(engine.answer([call.request for call in calls], self._tracker.money_left)) as replies:
                for position, unpriced in replies:
                    self._keep(call := unanswered.pop(position), reply := _priced(unpriced, backend.settings.tariff))
                    self._take(call, reply)
        finally:
            for call in unanswered.values():
                self._take(call, None)
        return None

    def _is_wanted(self, call: Call) -> bool:
        is_trusted = call.is_canary or call.backend.failures < FAILURES_IN_A_ROW
        return is_trusted and not self._stop and call.backend not in self.halts

    def _deliver(self, call: Call, reply: Reply | None, stop: Exception | None) -> None:
        try:
            if reply:
                self._keep(call, reply)
        except Exception as unsaved:
            stop = unsaved
        if isinstance(stop, EngineError):
            self.halts.setdefault(call.backend, stop)
        elif stop and not (self._stop and isinstance(stop, BudgetExhausted)):
            self._stop = stop
        self._inbox.put((call, reply))

    def _keep(self, call: Call, reply: Reply) -> None:
        self._log.add(call.call_id, call.backend.model, call.request, reply)
        if reply.error != UNPAID:
            call.backend.failures = call.backend.failures + 1 if reply.finish_reason == "error" else 0

    def _gather(self, may_wait: bool) -> None:
        deadline = None if may_wait else 0.0
        with suppress(Empty):
            while self.open.total():
                call, reply = self._inbox.get(timeout=deadline and max(deadline - time.monotonic(), 0))
                self.open[call.backend] -= 1
                if self._stop and not isinstance(self._stop, BudgetExhausted):
                    raise self._stop
                self._take(call, reply)
                if self.open[call.backend] < call.backend.ahead:
                    deadline = 0.0
                elif deadline is None:
                    deadline = time.monotonic() + GATHER_SECONDS

    def _take(self, call: Call, reply: Reply | None) -> None:
        if reply:
            self._tracker.spend(call.request, reply)
        if not reply or reply.error == UNPAID:
            if not call.is_canary:
                self.unsent[call.backend].append(call)
        elif not call.is_canary:
            self._settle(call, reply)
        elif reply.finish_reason == "error":
            said = f"stopped, as {call.backend.failures:,} calls in a row failed: {reply.error}"
            self.halts.setdefault(call.backend, EngineError(said))


def _priced(reply: Reply, price: Price | None) -> Reply:
    """A server's engine does this itself, as one call may take it several requests."""
    if not price:
        return reply
    prompt = reply.prompt_tokens or 0
    return replace(reply, cost=price.for_prompt(prompt).of(prompt, reply.completion_tokens or 0))


def _canary(backend: Backend) -> Call:
    _, request = easy_requests()[0]
    return Call(backend, request, request.call_id(backend.model), 0, is_canary=True)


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

    Stored calls that finished for a reason in `retry` are made again. Only an error is retried twice by one tracker.
    """

    def __init__(self, ledger: Ledger, tracker: UsageTracker, retry: Collection[str]) -> None:
        self.tracker, self.log, self._ledger, self._retry = tracker, CallLog(ledger), ledger, retry
        self._sender = Sender(self.log, tracker, self._settle)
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
        found = {call_id: self.tracker.refusals[call_id] for call_id in ids & self.tracker.refusals.keys()}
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
            self.tracker.refusals[call.call_id] = outcome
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


class CacheOnlyCaller(Caller):
    """Makes no call: a request that is not stored has failed."""

    def _make(self, call: Call) -> None:
        self._settle(call, FAILED)


class LenientCaller(Caller):
    """Once a call has failed, a model that stops working fails the other requests too, and raises nothing."""

    def _settle(self, call: Call, outcome: Reply | EngineError) -> None:
        super()._settle(call, FAILED if isinstance(outcome, EngineError) and self.tracker.failed_calls else outcome)


def open_caller(
    session: Session, db: DuckDBPyConnection, retry: Collection[str] = ("error",), ledger: Ledger | None = None
) -> Caller:
    """A caller for a command that holds the store. From here on, no other command waits for this one."""
    session.store.begin_calls()
    return Caller(ledger or StoreLedger(db, session.run), session.tracker, retry)

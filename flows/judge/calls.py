"""Gets the reply to a request: from the store where it can, and from a model where it must.

`Caller` looks requests up, many at a time, and makes equal ones one call. `Sender` makes the calls within the caps,
logs each reply as it comes, and stops a model that does not work. Servers get their calls at once, and answer in the
event loop's thread. A local model gets a batch, in the caller's thread, once no server has a call open.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Coroutine, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, Self, TypeVar

from duckdb import DuckDBPyConnection

from judgehouse.flows.judge.backends import Backend
from judgehouse.flows.judge.batches import Deferred, ProviderBatches
from judgehouse.flows.judge.coroutines import Future, gather, start
from judgehouse.flows.session import Session
from judgehouse.flows.usage import UsageTracker
from judgehouse.ingest.engines import Engine, Reply, Request
from judgehouse.ingest.engines.base import FAILURES_IN_A_ROW, UNPAID
from judgehouse.ingest.engines.server.costs import BudgetExhausted
from judgehouse.ingest.engines.server.dispatcher import AsyncEngine, Dispatcher, QueuedRequest
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.settings.prices import Price
from judgehouse.ingest.store.calls import CallLog, Ledger, StoreLedger

T = TypeVar("T")

FAILED = Reply("", "error")

GATHER_SECONDS = 0.25
"""While servers have plenty to do, replies are gathered for so long: a look in the store costs as much for one."""


class Call(NamedTuple):
    backend: Backend
    request: Request
    call_id: str
    rank: int
    """A lower rank is sent sooner."""
    is_canary: bool = False
    """After a row of failures, an easy pair shows whether the fault is the judge's or the items'."""

    @classmethod
    def of(cls, backend: Backend, request: Request, rank: int = 0) -> Self:
        return cls(backend, request, request.call_id(backend.model), rank)


class Caller:
    """Answers the requests of coroutines, which go on during `step`.

    Use it once, in a `with` block, at whose end every reply is saved. Stored calls that finished for a reason in
    `retry` are made again. Only an error is retried twice by one command. Without `batches`, every call is made now.
    """

    def __init__(
        self, ledger: Ledger, tracker: UsageTracker, retry: Collection[str], batches: ProviderBatches | None = None
    ) -> None:
        self._batches = batches
        self.tracker, self.log, self._ledger, self._retry = tracker, CallLog(ledger), ledger, retry
        self._sender = Sender(self.log, tracker)
        self._open: dict[str, Future[Reply | None] | None] = {}
        """The calls being looked up or made. Equal requests await a future, which gives None if the model stops."""
        self._unsearched: list[str] = []
        self._stored: Future[dict[str, Reply]] = Future()
        """What the next look in the store will find of the `_unsearched` calls."""
        self._end_of_step: Future[None] | None = None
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

    async def reply_to(self, call: Call) -> Reply:
        """Raises EngineError if the model has stopped, or Deferred."""
        call_id, places = call.call_id, call.backend.places
        self.asked[places] += 1
        self.unanswered[places] += 1
        outcome: Reply | EngineError | None = None
        # If the model of an equal call stops, this may be another judge that has the same one, and still works.
        while not outcome and call_id in self._open:
            equal = self._open[call_id] = self._open[call_id] or Future()
            outcome = await equal
        if not outcome:
            self._open[call_id] = None
            self._unsearched.append(call_id)
            outcome = (await self._stored).get(call_id) or await self._make(call)
            if waiting := self._open.pop(call_id):
                waiting.set(outcome if isinstance(outcome, Reply) else None)
        self.unanswered[places] -= 1
        if isinstance(outcome, EngineError):
            self.give_up_on(call.backend, outcome)
            raise outcome.with_traceback(None)
        return outcome

    def end_of_step(self) -> Future[None]:
        """Await it to go on once this step's replies are all read, as for work that is cheaper for many items."""
        self._end_of_step = self._end_of_step or Future()
        return self._end_of_step

    def step(self) -> None:
        """Answer some of what was asked, waiting if need be. Raises CapReached."""
        has_requests, has_found = bool(self.unanswered.total()), False
        while self._unsearched:
            has_found |= self._look_up()
        self._sender.step(may_wait=has_requests and not has_found)
        # Open calls have been promised the money that is left.
        if self._batches and self._batches.is_full and not (self.tracker.max_cost and self._sender.open.total()):
            self._batches.submit()
        while paused := self._end_of_step:
            self._end_of_step = None
            paused.set(None)

    def answer(self, backend: Backend, requests: Sequence[Request], advance: Callable[[], None]) -> list[Reply]:
        """Wait for the replies to one batch. Raises EngineError if the model stops working."""
        return self.finish([self.reply_to(Call.of(backend, request)) for request in requests], advance)

    def finish(self, coroutines: Sequence[Coroutine[Any, None, T]], advance: Callable[[], None]) -> list[T]:
        """Take coroutines that await only `reply_to` to their ends, side by side."""

        async def counted(coroutine: Coroutine[Any, None, T]) -> T:
            result = await coroutine
            advance()
            return result

        results = start(gather(map(counted, coroutines)))
        while not results.is_done:
            self.step()
        return results.result()

    def is_done_with(self, backend: Backend) -> bool:
        """Whether it has no call open."""
        return not self._sender.open[backend]

    def give_up_on(self, backend: Backend, reason: EngineError) -> None:
        """Make no more calls to a model. The first reason stands."""
        if not isinstance(reason, Deferred):
            self._sender.halts[backend] = self.failures.setdefault(backend, reason)

    def _look_up(self) -> bool:
        """Return whether any reply was found. One that has just come may not be in the store yet."""
        call_ids, stored, refusals = set(self._unsearched), self._stored, self.tracker.refusals
        self._unsearched, self._stored = [], Future()
        replies = {call_id: refusals[call_id] for call_id in call_ids & refusals.keys()}
        replies |= self.log.unsaved(call_ids, self._retry)
        replies |= self._ledger.replies(list(call_ids - replies.keys()), self._retry)
        stored.set(replies)
        return bool(replies)

    async def _make(self, call: Call) -> Reply | EngineError:
        if self._batches and (deferred := self._batches.defer(call.backend, call.call_id, call.request)):
            return deferred
        outcome = await self._sender.send(call)
        if isinstance(outcome, Reply) and outcome.finish_reason in self._retry and outcome.finish_reason != "error":
            self.tracker.refusals[call.call_id] = outcome
        return outcome


class CacheOnlyCaller(Caller):
    """A caller that makes no call: a request that is not stored has failed."""

    async def _make(self, call: Call) -> Reply:
        return FAILED


class LenientCaller(Caller):
    """A caller that, once a call has failed, fails the other requests of a model that stops, and raises nothing."""

    async def _make(self, call: Call) -> Reply | EngineError:
        outcome = await super()._make(call)
        return FAILED if isinstance(outcome, EngineError) and self.tracker.failed_calls else outcome


def open_caller(
    session: Session,
    db: DuckDBPyConnection,
    retry: Collection[str] = ("error",),
    ledger: Ledger | None = None,
    batches: ProviderBatches | None = None,
) -> Caller:
    """A caller for a command that holds the store. From here on, no other command waits for this one."""
    session.store.begin_calls()
    return Caller(ledger or StoreLedger(db, session.run), session.tracker, retry, batches)


class Sender:
    """The queue of calls to be made. Only `_is_wanted`, `_deliver` and `_record` run in the event loop's thread."""

    def __init__(self, log: CallLog, tracker: UsageTracker) -> None:
        self._log, self._tracker = log, tracker
        self._outcomes: dict[str, Future[Reply | EngineError]] = {}
        self._unsent: dict[Backend, list[Call]] = defaultdict(list)
        self.halts: dict[Backend, EngineError] = {}
        """Passed on only once another call is needed, so that what was answered in full still counts."""
        self.open, self._inbox = Counter[Backend](), SimpleQueue[tuple[Call, Reply | None]]()
        self._dispatcher, self._calls_before = Dispatcher(), 0
        self._stop: Exception | None = None

    def send(self, call: Call) -> Future[Reply | EngineError]:
        """Queue a call. A later `step` gives its reply, or the reason that it cannot be made."""
        self._unsent[call.backend].append(call)
        return self._outcomes.setdefault(call.call_id, Future())

    def step(self, may_wait: bool) -> None:
        """Send what can go, and settle what has come. Raises CapReached once nothing is open and nothing can go."""
        if halted := [backend for backend in self._unsent if backend in self.halts and not self.open[backend]]:
            self._drop(halted[0])
            return
        if not self.open.total():
            if not (may_wait and self._unsent):
                return
            self._renew_allowance()
        served = [backend for backend in self._unsent if not backend.is_local]
        for backend in served:
            self._send_to(backend)
        if self.open.total():
            self._gather(may_wait and self.halts.keys().isdisjoint(b for b in served if not self.open[b]))
        elif not served:
            self._send_to(max(self._unsent, key=lambda backend: bool(backend.batch_items)))

    def close(self) -> None:
        """Abandon the open calls. Replies that were logged and not yet settled are paid for all the same."""
        if self.open.total():
            self._dispatcher.close()
        while not self._inbox.empty():
            call, reply = self._inbox.get()
            if reply:
                self._tracker.spend(call.request, reply)

    def _renew_allowance(self) -> None:
        """A dispatcher counts a lost request for the most that it can cost, and the tracker may know better."""
        if isinstance(self._stop, BudgetExhausted) and self._tracker.calls == self._calls_before:
            raise self._tracker.out_of_money(self._stop.max_cost)
        self._dispatcher = Dispatcher(self._tracker.money_left)
        self._calls_before, self._stop = self._tracker.calls, None

    def _drop(self, backend: Backend) -> None:
        backend.failures = 0
        for call in self._unsent.pop(backend):
            self._settle(call, self.halts[backend])

    def _send_to(self, backend: Backend) -> None:
        is_in_doubt = backend.failures >= FAILURES_IN_A_ROW
        if self._stop or backend in self.halts or (is_in_doubt and self.open[backend]):
            return
        calls = [_canary(backend)] if is_in_doubt else sorted(self._unsent[backend], key=lambda call: call.rank)
        try:
            if not (
                count := self._tracker.affordable([c.request for c in calls], backend.set_aside, self.open.total())
            ):
                return
            engine = backend.load()
            self._log.begin()
            if not isinstance(engine, AsyncEngine):
                last_rank = sorted({call.rank for call in calls})[: engine.batch_items][-1]
                count = sum(call.rank <= last_rank for call in calls[:count])
            going, waiting = _admitted(backend, calls[:count])
            if not is_in_doubt:
                del self._unsent[backend]
                if rest := waiting + calls[count:]:
                    self._unsent[backend] = rest
            if isinstance(engine, AsyncEngine):
                self._submit(backend, engine, going)
            else:
                self._run_batch(backend, engine, going)
        except EngineError as halt:
            self.halts[backend] = halt

    def _submit(self, backend: Backend, engine: AsyncEngine, calls: list[Call]) -> None:
        self.open[backend] += len(calls)
        requests = [
            QueuedRequest(c.rank, c.request, partial(self._is_wanted, c), partial(self._deliver, c)) for c in calls
        ]
        self._dispatcher.submit(engine, requests)

    def _run_batch(self, backend: Backend, engine: Engine, calls: list[Call]) -> None:
        unanswered, started = dict(enumerate(calls)), time.monotonic()
        try:
            with closing(engine.answer([call.request for call in calls], self._tracker.money_left)) as replies:
                for position, unpriced in replies:
                    call, reply = unanswered.pop(position), _priced(unpriced, backend.settings.tariff)
                    reply = replace(reply, latency_ms=1000 * (time.monotonic() - started))
                    self._record(call, reply)
                    self._receive(call, reply)
        finally:
            for call in unanswered.values():
                self._receive(call, None)

    def _is_wanted(self, call: Call) -> bool:
        is_trusted = call.is_canary or call.backend.failures < FAILURES_IN_A_ROW
        return is_trusted and not self._stop and call.backend not in self.halts

    def _deliver(self, call: Call, reply: Reply | None, stop: Exception | None) -> None:
        try:
            if reply:
                self._record(call, reply)
        except Exception as unsaved:
            stop = unsaved
        if isinstance(stop, EngineError):
            self.halts.setdefault(call.backend, stop)
        elif stop and not (self._stop and isinstance(stop, BudgetExhausted)):
            self._stop = stop
        self._inbox.put((call, reply))

    def _record(self, call: Call, reply: Reply) -> None:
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
                self._receive(call, reply)
                if self.open[call.backend] < call.backend.queue_size:
                    deadline = 0.0
                elif deadline is None:
                    deadline = time.monotonic() + GATHER_SECONDS

    def _receive(self, call: Call, reply: Reply | None) -> None:
        """Count a reply, and pass it on. A call that was not made, or not finished, is queued again."""
        if call.backend.cache:
            call.backend.cache.settle(call.request, is_answered=bool(reply and reply.prompt_tokens))
        if reply:
            self._tracker.spend(call.request, reply)
        if not reply or reply.error == UNPAID:
            if not call.is_canary:
                self._unsent[call.backend].append(call)
        elif not call.is_canary:
            self._settle(call, reply)
        elif reply.finish_reason == "error":
            reason = f"stopped, as {call.backend.failures:,} calls in a row failed: {reply.error}"
            self.halts.setdefault(call.backend, EngineError(reason))

    def _settle(self, call: Call, outcome: Reply | EngineError) -> None:
        self._outcomes.pop(call.call_id).set(outcome)


def _admitted(backend: Backend, calls: list[Call]) -> tuple[list[Call], list[Call]]:
    """Return those that may go now, and those that wait for the provider's cache."""
    if not backend.cache:
        return calls, []
    admitted = list(zip(calls, backend.cache.admit([call.request for call in calls]), strict=True))
    return [c._replace(request=request) for c, request in admitted if request], [c for c, r in admitted if not r]


def _priced(reply: Reply, price: Price | None) -> Reply:
    """Add a local model's cost. A server's engine does this itself, as one call may take it several requests."""
    if not price:
        return reply
    prompt = reply.prompt_tokens or 0
    return replace(reply, cost=price.for_prompt(prompt).of(prompt, reply.completion_tokens or 0))


def _canary(backend: Backend) -> Call:
    return Call.of(backend, backend.easy_item.requests[0][0])._replace(is_canary=True)

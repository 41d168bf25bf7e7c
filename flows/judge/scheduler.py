"""Starts a coroutine for each item whenever its models have room, so that no server waits for its slowest call.

Workloads on different servers go side by side. Those that share a server, or this machine, start their items in turn,
and an item's later requests go before those of later items. So its prompts are still in the server's cache.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import count
from typing import Any, Generic, NamedTuple, TypeVar

from judgehouse.flows.judge.backends import Backend
from judgehouse.flows.judge.batches import Deferred
from judgehouse.flows.judge.calls import Call, Caller
from judgehouse.flows.judge.coroutines import gather, start
from judgehouse.ingest.engines import Reply, Request
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.experts import Expert
from judgehouse.ingest.protocols import Case, View
from judgehouse.ingest.store.readings import Judged

FIRST_ITEMS = 4
"""Few, so that a judge that is set up wrongly is found out at once. Each that is done makes room for two."""

STORED_ITEMS_FOR_ONE_MORE = 8
"""Until a call has shown how far a cost cap will go, a judge has one item open, and more as stored ones are done."""

REQUESTS_AT_A_TIME = 1024
"""Added to a server's open requests as they run low. It bounds the memory."""

ITEMS_AT_A_TIME = 4096
"""The most that start in one step on servers. It bounds the unsaved judgments of experts that make no calls."""

REPLAY_ITEMS = 256
"""A local model's batch for as long as every call is found in the store."""

ITEMS_BETWEEN_LOADS = 4096
"""With several local models, each turn of an expert may load one, so it should have much to do."""

Advance = Callable[[float], None]
"""Moves the progress bar, on which one expert's work on one item is 1."""


class ItemContext(NamedTuple):
    """What an item's coroutine works with."""

    caller: Caller
    rank: int
    """The calls of a lower rank are sent sooner."""
    advance: Advance

    async def judge(self, backend: Backend, experts: Iterable[Expert], case: Case) -> list[Judged]:
        """Return all the judgments of some of one model's experts, in order. Each is made at its own pace."""
        try:
            return await gather(self._judgment(backend, e, case, view) for e in experts for view in e.views)
        except EngineError as error:
            self.caller.give_up_on(backend, error)
            raise

    async def _judgment(self, backend: Backend, expert: Expert, case: Case, view: View) -> Judged:
        call_ids, progress_left = list[str](), 1 / len(expert.views)

        async def ask(requests: Sequence[Request]) -> list[Reply]:
            nonlocal progress_left
            calls = [Call.of(backend, request, self.rank) for request in requests]
            call_ids.extend(call.call_id for call in calls)
            # Most rounds have one request, and a stored one is quick enough for `gather` to show in its time.
            reply_to = self.caller.reply_to
            replies = [await reply_to(calls[0])] if len(calls) == 1 else await gather(map(reply_to, calls))
            self.advance(progress := min(len(calls) / (expert.usual_calls or 1), progress_left))
            progress_left -= progress
            return replies

        reading = await expert.judge(case, view, ask)
        if progress_left:
            self.advance(progress_left)
        backend.is_proven |= reading.status == "ok" and reading.read_from != "identical"
        return Judged(case.content_id, expert.expert_id, view, call_ids, reading, expert.parser)


Item = TypeVar("Item")


class Workload(ABC, Generic[Item]):
    """Items for some models to judge. Each is taken from `items` only as it starts."""

    def __init__(self, backends: Collection[Backend], calls_per_item: int, items: Iterator[Item]) -> None:
        self.backends, self.calls_per_item, self.items = frozenset(backends), calls_per_item, items
        self.places = frozenset(place for backend in backends for place in backend.places)
        self.started, self.done, self.is_exhausted = 0, 0, False
        self.deferred = 0
        """Those of the items that are done for now, and wait for a batch."""

    @property
    def open_items(self) -> int:
        return self.started - self.done

    @property
    def is_finished(self) -> bool:
        return self.is_exhausted and not self.open_items

    @abstractmethod
    async def judge_item(self, item: Item, context: ItemContext) -> None:
        """All the work on one item. If one of its models stops, it ends with an EngineError, and is not done."""


W = TypeVar("W", bound=Workload[Any])


class Scheduler(Generic[W]):
    """Takes each workload to its end, or until one of its models is in `caller.failures`."""

    def __init__(self, caller: Caller, workloads: Sequence[W], advance: Advance) -> None:
        self._caller, self._advance, self._ranks = caller, advance, count()
        self._waiting, self._running = list(workloads), list[W]()
        """Those that have items still to start, and those that have had their turn and not ended."""
        self._calls_before, self._usual_calls_of_ended = caller.tracker.calls, 0

    def steps(self) -> Iterator[list[W]]:
        """After each step, yield the workloads that have just ended in either way. Raises CapReached."""
        while self._waiting or self._running or self._caller.unanswered.total():
            self._start_items()
            self._caller.step()
            yield self._remove_ended()

    def _start_items(self) -> None:
        is_between_batches = not any(workload.open_items for workload in self._running)
        paid_share, taken = self._paid_share(), set[str]()
        for workload in self._waiting:
            if taken.isdisjoint(workload.places) and not self._has_failed(workload):
                if workload not in self._running:
                    self._running.append(workload)
                self._start_some(workload, self._room_for_items(workload, is_between_batches), paid_share)
            if not workload.is_exhausted:
                taken |= workload.places

    def _start_some(self, workload: W, most: int, paid_share: float) -> None:
        caller = self._caller
        # Nothing is sent while prompts are made, so an idle server first gets just enough, and then twice as much.
        added = {
            backend.places: backend.settings.concurrency + min(caller.asked[backend.places], REQUESTS_AT_A_TIME)
            for backend in workload.backends
            if not backend.is_local
        }
        limits = {places: caller.unanswered[places] + requests for places, requests in added.items()}
        open_calls = sum(other.open_items * other.calls_per_item for other in self._running)
        for _ in range(most):
            # Near a cap, an item that cannot be finished would only take calls from one that can.
            if open_calls and not caller.tracker.has_room(paid_share * (open_calls + workload.calls_per_item)):
                return
            if any(caller.unanswered[places] >= limit for places, limit in limits.items()):
                return
            if (item := next(workload.items, None)) is None:
                workload.is_exhausted = True
                return
            open_calls += workload.calls_per_item
            start(self._judge(workload, item))

    async def _judge(self, workload: W, item: object) -> None:
        workload.started += 1
        try:
            await workload.judge_item(item, ItemContext(self._caller, next(self._ranks), self._advance))
        except Deferred:
            workload.deferred += 1
        workload.done += 1

    def _room_for_items(self, workload: W, is_between_batches: bool) -> int:
        """The most items that a workload may start in this step."""
        caller, backends = self._caller, workload.backends
        if any(caller.unanswered[b.places] >= b.queue_size for b in backends if not b.is_local):
            return 0
        open_items = sum(other.open_items for other in self._running if other.backends == backends)
        if local := [backend for backend in backends if backend.is_local]:
            batch = ITEMS_BETWEEN_LOADS if len(local) > 1 else local[0].batch_items or REPLAY_ITEMS
            most_open = batch if is_between_batches else 0
        else:
            most_open = open_items + ITEMS_AT_A_TIME
        if not any(backend.is_proven for backend in backends):
            most_open = min(most_open, FIRST_ITEMS + workload.done)
        if caller.tracker.is_cost_unknown:
            most_open = min(most_open, 1 + workload.done // STORED_ITEMS_FOR_ONE_MORE)
        return most_open - open_items

    def _paid_share(self) -> float:
        """The share of their usual calls that items have taken. Stored calls and early stops lower it."""
        usual = self._usual_calls_of_ended + sum(w.done * w.calls_per_item for w in self._running)
        prior = self._waiting[0].calls_per_item + 1 if self._waiting else 1
        return min((self._caller.tracker.calls - self._calls_before + prior) / (usual + prior), 1)

    def _remove_ended(self) -> list[W]:
        finished = [workload for workload in self._running if workload.is_finished]
        ended = dict.fromkeys([*finished, *filter(self._has_failed, [*self._running, *self._waiting])])
        self._usual_calls_of_ended += sum(workload.done * workload.calls_per_item for workload in ended)
        self._running = [workload for workload in self._running if workload not in ended]
        self._waiting = [workload for workload in self._waiting if not workload.is_exhausted and workload not in ended]
        return list(ended)

    def _has_failed(self, workload: W) -> bool:
        return not self._caller.failures.keys().isdisjoint(workload.backends)


def run_workloads(caller: Caller, workloads: Sequence[Workload[Any]], advance: Advance) -> None:
    """Take workloads to their ends, and close the caller. Raises EngineError if any model stops, which stops all."""
    with caller:
        for _ in Scheduler(caller, workloads, advance).steps():
            if failure := next(iter(caller.failures.values()), None):
                for backend in {backend for workload in workloads for backend in workload.backends}:
                    caller.give_up_on(backend, failure)
    for failure in caller.failures.values():
        raise failure

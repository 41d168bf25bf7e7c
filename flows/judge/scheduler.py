"""Takes an item's dialogues to their ends, each at its own pace."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import TypeVar

from judgehouse.flows.judge.backends import Backend
from judgehouse.flows.judge.calls import Caller
from judgehouse.ingest.engines import Reply
from judgehouse.ingest.protocols import Case, Dialogue, Protocol, View, dialogues, read_judgment, views
from judgehouse.ingest.store.experts import Expert
from judgehouse.ingest.store.readings import Judged

Advance = Callable[[float], None]
Keep = Callable[[list[Judged]], object]


@dataclass
class Inquiry:
    """Some of one model's experts, asked about one item. `advance` is told of each expert's progress."""

    caller: Caller
    backend: Backend
    case: Case
    rank: int
    advance: Advance
    then: Keep
    """Gets all the judgments, in the order of the experts, once the last is made."""
    _judged: dict[int, Judged] = field(default_factory=dict)
    _count: int = 0

    def begin(self, experts: Sequence[Expert]) -> None:
        talks = [(expert, list(dialogues(expert.protocol, self.case))) for expert in experts]
        exchanges = [(expert, view, talk, 1 / len(own)) for expert, own in talks for view, talk in own]
        self._count = len(exchanges)
        for place, (expert, view, talk, share) in enumerate(exchanges):
            exchange = _Exchange(self, place, expert, view, talk, share, _rounds(expert.protocol))
            self.caller.ask(self.backend, next(talk), self.rank, exchange.hear)

    def conclude(self, place: int, judgment: Judged) -> None:
        self.backend.is_proven |= judgment.reading.status == "ok" and bool(judgment.call_ids)
        self._judged[place] = judgment
        if len(self._judged) == self._count:
            self.then([self._judged[place] for place in range(self._count)])


@dataclass
class _Exchange:
    """A dialogue, and all that has been said in it."""

    inquiry: Inquiry
    place: int
    expert: Expert
    view: View
    dialogue: Dialogue
    unfinished: float
    """Its share of the progress bar that is still to come."""
    rounds: int
    call_ids: list[str] = field(default_factory=list)
    replies: list[Reply] = field(default_factory=list)

    def hear(self, call_ids: list[str], replies: list[Reply]) -> None:
        inquiry, expert = self.inquiry, self.expert
        self.call_ids += call_ids
        self.replies += replies
        try:
            needed = self.dialogue.send(replies)
        except StopIteration:
            inquiry.advance(self.unfinished)
            reading = read_judgment(expert.protocol, self.view.x_first, self.replies)
            judgment = Judged(inquiry.case.content_id, expert.expert_id, self.view, self.call_ids, reading)
            inquiry.conclude(self.place, judgment)
        else:
            inquiry.advance(share := self.unfinished / self.rounds)
            self.unfinished, self.rounds = self.unfinished - share, self.rounds - 1
            inquiry.caller.ask(inquiry.backend, needed, inquiry.rank, self.hear)


def usual_calls(protocol: Protocol) -> int:
    """About how many calls an item takes. Claims take more, and dialogues may share some."""
    return len(views(protocol)) * _rounds(protocol) * (1 if protocol.sees == "both" else 2)


def _rounds(protocol: Protocol) -> int:
    return len(protocol.blocks - {"examples"})


FIRST_ITEMS = 4
"""Few, so that a judge that is set up wrongly is found out at once. Each that is done makes room for two."""

STORED_ITEMS_FOR_ONE_MORE = 8
"""Until a call has shown how far a cost cap will go, a judge has one item open, and more as stored ones are done."""

REQUESTS_AT_A_TIME = 1024
"""Added to a server's open requests as they run low. It bounds the memory."""

REPLAY_ITEMS = 256
"""A local model's batch for as long as every call is found in the store."""

ITEMS_BETWEEN_LOADS = 4096
"""With several local models, each turn of an expert may load one, so it should have much to do."""


class Workload(ABC):
    """Items for some models to judge. It adds to `done` as each one is."""

    def __init__(self, backends: Collection[Backend], calls_per_item: int) -> None:
        self.backends, self.calls_per_item = frozenset(backends), calls_per_item
        self.places = frozenset(place for backend in backends for place in backend.places)
        self.begun, self.done, self.is_exhausted = 0, 0, False

    @property
    def is_finished(self) -> bool:
        return self.is_exhausted and self.done == self.begun

    @abstractmethod
    def begin_next(self, caller: Caller, rank: int, advance: Advance) -> bool:
        """Return whether there was another item."""

    def go_on(self, caller: Caller, advance: Advance) -> None:  # noqa: B027
        """Do what is cheaper for many items at once, on the replies that have come."""


F = TypeVar("F", bound=Workload)


def stream(caller: Caller, workloads: Sequence[F], advance: Advance) -> Iterator[list[F]]:
    """Take each workload to its end, or until one of its models is in `caller.failures`. Raises CapReached.

    After each step, it yields the workloads that have just ended in either way.
    """
    waiting, running, ranks = list(workloads), list[F](), count()
    calls_before, foreseen = caller.tracker.calls, 0
    while waiting or running or caller.unanswered.total():
        # Stored calls and early stops make items take fewer calls than their protocols foresee.
        so_far = foreseen + sum(workload.done * workload.calls_per_item for workload in running)
        prior = waiting[0].calls_per_item + 1 if waiting else 1
        share = min((caller.tracker.calls - calls_before + prior) / (so_far + prior), 1)
        taken, is_between_batches = set[str](), not any(workload.begun > workload.done for workload in running)
        for workload in waiting:
            if taken.isdisjoint(workload.places) and caller.failures.keys().isdisjoint(workload.backends):
                running += [] if workload in running else [workload]
                room = _Room(caller, workload, running, is_between_batches, share)
                while not workload.is_exhausted and room.take():
                    workload.is_exhausted = not workload.begin_next(caller, next(ranks), advance)
                    workload.begun += not workload.is_exhausted
            taken |= set() if workload.is_exhausted else workload.places
        caller.step()
        for workload in running:
            workload.go_on(caller, advance)
        failed = [f for f in (*running, *waiting) if not caller.failures.keys().isdisjoint(f.backends)]
        ended = dict.fromkeys([workload for workload in running if workload.is_finished] + failed)
        foreseen += sum(workload.done * workload.calls_per_item for workload in ended)
        running = [workload for workload in running if workload not in ended]
        waiting = [workload for workload in waiting if not workload.is_exhausted and workload not in ended]
        yield list(ended)


def run_workloads(caller: Caller, workloads: Sequence[Workload], advance: Advance) -> None:
    """Use up a caller on these workloads. Raises EngineError if a model stops working."""
    with caller:
        for _ in stream(caller, workloads, advance):
            for failure in list(caller.failures.values())[:1]:
                for backend in {backend for workload in workloads for backend in workload.backends}:
                    caller.give_up_on(backend, failure)
    for failure in caller.failures.values():
        raise failure


class _Room:
    """How many more items a workload may begin in this step."""

    def __init__(
        self, caller: Caller, workload: Workload, running: Sequence[Workload], is_between_batches: bool, share: float
    ):
        self._caller, self._workload, self._share = caller, workload, share
        served = [backend for backend in workload.backends if not backend.is_local]
        # Nothing is sent while prompts are made, so an idle server first gets just enough, and then twice as much.
        more = {b.places: b.settings.concurrency + min(caller.asked[b.places], REQUESTS_AT_A_TIME) for b in served}
        self._brims = {places: caller.unanswered[places] + added for places, added in more.items()}
        self._calls = sum((other.begun - other.done) * other.calls_per_item for other in running)
        local = [backend for backend in workload.backends if backend.is_local]
        most = _batch(local) * is_between_batches if local else float("inf")
        if not any(backend.is_proven for backend in workload.backends):
            most = min(most, FIRST_ITEMS + workload.done)
        if caller.tracker.is_blind:
            most = min(most, 1 + workload.done // STORED_ITEMS_FOR_ONE_MORE)
        if any(caller.unanswered[backend.places] >= backend.ahead for backend in served):
            most = 0
        self._items = most - sum(other.begun - other.done for other in running if other.backends == workload.backends)

    def take(self) -> bool:
        workload = self._workload
        # Near a cap, an item that cannot be finished would only take calls from one that can.
        fits = not self._calls or self._caller.tracker.has_room(self._share * (self._calls + workload.calls_per_item))
        self._items, self._calls = self._items - 1, self._calls + workload.calls_per_item
        return fits and self._items >= 0 and all(self._caller.unanswered[at] < most for at, most in self._brims.items())


def _batch(local: Sequence[Backend]) -> int:
    return ITEMS_BETWEEN_LOADS if len(local) > 1 else local[0].batch_items or REPLAY_ITEMS

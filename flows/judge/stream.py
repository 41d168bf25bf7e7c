"""Begins items whenever their models have room, so that no server waits for its slowest call.

Feeds on different servers go side by side. Those that share a server, or this machine, begin their items in turn, and
an item's later requests go before those of later items. So its prompts are still in the server's cache.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from itertools import count
from typing import TypeVar

from judgehouse.flows.judge.backends import Backend
from judgehouse.flows.judge.caller import Caller
from judgehouse.flows.judge.exchanges import Advance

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


class Feed(ABC):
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


F = TypeVar("F", bound=Feed)


def stream(caller: Caller, feeds: Sequence[F], advance: Advance) -> Iterator[list[F]]:
    """Take each feed to its end, or until one of its models is in `caller.failures`. Raises CapReached.

    After each step, it yields the feeds that have just ended in either way.
    """
    waiting, running, ranks = list(feeds), list[F](), count()
    calls_before, foreseen = caller.meter.calls, 0
    while waiting or running or caller.unanswered.total():
        # Stored calls and early stops make items take fewer calls than their protocols foresee.
        so_far = foreseen + sum(feed.done * feed.calls_per_item for feed in running)
        prior = waiting[0].calls_per_item + 1 if waiting else 1
        share = min((caller.meter.calls - calls_before + prior) / (so_far + prior), 1)
        taken, is_between_batches = set[str](), not any(feed.begun > feed.done for feed in running)
        for feed in waiting:
            if taken.isdisjoint(feed.places) and caller.failures.keys().isdisjoint(feed.backends):
                running += [] if feed in running else [feed]
                room = _Room(caller, feed, running, is_between_batches, share)
                while not feed.is_exhausted and room.take():
                    feed.is_exhausted = not feed.begin_next(caller, next(ranks), advance)
                    feed.begun += not feed.is_exhausted
            taken |= set() if feed.is_exhausted else feed.places
        caller.step()
        for feed in running:
            feed.go_on(caller, advance)
        failed = [f for f in (*running, *waiting) if not caller.failures.keys().isdisjoint(f.backends)]
        ended = dict.fromkeys([feed for feed in running if feed.is_finished] + failed)
        foreseen += sum(feed.done * feed.calls_per_item for feed in ended)
        running = [feed for feed in running if feed not in ended]
        waiting = [feed for feed in waiting if not feed.is_exhausted and feed not in ended]
        yield list(ended)


def take_to_the_end(caller: Caller, feeds: Sequence[Feed], advance: Advance) -> None:
    """Use up a caller on these feeds. Raises EngineError if a model stops working."""
    with caller:
        for _ in stream(caller, feeds, advance):
            for failure in list(caller.failures.values())[:1]:
                for backend in {backend for feed in feeds for backend in feed.backends}:
                    caller.give_up_on(backend, failure)
    for failure in caller.failures.values():
        raise failure


class _Room:
    """How many more items a feed may begin in this step."""

    def __init__(self, caller: Caller, feed: Feed, running: Sequence[Feed], is_between_batches: bool, share: float):
        self._caller, self._feed, self._share = caller, feed, share
        served = [backend for backend in feed.backends if not backend.is_local]
        # Nothing is sent while prompts are made, so an idle server first gets just enough, and then twice as much.
        more = {b.places: b.settings.concurrency + min(caller.asked[b.places], REQUESTS_AT_A_TIME) for b in served}
        self._brims = {places: caller.unanswered[places] + added for places, added in more.items()}
        self._calls = sum((other.begun - other.done) * other.calls_per_item for other in running)
        local = [backend for backend in feed.backends if backend.is_local]
        most = _batch(local) * is_between_batches if local else float("inf")
        if not any(backend.is_proven for backend in feed.backends):
            most = min(most, FIRST_ITEMS + feed.done)
        if caller.meter.is_blind:
            most = min(most, 1 + feed.done // STORED_ITEMS_FOR_ONE_MORE)
        if any(caller.unanswered[backend.places] >= backend.ahead for backend in served):
            most = 0
        self._items = most - sum(other.begun - other.done for other in running if other.backends == feed.backends)

    def take(self) -> bool:
        feed = self._feed
        # Near a cap, an item that cannot be finished would only take calls from one that can.
        fits = not self._calls or self._caller.meter.has_room(self._share * (self._calls + feed.calls_per_item))
        self._items, self._calls = self._items - 1, self._calls + feed.calls_per_item
        return fits and self._items >= 0 and all(self._caller.unanswered[at] < most for at, most in self._brims.items())


def _batch(local: Sequence[Backend]) -> int:
    return ITEMS_BETWEEN_LOADS if len(local) > 1 else local[0].batch_items or REPLAY_ITEMS

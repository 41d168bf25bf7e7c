"""Spreads a head's fits over the cores, in a build that has so many that starting other processes pays."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed, parallel_config

from judgehouse.ingest.errors import JudgehouseError

A = TypeVar("A")
T = TypeVar("T")

SECONDS_ALONE = 2.0
"""About what it takes to start the others."""

_MANY_EXPERTS = 100
"""One fit of so many takes about as long."""

_IDLE_SECONDS = 5
"""They end by themselves after this, so a kill leaves none behind for long."""


class Cores:
    """A `map` for one build."""

    def __init__(self) -> None:
        self._spent = 0.0

    def __call__(self, work: Callable[[A], T], parts: Sequence[A]) -> list[T]:
        done: list[T] = []
        while (rest := parts[len(done) :]) and self._spent < SECONDS_ALONE:
            start = time.monotonic()
            done.append(work(rest[0]))
            self._spent += time.monotonic() - start
        if not rest:
            return done
        with parallel_config("loky", inner_max_num_threads=1, idle_worker_timeout=_IDLE_SECONDS):
            side_by_side = Parallel(min(cpu_count(), len(parts)), batch_size=1, pre_dispatch="all", max_nbytes=None)
            try:
                return [*done, *side_by_side(map(delayed(work), rest))]
            except BrokenExecutor as error:
                raise JudgehouseError(f"A process that fits heads stopped. {error.__cause__ or error}") from None

    def expect(self, experts: int) -> None:
        """Say how large the next head is."""
        if experts >= _MANY_EXPERTS:
            self._spent = max(self._spent, SECONDS_ALONE)

"""Answers requests from the store where it can, and from a model where it must."""

import threading
from collections.abc import Callable, Collection, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from judgehouse.flows.judging.meter import Meter
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.engines import Engine, Reply, Request, identify, open_engine
from judgehouse.ingest.settings.models import ModelSettings
from judgehouse.ingest.store.calls import Ledger


class Backend:
    """One model, which is loaded for the first call that is not stored, and no sooner."""

    def __init__(self, settings: ModelSettings, root: Path, reporter: Reporter) -> None:
        self.settings, self.model, self.is_local = settings, identify(settings, root), not settings.urls
        self._root, self._reporter, self._lock = root, reporter, threading.Lock()
        self._engine: Engine | None = None

    @property
    def batch_items(self) -> int | None:
        """The engine's liking, once it is loaded."""
        return self._engine.batch_items if self._engine else None

    def load(self) -> Engine:
        with self._lock:
            if not self._engine:
                self._reporter.say(f"Starting {self.model.name} on the {self.model.engine} engine.")
                self._engine = open_engine(self.settings, self._root, self.model)
            return self._engine

    def close(self) -> None:
        """Free the model. It is loaded again if another call needs it."""
        with self._lock:
            engine, self._engine = self._engine, None
        if engine:
            engine.close()


@dataclass
class Caller:
    ledger: Ledger
    meter: Meter
    retry: Collection[str]
    """Stored calls that finished for these reasons are made again."""

    def answer(self, backend: Backend, requests: Sequence[Request], advance: Callable[[int], None]) -> list[Reply]:
        """Equal requests are one call, saved before this ends. `advance` is told each answered request's index."""
        answers: dict[int, Reply] = {}

        def deliver(indexes: list[int], reply: Reply) -> None:
            for index in indexes:
                answers[index] = reply
                advance(index)

        askers: dict[str, list[int]] = {}
        for index, request in enumerate(requests):
            askers.setdefault(request.call_id(backend.model), []).append(index)
        for call_id, reply in self.ledger.replies(list(askers), self.retry).items():
            deliver(askers.pop(call_id), reply)
        groups, thought_tokens = list(askers.values()), cast(int, backend.model.options.get("thinking_tokens", 0))
        while groups:
            count = self.meter.affordable([requests[own[0]] for own in groups], backend.settings.price, thought_tokens)
            now, groups = groups[:count], groups[count:]
            with closing(self.call(backend, [requests[indexes[0]] for indexes in now])) as replies:
                for position, reply in replies:
                    deliver(now[position], reply)
        return [answers[index] for index in range(len(requests))]

    def call(self, backend: Backend, requests: Sequence[Request]) -> Generator[tuple[int, Reply], None, None]:
        engine = backend.load()
        with self.ledger.log(backend.model) as log, closing(engine.answer(requests)) as replies:
            for position, reply in replies:
                log.add(requests[position], reply)
                self.meter.spend(requests[position], reply, backend.settings.price)
                yield position, reply
            log.save()

"""The models that requests go to, and an easy pair, which tells a judge that does not work from items that do not."""

import threading
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.engines import Engine, Request, identify, open_engine
from judgehouse.ingest.engines.server.access import endpoint_notice
from judgehouse.ingest.engines.server.dispatcher import servers_of
from judgehouse.ingest.forks import in_forked_child, leave_to_parent
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.protocols import Case, Protocol, Side, View, dialogues, load_protocols
from judgehouse.ingest.settings.models import ModelSettings
from judgehouse.ingest.settings.schema import Settings
from judgehouse.ingest.store.namesakes import note_caller

_SHORTEST_QUEUE = 256


_EASY = Case("doctor", "What is the capital of France?", (Side("Paris."), Side("A banana.")))


class Backend:
    """One model, which is loaded for the first call that is not stored, and no sooner."""

    def __init__(self, settings: ModelSettings, root: Path, reporter: Reporter, peers: Iterable["Backend"] = ()):
        self.settings, self.model, self.is_local = settings, identify(settings, root), not settings.is_served
        self._root, self._reporter, self._peers, self._lock = root, reporter, peers, threading.Lock()
        self._engine: Engine | None = None
        self.places = frozenset(["here"]) if self.is_local else servers_of(settings)
        """Where it runs. Models that share a place take their work in turn."""
        self.queue_size = max(_SHORTEST_QUEUE, 2 * settings.concurrency)
        """So many open requests keep a server busy while the store is read or written."""
        self.failures = 0
        """How many calls in a row have failed."""
        self.is_proven = False
        """Whether it has given a verdict."""
        in_forked_child(self._forget_engine)

    @property
    def batch_items(self) -> int | None:
        """How many items the engine takes at once, if it is loaded."""
        return self._engine.batch_items if self._engine else None

    def load(self) -> Engine:
        """A local model first frees any local peer."""
        for peer in self._peers if self.is_local else ():
            if peer.is_local and peer is not self:
                peer.close()
        with self._lock:
            if not self._engine:
                self._reporter.say(f"Starting {self.model.name} on the {self.model.engine} engine.")
                self._engine = self._open()
            return self._engine

    def _open(self) -> Engine:
        from judgehouse.ingest.engines.server.engine import ServerEngine

        if notice := endpoint_notice(self.settings):
            self._reporter.warn(notice)
        engine = open_engine(self.settings, self._root, self.model)
        note_caller(self.settings, self.model, self._root)
        if isinstance(engine, ServerEngine) and (notice := engine.client.context.shutdown_notice):
            self._reporter.warn(notice)
        return engine

    def close(self) -> None:
        """Free the model. It is loaded again if another call needs it."""
        with self._lock:
            engine, self._engine = self._engine, None
        if engine:
            engine.close()

    def _forget_engine(self) -> None:
        leave_to_parent(self._engine)
        self._engine, self._lock = None, threading.Lock()


class Backends(dict[str, Backend]):
    """Judges' models, each made on first use. At most one local model among them is loaded at a time."""

    def __init__(self, project: ProjectDir, reporter: Reporter) -> None:
        self._project, self._reporter = project, reporter

    def __missing__(self, judge: str) -> Backend:
        settings = self._project.settings.judges[judge]
        return self.setdefault(judge, Backend(settings, self._project.root, self._reporter, self.values()))

    def close(self) -> None:
        for backend in self.values():
            backend.close()


@cache
def easy_protocol() -> Protocol:
    return load_protocols(Settings(), Path())["direct"]


def easy_requests() -> list[tuple[View, Request]]:
    """Return a request for each order of the easy pair. x is the better response."""
    return [(view, next(dialogue)[0]) for view, dialogue in dialogues(easy_protocol(), _EASY)]

"""The models that requests go to, and an easy item, which tells a judge that does not work from items that do not."""

import threading
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple, cast

from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.engines import Engine, Reply, Request, form_of, identify, open_engine
from judgehouse.ingest.engines.base import FRAMING_TOKENS
from judgehouse.ingest.engines.server.access import endpoint_notice
from judgehouse.ingest.engines.server.dispatcher import servers_of
from judgehouse.ingest.engines.server.prompt_cache import PromptCache
from judgehouse.ingest.engines.token_counter import TokenCounter, open_token_counter
from judgehouse.ingest.experts import CallingExpert, expert_of
from judgehouse.ingest.forks import in_forked_child, leave_to_parent
from judgehouse.ingest.kinds import ANSWERS, PAIRS
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.protocols import Case, ParsedJudgment, Protocol, Side, load_protocols
from judgehouse.ingest.protocols.scoring import scoring_for
from judgehouse.ingest.settings.models import ModelSettings
from judgehouse.ingest.settings.schema import Settings
from judgehouse.ingest.store.namesakes import note_caller

_SHORTEST_QUEUE = 256


_EASY = Case("doctor", "What is the capital of France?", (Side("Paris."), Side("A banana.")))
_EASY_ANSWER = Case("doctor", _EASY.prompt, _EASY.sides[:1], ("Paris",), "Paris is the capital of France.")


class EasyItem(NamedTuple):
    """One that any working judge has a verdict on, and that a good one scores above zero."""

    expert: CallingExpert[Any]
    case: Case

    @property
    def requests(self) -> list[list[Request]]:
        """Those of each judgment."""
        return [next(dialogue) for dialogue in self.expert.dialogues(self.case)]

    def read(self, replies: Sequence[Sequence[Reply]]) -> list[ParsedJudgment]:
        return [self.expert.read(self.case, *judged) for judged in zip(self.expert.views, replies, strict=False)]


class Backend:
    """One model, which is loaded for the first call that is not stored, and no sooner."""

    def __init__(self, settings: ModelSettings, root: Path, reporter: Reporter, peers: Iterable["Backend"] = ()):
        self.settings, self.model, self.is_local = settings, identify(settings, root), not settings.is_served
        self.form = form_of(settings, root)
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
        self.cache = PromptCache() if settings.habits.cache and settings.api == "chat" else None
        in_forked_child(self._forget_engine)

    @property
    def batch_items(self) -> int | None:
        """How many items the engine takes at once, if it is loaded."""
        return self._engine.batch_items if self._engine else None

    @cached_property
    def easy_item(self) -> EasyItem:
        if self.form == "chat":
            return EasyItem(expert_of("direct", easy_protocol(), self.model, None), _EASY)
        # A function may need references or a context, which only the answer has.
        is_pair = self.form in ("reward", "decisions")
        scoring = scoring_for(self.form, PAIRS if is_pair else ANSWERS)
        assert scoring
        return EasyItem(expert_of(scoring.name, scoring({}), self.model, None), _EASY if is_pair else _EASY_ANSWER)

    def set_aside(self, request: Request) -> float:
        """The most that a local call can cost. A server's engine sets aside its own, request by request."""
        if not (self.is_local and (price := self.settings.tariff)):
            return 0
        if self.form == "chat":
            thought = cast(int, self.model.options.get("thinking_tokens", 0))
            prompt, written = request.most_prompt_tokens, max(request.max_tokens, FRAMING_TOKENS) + thought
        else:
            prompt, written = round(self._token_counter.tokens(request)), 0
        return price.for_prompt(prompt).of(prompt, written)

    @cached_property
    def _token_counter(self) -> TokenCounter:
        return open_token_counter(self.settings, self._root, self.model, None)

    @property
    def _is_large(self) -> bool:
        return self.is_local and self.form in ("chat", "reward")

    def load(self) -> Engine:
        """A large local model first frees any such peer."""
        for peer in self._peers if self._is_large else ():
            if peer._is_large and peer is not self:
                peer.close()
        with self._lock:
            if not self._engine:
                if self.is_local:
                    self._reporter.say(f"Loading {self.model.name} with {self.model.engine}.")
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
        self.cache = self.cache and PromptCache()
        self._engine, self._lock = None, threading.Lock()


class Backends(dict[str, Backend]):
    """Judges' models, each made on first use. At most one large local model among them is loaded at a time."""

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

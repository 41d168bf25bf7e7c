"""An expert is whatever turns an item into judgments. It has an id, under which they are stored, and a cost."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

from judgehouse.ingest.engines.base import Model, Reply, Request
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.protocols import PARSER, Case, Dialogue, ParsedJudgment, Protocol, View, read_judgment
from judgehouse.ingest.protocols.dialogues import dialogue
from judgehouse.ingest.protocols.scoring import Scoring

Ask = Callable[[Sequence[Request]], Awaitable[list[Reply]]]
"""Puts requests to an expert's model, or finds their replies in the store."""
P = TypeVar("P", Protocol, Scoring)


class Expert(ABC):
    """The scheduler, `plan` and the writer of judgments know an expert by this alone. It need not make any call."""

    name: str
    """Its name in the `protocol` columns."""
    model: Model
    guidelines: str | None

    @cached_property
    def expert_id(self) -> str:
        return content_id("expert", self.model.model_id, self.version, self.guidelines)

    @property
    @abstractmethod
    def version(self) -> str:
        """A hash of its definition."""

    @property
    @abstractmethod
    def definition(self) -> dict[str, object]:
        """All that decides its judgments, but for the model and the guidelines."""

    @property
    @abstractmethod
    def views(self) -> list[View]:
        """One for each judgment that it makes of an item."""

    @abstractmethod
    async def judge(self, case: Case, view: View, ask: Ask) -> ParsedJudgment:
        """Make one judgment. It may await only `ask`. Raises EngineError if it can make no more."""

    @property
    def parser(self) -> str:
        """The id of the parser that reads its replies. Without one, its judgments are never read again."""
        return ""

    @property
    def usual_calls(self) -> int:
        """About how many calls an item takes."""
        return 0

    @property
    def has_fixed_calls(self) -> bool:
        """Whether the number of its calls is known before any reply."""
        return True

    def dialogues(self, case: Case) -> Iterator[Dialogue]:
        """The calls that it would make about an item. `plan` prices these, and has nothing judged."""
        return iter(())


@dataclass(frozen=True)
class CallingExpert(Expert, Generic[P]):
    """A model under a protocol and a benchmark's guidelines. Each judgment is read from the replies to a dialogue."""

    name: str
    protocol: P
    model: Model
    guidelines: str | None

    @property
    def version(self) -> str:
        return self.protocol.version

    @property
    def views(self) -> list[View]:
        return self.protocol.views

    @abstractmethod
    def dialogue(self, case: Case, view: View) -> Dialogue: ...

    @abstractmethod
    def read(self, case: Case, view: View, replies: Sequence[Reply]) -> ParsedJudgment: ...

    async def judge(self, case: Case, view: View, ask: Ask) -> ParsedJudgment:
        conversation, replies = self.dialogue(case, view), list[Reply]()
        with suppress(StopIteration):
            requests = next(conversation)
            while True:
                answers = await ask(requests)
                replies += answers
                requests = conversation.send(answers)
        return self.read(case, view, replies)

    def dialogues(self, case: Case) -> Iterator[Dialogue]:
        return (self.dialogue(case, view) for view in self.views)


class ChatExpert(CallingExpert[Protocol]):
    @property
    def definition(self) -> dict[str, object]:
        return asdict(self.protocol)

    def dialogue(self, case: Case, view: View) -> Dialogue:
        return dialogue(self.protocol, case, view)

    def read(self, case: Case, view: View, replies: Sequence[Reply]) -> ParsedJudgment:
        return read_judgment(self.protocol, view.x_first, replies)

    @property
    def parser(self) -> str:
        return PARSER

    @cached_property
    def usual_calls(self) -> int:
        """Claims take more, and dialogues may share some."""
        rounds = len(self.protocol.blocks - {"examples"})
        return len(self.views) * rounds * (1 if self.protocol.sees == "both" else 2)

    @property
    def has_fixed_calls(self) -> bool:
        return self.protocol.sees != "claims"


class ScoringExpert(CallingExpert[Scoring]):
    """A classifier, a function, or a model behind the decisions API."""

    @property
    def definition(self) -> dict[str, object]:
        return self.protocol.definition

    def dialogue(self, case: Case, view: View) -> Dialogue:
        yield [] if case.is_identical else self.protocol.requests(case, view)

    def read(self, case: Case, view: View, replies: Sequence[Reply]) -> ParsedJudgment:
        if case.is_identical:
            return ParsedJudgment("ok", 0.0, 0.5, read_from="identical")
        return self.protocol.read(view, replies)

    @property
    def usual_calls(self) -> int:
        return len(self.views)


def expert_of(name: str, protocol: Protocol | Scoring, model: Model, guidelines: str | None) -> CallingExpert[Any]:
    if isinstance(protocol, Scoring):
        return ScoringExpert(name, protocol, model, guidelines)
    return ChatExpert(name, protocol, model, guidelines)

"""Takes an item's dialogues to their ends, each at its own pace."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from judgehouse.flows.judge.backends import Backend
from judgehouse.flows.judge.caller import Caller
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

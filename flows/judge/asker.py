"""Asks a frozen head's experts in turn, each only about the items that are not yet settled."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from judgehouse.flows.build.named_heads import experts_for, is_foreign, thaw
from judgehouse.flows.judge.backends import Backends
from judgehouse.flows.judge.bench import Bench, Hearing, evidence_of
from judgehouse.flows.judge.caller import Caller
from judgehouse.flows.judge.exchanges import Advance, Inquiry, Keep, usual_calls
from judgehouse.flows.judge.stream import Feed
from judgehouse.heads.documents import HeadDocument
from judgehouse.heads.evidence import Evidence, ExpertName
from judgehouse.heads.stopping import Cascade, Rule
from judgehouse.ingest.kinds import KINDS
from judgehouse.ingest.project import Project
from judgehouse.ingest.store.readings import Judged


class Asker(Bench):
    """Raises InputError if the head cannot be used."""

    def __init__(self, project: Project, benchmark: str | None, document: HeadDocument, backends: Backends) -> None:
        self.document, self.head = document, thaw(document)
        guidelines = project.guidelines(benchmark) if benchmark else document.guidelines
        super().__init__(project, benchmark, {expert.judge for expert in document.needed}, guidelines, backends)
        self._is_foreign = partial(is_foreign, project, document, benchmark)
        self.experts = experts_for(project, document, guidelines, {n: b.model for n, b in self.backends.items()})

    def cascade_for(self, hearing: Hearing) -> Cascade:
        assert self.head.final
        stand_in = self.head.stand_in
        return stand_in if stand_in and self._is_foreign(hearing.systems) else self.head.final.cascade

    def evidence(self, hearings: Sequence[Hearing]) -> Evidence:
        found = evidence_of(hearings, self.head.experts, KINDS[self.document.kind], self.head.pooling)
        return replace(found, is_foreign=np.array([self._is_foreign(hearing.systems) for hearing in hearings]))


@dataclass
class _Turn:
    hearing: Hearing
    rank: int
    cascade: Cascade
    unasked: list[ExpertName]


class CascadeFeed(Feed):
    """Each item goes on to its next expert as soon as the last has spoken, whatever the other items wait for."""

    def __init__(self, asker: Asker, rule: Rule, hearings: Iterator[Hearing], keep: Keep) -> None:
        calls = sum(usual_calls(asker.experts[expert.name].protocol) for expert in asker.document.needed)
        super().__init__(asker.backends.values(), calls)
        self.asker, self._rule, self._hearings, self._keep = asker, rule, hearings, keep
        self._heard: list[_Turn] = []
        self.turns = 0

    def begin_next(self, caller: Caller, rank: int, advance: Advance) -> bool:
        if hearing := next(self._hearings, None):
            cascade = self.asker.cascade_for(hearing)
            order = [self.asker.head.experts[index] for index in cascade.order(self._rule)]
            self._ask_next(_Turn(hearing, rank, cascade, order), caller, advance)
        return hearing is not None

    def go_on(self, caller: Caller, advance: Advance) -> None:
        heard, self._heard = self._heard, []
        for cascade in {id(turn.cascade): turn.cascade for turn in heard}.values():
            own = [turn for turn in heard if turn.cascade is cascade]
            may_stop = cascade.may_stop(self.asker.evidence([turn.hearing for turn in own]), self._rule)
            for turn, stops in zip(own, may_stop, strict=True):
                if stops:
                    advance(len(turn.unasked))
                    turn.unasked.clear()
                self._ask_next(turn, caller, advance)

    def _ask_next(self, turn: _Turn, caller: Caller, advance: Advance) -> None:
        if not turn.unasked:
            self.done += 1
            return
        name = turn.unasked.pop(0)

        def then(judged: list[Judged]) -> None:
            self._keep(judged)
            turn.hearing.said[name] = judged
            self._heard.append(turn)

        self.turns += 1
        backend = self.asker.backends[name.judge]
        Inquiry(caller, backend, turn.hearing.case, turn.rank, advance, then).begin([self.asker.experts[name]])

"""Asks a frozen head's experts in turn, each only about the items that are not yet settled."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from judgehouse.flows.build.named_heads import experts_for, is_foreign, thaw
from judgehouse.flows.judge.backends import Backends
from judgehouse.flows.judge.calls import Caller
from judgehouse.flows.judge.expert_set import ExpertSet, JudgedItem, evidence_of
from judgehouse.flows.judge.run_plan import EarlyStoppingTask
from judgehouse.flows.judge.scheduler import Advance, Inquiry, Keep, Workload, usual_calls
from judgehouse.flows.judge.tasks import BacklogWorkload, RunContext
from judgehouse.flows.targets import kind_targets
from judgehouse.heads.cascade import Cascade, Rule
from judgehouse.heads.documents import HeadDocument
from judgehouse.heads.evidence import Evidence, ExpertName
from judgehouse.ingest.kinds import KINDS
from judgehouse.ingest.project import Project
from judgehouse.ingest.store.backlog import Backlog, Need
from judgehouse.ingest.store.experts import Assignment
from judgehouse.ingest.store.heads import record_stopping
from judgehouse.ingest.store.readings import Judged, mark_skipped


class HeadExperts(ExpertSet):
    """Raises InputError if the head cannot be used."""

    def __init__(self, project: Project, benchmark: str | None, document: HeadDocument, backends: Backends) -> None:
        (target,) = kind_targets(KINDS[document.kind])
        self.document, self.head = document, thaw(document, target)
        guidelines = project.guidelines(benchmark) if benchmark else document.guidelines
        super().__init__(project, benchmark, {expert.judge for expert in document.needed}, guidelines, backends)
        self._is_foreign = partial(is_foreign, project, document, benchmark)
        self.experts = experts_for(project, document, guidelines, {n: b.model for n, b in self.backends.items()})

    def cascade_for(self, item: JudgedItem) -> Cascade:
        fit = self.head.stand_in if self.head.stand_in and self._is_foreign(item.systems) else self.head.final
        assert fit
        return fit.cascade

    def evidence(self, items: Sequence[JudgedItem]) -> Evidence:
        found = evidence_of(items, self.head.experts, KINDS[self.document.kind], self.head.pooling)
        return replace(found, is_foreign=np.array([self._is_foreign(item.systems) for item in items]))


@dataclass
class _Turn:
    item: JudgedItem
    rank: int
    cascade: Cascade
    unasked: list[ExpertName]


class CascadeWorkload(Workload):
    """Each item goes on to its next expert as soon as the last has spoken, whatever the other items wait for."""

    def __init__(self, asker: HeadExperts, rule: Rule, items: Iterator[JudgedItem], keep: Keep) -> None:
        calls = sum(usual_calls(asker.experts[expert.name].protocol) for expert in asker.document.needed)
        super().__init__(asker.backends.values(), calls)
        self.asker, self._rule, self._items, self._keep = asker, rule, items, keep
        self._heard: list[_Turn] = []
        self.turns = 0

    def begin_next(self, caller: Caller, rank: int, advance: Advance) -> bool:
        if item := next(self._items, None):
            cascade = self.asker.cascade_for(item)
            order = [self.asker.head.experts[index] for index in cascade.order(self._rule)]
            self._ask_next(_Turn(item, rank, cascade, order), caller, advance)
        return item is not None

    def go_on(self, caller: Caller, advance: Advance) -> None:
        heard, self._heard = self._heard, []
        for cascade in {id(turn.cascade): turn.cascade for turn in heard}.values():
            own = [turn for turn in heard if turn.cascade is cascade]
            may_stop = cascade.may_stop(self.asker.evidence([turn.item for turn in own]), self._rule)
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
            turn.item.judgments[name] = judged
            self._heard.append(turn)

        self.turns += 1
        backend = self.asker.backends[name.judge]
        Inquiry(caller, backend, turn.item.case, turn.rank, advance, then).begin([self.asker.experts[name]])


class EarlyStoppingWorkload(CascadeWorkload, BacklogWorkload):
    def __init__(
        self, context: RunContext, asker: HeadExperts, need: Need, rule: Rule, items: Iterator[JudgedItem]
    ) -> None:
        super().__init__(asker, rule, items, context.writer.keep)
        self.judge, self.subject, self.need = asker.document.judge, f"Benchmark {need.scope.benchmark}", need
        self.assignments = [
            Assignment(need.scope.benchmark, member, backend.model, self._protocols_of(member))
            for member, backend in asker.backends.items()
        ]

    def summary(self) -> str:
        needed = len(self.asker.document.needed)
        return f"{self.done:,} items took {self.turns / self.done:.1f} of the head's {needed} experts each."

    def _protocols_of(self, member: str) -> list[str]:
        return [expert.protocol for expert in self.asker.document.needed if expert.judge == member]


class EarlyStopping:
    """Raises InputError, before any call, if an expert is no longer the one that a head was fitted on."""

    def __init__(self, context: RunContext, task: EarlyStoppingTask, backends: Backends, rule: Rule | None) -> None:
        self.benchmark, self._context, self._judged = task.scope.benchmark, context, list[str]()
        self._members = {expert.judge for head in task.heads for expert in head.experts}
        entry = context.project.settings.benchmark(self.benchmark)
        self._rule = rule or Rule(entry.budget, entry.max_loss)
        needs = [Need(task.scope, sorted({str(e.expert_id) for e in head.needed})) for head in task.heads]
        # All are read before the first rule is recorded, which changes whose skips the benchmark accepts.
        self._backlogs = cache(lambda: [Backlog(context.db, *need, context.retry) for need in needs])
        askers = [HeadExperts(context.project, self.benchmark, head, backends) for head in task.heads]
        self.workloads = [
            EarlyStoppingWorkload(context, asker, needs[at], self._rule, self._items(at))
            for at, asker in enumerate(askers)
        ]

    def _items(self, at: int) -> Iterator[JudgedItem]:
        context, workload = self._context, self.workloads[at]
        context.writer.assignments += workload.assignments
        if backlog := self._backlogs()[at]:
            record_stopping(context.db, self.benchmark, workload.judge, asdict(self._rule))
        for entry in backlog.entries(workload.asker.guidelines):
            self._judged.append(entry.case.content_id)
            yield JudgedItem(entry.case, entry.category, entry.systems)

    def mark_skips(self, current: Callable[[], list[dict[str, Any]]]) -> None:
        """Call when all judgments are saved: heads and tasks may share experts, and a skip is taken for final."""
        if self._judged:
            own = [row for row in current() if row["benchmark"] == self.benchmark and row["judge"] in self._members]
            protocols = {row["expert_id"]: self._context.project.protocols[row["protocol"]] for row in own}
            mark_skipped(self._context.db, self._judged, protocols)

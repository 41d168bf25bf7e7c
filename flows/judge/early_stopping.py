"""Early stopping: a frozen head's experts are asked in turn, each only about the items that are not yet settled."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from judgehouse.flows.build.named_heads import experts_for, is_foreign, thaw
from judgehouse.flows.judge.backends import Backends
from judgehouse.flows.judge.expert_set import ExpertSet, JudgedItem, evidence_of
from judgehouse.flows.judge.run_plan import EarlyStoppingTask
from judgehouse.flows.judge.scheduler import ItemContext, Workload
from judgehouse.flows.judge.tasks import BacklogWorkload, RunContext, Subject
from judgehouse.flows.targets import kind_targets
from judgehouse.heads.cascade import Cascade, Rule
from judgehouse.heads.documents import HeadDocument
from judgehouse.heads.evidence import Evidence
from judgehouse.ingest.kinds import KINDS
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.backlog import Backlog, Need
from judgehouse.ingest.store.experts import Assignment
from judgehouse.ingest.store.heads import record_stopping
from judgehouse.ingest.store.readings import Judged, mark_skipped


class HeadExperts(ExpertSet):
    """The experts of a frozen head. Raises InputError if the head cannot be used."""

    def __init__(self, project: ProjectDir, benchmark: str | None, document: HeadDocument, backends: Backends) -> None:
        (target,) = kind_targets(KINDS[document.kind])
        self.document, self.head = document, thaw(document, target)
        guidelines = project.guidelines(benchmark) if benchmark else document.guidelines
        super().__init__(project, benchmark, {expert.judge for expert in document.needed}, guidelines, backends)
        self._is_foreign = partial(is_foreign, project, document, benchmark)
        self.experts = experts_for(project, document, {}, guidelines, {n: b.model for n, b in self.backends.items()})

    def cascade_for(self, item: JudgedItem) -> Cascade:
        fit = self.head.stand_in if self.head.stand_in and self._is_foreign(item.systems) else self.head.final
        assert fit
        return fit.cascade

    def evidence(self, items: Sequence[JudgedItem]) -> Evidence:
        evidence = evidence_of(items, self.head.experts, KINDS[self.document.kind], self.head.pooling)
        return replace(evidence, is_foreign=np.array([self._is_foreign(item.systems) for item in items]))


@dataclass
class _StopCheck:
    item: JudgedItem
    cascade: Cascade
    may_stop: bool | None = None


class CascadeWorkload(Workload[JudgedItem]):
    """Asks each item's experts in turn until it is settled, whatever the other items wait for."""

    def __init__(
        self, experts: HeadExperts, rule: Rule, items: Iterator[JudgedItem], keep: Callable[[list[Judged]], object]
    ) -> None:
        calls = sum(experts.experts[expert.name].usual_calls for expert in experts.document.needed)
        super().__init__(experts.backends.values(), calls, items)
        self.experts, self._rule, self._keep = experts, rule, keep
        self.experts_asked = 0
        self._unchecked: list[_StopCheck] = []

    async def judge_item(self, item: JudgedItem, context: ItemContext) -> None:
        cascade = self.experts.cascade_for(item)
        unasked = [self.experts.head.experts[index] for index in cascade.order(self._rule)]
        while unasked:
            name = unasked.pop(0)
            backend, expert = self.experts.backends[name.judge], self.experts.experts[name]
            self.experts_asked += 1
            item.judgments[name] = await context.judge(backend, [expert], item.case)
            self._keep(item.judgments[name])
            if unasked and await self._may_stop(item, cascade, context):
                context.advance(len(unasked))
                return

    async def _may_stop(self, item: JudgedItem, cascade: Cascade, context: ItemContext) -> bool:
        """Evidence costs as much for one item as for many, so the first of a step's items works it out for all."""
        self._unchecked.append(check := _StopCheck(item, cascade))
        await context.caller.end_of_step()
        if check.may_stop is None:
            unchecked, self._unchecked = self._unchecked, []
            for shared in {id(each.cascade): each.cascade for each in unchecked}.values():
                batch = [each for each in unchecked if each.cascade is shared]
                evidence = self.experts.evidence([each.item for each in batch])
                for each, may_stop in zip(batch, shared.may_stop(evidence, self._rule), strict=True):
                    each.may_stop = bool(may_stop)
        return bool(check.may_stop)


class EarlyStoppingWorkload(CascadeWorkload, BacklogWorkload[JudgedItem]):
    """One frozen head's work on a benchmark."""

    def __init__(
        self, run: RunContext, experts: HeadExperts, need: Need, rule: Rule, items: Iterator[JudgedItem]
    ) -> None:
        super().__init__(experts, rule, items, run.writer.add)
        self.judge, self.subject, self.need = experts.document.judge, Subject("Benchmark", need.scope.benchmark), need
        needed = [expert.name for expert in experts.document.needed]
        self.assignments = [
            Assignment(self.benchmark, member, [experts.experts[name] for name in needed if name.judge == member])
            for member in experts.backends
        ]

    def summary(self) -> str:
        needed = len(self.experts.document.needed)
        return f"{self.done:,} items took {self.experts_asked / self.done:.1f} of the head's {needed} experts each."


class EarlyStopping:
    """The workloads of a benchmark's frozen heads, and the record of the experts that they did without.

    Raises InputError, before any call, if an expert is no longer the one that a head was fitted on.
    """

    def __init__(self, run: RunContext, task: EarlyStoppingTask, backends: Backends, rule: Rule | None) -> None:
        self.benchmark, self._run, self._content_ids = task.scope.benchmark, run, list[str]()
        self._members = {expert.judge for head in task.heads for expert in head.experts}
        settings = run.project.settings.benchmark(self.benchmark)
        self._rule = rule or Rule(settings.budget, settings.max_loss)
        needs = [Need(task.scope, sorted({str(e.expert_id) for e in head.needed})) for head in task.heads]
        # All are read before the first rule is recorded, which changes whose skips the benchmark accepts.
        self._backlogs = cache(lambda: [Backlog(run.db, *need, run.retry) for need in needs])
        heads = [HeadExperts(run.project, self.benchmark, head, backends) for head in task.heads]
        self.workloads = [
            EarlyStoppingWorkload(run, experts, needs[index], self._rule, self._items(index))
            for index, experts in enumerate(heads)
        ]

    def _items(self, index: int) -> Iterator[JudgedItem]:
        run, workload = self._run, self.workloads[index]
        run.writer.assignments += workload.assignments
        if backlog := self._backlogs()[index]:
            record_stopping(run.db, self.benchmark, workload.judge, asdict(self._rule))
        for entry in backlog.entries(workload.experts.guidelines):
            self._content_ids.append(entry.case.content_id)
            yield JudgedItem(entry.case, entry.category, entry.systems)

    def mark_skips(self, current: Callable[[], list[dict[str, Any]]]) -> None:
        """Call when all judgments are saved: heads and tasks may share experts, and a skip is taken for final."""
        if self._content_ids:
            rows = [row for row in current() if row["benchmark"] == self.benchmark and row["judge"] in self._members]
            protocols = {member: self._run.project.protocols_of(self.benchmark, member) for member in self._members}
            views = {row["expert_id"]: protocols[row["judge"]][row["protocol"]].views for row in rows}
            mark_skipped(self._run.db, self._content_ids, views)

"""Early stopping: a frozen head's experts are asked in turn, each only about the items that are not yet settled."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from itertools import groupby
from typing import Any, TypeVar

import numpy as np

from judgehouse.flows.build.named_heads import experts_for, is_foreign, thaw
from judgehouse.flows.judge.backends import Backends
from judgehouse.flows.judge.expert_set import ExpertSet, JudgedItem, ask_about, evidence_of
from judgehouse.flows.judge.run_plan import EarlyStoppingTask
from judgehouse.flows.judge.scheduler import ItemContext, Workload
from judgehouse.flows.judge.tasks import BacklogWorkload, RunContext, Subject
from judgehouse.flows.targets import criterion_targets, kind_targets
from judgehouse.heads.cascade import Cascade, Rule
from judgehouse.heads.documents import HeadDocument
from judgehouse.heads.evidence import Evidence, ExpertName
from judgehouse.heads.learners.averages import asked_about
from judgehouse.ingest.errors import counted
from judgehouse.ingest.ids import fingerprint
from judgehouse.ingest.kinds import KINDS
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.settings.criteria import Criterion, judged
from judgehouse.ingest.store.backlog import Backlog, Need
from judgehouse.ingest.store.experts import Assignment
from judgehouse.ingest.store.heads import record_stopping
from judgehouse.ingest.store.readings import Judged, mark_skipped

T = TypeVar("T")


class HeadExperts(ExpertSet):
    """The experts of a frozen head. Raises InputError if the head cannot be used."""

    def __init__(
        self,
        project: ProjectDir,
        benchmark: str | None,
        criteria: Mapping[str, Criterion],
        document: HeadDocument,
        backends: Backends,
    ) -> None:
        targets = kind_targets(KINDS[document.kind]) + criterion_targets(criteria)
        self.document, self.heads = document, {t: thaw(document, t) for t in targets if document.fitted_for(t)}
        self.names = tuple(expert.name for expert in document.experts)
        guidelines = project.guidelines(benchmark) if benchmark else document.guidelines
        super().__init__(project, benchmark, {expert.judge for expert in document.needed}, guidelines, backends)
        self._is_foreign = partial(is_foreign, project, document, benchmark)
        self.experts = experts_for(
            project, document, criteria, guidelines, {n: b.model for n, b in self.backends.items()}
        )

    def cascade_for(self, item: JudgedItem) -> Cascade:
        (head,) = self.heads.values()
        fit: Any = head.stand_in if head.stand_in and self._is_foreign(item.systems) else head.final
        return fit.cascade

    def evidence(self, items: Sequence[JudgedItem]) -> Evidence:
        evidence = evidence_of(items, self.names, KINDS[self.document.kind], self.document.pooling)
        return replace(evidence, is_foreign=np.array([self._is_foreign(item.systems) for item in items]))

    def first_turn(self) -> list[ExpertName]:
        """Return whom a jury asks about every item. On a criterion that it has not learned, that is every member."""
        unlearned = (self.document.fitted_for(target) for target, head in self.heads.items() if not head.final)
        needed = {name for fitted in unlearned if fitted for name in fitted.needs}
        return [name for name in self.names if name in needed or "/".join(name) in self.document.pooling.ask]

    def second_turns(self, items: Sequence[JudgedItem]) -> list[list[ExpertName]]:
        """Return whom a jury asks next about each item, where it is unsure."""
        evidence, pooling = self.evidence(items), self.document.pooling
        lots = np.array([fingerprint(item.case.content_id) for item in items])
        wanted = np.zeros(evidence.preference.shape, dtype=bool)
        for target, head in self.heads.items():
            then = evidence.named(pooling.then) & asked_about(evidence, target)
            for fit, rows in head.fits(evidence, np.isin(lots, self.document.seen)):
                wanted[rows] |= then & fit.passes_on(evidence.take(rows), target)[:, None]
        return [[name for name in evidence.names(row) if name in self.experts] for row in wanted]


@dataclass
class _Waiting:
    item: JudgedItem
    outcome: Any = None


class CascadeWorkload(Workload[JudgedItem]):
    """Asks each item's experts in turn until it is settled, whatever the other items wait for."""

    def __init__(
        self, experts: HeadExperts, rule: Rule, items: Iterator[JudgedItem], keep: Callable[[list[Judged]], object]
    ) -> None:
        calls = sum(experts.experts[expert.name].usual_calls for expert in experts.document.needed)
        super().__init__(experts.backends.values(), calls, items)
        self.experts, self._rule, self._keep = experts, rule, keep
        self.experts_asked = 0
        self._waiting: list[_Waiting] = []

    async def judge_item(self, item: JudgedItem, context: ItemContext) -> None:
        if self.experts.document.juries:
            await self._ask(item, self.experts.first_turn(), context)
            later = await self._with_others(item, self.experts.second_turns, context)
            await self._ask(item, later, context)
        else:
            first, *rest = (self.experts.names[at] for at in self.experts.cascade_for(item).order(self._rule))
            await self._ask(item, [first], context)
            while rest and not await self._with_others(item, self._may_stop, context):
                await self._ask(item, [rest.pop(0)], context)
        context.advance(max(len(self.experts.document.needed) - len(item.judgments), 0))

    async def _ask(self, item: JudgedItem, names: Sequence[ExpertName], context: ItemContext) -> None:
        """A judge's experts go together, to share a prefix or a call."""
        for judge, own in groupby(names, lambda name: name.judge):
            experts = {name: self.experts.experts[name] for name in own}
            self.experts_asked += len(experts)
            await ask_about(item, self.experts.backends[judge], experts, context)
            self._keep([judgment for name in experts for judgment in item.judgments[name]])

    async def _with_others(
        self, item: JudgedItem, work: Callable[[Sequence[JudgedItem]], Sequence[T]], context: ItemContext
    ) -> T:
        """Evidence costs as much for one item as for many, so the first of a step's items works it out for all."""
        self._waiting.append(own := _Waiting(item))
        await context.caller.end_of_step()
        if own.outcome is None:
            waiting, self._waiting = self._waiting, []
            for each, outcome in zip(waiting, work([each.item for each in waiting]), strict=True):
                each.outcome = outcome
        return own.outcome

    def _may_stop(self, items: Sequence[JudgedItem]) -> list[bool]:
        cascades, may_stop = [self.experts.cascade_for(item) for item in items], np.zeros(len(items), dtype=bool)
        for shared in {id(cascade): cascade for cascade in cascades}.values():
            places = [at for at, cascade in enumerate(cascades) if cascade is shared]
            may_stop[places] = shared.may_stop(self.experts.evidence([items[at] for at in places]), self._rule)
        return may_stop.tolist()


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
        asked = f"{self.experts_asked / self.done:.1f} of {counted(needed, 'expert')}"
        return f"{counted(self.done, 'item')} settled, after asking {asked} on average."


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
        criteria = judged(run.project.criteria(self.benchmark))
        heads = [HeadExperts(run.project, self.benchmark, criteria, head, backends) for head in task.heads]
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
            yield JudgedItem(entry.case, entry.category, entry.systems, entry.prompt_key)

    def mark_skips(self, current: Callable[[], list[dict[str, Any]]]) -> None:
        """Call when all judgments are saved: heads and tasks may share experts, and a skip is taken for final."""
        if self._content_ids:
            rows = [row for row in current() if row["benchmark"] == self.benchmark and row["judge"] in self._members]
            protocols = {member: self._run.project.protocols_of(self.benchmark, member) for member in self._members}
            views = {row["expert_id"]: protocols[row["judge"]][row["protocol"]].views for row in rows}
            mark_skipped(self._run.db, self._content_ids, views)

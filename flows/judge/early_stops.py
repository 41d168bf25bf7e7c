"""Judges a benchmark for its frozen heads, and records which experts they did without."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import cache
from typing import Any

from judgehouse.flows.judge.agenda import SparingTask
from judgehouse.flows.judge.asker import Asker, CascadeFeed
from judgehouse.flows.judge.backends import Backends
from judgehouse.flows.judge.bench import Hearing
from judgehouse.flows.judge.tasks import Desk, StoreFeed
from judgehouse.heads.stopping import Rule
from judgehouse.ingest.store.backlog import Backlog, Need
from judgehouse.ingest.store.experts import Assignment
from judgehouse.ingest.store.heads import record_stopping
from judgehouse.ingest.store.lag import mark_unbuilt
from judgehouse.ingest.store.readings import mark_skipped


class SparingFeed(CascadeFeed, StoreFeed):
    def __init__(self, desk: Desk, asker: Asker, need: Need, rule: Rule, hearings: Iterator[Hearing]) -> None:
        super().__init__(asker, rule, hearings, desk.clerk.keep)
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


class Sparing:
    """Raises InputError, before any call, if an expert is no longer the one that a head was fitted on."""

    def __init__(self, desk: Desk, task: SparingTask, backends: Backends, rule: Rule | None) -> None:
        self.benchmark, self._desk, self._judged = task.scope.benchmark, desk, list[str]()
        self._members = {expert.judge for head in task.heads for expert in head.experts}
        entry = desk.project.settings.benchmark(self.benchmark)
        self._rule = rule or Rule(entry.budget, entry.max_loss)
        needs = [Need(task.scope, sorted({str(e.expert_id) for e in head.needed})) for head in task.heads]
        # All are read before the first rule is recorded, which changes whose skips the benchmark accepts.
        self._backlogs = cache(lambda: [Backlog(desk.db, *need, desk.retry) for need in needs])
        askers = [Asker(desk.project, self.benchmark, head, backends) for head in task.heads]
        self.feeds = [
            SparingFeed(desk, asker, needs[at], self._rule, self._hearings(at)) for at, asker in enumerate(askers)
        ]

    def _hearings(self, at: int) -> Iterator[Hearing]:
        desk, feed = self._desk, self.feeds[at]
        desk.clerk.assignments += feed.assignments
        if backlog := self._backlogs()[at]:
            mark_unbuilt(desk.project.store)
            record_stopping(desk.db, self.benchmark, feed.judge, asdict(self._rule))
        for entry in backlog.entries(feed.asker.guidelines):
            self._judged.append(entry.case.content_id)
            yield Hearing(entry.case, entry.category, entry.systems)

    def mark_skips(self, current: Callable[[], list[dict[str, Any]]]) -> None:
        """Call when all judgments are saved: heads and tasks may share experts, and a skip is taken for final."""
        if self._judged:
            own = [row for row in current() if row["benchmark"] == self.benchmark and row["judge"] in self._members]
            protocols = {row["expert_id"]: self._desk.project.protocols[row["protocol"]] for row in own}
            mark_skipped(self._desk.db, self._judged, protocols)

"""Has one judge make the judgments that a benchmark lacks, and saves them."""

import time
from abc import abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.flows.judge.backends import Backend
from judgehouse.flows.judge.calls import Call, Caller
from judgehouse.flows.judge.run_plan import Task
from judgehouse.flows.judge.scheduler import Item, ItemContext, Workload
from judgehouse.ingest.errors import EngineError, counted
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.backlog import Backlog, BacklogItem, Need
from judgehouse.ingest.store.calls import CallLog
from judgehouse.ingest.store.experts import Assignment, assign, make_experts
from judgehouse.ingest.store.readings import Judged, has_verdict, save_readings

SAVE_EVERY_SECONDS = 1.0

GIVE_UP_AFTER = 20
"""Unreadable judgments from a judge that has never given a readable one. After so many refusals, it is tested."""

_SEE_REPLIES = 'See what it said with: judgehouse sql "select status, reply from judgments"'


class JudgmentWriter:
    """Saves judgments now and then. Those that a kill loses are made again, from their stored calls if they had any."""

    def __init__(self, db: DuckDBPyConnection, project: ProjectDir, log: CallLog) -> None:
        self._db, self._project, self._log, self._saved_at = db, project, log, time.monotonic()
        self._judgments: dict[tuple[str, str], list[Judged]] = {}
        self.assignments: list[Assignment] = []

    def add(self, judgments: Sequence[Judged]) -> None:
        """The last of an expert on an item stand: benchmarks may share an item, and judges an expert."""
        for key, views in groupby(judgments, lambda judgment: (judgment.content_id, judgment.expert_id)):
            self._judgments[key] = list(views)

    def save_if_due(self) -> None:
        if time.monotonic() - self._saved_at >= SAVE_EVERY_SECONDS:
            self.save()

    def save(self) -> None:
        """No judgment is saved before its calls and its expert are."""
        self._log.save()
        if self.assignments:
            assign(self._db, self._project, self.assignments)
        if self._judgments:
            save_readings(self._db, [judgment for views in self._judgments.values() for judgment in views])
        self._judgments, self.assignments, self._saved_at = {}, [], time.monotonic()


@dataclass(frozen=True)
class RunContext:
    """What the workloads of one run plan share."""

    project: ProjectDir
    db: DuckDBPyConnection
    writer: JudgmentWriter
    retry: Collection[str]


class Subject(NamedTuple):
    """What a failure is reported under."""

    kind: Literal["Judge", "Benchmark"]
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


class BacklogWorkload(Workload[Item]):
    """A workload on a benchmark's backlog, which is read when its turn comes."""

    judge: str
    need: Need
    assignments: list[Assignment]
    """Those that hold even if it has nothing to judge."""
    subject: Subject

    @property
    def benchmark(self) -> str:
        return self.need.scope.benchmark

    @abstractmethod
    def summary(self) -> str:
        """A sentence on what it has done."""


class TaskWorkload(BacklogWorkload[BacklogItem]):
    """Asks each of a task's experts about every item that it has not judged."""

    def __init__(self, run: RunContext, task: Task, backend: Backend) -> None:
        experts = make_experts(run.project, task.scope.benchmark, task.judge, backend.model, task.protocols)
        self._run, self._backend, self._experts = run, backend, {expert.expert_id: expert for expert in experts}
        super().__init__([backend], sum(expert.usual_calls for expert in self._experts.values()), self._backlog())
        self.judge, self.subject = task.judge, Subject("Judge", task.judge)
        self.need = Need(task.scope, list(self._experts))
        self.assignments = [Assignment(self.benchmark, task.judge, experts, task.is_trial)]
        self.statuses = Counter[str]()
        self._size, self._has_verdict, self._is_tested = 0, False, False

    async def judge_item(self, item: BacklogItem, context: ItemContext) -> None:
        experts = [self._experts[expert_id] for expert_id in item.lacking]
        judgments = await context.judge(self._backend, experts, item.case)
        if not self.statuses:
            self._run.writer.assignments += self.assignments
        self._run.writer.add(judgments)
        self.statuses.update(judgment.reading.status for judgment in judgments)
        await self._stop_if_unreadable(context.caller)
        await self._stop_if_refusing(context.caller)

    def summary(self) -> str:
        counts = ", ".join(f"{count:,} {status}" for status, count in self.statuses.most_common())
        return f"{counted(self.statuses.total(), 'judgment')}: {counts}."

    def _backlog(self) -> Iterator[BacklogItem]:
        backlog = Backlog(self._run.db, *self.need, self._run.retry)
        self._size = len(backlog)
        if not backlog:
            # Another benchmark with the same items has left it nothing to do.
            self._run.writer.assignments += self.assignments
        yield from backlog.entries(self._run.project.guidelines(self.benchmark))

    @property
    def _unreadable(self) -> int:
        return self.statuses["unparsed"] + self.statuses["cut_off"]

    async def _stop_if_unreadable(self, caller: Caller) -> None:
        if self._unreadable >= GIVE_UP_AFTER and await self._is_in_doubt(caller):
            reason = f"stopped, as none of its first {self._unreadable} judgments could be read. {_SEE_REPLIES}"
            caller.give_up_on(self._backend, EngineError(reason))

    async def _stop_if_refusing(self, caller: Caller) -> None:
        """An easy pair shows whether the judge refuses everything, or only the items that came first."""
        if self.statuses["refused"] < GIVE_UP_AFTER or self._is_tested:
            return
        self._is_tested = True
        if not await self._is_in_doubt(caller):
            return
        easy = self._backend.easy_item
        replies = [await caller.reply_to(Call.of(self._backend, request)) for request in easy.requests[0]]
        is_refused = easy.read([replies])[0].status == "refused"
        if is_refused and await self._is_in_doubt(caller):
            reason = f"stopped, as it refused its first {self.statuses['refused']} judgments, and then a harmless pair."
            caller.give_up_on(self._backend, EngineError(f"{reason} {_SEE_REPLIES}"))

    async def _is_in_doubt(self, caller: Caller) -> bool:
        """Whether the judge has never given a verdict, in all the replies so far, and has items left to be spared."""
        await caller.end_of_step()
        if self._has_verdict or self.started == self._size or self._backend in caller.failures:
            return False
        self._run.writer.save()
        self._has_verdict = has_verdict(self._run.db, list(self._experts))
        return not self._has_verdict

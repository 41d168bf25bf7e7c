"""Has one judge make the judgments that a benchmark lacks."""

import time
from abc import abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from duckdb import DuckDBPyConnection

from judgehouse.flows.judge.backends import Backend, easy_protocol, easy_requests
from judgehouse.flows.judge.calls import Caller
from judgehouse.flows.judge.run_plan import Task
from judgehouse.flows.judge.scheduler import Advance, Inquiry, Workload, usual_calls
from judgehouse.ingest.engines import Reply
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.project import Project
from judgehouse.ingest.protocols import read_judgment
from judgehouse.ingest.store.backlog import Backlog, BacklogItem, Need
from judgehouse.ingest.store.calls import CallLog
from judgehouse.ingest.store.experts import Assignment, assign, make_experts
from judgehouse.ingest.store.readings import Judged, has_verdict, save_readings

SAVE_EVERY_SECONDS = 1.0


class JudgmentWriter:
    def __init__(self, db: DuckDBPyConnection, project: Project, log: CallLog) -> None:
        self._db, self._project, self._log, self._saved_at = db, project, log, time.monotonic()
        self._judged: dict[tuple[str, str], list[Judged]] = {}
        self.assignments: list[Assignment] = []

    def keep(self, judged: Sequence[Judged]) -> None:
        """Benchmarks may share an item, and judges an expert."""
        self._judged |= {key: list(views) for key, views in groupby(judged, lambda j: (j.content_id, j.expert_id))}

    def save_if_due(self) -> None:
        if time.monotonic() - self._saved_at >= SAVE_EVERY_SECONDS:
            self.save()

    def save(self) -> None:
        """No judgment is saved before its calls and its expert are."""
        self._log.save()
        if self.assignments:
            assign(self._db, self._project, self.assignments)
        if self._judged:
            save_readings(self._db, [judgment for views in self._judged.values() for judgment in views])
        self._judged, self.assignments, self._saved_at = {}, [], time.monotonic()


GIVE_UP_AFTER = 20
"""Unreadable judgments from a judge that has never given a readable one. After so many refusals, it is tested."""


@dataclass(frozen=True)
class RunContext:
    """What the workloads of one run_plan share."""

    project: Project
    db: DuckDBPyConnection
    writer: JudgmentWriter
    retry: Collection[str]


class BacklogWorkload(Workload):
    """Its items are a backlog, which is read when its turn comes."""

    judge: str
    need: Need
    assignments: list[Assignment]
    """Those that hold even if it has nothing to judge."""
    subject: str
    """What its failure is laid to."""

    @property
    def title(self) -> str:
        return f"{self.judge} on {self.need.scope.benchmark}"

    @abstractmethod
    def summary(self) -> str: ...


class TaskWorkload(BacklogWorkload):
    def __init__(self, context: RunContext, task: Task, backend: Backend) -> None:
        benchmark, self._context, self._backend = task.scope.benchmark, context, backend
        self._experts = {
            e.expert_id: e for e in make_experts(context.project, benchmark, backend.model, task.protocols)
        }
        super().__init__([backend], sum(usual_calls(expert.protocol) for expert in self._experts.values()))
        self.judge, self.subject, self.need = task.judge, f"Judge {task.judge}", Need(task.scope, list(self._experts))
        self.assignments = [Assignment(benchmark, task.judge, backend.model, task.protocols, task.is_trial)]
        self._entries: Iterator[BacklogItem] | None = None
        self._items, self.statuses, self._is_readable = 0, Counter[str](), False
        self._is_tested, self._refuses_all = False, False

    def begin_next(self, caller: Caller, rank: int, advance: Advance) -> bool:
        if self._entries is None:
            backlog = Backlog(self._context.db, *self.need, self._context.retry)
            self._entries, self._items = (
                backlog.entries(self._context.project.guidelines(backlog.benchmark)),
                len(backlog),
            )
            # Another benchmark with the same items may have left it nothing to do.
            self._context.writer.assignments += [] if backlog else self.assignments
        if entry := next(self._entries, None):
            experts = [self._experts[expert] for expert in entry.lacking]
            Inquiry(caller, self._backend, entry.case, rank, advance, self._keep).begin(experts)
        return entry is not None

    def go_on(self, caller: Caller, advance: Advance) -> None:
        unreadable, refused = self.statuses["unparsed"] + self.statuses["cut_off"], self.statuses["refused"]
        needs_test = refused >= GIVE_UP_AFTER and not self._is_tested
        is_in_doubt = unreadable >= GIVE_UP_AFTER or needs_test or self._refuses_all
        if not is_in_doubt or self._is_readable or self.begun == self._items:
            return
        self._context.writer.save()
        self._is_readable = has_verdict(self._context.db, list(self._experts))
        if self._is_readable:
            return
        advice = 'See what it said with: judgehouse sql "select status, reply from judgments"'
        if unreadable >= GIVE_UP_AFTER:
            reason = f"stopped, as none of its first {unreadable} judgments could be read. {advice}"
            caller.give_up_on(self._backend, EngineError(reason))
        elif self._refuses_all:
            reason = f"stopped, as it refused its first {refused} judgments, and then a harmless pair. {advice}"
            caller.give_up_on(self._backend, EngineError(reason))
        else:
            self._test(caller)

    def _test(self, caller: Caller) -> None:
        """An easy pair shows whether the judge refuses everything, or only the items that came first."""
        view, request = easy_requests()[0]

        def hear(_: list[str], replies: list[Reply]) -> None:
            self._refuses_all = read_judgment(easy_protocol(), view.x_first, replies).status == "refused"

        self._is_tested = True
        caller.ask(self._backend, [request], 0, hear)

    def summary(self) -> str:
        counts = ", ".join(f"{count:,} {status}" for status, count in self.statuses.most_common())
        return f"{self.statuses.total():,} judgments: {counts}."

    def _keep(self, judged: list[Judged]) -> None:
        self._context.writer.keep(judged)
        self._context.writer.assignments += [] if self.done else self.assignments
        self.statuses.update(judgment.reading.status for judgment in judged)
        self.done += 1

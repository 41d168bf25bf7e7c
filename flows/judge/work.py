"""Carries out a run plan, in stages: in each, all servers' work side by side, and then each local model's."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from duckdb import DuckDBPyConnection

from judgehouse.flows.judge.backends import Backend, Backends
from judgehouse.flows.judge.batches import ProviderBatches
from judgehouse.flows.judge.calls import Caller, open_caller
from judgehouse.flows.judge.effort import Shortlist
from judgehouse.flows.judge.run_plan import RunPlan
from judgehouse.flows.judge.scheduler import Scheduler
from judgehouse.flows.judge.tasks import BacklogWorkload, JudgmentWriter, RunContext, Subject, TaskWorkload
from judgehouse.flows.messages.runs import postponed
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.session import Session
from judgehouse.flows.usage import CapReached
from judgehouse.ingest.errors import EngineError, InputError, JudgehouseError
from judgehouse.ingest.store.backlog import backlog_sizes
from judgehouse.ingest.store.experts import current_experts, set_aside
from judgehouse.ingest.store.trials import save_decision

if TYPE_CHECKING:
    from judgehouse.flows.judge.early_stopping import EarlyStopping
    from judgehouse.heads.cascade import Rule

Problems = dict[Subject, JudgehouseError]

_Sizes = dict[BacklogWorkload[Any], int]
"""For each workload, how many times an expert is to be asked about an item."""

_MOST_NAMED = 3


def stages(
    session: Session,
    db: DuckDBPyConnection,
    first: RunPlan,
    replan: Callable[[], RunPlan],
    has_failed: Callable[[str], bool],
) -> Iterator[RunPlan]:
    """Split a plan where a trial must come between the cheap protocols and the others.

    Each stage must be done before the next is taken. A judge that has failed, or waits for a batch, gets no more.
    """
    project, reporter = session.project, session.reporter

    def working(run_plan: RunPlan) -> list[Shortlist]:
        return [shortlist for shortlist in run_plan.shortlists if not has_failed(shortlist.judge)]

    for shortlist in first.shortlists:
        reporter.say(shortlist.sentence)
    due = {shortlist.key for shortlist in first.shortlists if shortlist.is_due}
    yield RunPlan(first.tasks, [] if due else first.early_stopping)
    # Not before the judge is seen to work: a slip in its settings must cost it no verdicts.
    for shortlist in working(first):
        set_aside(db, shortlist.scope.benchmark, shortlist.judge, shortlist.left)
    if not due:
        return

    # It brings in SciPy, which a run without a trial need not wait for.
    from judgehouse.flows.judge.trial import ProtocolTrial

    trials = [trial for each in working(replan()) if each.is_due and (trial := ProtocolTrial(db, project, each).draw())]
    yield RunPlan([trial.task for trial in trials])
    for trial in trials:
        if not has_failed(trial.shortlist.judge) and (decision := trial.decide()):
            save_decision(project.store, trial.shortlist.key, decision)

    last = replan()
    for shortlist in (shortlist for shortlist in working(last) if shortlist.key in due):
        if shortlist.is_due:
            reporter.warn(postponed(shortlist.judge, shortlist.scope.benchmark))
        else:
            reporter.say(shortlist.sentence)
    tasks = [task for task in last.tasks if task not in first.tasks]
    yield RunPlan([task for task in tasks if not has_failed(task.judge)], first.early_stopping)


def execute(
    session: Session,
    db: DuckDBPyConnection,
    plan: RunPlan,
    retry: Collection[str],
    problems: Problems,
    rule: "Rule | None" = None,
    batches: ProviderBatches | None = None,
) -> list[TaskWorkload]:
    """Make the judgments of a plan. Return the tasks that had anything to judge.

    A judge or head that fails is entered in `problems`, and stops no other. Raises CapReached, with all saved.
    `rule` goes before the benchmarks' own rules for stopping early.
    """
    with (
        closing(Backends(session.project, session.reporter)) as backends,
        open_caller(session, db, retry, batches=batches) as caller,
    ):
        run = RunContext(session.project, db, JudgmentWriter(db, session.project, caller.log), retry)
        heads = _early_stopping(run, plan, backends, rule, problems)
        workloads: list[BacklogWorkload[Any]] = [*_tasks(run, plan, backends, problems)]
        workloads += [workload for each in heads for workload in each.workloads]
        sizes, cap = _Sizes(), None
        for workload, size in zip(workloads, backlog_sizes(db, [w.need for w in workloads], retry), strict=True):
            if size:
                sizes[workload] = size
                session.run.conditions.add((workload.benchmark, workload.judge))
            else:
                run.writer.assignments += workload.assignments
        try:
            for group in _by_local_models(sizes):
                work = partial(_judge_group, group, run.writer, caller, session.reporter, problems)
                session.reporter.step(f"judge {_title(group)}", work)
        except CapReached as reached:
            cap = reached
        run.writer.save()
        unfinished = {w.benchmark for w in sizes if not w.is_finished and (cap or not isinstance(w, TaskWorkload))}
        unfinished |= {workload.benchmark for workload in sizes if workload.deferred}
        current = cache(lambda: current_experts(db, session.project)[0])
        for each in heads:
            if each.benchmark not in unfinished:
                each.mark_skips(current)
    if batches:
        batches.submit()
    if cap:
        raise cap
    return [workload for workload in sizes if isinstance(workload, TaskWorkload)]


def _tasks(run: RunContext, plan: RunPlan, backends: Backends, problems: Problems) -> list[TaskWorkload]:
    """In order of their judges, as a server may have to load each one's model."""
    by_judge: dict[str, list[TaskWorkload]] = {}
    broken = set[str]()
    for task in plan.tasks:
        try:
            if task.judge not in broken:
                by_judge.setdefault(task.judge, []).append(TaskWorkload(run, task, backends[task.judge]))
        except EngineError as error:
            problems[Subject("Judge", task.judge)] = error
            broken.add(task.judge)
    return [workload for workloads in by_judge.values() for workload in workloads]


def _early_stopping(
    run: RunContext, plan: RunPlan, backends: Backends, rule: "Rule | None", problems: Problems
) -> list["EarlyStopping"]:
    usable = []
    for task in plan.early_stopping:
        # It brings in scikit-learn, which a run without a frozen head need not wait for.
        from judgehouse.flows.judge.early_stopping import EarlyStopping

        try:
            usable.append(EarlyStopping(run, task, backends, rule))
        except (EngineError, InputError) as error:
            problems[Subject("Benchmark", task.scope.benchmark)] = error
    return usable


def _by_local_models(sizes: _Sizes) -> list[_Sizes]:
    """Group the workloads that need the same local models. Those that need none come first."""
    groups: dict[frozenset[Backend], _Sizes] = {frozenset(): {}}
    for workload, size in sizes.items():
        local = frozenset(backend for backend in workload.backends if backend.is_local)
        groups.setdefault(local, {})[workload] = size
    return [group for group in groups.values() if group]


def _judge_group(group: _Sizes, writer: JudgmentWriter, caller: Caller, reporter: Reporter, problems: Problems) -> None:
    users = Counter(backend for workload in group for backend in workload.backends)
    with reporter.progress(_title(group), sum(group.values())) as advance:
        for ended in Scheduler(caller, list(group), advance).steps():
            for workload in ended:
                if not workload.is_finished:
                    failed = next(backend for backend in workload.backends if backend in caller.failures)
                    problems[workload.subject] = caller.failures[failed]
                elif workload.done and not workload.deferred:
                    reporter.say(f"{workload.judge} on {workload.benchmark}: {workload.summary()}")
                users.subtract(workload.backends)
            # With hundreds of judges, their idle connections would use up the process's files.
            for backend in {backend for workload in ended for backend in workload.backends}:
                if not users[backend] and caller.is_done_with(backend):
                    backend.close()
            writer.save_if_due()


def _title(group: _Sizes) -> str:
    judges, benchmarks = [workload.judge for workload in group], [workload.benchmark for workload in group]
    return f"{_named(judges, 'judges')} on {_named(benchmarks, 'benchmarks')}"


def _named(names: Iterable[str], plural: str) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct) if len(distinct) <= _MOST_NAMED else f"{len(distinct):,} {plural}"

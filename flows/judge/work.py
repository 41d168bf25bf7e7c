"""Carries out an run_plan: all servers' work as one stream, and then each local model's."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing
from functools import cache, partial
from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection

from judgehouse.flows.judge.backends import Backend, Backends
from judgehouse.flows.judge.calls import Caller, open_caller
from judgehouse.flows.judge.effort import Shortlist
from judgehouse.flows.judge.run_plan import RunPlan
from judgehouse.flows.judge.scheduler import stream
from judgehouse.flows.judge.tasks import BacklogWorkload, JudgmentWriter, RunContext, TaskWorkload
from judgehouse.flows.messages.runs import postponed
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.session import Session
from judgehouse.flows.usage import CapReached
from judgehouse.ingest.errors import EngineError, InputError, JudgehouseError
from judgehouse.ingest.store.backlog import backlog_sizes
from judgehouse.ingest.store.experts import current_experts, set_aside
from judgehouse.ingest.store.trials import save_decision


def stages(
    session: Session,
    db: DuckDBPyConnection,
    first: RunPlan,
    replan: Callable[[], RunPlan],
    has_failed: Callable[[str], bool],
) -> Iterator[RunPlan]:
    """Yield agendas, each of which must be done before the next is taken. A judge that has failed gets no more."""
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
    from judgehouse.flows.judge.trial import Trial

    trials = [trial for own in working(replan()) if own.is_due and (trial := Trial(db, project, own).draw())]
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


if TYPE_CHECKING:
    from judgehouse.flows.judge.early_stopping import EarlyStopping
    from judgehouse.heads.cascade import Rule

Problems = dict[str, JudgehouseError]

_MOST_NAMED = 3


def execute(
    session: Session,
    db: DuckDBPyConnection,
    run_plan: RunPlan,
    retry: Collection[str],
    problems: Problems,
    rule: "Rule | None" = None,
) -> list[TaskWorkload]:
    """Return the tasks that had anything to judge.

    A judge or head that fails is entered in `problems`, and stops no other. Raises CapReached, with all saved.
    `rule` goes before the benchmarks' own rules for stopping early.
    """
    with closing(Backends(session.project, session.reporter)) as backends, open_caller(session, db, retry) as caller:
        context = RunContext(session.project, db, JudgmentWriter(db, session.project, caller.log), retry)
        sparing = _sparing(context, run_plan, backends, rule, problems)
        workloads = [
            *_tasks(context, run_plan, backends, problems),
            *(workload for each in sparing for workload in each.workloads),
        ]
        sizes = dict(zip(workloads, backlog_sizes(db, [workload.need for workload in workloads], retry), strict=True))
        context.writer.assignments += [
            own for workload in workloads if not sizes[workload] for own in workload.assignments
        ]
        workloads, cap = [workload for workload in workloads if sizes[workload]], None
        try:
            for step in _steps(workloads):
                title = f"{_named((f.judge for f in step), 'judges')} on {_named(map(_benchmark, step), 'benchmarks')}"
                work = partial(_stream, step, sizes, title, context, caller, session.reporter, problems)
                session.reporter.step(f"judge {title}", work)
        except CapReached as reached:
            cap = reached
        context.writer.save()
        cut = {_benchmark(f) for f in workloads if not f.is_finished and (cap or not isinstance(f, TaskWorkload))}
        current = cache(lambda: current_experts(db, session.project)[0])
        for each in sparing:
            if each.benchmark not in cut:
                each.mark_skips(current)
        if cap:
            raise cap
    return [workload for workload in workloads if isinstance(workload, TaskWorkload)]


def _tasks(context: RunContext, run_plan: RunPlan, backends: Backends, problems: Problems) -> list[BacklogWorkload]:
    """Judge by judge, as a server may have to load each one's model."""
    workloads: dict[str, list[BacklogWorkload]] = {}
    broken = set[str]()
    for task in run_plan.tasks:
        try:
            if task.judge not in broken:
                workloads.setdefault(task.judge, []).append(TaskWorkload(context, task, backends[task.judge]))
        except EngineError as error:
            problems[f"Judge {task.judge}"] = error
            broken.add(task.judge)
    return [workload for own in workloads.values() for workload in own]


def _sparing(
    context: RunContext, run_plan: RunPlan, backends: Backends, rule: "Rule | None", problems: Problems
) -> list["EarlyStopping"]:
    found = []
    for task in run_plan.early_stopping:
        # It brings in scikit-learn, which a run without a frozen head need not wait for.
        from judgehouse.flows.judge.early_stopping import EarlyStopping

        try:
            found.append(EarlyStopping(context, task, backends, rule))
        except (EngineError, InputError) as error:
            problems[f"Benchmark {task.scope.benchmark}"] = error
    return found


def _steps(workloads: Sequence[BacklogWorkload]) -> list[list[BacklogWorkload]]:
    """Feeds that need the same local models go together. Those that need none come first."""
    steps: dict[frozenset[Backend], list[BacklogWorkload]] = {frozenset(): []}
    for workload in workloads:
        steps.setdefault(frozenset(backend for backend in workload.backends if backend.is_local), []).append(workload)
    return [step for step in steps.values() if step]


def _stream(
    workloads: list[BacklogWorkload],
    sizes: dict[BacklogWorkload, int],
    title: str,
    context: RunContext,
    caller: Caller,
    reporter: Reporter,
    problems: Problems,
) -> None:
    users = Counter(backend for workload in workloads for backend in workload.backends)
    with reporter.progress(title, sum(sizes[workload] for workload in workloads)) as advance:
        for ended in stream(caller, workloads, advance):
            for workload in ended:
                if not workload.is_finished:
                    problems[workload.subject] = next(
                        caller.failures[b] for b in workload.backends if b in caller.failures
                    )
                elif workload.done:
                    reporter.say(f"{workload.title}: {workload.summary()}")
                users.subtract(workload.backends)
            # With hundreds of judges, their idle connections would use up the process's files.
            for backend in {
                b for workload in ended for b in workload.backends if not users[b] and caller.is_done_with(b)
            }:
                backend.close()
            context.writer.save_if_due()


def _benchmark(workload: BacklogWorkload) -> str:
    return workload.need.scope.benchmark


def _named(names: Iterable[str], plural: str) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct) if len(distinct) <= _MOST_NAMED else f"{len(distinct):,} {plural}"

"""Carries out an agenda: all servers' work as one stream, and then each local model's."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import closing
from functools import cache, partial
from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection

from judgehouse.flows.judge.agenda import Agenda
from judgehouse.flows.judge.backends import Backend, Backends
from judgehouse.flows.judge.caller import Caller
from judgehouse.flows.judge.clerk import Clerk
from judgehouse.flows.judge.meter import CapReached
from judgehouse.flows.judge.stream import stream
from judgehouse.flows.judge.tasks import Desk, StoreFeed, TaskFeed
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.session import Session
from judgehouse.ingest.errors import EngineError, InputError, JudgehouseError
from judgehouse.ingest.store.backlog import backlog_sizes
from judgehouse.ingest.store.experts import current_experts

if TYPE_CHECKING:
    from judgehouse.flows.judge.early_stops import Sparing
    from judgehouse.heads.stopping import Rule

Problems = dict[str, JudgehouseError]

_MOST_NAMED = 3


def judge_agenda(
    session: Session,
    db: DuckDBPyConnection,
    agenda: Agenda,
    retry: Collection[str],
    problems: Problems,
    rule: "Rule | None" = None,
) -> list[TaskFeed]:
    """Return the tasks that had anything to judge.

    A judge or head that fails is entered in `problems`, and stops no other. Raises CapReached, with all saved.
    `rule` goes before the benchmarks' own rules for stopping early.
    """
    with closing(Backends(session.project, session.reporter)) as backends, session.caller(db, retry) as caller:
        desk = Desk(session.project, db, Clerk(db, session.project, caller.log), retry)
        sparing = _sparing(desk, agenda, backends, rule, problems)
        feeds = [*_tasks(desk, agenda, backends, problems), *(feed for each in sparing for feed in each.feeds)]
        sizes = dict(zip(feeds, backlog_sizes(db, [feed.need for feed in feeds], retry), strict=True))
        desk.clerk.assignments += [own for feed in feeds if not sizes[feed] for own in feed.assignments]
        feeds, cap = [feed for feed in feeds if sizes[feed]], None
        try:
            for step in _steps(feeds):
                title = f"{_named((f.judge for f in step), 'judges')} on {_named(map(_benchmark, step), 'benchmarks')}"
                work = partial(_stream, step, sizes, title, desk, caller, session.reporter, problems)
                session.reporter.step(f"judge {title}", work)
        except CapReached as reached:
            cap = reached
        desk.clerk.save()
        cut = {_benchmark(f) for f in feeds if not f.is_finished and (cap or not isinstance(f, TaskFeed))}
        current = cache(lambda: current_experts(db, session.project)[0])
        for each in sparing:
            if each.benchmark not in cut:
                each.mark_skips(current)
        if cap:
            raise cap
    return [feed for feed in feeds if isinstance(feed, TaskFeed)]


def _tasks(desk: Desk, agenda: Agenda, backends: Backends, problems: Problems) -> list[StoreFeed]:
    """Judge by judge, as a server may have to load each one's model."""
    feeds: dict[str, list[StoreFeed]] = {}
    broken = set[str]()
    for task in agenda.tasks:
        try:
            if task.judge not in broken:
                feeds.setdefault(task.judge, []).append(TaskFeed(desk, task, backends[task.judge]))
        except EngineError as error:
            problems[f"Judge {task.judge}"] = error
            broken.add(task.judge)
    return [feed for own in feeds.values() for feed in own]


def _sparing(
    desk: Desk, agenda: Agenda, backends: Backends, rule: "Rule | None", problems: Problems
) -> list["Sparing"]:
    found = []
    for task in agenda.sparing:
        # It brings in scikit-learn, which a run without a frozen head need not wait for.
        from judgehouse.flows.judge.early_stops import Sparing

        try:
            found.append(Sparing(desk, task, backends, rule))
        except (EngineError, InputError) as error:
            problems[f"Benchmark {task.scope.benchmark}"] = error
    return found


def _steps(feeds: Sequence[StoreFeed]) -> list[list[StoreFeed]]:
    """Feeds that need the same local models go together. Those that need none come first."""
    steps: dict[frozenset[Backend], list[StoreFeed]] = {frozenset(): []}
    for feed in feeds:
        steps.setdefault(frozenset(backend for backend in feed.backends if backend.is_local), []).append(feed)
    return [step for step in steps.values() if step]


def _stream(
    feeds: list[StoreFeed],
    sizes: dict[StoreFeed, int],
    title: str,
    desk: Desk,
    caller: Caller,
    reporter: Reporter,
    problems: Problems,
) -> None:
    users = Counter(backend for feed in feeds for backend in feed.backends)
    with reporter.progress(title, sum(sizes[feed] for feed in feeds)) as advance:
        for ended in stream(caller, feeds, advance):
            for feed in ended:
                if not feed.is_finished:
                    problems[feed.subject] = next(caller.failures[b] for b in feed.backends if b in caller.failures)
                elif feed.done:
                    reporter.say(f"{feed.title}: {feed.summary()}")
                users.subtract(feed.backends)
            # With hundreds of judges, their idle connections would use up the process's files.
            for backend in {b for feed in ended for b in feed.backends if not users[b] and caller.is_done_with(b)}:
                backend.close()
            desk.clerk.save_if_due()


def _benchmark(feed: StoreFeed) -> str:
    return feed.need.scope.benchmark


def _named(names: Iterable[str], plural: str) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct) if len(distinct) <= _MOST_NAMED else f"{len(distinct):,} {plural}"

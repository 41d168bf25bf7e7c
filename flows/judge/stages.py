"""A run's work in stages, where a trial must come between the cheap protocols and the others."""

from collections.abc import Callable, Iterator

from duckdb import DuckDBPyConnection

from judgehouse.flows.judge.agenda import Agenda
from judgehouse.flows.judge.effort import Shortlist
from judgehouse.flows.messages.effort import postponed
from judgehouse.flows.session import Session
from judgehouse.ingest.store.experts import set_aside
from judgehouse.ingest.store.lag import mark_unbuilt
from judgehouse.ingest.store.trials import save_decision


def stages(
    session: Session,
    db: DuckDBPyConnection,
    first: Agenda,
    replan: Callable[[], Agenda],
    has_failed: Callable[[str], bool],
) -> Iterator[Agenda]:
    """Yield agendas, each of which must be done before the next is taken. A judge that has failed gets no more."""
    project, reporter = session.project, session.reporter

    def working(agenda: Agenda) -> list[Shortlist]:
        return [shortlist for shortlist in agenda.shortlists if not has_failed(shortlist.judge)]

    for shortlist in first.shortlists:
        reporter.say(shortlist.sentence)
    due = {shortlist.key for shortlist in first.shortlists if shortlist.is_due}
    yield Agenda(first.tasks, [] if due else first.sparing)
    # Not before the judge is seen to work: a slip in its settings must cost it no verdicts.
    for shortlist in working(first):
        if set_aside(db, shortlist.scope.benchmark, shortlist.judge, shortlist.left):
            mark_unbuilt(project.store)
    if not due:
        return

    # It brings in SciPy, which a run without a trial need not wait for.
    from judgehouse.flows.judge.trial import Trial

    trials = [trial for own in working(replan()) if own.is_due and (trial := Trial(db, project, own).draw())]
    yield Agenda([trial.task for trial in trials])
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
    yield Agenda([task for task in tasks if not has_failed(task.judge)], first.sparing)

"""Grades responses on their computed criteria. That costs no call, so every run, answer and build does it as needed."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial

from duckdb import DuckDBPyConnection

from judgehouse.flows.session import Session
from judgehouse.ingest.errors import InputError, counted
from judgehouse.ingest.graders import Grader, graders_of
from judgehouse.ingest.readers import ReadOptions
from judgehouse.ingest.store.computed import Ungraded, computed_benchmarks, drop_outdated, graded_columns, save_grades
from judgehouse.ingest.store.frame import item_of


def compute(session: Session, db: DuckDBPyConnection, benchmarks: Iterable[str], retry: bool = False) -> None:
    """Raises InputError if a criterion cannot be computed. With `retry`, those with no verdict are tried again."""
    for benchmark in benchmarks:
        if graders := graders_of(session.project.criteria(benchmark), session.project.root):
            drop_outdated(db, benchmark, {grader.name: grader.expert_id for grader in graders})
            if work := _Work(session, db, benchmark, graders, retry):
                session.reporter.step(f"compute the criteria of {benchmark}", work.do)


def compute_for_a_build(session: Session, db: DuckDBPyConnection) -> None:
    """A criterion that cannot be computed has no verdicts, and keeps nothing else from being published."""
    project = session.project
    for benchmark in sorted({*project.settings.benchmarks, *(stored := computed_benchmarks(db))}):
        experts = {}
        warn = partial(_warn_of_fault, session, benchmark)
        graders = graders_of(project.criteria(benchmark), project.root)
        for grader in graders:
            try:
                experts[grader.name] = grader.expert_id
            except InputError as error:
                warn(grader, error)
        if benchmark in stored:
            drop_outdated(db, benchmark, experts)
        for grader in (grader for grader in graders if grader.name in experts):
            try:
                _Work(session, db, benchmark, [grader], retry=False).do()
            except InputError as error:
                warn(grader, error)


def _warn_of_fault(session: Session, benchmark: str, grader: Grader, error: InputError) -> None:
    session.reporter.warn(f"{grader.name} on {benchmark} cannot be computed. {error}")


class _Work:
    """What some graders have left to do on one benchmark."""

    def __init__(
        self, session: Session, db: DuckDBPyConnection, benchmark: str, graders: Sequence[Grader], retry: bool
    ) -> None:
        self._session, self._db, self._benchmark = session, db, benchmark
        self._ungraded = Ungraded(db, benchmark, [grader.name for grader in graders], retry)
        lacking = self._ungraded.criteria
        self._graders = [grader for grader in graders if grader.name in lacking]

    def __bool__(self) -> bool:
        return bool(self._graders)

    def do(self) -> None:
        if not self:
            return
        db, benchmark, reporter = self._db, self._benchmark, self._session.reporter
        columns, entry = graded_columns(db, benchmark), self._session.project.settings.benchmark(benchmark)
        for grader in self._graders:
            grader.prepare(columns, ReadOptions(entry.map).columns)
        errors = {grader: Counter[str | None]() for grader in self._graders}
        with reporter.progress(f"Computing the criteria of {benchmark}", len(self._ungraded)) as advance:
            for rows in self._ungraded.chunks():
                items = list(map(item_of, rows))
                for grader in self._graders:
                    places = [place for place, row in enumerate(rows) if grader.name in row["criteria"]]
                    grades = grader.grade([items[place] for place in places])
                    save_grades(db, benchmark, grader.name, grader.expert_id, [rows[at] for at in places], grades)
                    errors[grader].update(reason for share, reason in grades if share is None)
                advance(len(rows))
        for grader, reasons in errors.items():
            if reasons:
                first = f"\n{grader.first_traceback}" if grader.first_traceback else f" {next(iter(reasons))}"
                reporter.warn(
                    f"{grader.name} has no verdict on {counted(reasons.total(), 'response')}. The first:{first}"
                )

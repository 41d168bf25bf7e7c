"""Spares a run with nothing to do the seconds that Prefect takes to start."""

from collections.abc import Callable
from contextlib import suppress

from judgehouse.flows.build.changes import is_up_to_date
from judgehouse.flows.judge.run import READ_FILES, RunOptions, RunResult, run_project
from judgehouse.flows.load.retention import apply_retention
from judgehouse.flows.reporter import Reporter, T
from judgehouse.flows.session import open_session
from judgehouse.ingest.project import Project
from judgehouse.ingest.store.status import status


class _HasWork(Exception):
    pass


class _Lookout(Reporter):
    """Ends a run before its first call or build."""

    def __init__(self) -> None:
        self.said: list[tuple[bool, str]] = []

    def say(self, message: str) -> None:
        self.said.append((False, message))

    def warn(self, message: str) -> None:
        self.said.append((True, message))

    def step(self, name: str, work: Callable[[], T]) -> T:
        if name != READ_FILES:
            raise _HasWork
        return work()


def run_if_idle(project: Project, options: RunOptions, reporter: Reporter) -> RunResult | None:
    """Return None if there is anything to read, judge or build. Raises StoreBusyError as a run would."""
    with open_session(project, "run", reporter) as session:
        if status(project).warnings or not is_up_to_date(session):
            return None
        apply_retention(session)
    if status(project).is_unbuilt:
        return None
    result, lookout = None, _Lookout()
    with suppress(_HasWork):
        result = run_project(project, options, lookout)
    # The real run says all this again, unless it is about files that have now been read.
    if result is not None or status(project).is_unbuilt:
        for is_warning, message in lookout.said:
            (reporter.warn if is_warning else reporter.say)(message)
    return result

"""The Prefect flow. To run it from a work pool, deploy `flows.orchestration.flow.run`."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from contextvars import ContextVar
from pathlib import Path

from prefect import flow, get_run_logger, task
from prefect.artifacts import create_table_artifact
from prefect.cache_policies import NO_CACHE

from flows.agenda import Choice
from flows.reporting import Reporter, T
from flows.running import RunOptions, run_project
from ingest.errors import InputError
from ingest.project import Project
from ingest.store.warehouse import fetch, open_warehouse

TERMINAL: ContextVar[Reporter] = ContextVar("terminal")
"""Where a person is watching, if anyone is. A flow's parameters must be plain data, so it comes this way."""


class _PrefectReporter(Reporter):
    def __init__(self) -> None:
        self._terminal, self._log = TERMINAL.get(Reporter()), get_run_logger()

    def say(self, message: str) -> None:
        self._log.info(message)
        self._terminal.say(message)

    def warn(self, message: str) -> None:
        self._log.warning(message)
        self._terminal.warn(message)

    def progress(self, title: str, total: int) -> AbstractContextManager[Callable[[float], None]]:  # type: ignore[override]
        return self._terminal.progress(title, total)

    def step(self, name: str, work: Callable[[], T]) -> T:
        results = []

        # The store is what a rerun resumes from, so Prefect is given no result to cache or to inspect.
        @task(name=name, cache_policy=NO_CACHE, persist_result=False)
        def do() -> None:
            results.append(work())

        do()
        return results[0]


@flow(name="judgehouse", persist_result=False)
def run(
    project: str,
    benchmarks: list[str] | None = None,
    judges: list[str] | None = None,
    limit: int | None = None,
    retry_too_long: bool = False,
    max_calls: int | None = None,
    max_cost: float | None = None,
    retry_skipped: bool = False,
) -> None:
    """Read the files of the project in this folder, judge what is missing, build and publish."""
    found = Project.find(Path(project))
    choice = Choice(tuple(benchmarks or ()), tuple(judges or ()), limit)
    try:
        run_project(found, RunOptions(choice, retry_too_long, max_calls, max_cost, retry_skipped), _PrefectReporter())
    finally:
        with suppress(InputError), open_warehouse(found) as db:
            query = (
                "select benchmark, judge, method, n, accuracy, ci_low, ci_high, coverage from leaderboard "
                "where split = 'all' order by benchmark, judge, accuracy desc"
            )
            create_table_artifact(fetch(db, query).records, key="leaderboard", description="The leaderboard")

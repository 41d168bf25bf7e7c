"""The Prefect flow. To run it from a work pool, deploy `judgehouse.flows.scheduling.flow.run`."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from prefect import flow, get_run_logger, task
from prefect.artifacts import create_table_artifact
from prefect.cache_policies import NO_CACHE
from prefect.exceptions import TerminationSignal

from judgehouse import InputError, Project
from judgehouse.flows.judge.run import RunResult
from judgehouse.flows.reporter import Reporter, T
from judgehouse.ingest.writing import printable

TERMINAL: ContextVar[Reporter] = ContextVar("terminal")
"""Where a person is watching, if anyone is. A flow's parameters must be plain data, so it comes this way."""

_SHOWN = ("benchmark", "criterion", "judge", "method", "n", "accuracy", "ci_low", "ci_high", "spearman", "coverage")
"""The leaderboard's columns in a run's artifact, as far as it has them. A rubric's has others."""


class _PrefectReporter(Reporter):
    def __init__(self) -> None:
        self._terminal, self._log = TERMINAL.get(Reporter()), get_run_logger()

    def say(self, message: str) -> None:
        self._log.info(printable(message))
        self._terminal.say(message)

    def warn(self, message: str) -> None:
        self._log.warning(printable(message))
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


@contextmanager
def _repeating_lost_signals() -> Iterator[None]:
    """Prefect stops a run by an exception, which Python drops if it is raised in a finalizer. The run would go on."""
    usual = sys.unraisablehook

    def hook(lost: "sys.UnraisableHookArgs") -> None:
        if isinstance(lost.exc_value, TerminationSignal):
            # Sent from here, it would be lost in this hook.
            threading.Timer(0.05, signal.raise_signal, [signal.SIGTERM]).start()
        else:
            usual(lost)

    sys.unraisablehook = hook
    try:
        yield
    finally:
        sys.unraisablehook = usual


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
    retry_refused: bool = False,
    effort: str | None = None,
    accept_model: bool = False,
    fresh: bool = False,
    wait: bool = False,
) -> RunResult:
    """Read the files of the project in this folder, judge what is missing, build and publish."""
    caps: dict[str, Any] = {"limit": limit, "max_calls": max_calls, "max_cost": max_cost}
    retries: dict[str, Any] = {"retry_too_long": retry_too_long, "retry_skipped": retry_skipped}
    retries |= {"accept_model": accept_model, "fresh": fresh, "wait": wait}
    with _repeating_lost_signals():
        library = Project(project, _PrefectReporter())
        try:
            return library.run(
                benchmark=benchmarks, judge=judges, retry_refused=retry_refused, effort=effort, **retries, **caps
            )
        finally:
            with suppress(InputError):
                board = Project(project, Reporter()).leaderboard().filter(_SHOWN)
                create_table_artifact(board.to_dict("records"), key="leaderboard", description="The leaderboard")

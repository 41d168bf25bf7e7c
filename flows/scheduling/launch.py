"""Starts the flow once, or on the project's schedule."""

import os
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta
from typing import Any
from zoneinfo import ZoneInfo

from judgehouse.flows.build.changes import is_up_to_date
from judgehouse.flows.judge.run import READ_FILES, RunOptions, RunResult, check_options, run_project
from judgehouse.flows.load.upkeep import apply_retention
from judgehouse.flows.reporter import Reporter, T
from judgehouse.flows.scheduling.server import prefect_server
from judgehouse.flows.session import open_session
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.batches import open_batches
from judgehouse.ingest.store.status import status


def run_with_prefect(project: ProjectDir, options: RunOptions, reporter: Reporter) -> RunResult:
    check_options(project, options)
    if result := run_if_idle(project, options, reporter):
        return result
    reporter.say("Starting Prefect. (--no-prefect does without.)")
    with prefect_server(project) as wait:
        from judgehouse.flows.scheduling.flow import TERMINAL, run

        wait()
        TERMINAL.set(reporter)
        parameters = {name: value for name, value in asdict(options).items() if name != "says_cost"}
        scope = {
            name: value for name, value in parameters.pop("scope").items() if name not in ("drawn", "batch", "parts")
        }
        try:
            return run(str(project.root), **scope, **parameters)
        finally:
            _send_last_records()


def serve(project: ProjectDir, port: int, reporter: Reporter) -> None:
    """Run until stopped. A run that falls due while another is going is cancelled, so none pile up."""
    project.check()
    if not (settings := project.settings.schedule):
        raise InputError('There is no schedule. Add [schedule] with cron = "0 2 * * *" to judgehouse.toml.')
    with prefect_server(project, port) as wait:
        from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
        from prefect.types.entrypoint import EntrypointType

        from judgehouse.flows.scheduling.flow import run

        schedule = _schedule(settings.cron, settings.every_seconds, settings.timezone)
        wait()
        address = os.environ["PREFECT_API_URL"].rpartition("@")[2].removesuffix("/api")
        reporter.say(f"Serving {project.root.name} on its schedule. Runs and logs: {address}  (Ctrl-C stops.)")
        run.serve(
            name=re.sub(r"[/%&><]", "-", project.root.name),
            schedule=schedule,
            parameters={"project": str(project.root), "wait": True},
            global_limit=ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW),
            entrypoint_type=EntrypointType.MODULE_PATH,
            print_starting_message=False,
        )


def _send_last_records() -> None:
    """Prefect sends logs and events in the background, and our server is about to stop."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    # In a thread that runs an event loop, as a notebook's does, `drain_all` would not wait.
    with ThreadPoolExecutor(1) as pool:
        list(pool.map(lambda worker: worker.drain_all(timeout=10), (APILogWorker, EventsWorker)))


def _schedule(cron: str | None, seconds: int | None, timezone: str | None) -> Any:
    from prefect.schedules import Cron, Interval

    try:
        ZoneInfo(timezone or "UTC")
        return Cron(cron, timezone=timezone) if cron else Interval(timedelta(seconds=seconds or 0), timezone=timezone)
    except (ValueError, LookupError) as error:
        raise InputError(
            f'[schedule]: {error}. Write, say, cron = "0 2 * * *" and timezone = "Europe/Paris".'
        ) from None


class _HasWork(Exception):
    pass


class _IdleProbe(Reporter):
    """A reporter that ends a run before its first call or build."""

    def __init__(self) -> None:
        self.messages: list[tuple[bool, str]] = []

    def say(self, message: str) -> None:
        self.messages.append((False, message))

    def warn(self, message: str) -> None:
        self.messages.append((True, message))

    def step(self, name: str, work: Callable[[], T]) -> T:
        if name != READ_FILES:
            raise _HasWork
        return work()


def run_if_idle(project: ProjectDir, options: RunOptions, reporter: Reporter) -> RunResult | None:
    """Spare a run with nothing to do the seconds that Prefect takes to start.

    Returns None if there is anything to read, ask, judge or build. Raises StoreBusyError as a run would.
    """
    if any(entry.questions for entry in project.settings.benchmarks.values()):
        return None
    with open_session(project, "run", reporter) as session:
        if status(project).warnings or not is_up_to_date(session):
            return None
        with session.store.open() as db:
            if open_batches(db):
                return None
        apply_retention(session)
    if status(project).is_unbuilt:
        return None
    result, probe = None, _IdleProbe()
    with suppress(_HasWork):
        result = run_project(project, options, probe)
    # The real run says all this again, unless it is about files that have now been read.
    if result is not None or status(project).is_unbuilt:
        for is_warning, message in probe.messages:
            (reporter.warn if is_warning else reporter.say)(message)
    return result

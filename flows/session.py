"""One command's hold on a project."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from judgehouse.flows.reporter import Reporter
from judgehouse.flows.usage import UsageTracker
from judgehouse.ingest.errors import JudgehouseError
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.calls import Run, RunStatus
from judgehouse.ingest.store.namesakes import recall_callers
from judgehouse.ingest.store.writer import Store, hold_store


@dataclass
class Session:
    project: ProjectDir
    store: Store
    run: Run
    reporter: Reporter
    tracker: UsageTracker = field(default_factory=UsageTracker)


@contextmanager
def open_session(
    project: ProjectDir, command: str, reporter: Reporter, tracker: UsageTracker | None = None
) -> Iterator[Session]:
    """Hold the store for a command, and enter its failure or interruption in the history."""
    project.check()
    with hold_store(project.store, command, say=reporter.say) as store:
        recall_callers(project.settings, project.root, store.open)
        run = Run(command, project.settings)
        session = Session(project, store, run, reporter, tracker or UsageTracker())
        try:
            yield session
        except BaseException as error:
            if run.has_begun:
                status: RunStatus = "failed" if isinstance(error, Exception) else "interrupted"
                # The fault may be the store's own, such as a full disk; the first error is the one to show.
                with suppress(JudgehouseError), store.open() as db:
                    run.end(db, status, str(error) or None)
            raise

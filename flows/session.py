"""One command's hold on a project."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from judgehouse.flows.reporter import Reporter
from judgehouse.flows.usage import UsageTracker
from judgehouse.ingest.errors import JudgehouseError
from judgehouse.ingest.project import Project
from judgehouse.ingest.store.calls import Run, RunStatus
from judgehouse.ingest.store.cut_short import note_cut_short
from judgehouse.ingest.store.database import now
from judgehouse.ingest.store.lag import mark_unbuilt
from judgehouse.ingest.store.namesakes import recall_callers
from judgehouse.ingest.store.writer import Store, hold_store


@dataclass
class Session:
    project: Project
    store: Store
    run: Run
    reporter: Reporter
    tracker: UsageTracker = field(default_factory=UsageTracker)


@contextmanager
def open_session(project: Project, command: str, reporter: Reporter) -> Iterator[Session]:
    """Hold the store for a command, and enter its failure or interruption in the history."""
    project.check()
    with hold_store(project.store, command, say=reporter.say) as store:
        recall_callers(project.settings, project.root, store)
        run = Run(command, project.settings)
        session = Session(project, store, run, reporter)
        try:
            yield session
        except BaseException as error:
            if run.has_begun:
                status: RunStatus = "failed" if isinstance(error, Exception) else "interrupted"
                figures = _figures(session) | {"status": status}
                # The fault may be the store's own, such as a full disk; the first error is the one to show.
                with suppress(JudgehouseError), store.open() as db:
                    figures |= run.usage(db)
                    run.end(db, status, str(error) or None)
                with suppress(OSError):
                    note_cut_short(store.folder, figures)
                    if figures["calls"] != run.published_calls:
                        mark_unbuilt(store.folder)
            raise


def _figures(session: Session) -> dict[str, object]:
    tracker, row = session.tracker, {name: session.run.row[name] for name in ("command", "started_at")}
    spent = {"calls": tracker.calls, "failed_calls": tracker.made["error"], "cost": tracker.cost or None}
    return row | {"finished_at": now()} | spent

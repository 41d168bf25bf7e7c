"""One command's hold on a project."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from duckdb import DuckDBPyConnection

from judgehouse.flows.judge.caller import Caller
from judgehouse.flows.judge.meter import Meter
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.errors import JudgehouseError
from judgehouse.ingest.project import Project
from judgehouse.ingest.store.calls import Ledger, StoreLedger
from judgehouse.ingest.store.cut_short import note_cut_short
from judgehouse.ingest.store.database import Store, hold_store, now
from judgehouse.ingest.store.lag import mark_unbuilt
from judgehouse.ingest.store.locking import mark_brief
from judgehouse.ingest.store.namesakes import recall_callers
from judgehouse.ingest.store.runs import Run, RunStatus


@dataclass
class Session:
    project: Project
    store: Store
    run: Run
    reporter: Reporter
    meter: Meter = field(default_factory=Meter)

    def caller(
        self, db: DuckDBPyConnection, retry: Collection[str] = ("error",), ledger: Ledger | None = None
    ) -> Caller:
        """From here on, no other command waits for this one."""
        mark_brief(self.store.folder, False)
        return Caller(ledger or StoreLedger(db, self.run), self.meter, retry)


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
    meter, row = session.meter, {name: session.run.row[name] for name in ("command", "started_at")}
    spent = {"calls": meter.calls, "failed_calls": meter.made["error"], "cost": meter.cost or None}
    return row | {"finished_at": now()} | spent

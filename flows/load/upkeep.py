"""Commands that take things back: removing a benchmark, `undo`, and retention. Each of the first two also lists."""

from datetime import timedelta
from typing import Any

from judgehouse.flows.load.named_files import unread_changes
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.session import Session
from judgehouse.ingest.errors import counted
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.benchmarks import list_benchmarks, remove_benchmark
from judgehouse.ingest.store.database import now
from judgehouse.ingest.store.retired import delete_retired
from judgehouse.ingest.store.undoing import list_changes, undo_change
from judgehouse.ingest.store.writer import hold_store


def benchmarks(project: ProjectDir, remove: str | None, reporter: Reporter) -> list[dict[str, Any]]:
    with hold_store(project.store, "benchmarks", say=reporter.say) as store, store.transaction() as db:
        if remove is not None:
            remove_benchmark(db, remove)
        rows = list_benchmarks(db)
    if remove is not None:
        reporter.say(f"Removed {remove}. The next `judgehouse build` leaves it out.")
        if project.settings.benchmark(remove).files:
            reporter.warn(f"[benchmarks.{remove}] names files, so the next run will add it again.")
    elif not rows:
        reporter.say("There is no benchmark yet. Run `judgehouse add FILE --benchmark NAME`.")
    return rows


def undo(project: ProjectDir, change_id: int | None, reporter: Reporter) -> list[dict[str, Any]]:
    """Return the changes, or only the undo if there is one."""
    project.check()
    with hold_store(project.store, "undo") as store:
        # Not `store.transaction`, which would log the undo as an ordinary change.
        with store.open() as db:
            db.begin()
            undone = None if change_id is None else undo_change(db, change_id)
            changes = list_changes(db)
            if undone:
                store.mark_unbuilt()
            db.commit()
        if not undone:
            if not changes:
                reporter.say("There is nothing to undo.")
            return changes
        reporter.say(
            f"Undid change {change_id}. Retired: {undone.retired or 'nothing'}. Restored: "
            f"{undone.restored or 'nothing'}. `judgehouse undo {undone.change_id}` reverses this."
        )
        if undone.kept:
            later = ", ".join(map(str, undone.kept))
            reporter.warn(f"Later changes replaced some of the same rows, and their values stay: {later}.")
        if unread_changes(project, store, undone.benchmark):
            reporter.warn(
                f"The `files` of [benchmarks.{undone.benchmark}] differ from the store now, and the next run reads "
                "them. Mend them first, or they will bring back what was undone."
            )
        return [change for change in changes if change["id"] == undone.change_id]


def apply_retention(session: Session) -> None:
    """Apply `keep_retired_days`."""
    if (days := session.project.settings.store.keep_retired_days) is None:
        return
    with session.store.transaction() as db:
        items, calls = delete_retired(db, now() - timedelta(days=days))
    if items:
        gone = f"{counted(items, 'item')} retired over {counted(days, 'day')} ago, and {counted(calls, 'call')}"
        session.reporter.say(f"Deleted {gone}.")

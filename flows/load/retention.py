"""Applies `keep_retired_days`."""

from datetime import timedelta

from judgehouse.flows.session import Session
from judgehouse.ingest.store.database import now
from judgehouse.ingest.store.retired import delete_retired


def apply_retention(session: Session) -> None:
    if (days := session.project.settings.store.keep_retired_days) is None:
        return
    with session.store.transaction() as db:
        items, calls = delete_retired(db, now() - timedelta(days=days))
    if items:
        session.reporter.say(f"Deleted {items:,} items that were retired over {days:,} days ago, and {calls:,} calls.")

"""Saves judgments now and then. Those that a kill loses are read again from their stored calls."""

import time
from collections.abc import Sequence
from itertools import groupby

from duckdb import DuckDBPyConnection

from judgehouse.ingest.project import Project
from judgehouse.ingest.store.calls import CallLog
from judgehouse.ingest.store.experts import Assignment, assign
from judgehouse.ingest.store.lag import mark_unbuilt
from judgehouse.ingest.store.readings import Judged, save_readings

SAVE_EVERY_SECONDS = 1.0


class Clerk:
    def __init__(self, db: DuckDBPyConnection, project: Project, log: CallLog) -> None:
        self._db, self._project, self._log, self._saved_at = db, project, log, time.monotonic()
        self._judged: dict[tuple[str, str], list[Judged]] = {}
        self.assignments: list[Assignment] = []

    def keep(self, judged: Sequence[Judged]) -> None:
        """Benchmarks may share an item, and judges an expert."""
        self._judged |= {key: list(views) for key, views in groupby(judged, lambda j: (j.content_id, j.expert_id))}

    def save_if_due(self) -> None:
        if time.monotonic() - self._saved_at >= SAVE_EVERY_SECONDS:
            self.save()

    def save(self) -> None:
        """No judgment is saved before its calls and its expert are."""
        self._log.save()
        if self.assignments:
            assign(self._db, self._project, self.assignments)
        if self._judged:
            mark_unbuilt(self._project.store)
            save_readings(self._db, [judgment for views in self._judged.values() for judgment in views])
        self._judged, self.assignments, self._saved_at = {}, [], time.monotonic()

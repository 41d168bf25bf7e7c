"""Whether the last edit of the guidelines helped: both versions' stored verdicts, against the same labels."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from judgehouse.flows.build.dbt import EVIDENCE_MACRO
from judgehouse.flows.messages.labelling import COLUMNS, answers, how_it_was_tested
from judgehouse.flows.query.report import Report
from judgehouse.flows.session import Session
from judgehouse.ingest.errors import StoreBusyError
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.call_cache import if_free
from judgehouse.ingest.store.database import scalar
from judgehouse.ingest.store.readings import Edit, last_edits, readings_across
from judgehouse.ingest.store.votes import second_looks
from judgehouse.ingest.store.warehouse import Table, check_condition, fetch, open_warehouse

_BY = ("benchmark", "judge")


class _EditData(NamedTuple):
    edit: Edit
    readings: pa.Table
    looked_at: list[str]


def measure_edits(project: ProjectDir, benchmark: str | None, judge: str | None) -> Report:
    """It has no row for a judge that has seen only one version. The store is let go before anything is computed."""
    with open_warehouse(project) as db:
        check_condition(db, benchmark, judge)
        with if_free(project) as raw:
            if raw is None:
                raise StoreBusyError("The earlier verdicts are in the store, which is held or absent. Try again later.")
            edits = [e for e in last_edits(raw) if benchmark in (None, e.benchmark) and judge in (None, e.judge)]
            gathered = _gather(raw, db, edits)
        return _report(db, project, gathered)


def tell_of_edits(session: Session, since: datetime) -> None:
    """After a run's build: say how the guidelines did that were first used in it."""
    with session.store.open() as raw:
        if edits := [edit for edit in last_edits(raw) if edit.edited_at >= since]:
            with open_warehouse(session.project) as db:
                report = _report(db, session.project, _gather(raw, db, edits))
            for answer in answers(report.table.records):
                session.reporter.say(answer)


def _gather(raw: DuckDBPyConnection, db: DuckDBPyConnection, edits: Sequence[Edit]) -> list[_EditData]:
    built_at = scalar(db, "select built_at from build")
    return [
        _EditData(edit, readings_across(raw, edit, built_at), [v["item_id"] for v in second_looks(raw, edit.benchmark)])
        for edit in edits
    ]


def _report(db: DuckDBPyConnection, project: ProjectDir, gathered: Sequence[_EditData]) -> Report:
    db.execute(f"use memory; {EVIDENCE_MACRO.read_text(encoding='utf-8')} use warehouse")
    rows, notes = [], {}
    for data in gathered:
        is_current = (data.edit.guidelines or None) == (project.guidelines(data.edit.benchmark) or None)
        if tested := [row | {"is_current": is_current} for row in _rows(db, data)]:
            rows += tested
            notes[data.edit[:2]] = how_it_was_tested(tested, data.edit.edits)
    table = Table(list(COLUMNS), [tuple(row[name] for name in COLUMNS) for row in rows])
    return Report(table, _BY, ("criterion", "items", "n", "before", "after", "gain", "ci_low"), notes)


def _rows(db: DuckDBPyConnection, data: _EditData) -> Iterator[dict[str, Any]]:
    # scipy takes a while to import, and most runs follow no edit.
    from judgehouse.heads.statistics.means import paired_gain

    edit = data.edit
    db.register("readings", data.readings)
    given = {"benchmark": edit.benchmark, "guidelines": edit.guidelines or "", "looked_at": data.looked_at}
    credits = fetch(db, Path(__file__).with_suffix(".sql").read_text(encoding="utf-8"), given).records
    for (criterion, is_scale), group in groupby(credits, lambda row: (row["criterion"], row["is_scale"])):
        labels = list(group)
        for items, is_held_out in (("held out", True), ("development", False)):
            tried = [row for row in labels if row["is_held_out"] == is_held_out]
            part = [row for row in tried if not row["has_failed"]]
            before, after, prompts = (
                np.array([row[name] for row in part]) for name in ("before", "after", "prompt_id")
            )
            row = dict.fromkeys(COLUMNS) | {"benchmark": edit.benchmark, "judge": edit.judge, "criterion": criterion}
            row |= {"measure": "closeness" if is_scale else "accuracy", "items": items, "n": len(part)}
            row |= {"better": int((after > before).sum()), "worse": int((after < before).sum())}
            row |= {"read": sum(label["is_read"] for label in part), "failed": len(tried) - len(part)}
            if part:
                row |= {"before": float(before.mean()), "after": float(after.mean())}
                row |= paired_gain(before, after, prompts)._asdict()
            yield row

"""The judge's reasons for a result's worst cases. They are added once it is decided, so they can change nothing."""

from contextlib import closing
from dataclasses import replace
from typing import TypeVar

from duckdb import DuckDBPyConnection

from judgehouse.flows.build.steps import refresh
from judgehouse.flows.judge.backends import Backends
from judgehouse.flows.judge.estimate import estimate_dialogues
from judgehouse.flows.judge.writer import ReasonsWanted, Writer, writer_for
from judgehouse.flows.messages.runs import cost_in_words
from judgehouse.flows.query.reasons import Reason, answered_items, stored_reasons
from judgehouse.flows.query.results import Result, Row
from judgehouse.flows.query.targets import PublishedTarget
from judgehouse.flows.session import Session
from judgehouse.flows.usage import CapReached
from judgehouse.heads.alignment import WRONG_BY
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.warehouse import Table, open_warehouse

R = TypeVar("R", bound=Result)

OFFER = "To have the judge say why for the worst cases, add --reasons."


def with_stored_reasons(project: ProjectDir, db: DuckDBPyConnection, result: R) -> R:
    question, rows = result.question, result.worst_table.records
    for target in result.targets:
        cases = [row for row in rows if row.get("criterion", target.name) == target.name and not row["reason"]]
        item_ids = [row["item_id"] for row in cases]
        reasons = stored_reasons(db, project, target, question.system, [question.judge], item_ids) if cases else {}
        for row in cases:
            if reason := reasons.get(row["item_id"]):
                is_contrary = _is_contrary(reason, target, row)
                row.update(reason=reason.text, reason_by=reason.judge, is_reason_contrary=is_contrary)
    return replace(result, worst_table=Table(result.worst_table.columns, [tuple(row.values()) for row in rows]))


def _is_contrary(reason: Reason, target: PublishedTarget, case: Row) -> bool:
    """On a scale, a loss says nothing of the loser's own grade."""
    if reason.goodness is None or not reason.judge:
        return False
    if "value" not in case:
        return reason.goodness > 0.5 and not target.scale
    if case["value"] is None:
        return False
    goodness = target.goodness(case["value"])
    return abs(reason.goodness - goodness) > WRONG_BY if target.scale else (reason.goodness > 0.5) != (goodness > 0.5)


def with_asked_reasons(session: Session, result: R) -> R:
    """Ask for those that the shown cases lack, if the question says so. Else a failed gate offers that.

    A cap or a failure of the model only warns. The store must be closed.
    """
    project, question, warn = session.project, result.question, session.reporter.warn
    if not question.reasons and result.passed is not False:
        return result
    with open_warehouse(project) as db:
        lacking = _lacking(db, result if question.reasons else replace(result, worst_shown=1))
    judge = writer_for(project, question.judge) if lacking else None
    if not question.reasons:
        return replace(result, details=[*result.details, OFFER]) if judge else result
    if not judge:
        if lacking:
            warn(f"{question.judge} has no chat model, so it can give no reasons.")
        return result
    session.run.conditions.add((question.benchmark, judge))
    try:
        with session.store.open() as raw, closing(Backends(project, session.reporter)) as backends:
            wanted = [ReasonsWanted(project, raw, backends, judge, t, question.system, ids) for t, ids in lacking]
            rows = estimate_dialogues(raw, project, [(judge, each.dialogues) for each in wanted])
            session.reporter.say(f"Asking {judge} for its reasons. {cost_in_words(rows)}")
            for each in wanted:
                Writer(session, raw, backends, judge).give_reasons(each)
    except (CapReached, EngineError) as stop:
        warn(f"Some reasons are missing. {stop}")
    else:
        if failure := session.tracker.failed_calls:
            warn(f"Some reasons are missing. {failure}")
    refresh(session)
    with open_warehouse(project) as db:
        return with_stored_reasons(project, db, result)


def _lacking(db: DuckDBPyConnection, result: Result) -> list[tuple[PublishedTarget, list[str]]]:
    lacking = []
    for part in (part for part in result.parts if not part.target.is_computed):
        shown = {case.item_id for case in result.shown_cases(part)}
        rows = (row for row in result.worst_table.records if row.get("criterion", part.target.name) == part.target.name)
        item_ids = [row["item_id"] for row in rows if row["item_id"] in shown and not row["reason"]]
        if answered := answered_items(db, result.question.benchmark, item_ids):
            lacking.append((part.target, sorted(answered)))
    return lacking

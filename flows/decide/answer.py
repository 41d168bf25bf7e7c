"""Works out the `Result` of `compare` or `check`, and records it. A preview is the same work, with nothing recorded."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import TypeVar

from duckdb import DuckDBPyConnection

from judgehouse.flows.build.computing import compute
from judgehouse.flows.build.steps import refresh
from judgehouse.flows.decide.check import check
from judgehouse.flows.decide.compare import Weighed, weigh
from judgehouse.flows.decide.provenance import Provenance
from judgehouse.flows.decide.question import check_marks, criteria_of, labelled_criteria, settled, settled_in_warehouse
from judgehouse.flows.decide.reasons import with_asked_reasons, with_stored_reasons
from judgehouse.flows.decide.variants import ranked, records_of
from judgehouse.flows.judge.health import changed_model, warning_of_refusals
from judgehouse.flows.judge.run import check_cap
from judgehouse.flows.judge.writer import writer_for
from judgehouse.flows.load.named_files import unread_changes
from judgehouse.flows.messages.gates import AFTER_THE_CAP
from judgehouse.flows.messages.phrases import Background, Stale
from judgehouse.flows.messages.targets import assumed
from judgehouse.flows.query.results import Result, Row
from judgehouse.flows.query.variants import Variants
from judgehouse.flows.question import EvalQuestion
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.session import Session, open_session
from judgehouse.flows.usage import UsageTracker
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.settings.criteria import check_directions
from judgehouse.ingest.store.database import append, keys
from judgehouse.ingest.store.parts import Look
from judgehouse.ingest.store.publishing import publish_rows
from judgehouse.ingest.store.status import status
from judgehouse.ingest.store.warehouse import open_warehouse

T = TypeVar("T")
R = TypeVar("R", bound=Result)

_NAMES = ("benchmark", "judge", "method", "system", "other_system", "criterion", "by")
"""The parts of a question that have columns of their own, where `erase` can blank them."""
_CONTENTS = (
    "select item_id, content_id from items where benchmark = ? and retired_at is null and item_id in (from keys)"
)


def answer(
    project: ProjectDir,
    question: EvalQuestion,
    reporter: Reporter,
    tracker: UsageTracker | None = None,
    looks: Mapping[str, Look] = {},
    has_asked: bool = False,
) -> Result | Variants:
    """Build first if the store has changed. The record is in the store and in the warehouse when this returns.

    Only reasons cost anything. `looks` has each candidate's, and `has_asked` is as for `unread_changes`.
    """
    with (
        warning_of_refusals(project, question.benchmark or None, reporter),
        open_session(project, question.command, reporter, tracker and tracker.rest()) as session,
    ):
        questions, stale = _ready(session, question, has_asked)
        questions = [replace(each, look=looks.get(each.system)) for each in questions]
        with session.store.open() as raw:
            if question.rivals:
                variants = ranked([_on_the_build(_weighed, project, raw, each, stale, reporter) for each in questions])
            else:
                result = _on_the_build(_work_out, project, raw, questions[0], stale, reporter)
        if not question.rivals:
            return _recorded(session, [with_asked_reasons(session, result)])[0]
        deciding, explained = variants.deciding, with_asked_reasons(session, variants.deciding)
        variants = replace(variants, comparisons=[explained if c is deciding else c for c in variants.comparisons])
        _recorded(session, records_of(variants))
        return replace(variants, comparisons=[replace(each, is_recorded=True) for each in variants.comparisons])


@contextmanager
def unrecorded(
    project: ProjectDir, question: EvalQuestion, has_asked: bool
) -> Iterator[Callable[[Mapping[str, Look]], list[Result]]]:
    """Give a function that returns each candidate's result at a look, as `answer` would work it out."""
    with open_session(project, question.command, quiet := Reporter()) as session:
        questions, stale = _ready(session, question, has_asked)
        with session.store.open() as raw:
            yield lambda looks: [
                _on_the_build(_work_out, project, raw, replace(each, look=looks[each.system]), stale, quiet)
                for each in questions
                if each.system in looks
            ]


def _ready(session: Session, question: EvalQuestion, has_asked: bool) -> tuple[list[EvalQuestion], Stale | None]:
    """Settle the question of each candidate, and bring the warehouse up to date."""
    project, reporter = session.project, session.reporter
    with session.store.open() as raw:
        question = settled(raw, project, question)
        questions = [question, *(settled(raw, project, rival) for rival in question.of_each_candidate[1:])]
        labelled = labelled_criteria(raw, question.benchmark)
    check_directions(project, question.benchmark, criteria_of(project, question), labelled, reporter.warn)
    check_marks(question, project.criteria(question.benchmark))
    if question.reasons:
        check_cap(project, session.tracker.max_cost, filter(None, [writer_for(project, question.judge)]), reporter)
    stale = unread_changes(project, session.store, question.benchmark, has_asked)
    stale = stale or changed_model(project, session.store, question.benchmark, question.judge)
    with session.store.open() as raw:
        compute(session, raw, [question.benchmark])
    refresh(session)
    return questions, stale


def _on_the_build(
    work: Callable[[ProjectDir, DuckDBPyConnection, EvalQuestion, Provenance, Reporter], T],
    project: ProjectDir,
    raw: DuckDBPyConnection,
    question: EvalQuestion,
    stale: Stale | None,
    reporter: Reporter,
) -> T:
    with open_warehouse(project) as db:
        return work(project, db, question, Provenance(project, db, question, raw, stale), reporter)


def _recorded(session: Session, results: Sequence[R]) -> list[R]:
    tables = defaultdict[str, list[Row]](list)
    with session.store.open() as raw:
        for result in results:
            for table, rows in _record(raw, result).items():
                tables[table] += rows
        raw.begin()
        for table, rows in tables.items():
            append(raw, table, rows)
        raw.commit()
        publish_rows(session.project.warehouse, tables)
    return [replace(result, is_recorded=True) for result in results]


def preview(project: ProjectDir, published: DuckDBPyConnection, question: EvalQuestion, reporter: Reporter) -> Result:
    """Read only the warehouse, as to open the store would block its writer. Nothing is held, built or recorded."""
    # A cursor has temporary views of its own.
    with published.cursor() as db:
        db.execute("use warehouse; set enable_progress_bar = false")
        question = settled_in_warehouse(db, project, question)
        check_marks(question, project.criteria(question.benchmark))
        is_behind = question.marks and question.benchmark in status(project).changed_files
        stale = Stale(f"the files of {question.benchmark} were written since the last run") if is_behind else None
        result = _work_out(project, db, question, Provenance(project, db, question, stale=stale), reporter)
    # Where the command would stop and ask for a direction, a preview can only say what it assumed.
    notes = [note for name, asked in result.criteria.items() for note in assumed(name, asked.question, asked.better)]
    if notes and not question.is_check:
        verdict = f"Which is better depends on the direction of {question.criterion}."
        result = replace(result, verdict=verdict, is_favourable=None)
    return replace(result, reason=" ".join([*notes, result.reason]))


def with_slices_by(project: ProjectDir, published: DuckDBPyConnection, result: Result, by: str) -> Result:
    """Return a recorded result with other slices than it was asked for. Nothing has those, so they are a preview's."""
    if by == (result.by or "category"):
        return result
    other = preview(project, published, replace(result.question, by=by), Reporter())
    return replace(result, slice_table=other.slice_table, previewed_by=by)


def _work_out(
    project: ProjectDir, db: DuckDBPyConnection, question: EvalQuestion, provenance: Provenance, reporter: Reporter
) -> Result:
    if question.is_check:
        return _completed(project, db, check(project, db, question, provenance, reporter))
    return _weighed(project, db, question, provenance, reporter).comparison


def _weighed(
    project: ProjectDir, db: DuckDBPyConnection, question: EvalQuestion, provenance: Provenance, reporter: Reporter
) -> Weighed:
    weighed = weigh(project, db, question, provenance, reporter)
    return weighed._replace(comparison=_completed(project, db, weighed.comparison))


def _completed(project: ProjectDir, db: DuckDBPyConnection, result: R) -> R:
    is_capped = result.question.look and result.question.look.is_capped and not result.passed
    return with_stored_reasons(project, db, replace(result, next_step=AFTER_THE_CAP) if is_capped else result)


def _record(raw: DuckDBPyConnection, result: Result) -> dict[str, list[Row]]:
    """Return the rows that hold a result whole, by their table."""
    question, key = result.question, {"result_id": result.rows[0][result.ID]}
    asked = asdict(question)
    settings = {
        "flags": {name: value for name, value in asked.items() if name not in _NAMES},
        "criteria": {name: criterion.model_dump(mode="json") for name, criterion in result.criteria.items()},
        "is_by_period": result.is_by_period,
        "background": [place for place, line in enumerate(result.details) if isinstance(line, Background)],
    }
    record = {name: getattr(result, name) for name in ("verdict", "reason", "details", "next_step", "is_favourable")}
    record |= asked | {"other_system": question.other_system or None, "slice_by": question.by}
    record |= {"recorded_at": result.answered_at, "revision": result.revision, "settings": json.dumps(settings)}
    return {
        result.TABLE: result.rows,
        "results": [key | record],
        "result_slices": [key | row | {"position": place} for place, row in enumerate(result.slice_table.records)],
        "result_cases": [key | row for row in _quotations(raw, result)],
    }


def _quotations(raw: DuckDBPyConnection, result: Result) -> list[Row]:
    """A row for each response in the worst cases. Each names its item's content, so that it is erased with that."""
    rows, benchmark = list[Row](), result.question.benchmark
    for position, case in enumerate(result.worst_table.records):
        place = {"position": position, "benchmark": benchmark}
        rows.append(place | case | {"is_other": False})
        if "other_item_id" in case:
            rows.append(
                place | {"is_other": True, "item_id": case["other_item_id"], "response": case["other_response"]}
            )
    with keys(raw, [row["item_id"] for row in rows]):
        contents = dict(raw.execute(_CONTENTS, [benchmark]).fetchall())
    return [row | {"content_id": contents[row["item_id"]]} for row in rows]

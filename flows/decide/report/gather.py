"""The whole of a report, from one build. Nothing is held, built or recorded."""

from collections.abc import Iterator
from dataclasses import replace

from duckdb import DuckDBPyConnection

from judgehouse.flows.decide.check import Demands
from judgehouse.flows.decide.checked import Check
from judgehouse.flows.decide.preview import preview
from judgehouse.flows.decide.question import Question
from judgehouse.flows.decide.report.advice import advice_section
from judgehouse.flows.decide.report.answers import check_section, comparison_section
from judgehouse.flows.decide.report.questions import benchmarks_for, judge_for, questions_for
from judgehouse.flows.decide.report.ranking import ranking_section
from judgehouse.flows.decide.report.record import boards, record_section
from judgehouse.flows.query.dossier import Dossier, Section
from judgehouse.flows.query.systems import slice_columns, systems
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.errors import InputError, unknown
from judgehouse.ingest.project import Project
from judgehouse.ingest.store.status import status
from judgehouse.ingest.store.warehouse import check_condition, fetch


def gather(db: DuckDBPyConnection, project: Project, wish: Question) -> Dossier:
    """What `wish` leaves empty is chosen. Its `worst` says how many cases each section has."""
    check_condition(db, wish.benchmark or None, wish.judge or None)
    benchmarks, answers, records = benchmarks_for(db, wish), list[Section](), dict[tuple[str, str], None]()
    columns = {name: slice_columns(db, name) if wish.by else {} for name in benchmarks}
    if wish.by and wish.by not in (known := {column for own in columns.values() for column in own}):
        raise InputError(f"--by: {unknown('column', wish.by, known)}")
    for name in benchmarks:
        judge, by = judge_for(db, project, name, wish), wish.by if wish.by in columns[name] else None
        answers += _answers(db, project, replace(wish, benchmark=name, judge=judge, by=by))
        records |= dict.fromkeys(_measured_on(db, name, judge))
    judges = [record_section(db, *condition, wish.worst or 0) for condition in records]
    labelled = dict.fromkeys(name for name, _ in records if boards(db, name))
    judges += filter(None, (advice_section(db, project, name) for name in labelled))
    ((built_at, version),) = fetch(db, "select built_at, version from build").rows
    return Dossier(built_at, version, status(project).warnings, answers, judges)


def _answers(db: DuckDBPyConnection, project: Project, wish: Question) -> Iterator[Section]:
    questions = questions_for(db, project, wish)
    for question in questions:
        try:
            result = preview(project, db, question, Demands(), Reporter())
        except InputError as error:
            # One benchmark's trouble does not keep the others from being reported.
            if wish.system:
                raise
            names = " against ".join(filter(None, (question.system, question.other_system)))
            yield Section(f"{names} on {wish.benchmark}", "There is no answer yet.", warnings=[str(error)])
            continue
        if isinstance(result, Check):
            yield check_section(db, result, wish.worst or 0)
        else:
            yield comparison_section(db, result, wish.worst or 0)
    answered = {name for question in questions for name in (question.system, question.other_system)}
    needs_ranking = not questions or (not wish.system and set(systems(db, wish.benchmark)) - answered)
    if needs_ranking and (section := ranking_section(db, project, wish.benchmark, wish.judge)):
        yield section


def _measured_on(db: DuckDBPyConnection, benchmark: str, judge: str) -> list[tuple[str, str]]:
    """A judge that borrows its head has a record where that was fitted, and here too if there are labels."""
    query = """
        select lender.benchmark, lender.judge
        from conditions as own join heads using (head_id)
        join conditions as lender on (lender.benchmark, lender.judge) = (heads.benchmark, heads.judge)
        where own.benchmark = ? and own.judge = ?
    """
    lenders = fetch(db, query, [benchmark, judge]).rows
    return lenders if lenders and not boards(db, benchmark) else [*lenders, (benchmark, judge)]

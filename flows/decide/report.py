"""The whole of a report, from one build. Nothing is held, built or recorded."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from duckdb import DuckDBPyConnection

from judgehouse.flows.decide.answer import preview, with_slices_by
from judgehouse.flows.decide.report_sections import (
    advice_section,
    leaderboard_rows,
    ranking_section,
    record_section,
    result_section,
    themes_section,
)
from judgehouse.flows.judge.generate import OF_ONE_ANSWER
from judgehouse.flows.messages.phrases import NO_JUDGE
from judgehouse.flows.messages.report import Dossier, ReportSection, title
from judgehouse.flows.query.judge_order import best_first
from judgehouse.flows.query.recommend import recommend
from judgehouse.flows.query.results import Result, answering_judges, asked_before, recorded
from judgehouse.flows.query.systems import opponents, periods, slice_columns, systems
from judgehouse.flows.question import THEME, EvalQuestion
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.errors import InputError, unknown
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.records import COMPUTED
from judgehouse.ingest.store.status import status
from judgehouse.ingest.store.warehouse import IS_CODE, IS_TO_CHOOSE, check_condition, fetch

MOST_QUESTIONS = 3
"""On each benchmark, where none is named."""
_MOST_SLICES = 12


def gather(db: DuckDBPyConnection, project: ProjectDir, wish: EvalQuestion) -> Dossier:
    """What `wish` leaves empty is chosen. Its `worst` says how many cases each section has."""
    check_condition(db, wish.benchmark or None, wish.judge or None)
    benchmarks, answers, records = _benchmarks_for(db, wish), list[ReportSection](), dict[tuple[str, str], None]()
    columns = {name: [*slice_columns(db, name), *periods(db, name)] if wish.by else [] for name in benchmarks}
    if wish.by and wish.by not in (known := {column for names in columns.values() for column in names}):
        raise InputError(f"--by: {unknown('column', wish.by, known)}")
    for name in benchmarks:
        judge, by = _judge_for(db, project, name, wish), wish.by if wish.by in columns[name] else None
        answers += _answers(db, project, replace(wish, benchmark=name, judge=judge, by=by))
        records |= dict.fromkeys(_measured_on(db, name, judge))
    judges = [record_section(db, *condition, wish.worst or 0) for condition in records]
    labelled = dict.fromkeys(name for name, _ in records if leaderboard_rows(db, name))
    judges += filter(None, (advice_section(db, project, name) for name in labelled))
    ((built_at, version),) = fetch(db, "select built_at, version from build").rows
    return Dossier(built_at, version, status(project).warnings, answers, judges)


def _answers(db: DuckDBPyConnection, project: ProjectDir, wish: EvalQuestion) -> Iterator[ReportSection]:
    questions, themed = _questions_for(db, project, wish), set[tuple[str, str]]()
    for question in questions:
        record = recorded(db, question)
        try:
            result = _result(db, project, question, record.latest)
        except InputError as error:
            # One benchmark's trouble does not keep the others from being reported.
            if wish.system:
                raise
            yield ReportSection(title(question), "There is no answer yet.", warnings=[str(error), *record.warnings])
        else:
            yield result_section(db, result, record, wish.worst or 0, _by_period(db, project, result))
        if (question.system, question.other_system) not in themed:
            themed.add((question.system, question.other_system))
            yield from themes_section(db, question, wish.worst or 0)
    answered = {name for question in questions for name in question.systems}
    needs_ranking = not questions or (not wish.system and set(systems(db, wish.benchmark)) - answered)
    if needs_ranking and (section := ranking_section(db, wish.benchmark, wish.judge)):
        yield section


def _by_period(db: DuckDBPyConnection, project: ProjectDir, result: Result) -> Result | None:
    if result.is_by_period:
        return result
    with suppress(InputError):
        for period in periods(db, result.question.benchmark)[:1]:
            return with_slices_by(project, db, result, period)
    return None


def _result(db: DuckDBPyConnection, project: ProjectDir, question: EvalQuestion, latest: Result | None) -> Result:
    """Return the recorded answer, or else a preview. That also gives slices and cases which the record lacks."""
    if latest is not None:
        # The record stands even where the last build allows no preview.
        with suppress(InputError):
            if (question.worst or 0) > latest.question.worst_kept() and not latest.is_out_of_date:
                more = preview(project, db, replace(latest.question, worst=question.worst), Reporter())
                latest = replace(latest, worst_table=more.worst_table)
            latest = with_slices_by(project, db, latest, question.by) if question.by else latest
        return latest
    columns = slice_columns(db, question.benchmark)
    columns = {name: count for name, count in columns.items() if not name.startswith(OF_ONE_ANSWER) and name != THEME}
    few = (name for name, count in columns.items() if count > 1 and (count <= _MOST_SLICES or name == "category"))
    return preview(project, db, replace(question, by=question.by or next(few, None)), Reporter())


def _measured_on(db: DuckDBPyConnection, benchmark: str, judge: str) -> list[tuple[str, str]]:
    """A judge that borrows its head has a record where that was fitted, and here too if there are labels."""
    query = """
        select lender.benchmark, lender.judge
        from conditions as own join heads using (head_id)
        join conditions as lender on (lender.benchmark, lender.judge) = (heads.benchmark, heads.judge)
        where own.benchmark = ? and own.judge = ?
    """
    if not fetch(db, f"from conditions where benchmark = ? and judge = ? and not {IS_CODE}", [benchmark, judge]).rows:
        return []
    lenders = fetch(db, query, [benchmark, judge]).rows
    return lenders if lenders and not leaderboard_rows(db, benchmark) else [*lenders, (benchmark, judge)]


def _benchmarks_for(db: DuckDBPyConnection, wish: EvalQuestion) -> list[str]:
    """Return those that it is about, and first those that were asked about last."""
    query = """
        select distinct benchmark
        from (select benchmark, judge from conditions union select benchmark, judge from results)
        where judge != 'none' and ? in ('', judge) and benchmark in (select benchmark from items) order by all
    """
    judged = [name for (name,) in fetch(db, query, [wish.judge]).rows if wish.benchmark in ("", name)]
    if not judged:
        raise InputError(f"There is nothing to report. {NO_JUDGE}")
    named = set(wish.systems)
    if not (matching := [name for name in judged if named <= set(systems(db, name))]):
        known = {system for name in judged for system in systems(db, name)}
        apart = f"No benchmark has both {wish.system} and {wish.other_system}."
        raise InputError(unknown("system", min(named - known), known) if named - known else apart)
    lately = [asked.benchmark for asked in asked_before(db)]
    return [name for name in dict.fromkeys([*lately, *matching]) if name in matching]


def _judge_for(db: DuckDBPyConnection, project: ProjectDir, benchmark: str, wish: EvalQuestion) -> str:
    """The one that is named; else the one last asked, or the best."""
    judges = [
        name
        for (name,) in fetch(
            db, f"select judge from conditions where benchmark = ? and {IS_TO_CHOOSE}", [benchmark]
        ).rows
    ]
    judges += answering_judges(db, benchmark)
    lately = [asked.judge for asked in asked_before(db) if asked.benchmark == benchmark]
    named = next((name for name in (wish.judge, *lately) if name in judges), None)
    return named or best_first(db, benchmark, partial(recommend, db, project, benchmark, None))[0]


def _questions_for(db: DuckDBPyConnection, project: ProjectDir, wish: EvalQuestion) -> list[EvalQuestion]:
    """`wish` has its benchmark and judge. Without systems, it is about what was last asked, or else what is plain."""
    known, criteria = systems(db, wish.benchmark), list(project.criteria(wish.benchmark))
    recalled = [
        replace(asked, by=wish.by, worst=wish.worst)
        for asked in asked_before(db)
        if asked.benchmark == wish.benchmark
        and asked.judge in (wish.judge, COMPUTED)
        and set(asked.systems) <= set(known)
        and asked.criterion in (None, *criteria)
    ]
    if wish.other_system:
        return [replace(wish, criterion=name) for name in criteria] or [wish]
    if wish.system and criteria:
        return [wish]
    if recalled := [asked for asked in recalled if wish.system in ("", asked.system)]:
        return recalled[:MOST_QUESTIONS]
    if criteria:
        return [replace(wish, system=name) for name in (known[:1] if known[MOST_QUESTIONS:] else known)]
    baseline = project.settings.benchmark(wish.benchmark).baseline
    system = wish.system or next((name for name in known if name != baseline), "")
    others = opponents(db, wish.benchmark, system) if system else []
    return [replace(wish, system=system, other_system=baseline if baseline in others else name) for name in others[:1]]

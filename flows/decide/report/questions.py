"""Which questions a report answers, and by which judge."""

from dataclasses import replace
from functools import partial

from duckdb import DuckDBPyConnection

from judgehouse.flows.decide.question import Question
from judgehouse.flows.query.judge_order import best_first
from judgehouse.flows.query.recommend import recommend
from judgehouse.flows.query.systems import opponents, slice_columns, systems
from judgehouse.flows.query.trend import asked_before
from judgehouse.ingest.errors import InputError, unknown
from judgehouse.ingest.project import Project
from judgehouse.ingest.store.warehouse import fetch, kind_of

MOST_QUESTIONS = 3
"""On each benchmark, where none is named."""
_MOST_SLICES = 12


def benchmarks_for(db: DuckDBPyConnection, wish: Question) -> list[str]:
    """Return those that it is about, and first those that were asked about last."""
    query = "select distinct benchmark from conditions where judge != 'none' and ? in ('', judge) order by all"
    judged = [name for (name,) in fetch(db, query, [wish.judge]).rows if wish.benchmark in ("", name)]
    if not judged:
        raise InputError("There is nothing to report: no judge has seen this yet. Run `judgehouse run`.")
    named = {wish.system, wish.other_system} - {""}
    if not (found := [name for name in judged if named <= set(systems(db, name))]):
        known = {system for name in judged for system in systems(db, name)}
        apart = f"No benchmark has both {wish.system} and {wish.other_system}."
        raise InputError(unknown("system", min(named - known), known) if named - known else apart)
    lately = [row["benchmark"] for row in asked_before(db)]
    return [name for name in dict.fromkeys([*lately, *found]) if name in found]


def judge_for(db: DuckDBPyConnection, project: Project, benchmark: str, wish: Question) -> str:
    """The one that is named; else the one last asked, or the best."""
    judges = [name for (name,) in fetch(db, "select judge from conditions where benchmark = ?", [benchmark]).rows]
    lately = [row["judge"] for row in asked_before(db) if row["benchmark"] == benchmark]
    named = next((name for name in (wish.judge, *lately) if name in judges), None)
    return named or best_first(db, benchmark, partial(recommend, db, project, benchmark, None))[0]


def questions_for(db: DuckDBPyConnection, project: Project, wish: Question) -> list[Question]:
    """`wish` has its benchmark and judge. Without systems, it is about what was last asked, or else what is plain."""
    known, criteria = systems(db, wish.benchmark), list(project.criteria(wish.benchmark))
    if wish.by is None:
        columns = slice_columns(db, wish.benchmark)
        few = (name for name, count in columns.items() if count > 1 and (count <= _MOST_SLICES or name == "category"))
        wish = replace(wish, by=next(few, None))
    recalled = [
        replace(wish, **{name: row[name] for name in ("system", "other_system", "method", "criterion")})
        for row in asked_before(db)
        if (row["benchmark"], row["judge"]) == (wish.benchmark, wish.judge)
        and {row["system"], row["other_system"]} <= {*known, ""}
        and row["criterion"] in (None, *criteria)
    ]
    if wish.other_system:
        return [replace(wish, criterion=name) for name in criteria] or [wish]
    if wish.system and criteria:
        return [wish]
    if recalled := [own for own in recalled if wish.system in ("", own.system)]:
        return recalled[:MOST_QUESTIONS]
    if kind_of(db, wish.benchmark).has_criteria:
        return [replace(wish, system=name) for name in (known[:1] if known[MOST_QUESTIONS:] else known)]
    baseline = project.settings.benchmark(wish.benchmark).baseline
    system = wish.system or next((name for name in known if name != baseline), "")
    others = opponents(db, wish.benchmark, system) if system else []
    return [replace(wish, system=system, other_system=baseline if baseline in others else name) for name in others[:1]]

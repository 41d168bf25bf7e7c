"""What `compare` and `check` both read from the warehouse."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from duckdb import DuckDBPyConnection

from judgehouse.flows.arrays import Columns, columns
from judgehouse.flows.build.named_heads import read_document
from judgehouse.flows.decide.question import Question
from judgehouse.flows.reporter import Reporter
from judgehouse.heads.documents import HeadDocument
from judgehouse.ingest.project import Project
from judgehouse.ingest.store.backlog import Scope, in_sample
from judgehouse.ingest.store.database import scalar, select
from judgehouse.ingest.store.warehouse import check_name

_ABSENT = """
    with lacking as (
        select member, item_id
        from (select unnest(?::varchar[]) as item_id) cross join (select unnest(getvariable('members')) as member)
        left join (select judge as member, * from evidence where benchmark = getvariable('benchmark'))
            using (member, item_id)
        group by all having bool_or(preference is null and is_skipped is not true)
    )
    select member, count(distinct item_id) as items, list_sort(list(distinct coalesce(status, 'not asked'))) as causes
    from lacking left join (select judge as member, item_id, status from failures) using (member, item_id)
    group by member order by member
"""


def create_views(db: DuckDBPyConnection, project: Project, question: Question, file: str) -> None:
    members = sorted(project.settings.members([question.judge]))
    criterion = question.criteria(project).get(question.criterion or "")
    names = "benchmark", "judge", "method", "system", "other_system", "criterion"
    variables = {"members": members, "is_lower_better": bool(criterion and criterion.is_lower_better)}
    for name, value in ({name: getattr(question, name) for name in names} | variables).items():
        db.execute(f'set variable "{name}" = ?', [value])
    for name in ("failures.sql", file, "samples.sql"):
        db.execute(Path(__file__).with_name(name).read_text(encoding="utf-8"))


def drawn_prompts(raw: DuckDBPyConnection, project: Project, benchmark: str) -> str:
    """Return SQL on `split_id` and `prompt_id`. Prompts that the benchmark's `sample` leaves out are not missing."""
    return in_sample(raw, Scope(benchmark, project.settings.benchmark(benchmark).sample, project.settings.splits.seed))


def old_prompts(db: DuckDBPyConnection, question: Question) -> Columns:
    """Return the prompts of these systems' old items as unanswered, for when nothing else is left. Empty if none."""
    query = """
        select prompt_id, true as is_at_fault, min(category) as category, min(extra) as extra
        from old_items where list_has_any(systems, $1) and (len(systems) = 1 or list_has_all(systems, $1))
        group by prompt_id order by prompt_id
    """
    found = columns(db, query, [[name for name in (question.system, question.other_system) if name]])
    return found if len(found["prompt_id"]) else {}


def condition_and_head(db: DuckDBPyConnection, question: Question) -> tuple[dict[str, Any], HeadDocument | None]:
    query = "from conditions where benchmark = ? and judge = ?"
    condition: dict[str, Any] = next(iter(select(db, query, question.benchmark, question.judge)), {})
    stored = scalar(db, "select parameters from heads where head_id = ?", condition.get("head_id"))
    return condition, read_document(stored, question.judge) if stored else None


def check_method(db: DuckDBPyConnection, question: Question, condition: dict[str, Any], reporter: Reporter) -> None:
    """Refuse a method that the judge does not have, and pass on what the build noted of its head."""
    if question.method != "baer" and condition:
        both = "(from predictions union all by name from rubric_predictions)"
        methods = f"select distinct method from {both} where benchmark = ? and judge = ?"
        check_name(db, "method", question.method, methods, [question.benchmark, question.judge])
    for note in condition.get("notes") or () if question.method == "baer" else ():
        # With no labels at all, the answer itself says that it is the judge's word alone.
        if condition["labelled"] or "Not validated" not in note:
            reporter.warn(note)


def absentees(db: DuckDBPyConnection, item_ids: list[str]) -> list[dict[str, Any]]:
    """Return each judge that lacks verdicts on some of these items, with how many and why."""
    return select(db, _ABSENT, item_ids) if item_ids else []


def slice_names(by: str, categories: Iterable[str | None], extras: Iterable[str | None]) -> np.ndarray:
    values = categories if by == "category" else [json.loads(extra or "{}").get(by) for extra in extras]
    return np.array(["(none)" if v is None else v if isinstance(v, str) else json.dumps(v) for v in values], object)

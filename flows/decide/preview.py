"""`compare` and `check` on the published warehouse alone. Nothing is held, built or recorded."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from duckdb import DuckDBPyConnection

from judgehouse.flows.decide.check import Demands, check_on
from judgehouse.flows.decide.checked import Check
from judgehouse.flows.decide.compare import compare_on
from judgehouse.flows.decide.comparison import Comparison
from judgehouse.flows.decide.question import Question
from judgehouse.flows.messages.check import NO_MARK
from judgehouse.flows.messages.direction import assumed
from judgehouse.flows.query.systems import slice_columns, systems
from judgehouse.flows.reporter import Reporter
from judgehouse.heads.gates.win_rates import Gates
from judgehouse.ingest.errors import InputError, one_of, unknown
from judgehouse.ingest.project import Project
from judgehouse.ingest.settings.criteria import Criterion
from judgehouse.ingest.store.outputs import KEY
from judgehouse.ingest.store.warehouse import choose_condition, select_where

_UNKNOWN = "null::bigint as rowid, null::text as file_id, timestamp 'epoch' as added_at, null::timestamp as retired_at"
# To open the raw store would block its writer, so these stand in for what the gates read of it. The warehouse knows
# no file's age, and no output that is in no pair. It knows those of a pair of which one side is old. Nor does it know
# when items or labels came, so a preview takes the number of the last recorded look.
_AS_RAW = f"""
    create temp view items as
    select
        * replace (coalesce(system_a, system) as system_a), null::varchar as content_id,
        name_b is not null and length(old_sides) is not distinct from 1 as paired, {_UNKNOWN}
    from warehouse.items;
    create temp view outputs as
    with halves as (
        select *, if(old_sides = 'a', name_a, name_b) as gone, if(old_sides = 'a', name_b, name_a) as staying,
            if(old_sides = 'a', response_a, response_b) as gone_response
        from items where paired
    ),
    sides as (
        select distinct benchmark, prompt_id || md5(gone_response) as prompt_id, gone as system, true as is_old
        from halves
        union all by name
        select benchmark, prompt_id, staying as system, false as is_old, to_json(list(distinct gone))::text as unmet,
            json_array(null, null, min(category), null, min(extra))::text as record
        from halves
        where (benchmark, prompt_id, list_sort([name_a, name_b])) not in (
            select (benchmark, prompt_id, list_sort([name_a, name_b])) from items where not is_old
        )
        group by all
    )
    select *, 0 as slot, '' as source, {_UNKNOWN} from sides;
    create temp view old_responses as
    select benchmark, md5(item_id) as response_id, retired_at from items where is_old
    union all
    select benchmark, md5({KEY}), retired_at from outputs where is_old;
    create temp table source_files (benchmark text, file_id text);
    create temp table labels (benchmark text, item_id text, content_id text, criterion text, added_at timestamp);
    create temp view grades as from labels;
"""


def preview(
    project: Project, published: DuckDBPyConnection, question: Question, demands: Demands, reporter: Reporter
) -> Comparison | Check:
    """A comparison if the question names two systems, and else a check."""
    with _beside(published) as raw, _beside(published) as db:
        question = _settled(db, project, question)
        raw.execute(_AS_RAW)
        if not question.other_system:
            demands.fit(project.criteria(question.benchmark))
            check = check_on(project, raw, db, question, demands, None, reporter)
            if not (notes := _assumed_directions(check.criteria)):
                return check
            return replace(check, reason=notes if check.reason == NO_MARK else f"{notes} {check.reason}")
        if demands.marks:
            raise InputError("Marks are for one system. Leave out `require`, or the second system.")
        comparison = compare_on(project, raw, db, question, Gates(), None, reporter)
    if not (notes := _assumed_directions(question.compared_on(project))):
        return comparison
    verdict = f"Which is better depends on the direction of {question.criterion}."
    return replace(comparison, verdict=verdict, reason=f"{notes} {comparison.reason}")


def _assumed_directions(criteria: Mapping[str, Criterion]) -> str:
    """Where a command would stop and ask, a page can only say what it assumed."""
    return " ".join(note for name, own in criteria.items() for note in assumed(name, own.question, own.better))


@contextmanager
def _beside(published: DuckDBPyConnection) -> Iterator[DuckDBPyConnection]:
    """Give the same build, with temporary views of its own."""
    with published.cursor() as db:
        db.execute("use warehouse; set enable_progress_bar = false")
        yield db


def _settled(db: DuckDBPyConnection, project: Project, question: Question) -> Question:
    benchmark, judge = choose_condition(db, question.benchmark or None, question.judge or None)
    criteria = [name for (name,) in select_where(db, "criteria", "criterion", "position", benchmark=benchmark).rows]
    if set(criteria) != set(project.criteria(benchmark)):
        raise InputError(f"The criteria of {benchmark} have changed since the last build. Run `judgehouse run`.")
    if not criteria and (question.criterion or not question.other_system):
        raise InputError(f"{benchmark} has no criteria. Name two systems, and no criterion.")
    if question.system == question.other_system:
        raise InputError("Name two different systems.")
    known = systems(db, benchmark)
    for name in (question.system, *filter(None, [question.other_system])):
        one_of("system", name, known)
    if question.by is not None and question.by not in (columns := slice_columns(db, benchmark)):
        raise InputError(f"by: {unknown('column', question.by, columns)}")
    criterion = one_of("criterion", question.criterion, criteria) if criteria and question.other_system else None
    return replace(question, benchmark=benchmark, judge=judge, criterion=criterion)

"""`sheet`: items for people to label, with rows and sides shuffled, and without any verdict or system's name."""

import random
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from judgehouse.flows.build.steps import refresh
from judgehouse.flows.label.queues import OF_SYSTEMS, PLACES, blind, is_turned
from judgehouse.flows.messages.direction import how_to_answer
from judgehouse.flows.output_paths import check_output
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.session import open_session
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.project import Project
from judgehouse.ingest.settings.criteria import Criterion
from judgehouse.ingest.store.labels import record_draws
from judgehouse.ingest.store.warehouse import (
    check_name,
    check_systems,
    choose_condition,
    fetch,
    kind_of,
    open_warehouse,
)
from judgehouse.ingest.writing import write_rows

_TEXTS = ("prompt", "context", "response_a", "response_b", "context_a", "context_b", "response", "reference_answers")

_RANDOM = f"""
    select item_id, is_open from ({PLACES}) join (from ({{items}}) where benchmark = $benchmark) using (item_id)
    qualify count(*) filter (is_open) over (order by place) <= $size
"""
_POPULATIONS = f"select * exclude (place) from ({PLACES}) where item_id in (select unnest($item_ids))"
_UNSURE = f"""
    select item_id from (from ({{items}}) where {OF_SYSTEMS}) join ({{doubts}}) using (benchmark, item_id)
    where judge = $judge and is_open order by doubt desc nulls first, item_id limit $size
"""

_ONE_LABEL = {
    "items": "select *, label is null as is_open from items",
    "doubts": "select *, -abs(probability - 0.5) as doubt from predictions where method = 'baer'",
}
# An item is open while any criterion lacks a label. On a scale, doubt is how far the judge's experts are apart.
_BY_CRITERIA = {
    "items": """
        select *, coalesce(labelled, 0) < wanted as is_open from items
        join (select benchmark, count(*) as wanted from criteria group by all) using (benchmark)
        left join (select benchmark, item_id, count(label) as labelled from rubric_labels group by all)
            using (benchmark, item_id)
    """,
    "doubts": """
        with apart as (
            select benchmark, item_id, conditions.judge, split_part(protocol, ':', -1) as criterion,
                max(probability) - min(probability) as spread
            from evidence join conditions using (benchmark)
            where benchmark = $benchmark and list_contains(members, evidence.judge) group by all
        )
        select benchmark, item_id, judge,
            avg(coalesce(if(scale_low is null, 1 - abs(2 * value - 1), spread), 1)) as doubt
        from rubric_predictions join criteria using (benchmark, criterion)
        left join apart using (benchmark, item_id, judge, criterion)
        where method = 'baer' group by all
    """,
}


@dataclass(frozen=True)
class SheetOptions:
    benchmark: str
    output: Path
    size: int
    unsure: int = 0
    judge: str | None = None
    systems: tuple[str, ...] = ()


def write_sheet(project: Project, options: SheetOptions, reporter: Reporter) -> None:
    if not options.size and not options.unsure:
        raise InputError("With --size 0 and no --unsure, the sheet would be empty.")
    check_output(project, options.output)
    if options.output.exists():
        raise InputError(f"{options.output} exists, and may hold labels. Name another file, or remove it.")
    with open_session(project, "sheet", reporter) as session:
        refresh(session)
        with open_warehouse(project) as db:
            check_name(db, "benchmark", options.benchmark, "select distinct benchmark from conditions")
            check_systems(db, options.benchmark, options.systems)
            scope = {"benchmark": options.benchmark, "systems": list(options.systems)}
            seed, kind = str(project.settings.splits.seed), kind_of(db, options.benchmark)
            parts = _BY_CRITERIA if kind.has_criteria else _ONE_LABEL
            sample = scope | {"seed": seed, "size": options.size}
            drawn = dict(fetch(db, _RANDOM.format(**parts), sample).rows if options.size else [])
            unsure = []
            if options.unsure:
                _, judge = choose_condition(db, options.benchmark, options.judge)
                found = fetch(
                    db, _UNSURE.format(**parts), scope | {"judge": judge, "size": options.unsure + len(drawn)}
                )
                unsure = [item_id for (item_id,) in found.rows if item_id not in drawn][: options.unsure]
            wanted = [item_id for item_id, is_open in drawn.items() if is_open] + unsure
            if not wanted:
                raise InputError(f"{options.benchmark} has no unlabelled item of those asked for.")
            query = f"select item_id, {', '.join(_TEXTS)} from items where benchmark = ? and list_contains(?, item_id)"
            items = fetch(db, f"{query} order by item_id", [options.benchmark, wanted]).records
            sources = fetch(db, _POPULATIONS, scope | {"seed": seed, "item_ids": [*drawn, *unsure]}).records
        turned = {item_id for item_id in wanted if is_turned(kind, item_id, seed)}
        items = [item | blind(kind, item, item["item_id"] in turned) for item in items]
        random.Random(seed).shuffle(items)
        shown = [name for name in _TEXTS if any(item[name] is not None for item in items)]
        criteria = project.criteria(options.benchmark)
        blanks = {"how_to_label": _guide(criteria), **dict.fromkeys(criteria)} if criteria else {"label": None}
        with session.store.transaction() as raw:
            sources = [row | {"is_random": row["item_id"] in drawn} for row in sources]
            draws = record_draws(raw, options.benchmark, sources, turned)
            rows = ([i["item_id"], *(i[name] for name in shown), *blanks.values(), draws[i["item_id"]]] for i in items)
            write_rows(options.output, ["id", *shown, *blanks, "draw_id"], rows)
    advice = (
        "Fill in each criterion's column as `how_to_label` says" if criteria else f"Write {kind.advice} under `label`"
    )
    reporter.say(
        f"Wrote {options.output}: {len(wanted) - len(unsure):,} items drawn at random, "
        f"and {len(unsure):,} on which the judge is least sure. {advice}, keep `draw_id`, then: "
        f"judgehouse add {options.output} --benchmark {options.benchmark}"
    )


def _guide(criteria: Mapping[str, Criterion]) -> str:
    """It stands in every row, as a labeller may get only the file, or a part of it."""
    lines = []
    for name, criterion in criteria.items():
        levels = "".join(f"; {step} = {level}" for step, level in sorted(criterion.levels.items()))
        answers = how_to_answer(name, criterion.question, criterion.scale, criterion.better)
        lines.append(f"{name} ({answers}{levels}): {criterion.question.strip()}")
    return "\n".join(lines)

"""`sheet`: items for people to label, with rows and sides shuffled, and without any verdict or system's name."""

import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from duckdb import DuckDBPyConnection

from judgehouse.flows.build.steps import refresh
from judgehouse.flows.label.queues import OF_SYSTEMS, PLACES, blind, is_turned, targets_to_label
from judgehouse.flows.output_paths import check_output
from judgehouse.flows.query.targets import PublishedTarget
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.session import open_session
from judgehouse.ingest.errors import InputError, counted
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.labels import record_draws
from judgehouse.ingest.store.warehouse import (
    choose_condition,
    fetch,
    open_warehouse,
)
from judgehouse.ingest.writing import write_rows

_TEXTS = ("prompt", "context", "response_a", "response_b", "context_a", "context_b", "response", "reference_answers")

# An item is open while any of its targets lacks a label.
_OPEN = "select item_id, bool_or(label is null) as is_open from ({labels}) where benchmark = $benchmark group by all"
_RANDOM = f"""
    select item_id, is_open from ({PLACES}) join ({_OPEN}) using (item_id)
    qualify count(*) filter (is_open) over (order by place) <= $size
"""
_POPULATIONS = f"select * exclude (place) from ({PLACES}) where item_id in (select unnest($item_ids))"
# Doubt is how near a probability is to a half. On a scale, it is how far the judge's experts are apart.
_UNSURE = f"""
    with spreads as (
        select item_id, split_part(protocol, ':', -1) as criterion, max(probability) - min(probability) as spread
        from evidence join conditions using (benchmark)
        where benchmark = $benchmark and conditions.judge = $judge and list_contains(members, evidence.judge)
        group by all
    ),
    doubts as (
        select item_id, if(scale_low is null, 1 - abs(2 * value - 1), spread) as doubt
        from ({{predictions}}) left join criteria using (benchmark, criterion)
        left join spreads using (item_id, criterion)
        where benchmark = $benchmark and judge = $judge and method = 'baer'
    )
    select item_id from doubts join ({_OPEN}) using (item_id) semi join (from items where {OF_SYSTEMS}) using (item_id)
    where is_open group by item_id order by avg(coalesce(doubt, 1)) desc, count(doubt) > 0, item_id limit $size
"""


@dataclass(frozen=True)
class SheetOptions:
    benchmark: str
    output: Path
    size: int
    unsure: int = 0
    judge: str | None = None
    systems: tuple[str, ...] = ()


def write_sheet(project: ProjectDir, options: SheetOptions, reporter: Reporter) -> None:
    if not options.size and not options.unsure:
        raise InputError("With --size 0 and no --unsure, the sheet would be empty.")
    check_output(project, options.output)
    if options.output.exists():
        raise InputError(f"{options.output} exists, and may hold labels. Name another file, or remove it.")
    with open_session(project, "sheet", reporter) as session:
        refresh(session)
        with open_warehouse(project) as db:
            targets = targets_to_label(db, project, options.benchmark, options.systems)
            seed, kind = str(project.settings.splits.seed), targets[0].kind
            scope = {"benchmark": options.benchmark, "systems": list(options.systems)}
            sample = scope | {"seed": seed, "size": options.size}
            drawn = dict(
                fetch(db, _RANDOM.format(labels=targets[0].schema.labels), sample).rows if options.size else []
            )
            unsure = _least_sure(db, targets[0], options, drawn) if options.unsure else []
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
        blanks = _blanks(targets)
        with session.store.transaction() as raw:
            sources = [row | {"is_random": row["item_id"] in drawn} for row in sources]
            draws = record_draws(raw, options.benchmark, sources, turned)
            rows = ([i["item_id"], *(i[name] for name in shown), *blanks.values(), draws[i["item_id"]]] for i in items)
            write_rows(options.output, ["id", *shown, *blanks, "draw_id"], rows)
    hard = f", and {len(unsure):,} on which the judge is least sure" if options.unsure else ""
    reporter.say(
        f"Wrote {options.output}: {counted(len(wanted) - len(unsure), 'item')} drawn at random{hard}. "
        f"{targets[0].words.sheet_advice}, keep `draw_id`, then: "
        f"judgehouse add {options.output} --benchmark {options.benchmark}"
    )


def _least_sure(
    db: DuckDBPyConnection, target: PublishedTarget, options: SheetOptions, drawn: Collection[str]
) -> list[str]:
    """Return the open items on which the judge is least sure, over all targets, besides those that were drawn."""
    _, judge = choose_condition(db, options.benchmark, options.judge)
    query = _UNSURE.format(labels=target.schema.labels, predictions=target.schema.predictions)
    rows = target.fetch(db, query, systems=list(options.systems), judge=judge, size=options.unsure + len(drawn)).rows
    return [item_id for (item_id,) in rows if item_id not in drawn][: options.unsure]


def _blanks(targets: Sequence[PublishedTarget]) -> dict[str, str | None]:
    """The columns to fill in. Any guidance stands in every row, as a labeller may get only a part of the file."""
    blanks: dict[str, str | None] = {}
    for target in targets:
        for column, text in target.words.sheet_columns.items():
            blanks[column] = "\n".join(filter(None, (blanks.get(column), text))) or None
    return blanks | {"comment": blanks.get("comment")}

"""`sheet`: items for people to label, shuffled and without any verdict or system's name."""

import random
from dataclasses import dataclass
from pathlib import Path

from judgehouse.flows.building.steps import refresh
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.session import open_session
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.project import Project
from judgehouse.ingest.store.draws import record_draws
from judgehouse.ingest.store.warehouse import (
    check_name,
    check_systems,
    choose_condition,
    fetch,
    kind_of,
    open_warehouse,
)
from judgehouse.ingest.writing import check_output, write_rows

_TEXTS = ("prompt", "context", "response_a", "response_b", "context_a", "context_b", "response", "reference_answers")

_CANDIDATES = """
    from items where benchmark = $benchmark
    and (len($systems) = 0
        or list_has_all($systems, list_filter([system_a, system_b, system], lambda s: s is not null)))
"""

# One seeded order of all items, a prompt at a time. A sample is the start of it, labelled items included,
# so that labels chosen in other ways do not leave a hole in it. Systems' answers to a prompt are drawn together,
# as `compare` needs them all.
_RANDOM = f"""
    select item_id, label from (
        select *, row_number() over (partition by prompt_id order by md5($seed || item_id)) as turn,
            md5($seed || ':draw:' || prompt_id) as lot
        {_CANDIDATES}
    )
    qualify count(*) filter (label is null) over (order by if(system is null, turn, 1), lot, turn) <= $size
"""
_POPULATIONS = """
    select item_id, pairing_hash, if(len($systems) = 0, benchmark_hash, null) as benchmark_hash
    from items where benchmark = $benchmark and item_id in (select unnest($item_ids))
"""
_UNSURE = f"""
    select item_id from ({_CANDIDATES}) join predictions using (benchmark, item_id)
    where judge = $judge and method = 'baer' and label is null
    order by abs(probability - 0.5) nulls first, item_id limit $size
"""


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
    check_output(options.output)
    if options.output.exists():
        raise InputError(f"{options.output} exists, and may hold labels. Name another file, or remove it.")
    with open_session(project, "sheet", reporter) as session:
        refresh(session)
        with open_warehouse(project) as db:
            check_name(db, "benchmark", options.benchmark, "select distinct benchmark from conditions")
            check_systems(db, options.benchmark, options.systems)
            scope = {"benchmark": options.benchmark, "systems": list(options.systems)}
            seed, kind = str(project.settings.splits.seed), kind_of(db, options.benchmark)
            drawn = dict(fetch(db, _RANDOM, scope | {"seed": seed, "size": options.size}).rows if options.size else [])
            unsure = []
            if options.unsure:
                _, judge = choose_condition(db, options.benchmark, options.judge)
                found = fetch(db, _UNSURE, scope | {"judge": judge, "size": options.unsure + len(drawn)})
                unsure = [item_id for (item_id,) in found.rows if item_id not in drawn][: options.unsure]
            wanted = [item_id for item_id, label in drawn.items() if label is None] + unsure
            if not wanted:
                raise InputError(f"{options.benchmark} has no unlabelled item of those asked for.")
            query = f"select item_id, {', '.join(_TEXTS)} from items where benchmark = ? and list_contains(?, item_id)"
            items = fetch(db, f"{query} order by item_id", [options.benchmark, wanted]).records
            sources = fetch(db, _POPULATIONS, scope | {"item_ids": [*drawn, *unsure]}).records
        random.Random(seed).shuffle(items)
        shown = [name for name in _TEXTS if any(item[name] is not None for item in items)]
        with session.store.transaction() as raw:
            draws = record_draws(raw, options.benchmark, [r | {"is_random": r["item_id"] in drawn} for r in sources])
            rows = ([item["item_id"], *(item[name] for name in shown), None, draws[item["item_id"]]] for item in items)
            write_rows(options.output, ["id", *shown, "label", "draw_id"], rows)
    reporter.say(
        f"Wrote {options.output}: {len(wanted) - len(unsure):,} items drawn at random, "
        f"and {len(unsure):,} on which the judge is least sure. Write {kind.advice} under `label`, then: "
        f"judgehouse add {options.output} --benchmark {options.benchmark}"
    )

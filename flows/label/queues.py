"""The two queues, as one build has them."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.kinds import Kind
from judgehouse.ingest.project import Project
from judgehouse.ingest.settings.criteria import Criterion
from judgehouse.ingest.store.database import now, scalar
from judgehouse.ingest.store.warehouse import check_name, check_systems, choose_condition, fetch, kind_of

# A failed call needs no label, and nor does a response that has left its file.
OF_SYSTEMS = """
    benchmark = $benchmark and not has_failed and not is_old and (len($systems) = 0
        or list_has_all($systems, list_filter([name_a, name_b, system], lambda s: s is not null)))
"""

# One seeded order of all items, a prompt at a time. A sample is the start of it, labelled items included,
# so that labels chosen in other ways do not leave a hole in it. Systems' answers to a prompt are drawn together,
# as `compare` needs them all. The hashes say what the items were drawn from.
PLACES = f"""
    select item_id, pairing_hash, if(len($systems) = 0, benchmark_hash, null) as benchmark_hash,
        row_number() over (order by if(system is null, turn, 1), lot, turn) as place
    from (
        select *, row_number() over (partition by prompt_id order by md5($seed || item_id)) as turn,
            md5($seed || ':draw:' || prompt_id) as lot
        from items where {OF_SYSTEMS}
    )
"""


def is_turned(kind: Kind, item_id: str, *seeds: object) -> bool:
    """Whether to show an item's b as a. Against a baseline, the candidate would else always come first."""
    return kind.is_swappable and int(content_id("sides", item_id, seeds)[-1], 16) % 2 == 1


def blind(kind: Kind, item: Mapping[str, Any], turned: bool) -> dict[str, Any]:
    """Return the texts of a row of `items` and nothing else, with the sides swapped if it is turned."""
    sides = [(response, context) for response, (_, context) in kind.responses.items()]
    swaps = dict(zip(sum(sides, ()), sum(reversed(sides), ()), strict=True)) if turned else {}
    return {name: item[swaps.get(name) or name] for name in kind.texts}


_RANDOM = f"""
    select item_id, criterion, if(criterion is null, items.votes, len(graded.votes)) is null as is_open, places.*
    from ({PLACES}) as places
    join (from items where benchmark = $benchmark) as items using (item_id)
    left join criteria using (benchmark)
    left join rubric_labels as graded using (benchmark, item_id, criterion)
    order by place, criteria.position
"""
# Test items are never shown, so that they can tell whether what was learned here helps.
_DISAGREEMENTS = f"""
    with apart as (
        select benchmark, item_id, judge, method, null as criterion, label, sign(score) as verdict,
            abs(probability - 0.5) as distance
        from predictions join items using (benchmark, item_id) where label * score < -1e-9
        union all
        select benchmark, item_id, judge, method, criterion, label, coalesce(is_yes::int, value),
            abs(value - label) / coalesce(scale_high - scale_low, 1) as distance
        from rubric_predictions join criteria using (benchmark, criterion)
        where if(scale_low is null, is_yes::int != label, distance > 0.25)
    )
    select item_id, criterion, true as is_open, apart.label, verdict
    from apart join (from items where {OF_SYSTEMS}) using (benchmark, item_id)
    where judge = $judge and method = 'baer' and split != 'test' order by distance desc, item_id, criterion
"""

Cell = tuple[str, str | None]
"""An item's id, and a criterion if its benchmark has any."""


@dataclass(frozen=True)
class Queue:
    benchmark: str
    is_second_look: bool = False
    """At the items on which judge and label disagree. Else it has the unlabelled items, in random order."""
    systems: tuple[str, ...] = ()
    judge: str | None = None


class Listing(NamedTuple):
    queue: Queue
    built_at: datetime
    kind: Kind
    criteria: Mapping[str, Criterion]
    cells: dict[Cell, dict[str, Any]]
    """In the queue's order."""

    def draws(self, before: float) -> list[dict[str, Any]]:
        """Return the start of the random order, labelled items included, as rows for the journal.

        Their ids follow from the order, so all sessions and annotators add to one sample.
        """
        rows = {row["item_id"]: row for row in self.cells.values()}
        drawn_from = sorted({(row["pairing_hash"], row["benchmark_hash"] or "") for row in rows.values()})
        queue_id = content_id("queue", self.queue.benchmark, list(rows), drawn_from)
        shared = {"benchmark": self.queue.benchmark, "built_at": self.built_at, "queue_id": queue_id}
        shared |= {"is_random": True, "drawn_at": now()}
        return [
            {name: row[name] for name in ("item_id", "place", "pairing_hash", "benchmark_hash")}
            | {"draw_id": content_id("draw", queue_id, row["place"]), **shared}
            for row in rows.values()
            if row["place"] < before
        ]


def list_queue(db: DuckDBPyConnection, project: Project, queue: Queue) -> Listing:
    check_name(db, "benchmark", queue.benchmark, "select distinct benchmark from conditions")
    check_systems(db, queue.benchmark, queue.systems)
    criteria = project.criteria(queue.benchmark)
    scales = fetch(db, "select criterion, scale_low, scale_high from criteria where benchmark = ?", [queue.benchmark])
    if set(scales.rows) != {(name, *(own.scale or (None, None))) for name, own in criteria.items()}:
        raise InputError(f"The criteria of {queue.benchmark} have changed since the last build. Run `judgehouse run`.")
    scope = {"benchmark": queue.benchmark, "systems": list(queue.systems)}
    if queue.is_second_look:
        found = fetch(db, _DISAGREEMENTS, scope | {"judge": choose_condition(db, queue.benchmark, queue.judge)[1]})
    else:
        found = fetch(db, _RANDOM, scope | {"seed": str(project.settings.splits.seed)})
    cells = {(row["item_id"], row["criterion"]): row for row in found.records}
    return Listing(queue, scalar(db, "select built_at from build"), kind_of(db, queue.benchmark), criteria, cells)

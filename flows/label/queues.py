"""What to label next: the random order of items and of each pair's sides, which sheets share, and the two queues."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.flows.query.targets import PublishedTarget
from judgehouse.flows.targets import judged_targets, published_targets, targets_of
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.kinds import Kind
from judgehouse.ingest.project import ProjectDir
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

_RANDOM = f"""
    select item_id, criterion, not has_votes as is_open, places.*
    from ({PLACES}) as places join (from ({{labels}}) where benchmark = $benchmark) using (item_id)
    order by place, turn
"""
# Test items are never shown, so that they can tell whether what was learned here helps.
_DISAGREEMENTS = f"""
    select item_id, criterion, true as is_open, label, verdict
    from ({{predictions}}) semi join (from items where {OF_SYSTEMS}) using (benchmark, item_id)
    where judge = $judge and method = 'baer' and is_wrong and split != 'test' order by miss desc, item_id, criterion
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


class QueueListing(NamedTuple):
    """A queue, as one build has it."""

    queue: Queue
    built_at: datetime
    targets: Mapping[str | None, PublishedTarget]
    """By their criterion."""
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


def list_queue(db: DuckDBPyConnection, project: ProjectDir, queue: Queue) -> QueueListing:
    targets = targets_to_label(db, project, queue.benchmark, queue.systems)
    schema, scope = targets[0].schema, {"benchmark": queue.benchmark, "systems": list(queue.systems)}
    if queue.is_second_look:
        _, judge = choose_condition(db, queue.benchmark, queue.judge)
        rows = fetch(db, _DISAGREEMENTS.format(predictions=schema.predictions), scope | {"judge": judge})
    else:
        rows = fetch(db, _RANDOM.format(labels=schema.labels), scope | {"seed": str(project.settings.splits.seed)})
    cells = {(row["item_id"], row["criterion"]): row for row in rows.records}
    built_at = scalar(db, "select built_at from build")
    return QueueListing(queue, built_at, {target.criterion: target for target in targets}, cells)


def targets_to_label(
    db: DuckDBPyConnection, project: ProjectDir, benchmark: str, systems: Sequence[str]
) -> list[PublishedTarget]:
    """Check the names, and return the targets as the settings word them, since a build keeps no levels of a scale."""
    check_name(db, "benchmark", benchmark, "select distinct benchmark from conditions")
    check_systems(db, benchmark, systems)
    kind = kind_of(db, benchmark)
    current, published = targets_of(project, benchmark, kind), published_targets(db, benchmark)
    if {(target.name, target.scale) for target in current} != {(target.name, target.scale) for target in published}:
        raise InputError(f"The criteria of {benchmark} have changed since the last build. Run `judgehouse run`.")
    if not (judged := judged_targets(current)):
        raise InputError(f"Code decides every criterion of {benchmark}, so there is nothing to label.")
    return [PublishedTarget.of(target, benchmark, kind) for target in judged]


def is_turned(kind: Kind, item_id: str, *seeds: object) -> bool:
    """Whether to show an item's b as a. Against a baseline, the candidate would else always come first."""
    return kind.is_swappable and int(content_id("sides", item_id, seeds)[-1], 16) % 2 == 1


def blind(kind: Kind, item: Mapping[str, Any], turned: bool) -> dict[str, Any]:
    """Return the texts of a row of `items` and nothing else, with the sides swapped if it is turned."""
    sides = [(response, context) for response, (_, context) in kind.responses.items()]
    swaps = dict(zip(sum(sides, ()), sum(reversed(sides), ()), strict=True)) if turned else {}
    return {name: item[swaps.get(name) or name] for name in kind.texts}

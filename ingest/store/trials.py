"""What a trial of protocols reads from the store, and the note of what it decided.

The note only saves work: without it, the next run holds the trial again, on the calls that are stored.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from duckdb import DuckDBPyConnection

from judgehouse.ingest.settings.schema import SplitSettings
from judgehouse.ingest.store.backlog import Scope, in_sample
from judgehouse.ingest.store.database import keys, select
from judgehouse.ingest.store.files import read_side_file, write_side_file
from judgehouse.ingest.store.frame import SPLIT
from judgehouse.ingest.store.retired import IS_TO_BE_JUDGED

# A label is signed about zero. Grades have no such middle.
_GIVEN = """
    select * exclude (votes), label as value, 0 as middle from labels
    union all by name select * exclude (votes), list_avg(votes) as value from grades
"""


class TrialDecision(NamedTuple):
    experts: str
    """A hash of the judge, the protocols and the guidelines that it is about."""
    labels: int
    """How many development labels there were."""
    last_label: str
    """When the latest of them was added."""
    tried: int
    kept: list[str]
    share: float
    """Of the full cost, for the protocols that are asked."""


def decisions(store: Path) -> dict[str, TrialDecision]:
    return read_side_file(store / "trials.json", lambda noted: {k: TrialDecision(**v) for k, v in noted.items()}) or {}


def save_decision(store: Path, key: str, decision: TrialDecision) -> None:
    noted = decisions(store) | {key: decision}
    write_side_file(store / "trials.json", {key: made._asdict() for key, made in noted.items()})


def development_labels(db: DuckDBPyConnection, scope: Scope, splits: SplitSettings, criterion: str | None) -> pa.Table:
    """Return a row for each text with a decisive label outside the test split, in the order of their hashes.

    A label is 1 or -1. On a criterion, it says whether the response is graded above the others' mean.
    """
    return db.sql(
        f"""
        with chosen as (
            from items where benchmark = $benchmark and {IS_TO_BE_JUDGED} and {in_sample(db, scope)}
            order by position limit $limit
        ),
        development as (
            select content_id, min(item_id) as item_id, avg(value) as value, max(given.added_at)::varchar as added_at,
                any_value(middle) as middle
            from chosen join (from ({_GIVEN}) where criterion is not distinct from $criterion) as given
                using (benchmark, item_id, content_id)
            -- As int_all_items places an item.
            where given.retired_at is null and coalesce(failure_a, failure_b) is null and coalesce(
                split != 'test', ('0x' || left(md5($seed || ':split:' || {SPLIT}), 8))::bigint / pow(2, 32) < $share
            )
            group by content_id
        )
        select content_id, item_id, added_at,
            sign(round(value - coalesce(middle, avg(value) over ()), 9))::double as label,
            (1 + ('0x' || left(md5('trial:' || content_id), 8))::bigint) / pow(2, 32) as lot
        from development qualify label != 0 order by content_id
        """,
        params={"benchmark": scope.benchmark, "limit": scope.limit, "criterion": criterion}
        | {"seed": splits.seed, "share": splits.selection + splits.calibration},
    ).to_arrow_table()


def mostly_judged(db: DuckDBPyConnection, scope: Scope, judge: str, model_id: str) -> list[tuple[str, str | None]]:
    """Return the protocol version and guidelines of each of this model's experts that has judged most of a benchmark.

    Most of its labelled items will do. Items that came after an expert was assigned are not held against it.
    """
    return db.execute(
        f"""
        with labelled as (
            select item_id, content_id from labels where benchmark = $1 and retired_at is null
            union select item_id, content_id from grades where benchmark = $1 and retired_at is null
        )
        select protocol_version, guidelines
        from (from experts where model_id = $3)
        left join (from assignments where benchmark = $1 and judge = $2 and retired_at is null) as own using (expert_id)
        join (from items where benchmark = $1 and {IS_TO_BE_JUDGED} and {in_sample(db, scope)}) as items
            on items.added_at <= coalesce(own.added_at, 'infinity') and coalesce(failure_a, failure_b) is null
        left join (select distinct content_id, expert_id, 1 as made from readings) using (content_id, expert_id)
        left join labelled on items.item_id = labelled.item_id and items.content_id = labelled.content_id
        group by all
        having count(made) > count(*) / 2 or count(labelled.item_id) filter (made = 1) > count(labelled.item_id) / 2
        """,
        [scope.benchmark, judge, model_id],
    ).fetchall()


def judgments_of(db: DuckDBPyConnection, content_ids: Sequence[str], expert_ids: Sequence[str]) -> list[dict[str, Any]]:
    """Return their judgments, with the text's place in the first list as `item_key`, and the expert's as `protocol`."""
    with keys(db, content_ids):
        query = "from readings where content_id in (from keys) and list_contains(?, expert_id)"
        rows = select(db, query, list(expert_ids))
    places = {content: place for place, content in enumerate(content_ids)}
    return [
        row | {"item_key": places[row["content_id"]], "protocol": expert_ids.index(row["expert_id"])} for row in rows
    ]


def spending(db: DuckDBPyConnection, call_ids: Sequence[str]) -> tuple[int, int, int]:
    """Return the prompt tokens, completion tokens and number of these calls."""
    sums = "coalesce(sum(prompt_tokens), 0), coalesce(sum(completion_tokens), 0), count(*)"
    with keys(db, call_ids):
        query = f"select {sums} from calls where call_id in (from keys) and finish_reason != 'error'"
        return db.execute(query).fetchall()[0]

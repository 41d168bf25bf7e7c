"""Counts how often a gate has been evaluated on a growing set of labels."""

from collections.abc import Sequence

from duckdb import DuckDBPyConnection

from judgehouse.flows.decide.question import Question
from judgehouse.ingest.store.database import keys, select

# Either system may be named first, as each order is a chance to pass on the same labels.
_EARLIER = {
    "comparisons": "compared_at as at from comparisons where list_sort([system, other_system]) = list_sort([$3, $4])",
    "checks": "checked_at as at from checks where system = $3 and $4 = ''",
}
_TIMES = """
    with given as (
        select benchmark, item_id, content_id, added_at from labels where $2::varchar is null
        union all
        select benchmark, item_id, content_id, added_at from grades where criterion = $2
    ),
    own as (from items where benchmark = $1 and retired_at is null and item_id in (from keys))
    select
        (select min(added_at) from given semi join own using (benchmark, item_id, content_id)) as first_label,
        (select max(added_at) from given where list_contains($3, benchmark)) as last_label,
        (select max(added_at) from own) as last_item
"""


def look_of(raw: DuckDBPyConnection, question: Question, item_ids: Sequence[str], lender: str | None) -> int:
    """Return the number of this look at the labels on these items, and at those that measure the judge.

    An earlier look was at the same sample if some of these labels were there, or if these items are unchanged since.
    """
    names = question.benchmark, question.criterion
    earlier = _EARLIER["comparisons" if question.other_system else "checks"]
    query = f"select look, {earlier} and benchmark = $1 and criterion is not distinct from $2 and look > 0"
    if not (looks := select(raw, f"{query} order by 2 desc limit 1", *names, question.system, question.other_system)):
        return 1
    with keys(raw, item_ids):
        (times,) = select(raw, _TIMES, *names, [question.benchmark, lender])
    (last,) = looks
    if not any(moment and moment < last["at"] for moment in (times["first_label"], times["last_item"])):
        return 1
    return int(last["look"]) + bool(times["last_label"] and times["last_label"] > last["at"])

"""The sample on which a jury learns to be like a judge: the items with the lowest lots."""

from duckdb import DuckDBPyConnection

from judgehouse.ingest.store.backlog import Scope, in_sample
from judgehouse.ingest.store.database import scalar

_FIRST = """
    select list(item_id) from (
        from items
        where benchmark = ? and retired_at is null and old_sides is null and coalesce(failure_a, failure_b) is null
            and {is_drawn}
        order by right(content_id, 10), item_id limit ?
    )
"""


def first_by_lot(db: DuckDBPyConnection, scope: Scope, size: int) -> Scope:
    item_ids = scalar(db, _FIRST.format(is_drawn=in_sample(db, scope)), scope.benchmark, size)
    return scope._replace(item_ids=item_ids or [], labelled=None)

"""Random items, drawn by their lots: the sample on which a jury learns to be like a judge, and its spot checks."""

import numpy as np
from duckdb import DuckDBPyConnection

from judgehouse.heads.spot_checks import checks_among, groups_of
from judgehouse.ingest.ids import fingerprint
from judgehouse.ingest.store.backlog import Scope, in_sample

_BY_LOT = """
    select item_id, content_id, system_a, system_b from items
    where benchmark = ? and retired_at is null and old_sides is null and coalesce(failure_a, failure_b) is null
        and {is_drawn}
    order by right(content_id, 10), item_id limit ?
"""


def first_by_lot(db: DuckDBPyConnection, scope: Scope, size: int) -> Scope:
    rows = db.execute(_BY_LOT.format(is_drawn=in_sample(db, scope)), [scope.benchmark, size]).fetchall()
    return scope._replace(item_ids=[row[0] for row in rows], labelled=None, among=None)


def to_check(db: DuckDBPyConnection, scope: Scope) -> Scope:
    rows = db.execute(_BY_LOT.format(is_drawn=in_sample(db, scope)), [scope.benchmark, None]).fetchall()
    chosen = checks_among(np.array([fingerprint(row[1]) for row in rows]), groups_of(row[2:] for row in rows))
    return scope._replace(item_ids=[rows[at][0] for at in np.flatnonzero(chosen)], labelled=None, among=None)

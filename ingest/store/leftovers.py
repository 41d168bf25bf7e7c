"""Counts each system's responses that its latest file did not have, and that are still in the benchmark."""

import os
from collections.abc import Sequence
from fnmatch import fnmatch
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.ingest.store.database import keys, scalar, select
from judgehouse.ingest.store.outputs import KEY
from judgehouse.ingest.store.revisions import revise

_RESPONSES = f"""
    select system, {KEY} as key, source from outputs where benchmark = $1 and retired_at is null
    union all
    -- A single response that names no system is by the system `default`.
    select unnest([coalesce(system_a, if(response_b is null, 'default', null)), system_b]), item_id, source
    from items where benchmark = $1 and retired_at is null and not paired
"""


class Leftovers(NamedTuple):
    old: int
    responses: int


def count_leftovers(db: DuckDBPyConnection, benchmark: str, brought: Sequence[str], files: Sequence[str]) -> None:
    """`brought` has each item's id, and each output's key, that a command read.

    It concerns their systems, and those that came from these files before.
    """
    query = (
        "select system, count_if(key not in (from keys)) as old, count(*) as total, list(distinct source) as sources"
    )
    with keys(db, brought):
        systems = select(db, f"{query} from ({_RESPONSES}) where system is not null group by all", benchmark)
    rows = [
        {"benchmark": benchmark, "system": own["system"], "responses": own["old"]}
        for own in systems
        if own["old"] < own["total"] or any(_is_among(source, files) for source in own["sources"])
        if own["old"] != _stored(db, benchmark, own["system"])
    ]
    revise(db, "leftovers", ["benchmark", "system"], rows)


def leftovers(db: DuckDBPyConnection, benchmark: str, system: str) -> Leftovers:
    total = scalar(db, f"select count(*) from ({_RESPONSES}) where system = $2", benchmark, system)
    return Leftovers(_stored(db, benchmark, system), total)


def _stored(db: DuckDBPyConnection, benchmark: str, system: str) -> int:
    query = "select responses from leftovers where benchmark = ? and system = ? and retired_at is null"
    return scalar(db, query, benchmark, system) or 0


def _is_among(source: str, files: Sequence[str]) -> bool:
    names = [os.path.normpath(name).replace("**/", "") for name in files]
    return any(fnmatch(os.path.normpath(source), pattern) for name in names for pattern in (name, f"{name}/*"))

"""Frozen heads, as the JSON that they are stored as."""

import json
from collections.abc import Sequence

from duckdb import DuckDBPyConnection

from judgehouse.ingest.store.database import Row, append_new, now, scalar, select
from judgehouse.ingest.store.revisions import revise


def find_head(db: DuckDBPyConnection, head_id: str) -> str | None:
    return scalar(db, "select document from heads where head_id = ?", head_id)


def save_head(db: DuckDBPyConnection, document: str) -> None:
    append_new(db, "heads", "head_id", [json.loads(document) | {"document": document, "frozen_at": now()}])


def current_heads(db: DuckDBPyConnection, benchmark: str) -> list[str]:
    """Return the heads that stood for a benchmark's conditions at the last build."""
    rows = select(
        db,
        "select document from head_assignments as assigned join heads using (head_id) "
        "where assigned.benchmark = ? and retired_at is null order by assigned.judge",
        benchmark,
    )
    return [row["document"] for row in rows]


def last_head(db: DuckDBPyConnection, benchmark: str, judge: str) -> str | None:
    """Return the head that stands for a condition, or else the last one that did."""
    query = "select arg_max(head_id, added_at) from head_assignments where benchmark = ? and judge = ?"
    return find_head(db, scalar(db, query, benchmark, judge))


def assign_heads(db: DuckDBPyConnection, benchmark: str, head_ids: dict[str, str]) -> None:
    """Record which head stands for each judge now. A judge that is not named has none."""
    db.execute(
        "update head_assignments set retired_at = ? "
        "where benchmark = ? and retired_at is null and not list_contains(?::varchar[], judge)",
        [now(), benchmark, list(head_ids)],
    )
    rows: Sequence[Row] = [{"benchmark": benchmark, "judge": j, "head_id": h} for j, h in head_ids.items()]
    revise(db, "head_assignments", ["benchmark", "judge"], rows)


def record_stopping(db: DuckDBPyConnection, benchmark: str, judge: str, rule: Row) -> None:
    revise(db, "stopping_rules", ["benchmark", "judge"], [{"benchmark": benchmark, "judge": judge, **rule}])


def last_stopping(db: DuckDBPyConnection, benchmark: str, judge: str) -> Row:
    query = "select budget, max_loss from stopping_rules where benchmark = ? and judge = ? and retired_at is null"
    return next(iter(select(db, query, benchmark, judge)), {})

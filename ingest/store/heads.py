"""Frozen heads, as the JSON that they are stored as."""

import json
from collections.abc import Mapping

from duckdb import DuckDBPyConnection

from judgehouse.ingest.store.database import Row, append, keys, now, revise, scalar, select

_MOST_UNSAVED = 50


def find_head(db: DuckDBPyConnection, head_id: str) -> str | None:
    return scalar(db, "select document from heads where head_id = ?", head_id)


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


def record_stopping(db: DuckDBPyConnection, benchmark: str, judge: str, rule: Row) -> None:
    revise(db, "stopping_rules", ["benchmark", "judge"], [{"benchmark": benchmark, "judge": judge, **rule}])


class HeadBook:
    """A build's reads and writes of heads. The writes wait for `save`, as a statement for each would be slow."""

    def __init__(self, db: DuckDBPyConnection) -> None:
        self._db, self._stored = db, set(scalar(db, "select list(head_id) from heads") or [])
        self._new: dict[str, str] = {}
        self._assigned: dict[str, Mapping[str, str]] = {}
        rules = select(db, "select benchmark, judge, budget, max_loss from stopping_rules where retired_at is null")
        self._rules = {(rule.pop("benchmark"), rule.pop("judge")): rule for rule in rules}

    def find(self, head_id: str) -> str | None:
        return find_head(self._db, head_id) if head_id in self._stored else self._new.get(head_id)

    def last(self, benchmark: str, judge: str) -> str | None:
        return last_head(self._db, benchmark, judge)

    def add(self, head_id: str, document: str) -> None:
        if head_id not in self._stored:
            self._new[head_id] = document
        if len(self._new) >= _MOST_UNSAVED:
            self.save()

    def assign(self, benchmark: str, head_ids: Mapping[str, str]) -> None:
        """Say which head stands for each judge now. A judge that is not named has none."""
        self._assigned[benchmark] = head_ids

    def last_stopping(self, benchmark: str, judge: str) -> Row:
        return self._rules.get((benchmark, judge), {})

    def save(self) -> None:
        db, new, assigned = self._db, self._new, self._assigned
        self._stored, self._new, self._assigned = self._stored | new.keys(), {}, {}
        append(db, "heads", [json.loads(text) | {"document": text, "frozen_at": now()} for text in new.values()])
        if not assigned:
            return
        rows = [{"benchmark": b, "judge": j, "head_id": h} for b, ids in assigned.items() for j, h in ids.items()]
        with keys(db, [f"{row['benchmark']}/{row['judge']}" for row in rows]):
            db.execute(
                "update head_assignments set retired_at = ? where retired_at is null "
                "and list_contains(?, benchmark) and benchmark || '/' || judge not in (from keys)",
                [now(), list(assigned)],
            )
        revise(db, "head_assignments", ["benchmark", "judge"], rows)

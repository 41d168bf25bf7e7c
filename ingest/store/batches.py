"""The record of batches, and of the calls that wait for them."""

import json
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.ingest.engines.base import Message, Request
from judgehouse.ingest.store.database import append, keys, now, scalar, select

QUEUE_IS_FULL = "token_limit_exceeded"
"""The error of a batch that would have put more tokens in the provider's queue than the account may have there."""
_QUEUE_LIMIT_HOLDS = timedelta(days=7)

_WAITING = """
    from items semi join (
        from batch_requests join batches using (batch_id) where $1::varchar[] is null or list_contains($1, judge)
    ) using (content_id)
    where retired_at is null
"""


class Batch(NamedTuple):
    """A row of `batches`."""

    batch_id: str
    run_id: str
    judge: str
    model_id: str
    requests: int
    tokens: int
    queued_tokens: int
    max_cost: float | None
    submitted_at: datetime
    input_file_id: str | None = None
    provider_id: str | None = None
    status: str | None = None
    message: str | None = None
    output_file_id: str | None = None
    error_file_id: str | None = None
    answered: int = 0
    collected_at: datetime | None = None
    has_files: bool = True

    @property
    def file_ids(self) -> list[str]:
        return [file for file in (self.input_file_id, self.output_file_id, self.error_file_id) if file]


class BatchedCall(NamedTuple):
    call_id: str
    request: Request
    answers: list[Any]


def open_batches(db: DuckDBPyConnection) -> list[Batch]:
    return [Batch(**row) for row in select(db, "from batches where collected_at is null order by submitted_at")]


def batches_with_files(db: DuckDBPyConnection) -> list[Batch]:
    """Return those that are collected, and not yet deleted at the provider."""
    return [Batch(**row) for row in select(db, "from batches where collected_at is not null and has_files")]


def add_batch(db: DuckDBPyConnection, batch: Batch, calls: Sequence[BatchedCall], since: datetime) -> None:
    """`since` is when the command began."""
    db.begin()
    append(db, "batches", [batch._asdict()])
    put_calls(db, batch.batch_id, calls)
    is_new = "benchmark not in (select benchmark from waiting_benchmarks)"
    db.execute(f"insert into waiting_benchmarks select distinct benchmark, $2 {_WAITING} and {is_new}", [None, since])
    db.commit()


def update_batch(db: DuckDBPyConnection, batch: Batch, **columns: Any) -> Batch:
    assigned = ", ".join(f"{name} = ${name}" for name in columns)
    db.execute(f"update batches set {assigned} where batch_id = $batch", columns | {"batch": batch.batch_id})
    return batch._replace(**columns)


def close_batch(db: DuckDBPyConnection, batch: Batch) -> Batch:
    """Its calls that are left can be submitted again. One that never reached the provider leaves no trace."""
    db.begin()
    db.execute("delete from batch_requests where batch_id = ? and answers = '[]'", [batch.batch_id])
    db.execute("update batch_requests set batch_id = null where batch_id = ?", [batch.batch_id])
    answered = scalar(db, "select answered from batches where batch_id = ?", batch.batch_id)
    batch = update_batch(db, batch, collected_at=now(), answered=answered)
    db.execute("delete from batches where batch_id = ? and provider_id is null", [batch.batch_id])
    db.commit()
    return batch


def put_calls(db: DuckDBPyConnection, batch_id: str | None, calls: Sequence[BatchedCall]) -> None:
    drop_calls(db, [call.call_id for call in calls])
    rows = [
        {"batch_id": batch_id, "call_id": call_id, "content_id": request.group, "answers": json.dumps(answers)}
        | {"request": json.dumps(_as_json(request), ensure_ascii=False)}
        for call_id, request, answers in calls
    ]
    append(db, "batch_requests", rows)


def drop_calls(db: DuckDBPyConnection, call_ids: Sequence[str]) -> None:
    with keys(db, call_ids):
        db.execute("delete from batch_requests where call_id in (from keys)")


def calls_of(db: DuckDBPyConnection, batch_id: str | None, call_ids: Sequence[str]) -> list[BatchedCall]:
    """Return those of these calls that wait for this batch, or with None for their next request."""
    query = "from batch_requests where batch_id is not distinct from ? and call_id in (from keys)"
    with keys(db, call_ids):
        rows = select(db, query, batch_id)
    return [BatchedCall(row["call_id"], _request_of(row), json.loads(row["answers"])) for row in rows]


def _as_json(request: Request) -> list[Any]:
    return [request.messages, request.labels, request.max_tokens, request.temperature, request.sample]


def _request_of(row: dict[str, Any]) -> Request:
    messages, labels, max_tokens, temperature, sample = json.loads(row["request"])
    chat = tuple(Message(role, tuple(parts)) for role, parts in messages)
    return Request(chat, tuple(labels), max_tokens, temperature, sample, row["content_id"])


def pending_calls(db: DuckDBPyConnection) -> set[str]:
    return set(scalar(db, "select list(call_id) from batch_requests where batch_id is not null") or ())


def pending_items(db: DuckDBPyConnection, benchmark: str, judges: Collection[str], systems: Sequence[str]) -> int:
    """Count these systems' items on which a verdict of these judges waits for a batch."""
    is_theirs = "list_has_all($3, [system_a, system_b])"
    query = f"select count(*) {_WAITING} and benchmark = $2 and old_sides is null and {is_theirs}"
    return int(scalar(db, query, list(judges), benchmark, list(systems)))


def queue_limit(db: DuckDBPyConnection, model_id: str) -> int | None:
    """Return half of the fewest tokens that the provider has lately refused to queue."""
    query = "select min(queued_tokens) // 2 from batches where model_id = ? and message ^@ ? and submitted_at > ?"
    return scalar(db, query, model_id, QUEUE_IS_FULL, now() - _QUEUE_LIMIT_HOLDS)


def waiting_benchmarks(db: DuckDBPyConnection) -> dict[str, datetime]:
    """Each with the start of the command that first left its verdicts to a batch."""
    return dict(db.execute("from waiting_benchmarks").fetchall())


def pending_benchmarks(db: DuckDBPyConnection) -> set[str]:
    return set(scalar(db, f"select list(distinct benchmark) {_WAITING}", None) or ())


def stop_waiting(db: DuckDBPyConnection, benchmarks: Collection[str]) -> None:
    """Call once a run has used what batches gave these. Those that have calls pending go on waiting."""
    if done := waiting_benchmarks(db).keys() & set(benchmarks):
        query = "delete from waiting_benchmarks where list_contains(?::varchar[], benchmark)"
        db.execute(query, [list(done - pending_benchmarks(db))])

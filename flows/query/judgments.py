"""An expert's judgments on one item, down to the raw replies."""

from typing import Any

from duckdb import DuckDBPyConnection

from judgehouse.ingest.store.warehouse import select_where

Record = dict[str, Any]


def judgments_of(db: DuckDBPyConnection, item: Record, member: str, protocol: str) -> list[Record]:
    columns = "judgment_id, shown, letters, sample, status, score, probability, read_from, reply"
    filters = {"benchmark": item["benchmark"], "item_id": item["item_id"], "judge": member, "protocol": protocol}
    judgments = select_where(db, "judgments", columns, "sample, shown", **filters).records
    return [judgment | {"calls": _calls(db, judgment["judgment_id"])} for judgment in judgments]


def _calls(db: DuckDBPyConnection, judgment_id: str) -> list[Record]:
    """Return a judgment's calls in order, each with its exact messages. An imported judgment has none."""
    steps = select_where(db, "judgment_calls", "call_id", "step", judgment_id=judgment_id)
    calls = []
    for (call_id,) in steps.rows:
        columns = "call_id, model, reply, label_logprobs, finish_reason, error"
        (call,) = select_where(db, "calls", columns, "1", call_id=call_id).records
        messages = select_where(db, "call_messages", "role, content", "position", call_id=call_id)
        calls.append(call | {"messages": messages.records})
    return calls

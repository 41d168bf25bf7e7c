"""A benchmark's responses as candidates, with the values that the last build published."""

import json
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from duckdb import DuckDBPyConnection

from judgehouse.flows.decide.pick.contests import Candidate, mean_goodness
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.kinds import RESPONSES
from judgehouse.ingest.records import Item, Origin, Response, Text, Turn
from judgehouse.ingest.settings.criteria import Criterion
from judgehouse.ingest.store.warehouse import check_name, fetch, select_where


def stored_values(
    db: DuckDBPyConnection,
    benchmark: str,
    judge: str,
    method: str,
    criteria: Mapping[str, Criterion],
    reporter: Reporter,
) -> dict[Candidate, float | None]:
    known = "select distinct method from rubric_predictions where benchmark = ? and judge = ?"
    check_name(db, "method", method, known, [benchmark, judge])
    values, labels, unfitted = defaultdict[str, Any](dict), defaultdict[str, Any](dict), set()
    condition = {"benchmark": benchmark, "judge": judge, "method": method}
    found = select_where(db, "rubric_predictions", "item_id, criterion, value, label, head_id", "all", **condition)
    for item_id, criterion, value, label, head_id in found.rows:
        values[item_id][criterion], labels[item_id][criterion] = value, label
        if method == "baer" and head_id is None and criterion in criteria:
            unfitted.add(criterion)
    if unfitted:
        reporter.warn(f"Not validated on {', '.join(sorted(unfitted))}: the value is the plain mean of {judge}.")
    items = """
        select item_id, prompt, response, context, system, conversations, thought, source, position, extra
        from items where benchmark = ? and not has_failed and not is_old order by position
    """
    candidates = {}
    for row in fetch(db, items, [benchmark]).records:
        label, value = (mean_goodness(own[row["item_id"]], criteria) for own in (labels, values))
        candidates[Candidate(_item(row), label)] = value
    return candidates


def _item(row: Mapping[str, Any]) -> Item:
    chats = json.loads(row["conversations"] or "{}")

    def text(column: str, chat: str) -> Text:
        return tuple(Turn(**turn) for turn in chats[chat]) if chat in chats else row[column]

    origin = Origin(row["source"], row["position"])
    response = Response(text("response", "response_a"), row["system"], thought=row["thought"])
    prompt, extra = text("prompt", "prompt"), json.loads(row["extra"] or "{}")
    return Item(origin, RESPONSES, prompt, (response,), id=row["item_id"], context=row["context"], extra=extra)

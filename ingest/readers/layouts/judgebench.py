"""JudgeBench's pairs, and the outputs of its judges."""

from collections.abc import Iterator
from dataclasses import replace

from judgehouse.ingest import kinds
from judgehouse.ingest.readers.fields import Fields
from judgehouse.ingest.readers.labels import read_label
from judgehouse.ingest.readers.layouts.judgments import hard, soft, unread
from judgehouse.ingest.readers.layouts.layout import Layout
from judgehouse.ingest.readers.layouts.plain import pair
from judgehouse.ingest.records import Item, Verdict

_COLUMNS = ("pair_id", "source", "question", "response_A", "response_B")


def _item(fields: Fields) -> Item:
    item = pair(fields, dropped=["source", "judge_name", "judgments"])
    item.category = item.category or str(fields.values["source"])
    return item


def _verdicts(fields: Fields) -> Iterator[Verdict]:
    entries = [entry or {} for entry in fields.values["judgments"]]
    replies = [entry.get("judgment") or {} for entry in entries]
    in_name = fields.source.path.name.partition("judge_model=")[2].partition(".json")[0]
    judge = next((reply["judge_model"] for reply in replies if reply.get("judge_model")), in_name)
    blank = unread(fields, _item(fields), judge, fields.values.get("judge_name"))
    if scores := replies[0].get("scores"):
        yield soft(replace(blank, pointwise=True), score=float(scores[0]) - float(scores[1]))
        return
    for entry, reply, shown in zip(entries, replies, ("ab", "ba"), strict=False):
        # A decision names the responses as they were displayed.
        sign = read_label(fields, entry.get("decision"), kinds.PAIRS)[0]
        verdict = replace(blank, shown=shown, reply=reply.get("response"), status="unparsed" if reply else "error")  # type: ignore[arg-type]
        yield hard(verdict, -sign if sign and shown == "ba" else sign)


OUTPUTS = Layout(
    "JudgeBench verdicts", lambda f: f.has_columns(*_COLUMNS, "judgments"), lambda f: [_item(f)], _verdicts
)
DATASET = Layout("pairs", lambda f: f.has_columns(*_COLUMNS), lambda f: [_item(f)])

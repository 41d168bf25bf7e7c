"""An item's identity: its ids, the text frame in which signed values are kept, and the prompt that it counts as.

Most items count as their own `prompt_id`, and have NULL for `question_id` and `split_id`. The first may change as other
rows come. The second never does, so that no test label becomes a development label.
"""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import groupby
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.ingest.ids import content_id
from judgehouse.ingest.kinds import KINDS
from judgehouse.ingest.prompts import PromptRow, as_counted, by_prompt, opening_id
from judgehouse.ingest.records import Item, Origin, Response, Text, Turn, transcript
from judgehouse.ingest.store.database import scalar, select, write_derived


class ItemRef(NamedTuple):
    """An item's id, its texts' id, and whether its a is the text frame's y."""

    item_id: str
    content_id: str
    flipped: bool

    @property
    def sign(self) -> int:
        """Turns a canonical value into the text frame, and back."""
        return -1 if self.flipped else 1


def _response_id(response: Response) -> str:
    """A thought counts, as a benchmark may show it to judges."""
    return content_id("response", response.text, response.context, *filter(None, [response.thought]))


def item_row(item: Item) -> dict[str, Any]:
    """Return an item as a row of `items`, less its bookkeeping."""
    # Systems break the tie between identical texts, so that a label on such a pair follows a swap too.
    sides = [(_response_id(response), response.system or "") for response in item.responses]
    texts, systems = zip(*sorted(sides), strict=True)
    prompt_id = content_id("prompt", item.prompt)
    content = content_id("content", prompt_id, item.context, texts, item.references)
    fields = {"prompt": item.prompt}
    row: dict[str, Any] = {
        "item_id": item.id or content_id("item", content, systems, *filter(None, [item.repeat])),
        "content_id": content,
        "prompt_id": prompt_id,
        "flipped": sides != sorted(sides),
        "kind": item.kind.name,
        "category": item.category,
        "split": item.split,
        "extra": json.dumps(item.extra, ensure_ascii=False, sort_keys=True) if item.extra else None,
    }
    row["row_id"] = content_id("row", row, systems, *(response.error for response in item.responses if response.error))
    row["opening_id"] = opening_id(item.prompt)
    for side, response in zip("ab", item.responses, strict=False):
        fields[f"response_{side}"] = response.text
        row |= {f"context_{side}": response.context, f"system_{side}": response.system}
        row |= {f"thought_{side}": response.thought, f"failure_{side}": response.failure}
    turns = {name: [t._asdict() for t in text] for name, text in fields.items() if not isinstance(text, str)}
    return (
        row
        | {name: transcript(text) for name, text in fields.items()}
        | {
            "context": item.context,
            "reference_answers": list(item.references) or None,
            "conversations": json.dumps(turns, ensure_ascii=False) if turns else None,
        }
    )


def placed(item: Item) -> ItemRef:
    row = item_row(item)
    return ItemRef(row["item_id"], row["content_id"], row["flipped"])


def item_of(row: Mapping[str, Any]) -> Item:
    """Return a row of `items` as the record that it was made from, without its labels."""
    kind, chats = KINDS[row["kind"]], json.loads(row["conversations"] or "{}")

    def text(column: str) -> Text:
        return tuple(Turn(**turn) for turn in chats[column]) if column in chats else row[column]

    def response(side: str) -> Response:
        stored = Response(
            text(f"response_{side}"), *(row[f"{name}_{side}"] for name in ("system", "context", "thought"))
        )
        return stored if stored.failure else stored._replace(error=row[f"failure_{side}"])

    return Item(
        Origin(row["source"], 0),
        kind,
        text("prompt"),
        tuple(map(response, "ab"[: len(kind.responses)])),
        tuple(row["reference_answers"] or ()),
        row["item_id"],
        context=row["context"],
        category=row["category"],
        split=row["split"],
        extra=json.loads(row["extra"] or "{}"),
    )


QUESTION = "coalesce(question_id, prompt_id)"
SPLIT = "coalesce(split_id, prompt_id)"

_OPENINGS_AT_ONCE = 5000

# Openings whose items are all asked in one way need no look.
_VARIED = """
    create or replace temp table varied as
    with ways as (
        select opening_id, question_id, split_id,
            if(response_b is not null and conversations is not null, content_id, null) as later_turns,
            md5_number_lower(concat_ws(chr(0), prompt_id, context, context_a, context_b, later_turns)) as way
        from items
        where benchmark = $1 and opening_id in (
            select opening_id from items
            where benchmark = $1 and ($2::timestamp is null or added_at >= $2 or retired_at >= $2)
        )
    )
    select opening_id, row_number() over () - 1 as place from ways
    group by opening_id having min(way) != max(way) or count(question_id) + count(split_id) > 0
"""
_ITEMS = """
    select rowid as row, *
    from items semi join (from varied where place >= $2 and place < $3) using (opening_id)
    where benchmark = $1 and retired_at is null order by opening_id, position
"""
_INHERIT = f"""
    with placed as (
        select rowid as row, item_id, prompt_id, retired_at, {QUESTION} as question, {SPLIT} as split,
            added_at >= $2 and split_id is null as is_new
        from items semi join varied using (opening_id) where benchmark = $1
    ),
    by_item as (select item_id, prompt_id, arg_max(split, row) as as_before from placed where not is_new group by all),
    by_question as (
        select question, arg_min(split, (retired_at is not null, row)) as as_others
        from placed where not is_new group by all
    )
    select row, coalesce(as_before, as_others, question) as split_id
    from placed left join by_item using (item_id, prompt_id) left join by_question using (question)
    where is_new and split_id != prompt_id
"""


def regroup(db: DuckDBPyConnection, benchmark: str, since: datetime | None = None) -> None:
    """Look at the prompts of the items that were added or retired since then. With None, at all, and move no split."""
    db.execute(_VARIED, [benchmark, since])
    if not (count := scalar(db, "select count(*) from varied")):
        return
    query = "select count(distinct opening_id) from items where benchmark = ? and retired_at is null"
    wordings = scalar(db, query, benchmark)
    for start in range(0, count, _OPENINGS_AT_ONCE):
        rows = select(db, _ITEMS, benchmark, start, start + _OPENINGS_AT_ONCE)
        openings = (list(group) for _, group in groupby(rows, key=lambda row: row["opening_id"]))
        write_derived(
            db, "items", "question_id", dict(change for items in openings for change in _changed(items, wordings))
        )
    if since:
        write_derived(db, "items", "split_id", dict(db.execute(_INHERIT, [benchmark, since]).fetchall()))


def _changed(rows: list[dict[str, Any]], wordings: int) -> Iterator[tuple[int, str | None]]:
    """A prompt goes by the least `prompt_id` of its items, unless another prompt has that too."""
    asked = [PromptRow.of(item_of(row)) for row in rows]
    prompts = as_counted(asked, by_prompt(asked, wordings))
    users = Counter(prompt_id for places in prompts for prompt_id in {rows[place]["prompt_id"] for place in places})
    for places in prompts:
        if users[name := min(rows[place]["prompt_id"] for place in places)] > 1:
            name = min(content_id("prompt", asked[place].prompt, asked[place].context) for place in places)
        for row in map(rows.__getitem__, places):
            if (question_id := None if name == row["prompt_id"] else name) != row["question_id"]:
                yield row["row"], question_id

"""An item's identity, and the text frame in which the store keeps signed values."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from judgehouse.ingest.ids import content_id
from judgehouse.ingest.kinds import KINDS
from judgehouse.ingest.prompts import opening_id
from judgehouse.ingest.records import Item, Origin, Response, Text, Turn, transcript


class Placed(NamedTuple):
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
    row["row_id"] = content_id("row", row, systems, *(own.error for own in item.responses if own.error))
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


def placed(item: Item) -> Placed:
    row = item_row(item)
    return Placed(row["item_id"], row["content_id"], row["flipped"])


def item_of(row: Mapping[str, Any]) -> Item:
    """Return a row of `items` as the record that it was made from, without its labels."""
    kind, chats = KINDS[row["kind"]], json.loads(row["conversations"] or "{}")

    def text(column: str) -> Text:
        return tuple(Turn(**turn) for turn in chats[column]) if column in chats else row[column]

    def response(side: str) -> Response:
        own = Response(text(f"response_{side}"), *(row[f"{name}_{side}"] for name in ("system", "context", "thought")))
        return own if own.failure else own._replace(error=row[f"failure_{side}"])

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

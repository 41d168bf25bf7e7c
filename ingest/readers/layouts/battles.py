"""Chatbot Arena battles and MT-Bench human judgments: two whole conversations, and a vote."""

from collections.abc import Iterator

from judgehouse.ingest import kinds
from judgehouse.ingest.readers.conversations import read_field
from judgehouse.ingest.readers.fields import Fields
from judgehouse.ingest.readers.labels import read_label
from judgehouse.ingest.readers.layouts.layout import Layout
from judgehouse.ingest.readers.layouts.plain import make_item
from judgehouse.ingest.records import Item, Response, Text, turns

_CONVERSATIONS = ("conversation_a", "conversation_b")


def _battles(fields: Fields) -> Iterator[Item]:
    sides = [
        Response(
            _up_to(read_field(fields, fields.values[column], column), fields.values.get("turn")), fields.name(system)
        )
        for column, system in zip(_CONVERSATIONS, ("system_a", "system_b"), strict=True)
    ]
    item = make_item(fields, kinds.PAIRS, None, sides, ("system_a", "system_b", "judge"), _CONVERSATIONS)
    item.label = read_label(fields, fields.get("label"), kinds.PAIRS, [side.system for side in sides])[0]
    item.annotator = fields.name("judge") or item.annotator
    yield item


def _up_to(conversation: Text, turn: object) -> Text:
    """MT-Bench gives both turns even where the vote was on the first."""
    whole = turns(conversation, "assistant")
    asks = [index for index, said in enumerate(whole) if said.role == "user"]
    return whole[: asks[turn]] if isinstance(turn, int) and 0 < turn < len(asks) else whole


BATTLES = Layout("battles", lambda f: f.has_columns(*_CONVERSATIONS), _battles)

"""Prompts and responses that are lists of chat messages."""

from collections.abc import Sequence
from typing import Any

from judgehouse.ingest.readers.cells import decoded
from judgehouse.ingest.readers.fields import Fields, as_text
from judgehouse.ingest.readers.messages import is_message, read_messages, spells_messages, system_text, tool_definitions
from judgehouse.ingest.readers.parts import gemini_body, has_parts
from judgehouse.ingest.readers.rows import MissingColumn, check_limits
from judgehouse.ingest.records import CALL, TOOL_ROLES, Text, Turn, plain, transcript, turns


def read_text(value: Any, what: str) -> Text:
    """Read a text, a message, a list of messages, or the body of a request. Thoughts are still among the turns."""
    value = gemini_body(value) or value
    if isinstance(value, dict) and not is_message(value) and isinstance(value.get("messages"), list):
        orders = value.get("system") and system_text(value["system"])
        tools = tool_definitions(value.get("tools") or value.get("functions"))
        said = read_messages(value["messages"], what)
        return with_orders(said, "\n\n".join(filter(None, (orders, tools)))) if orders or tools else said
    if isinstance(value, dict):
        value = [value]
    return read_messages(value, what) if isinstance(value, list) else as_text(value, what)


def read_field(fields: Fields, value: Any, what: str) -> Text:
    """A cell can hold messages only as text. Our own export has them in a column of their own.

    OpenTelemetry writes its messages as text in any format.
    """
    if isinstance(value, str) and (fields.source.has_cells or "parts" in value) and not fields.has("conversations"):
        parsed = decoded(value)
        entries = parsed if isinstance(parsed, list) else [parsed]
        is_listed = fields.source.has_cells and isinstance(parsed, list) and spells_messages(parsed)
        if ((is_listed or any(map(has_parts, entries))) and all(map(is_message, entries))) or gemini_body(parsed):
            check_limits(value := parsed)
    return read_text(value, what)


def with_orders(prompt: Text, orders: str) -> tuple[Turn, ...]:
    """Add to a prompt's system prompt, which stays one turn."""
    own = turns(prompt, "user")
    if own and own[0].role in ("system", "developer"):
        return (Turn(own[0].role, f"{own[0].content}\n\n{orders}"), *own[1:])
    return (Turn("system", orders), *own)


def as_chat(turn: Turn) -> Turn:
    """Return a turn in a role that any chat model takes."""
    if turn.role in (*TOOL_ROLES, "sources"):
        return Turn("assistant" if turn.role in (CALL, "sources") else "user", transcript((turn,)))
    return Turn(turn.role.partition(" (")[0], turn.content)


def separate(prompt: Text | None, responses: Sequence[Text]) -> tuple[Text, list[Text]]:
    """Move the turns that all responses begin with into the prompt. Each keeps the rest of its own history."""
    if isinstance(prompt, str) and all(isinstance(response, str) for response in responses):
        return prompt, list(responses)
    asked, histories = turns(prompt or (), "user"), [turns(response, "assistant") for response in responses]
    shared = 0
    while all(shared < len(own) - 1 and own[shared] == histories[0][shared] for own in histories):
        shared += 1
    # What an agent did since it was last asked is its response, even if the other did the same.
    asks = [at + 1 for at, turn in enumerate(histories[0][:shared]) if turn.role.startswith(("user", "system"))]
    since = max(asks, default=0)
    if any(turn.role in TOOL_ROLES for own in histories for turn in own[since:]):
        shared = since
    lead = histories[0][:shared]
    said = {turn.content.strip() for history in histories for turn in history[:-1]}
    is_repeated = all(turn.content.strip() in said for turn in asked)
    if prompt is None and all(len(own) < 2 for own in histories):
        raise MissingColumn("prompt")
    known = set(asked)
    whole = lead if is_repeated else (*asked, *(turn for turn in lead if turn not in known))
    return plain(whole, "user"), [plain(own[shared:], "assistant") for own in histories]

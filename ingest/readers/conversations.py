"""Prompts and responses that are lists of chat messages."""

from collections.abc import Sequence
from typing import Any

from judgehouse.ingest.readers.fields import as_text
from judgehouse.ingest.readers.rows import MissingColumn, RowError
from judgehouse.ingest.records import Text, Turn

_ROLES = {"human": "user", "gpt": "assistant", "bot": "assistant", "model": "assistant"}


def read_text(value: Any, what: str) -> Text:
    if isinstance(value, dict):
        value = [value]
    if not isinstance(value, list):
        return as_text(value, what)
    return tuple(_turn(message, what) for message in value)


def _turn(message: Any, what: str) -> Turn:
    role = message.get("role") or message.get("from") if isinstance(message, dict) else None
    if not isinstance(role, str):
        raise RowError(f'{what} must be text, or a list of messages like {{"role": "user", "content": "Hi"}}.')
    content = message.get("content", message.get("value"))
    if isinstance(content, dict):
        content = [content]
    if isinstance(content, list):
        parts = (part.get("text", part.get("answer")) if isinstance(part, dict) else part for part in content)
        content = "\n".join(as_text(part, f"the text of a message in {what}") for part in parts)
    return Turn(_ROLES.get(role.lower(), role.lower()), as_text(content, f"the content of a message in {what}"))


def separate(prompt: Text | None, responses: Sequence[Text]) -> tuple[Text, list[Text]]:
    """Move the turns that all responses begin with into the prompt. Each keeps the rest of its own history."""
    if isinstance(prompt, str) and all(isinstance(response, str) for response in responses):
        return prompt, list(responses)
    asked, histories = turns(prompt or (), "user"), [turns(response, "assistant") for response in responses]
    shared = 0
    while all(shared < len(own) - 1 and own[shared] == histories[0][shared] for own in histories):
        shared += 1
    lead = histories[0][:shared]
    said = {turn.content.strip() for history in histories for turn in history[:-1]}
    is_repeated = all(turn.content.strip() in said for turn in asked)
    if prompt is None and all(len(own) < 2 for own in histories):
        raise MissingColumn("prompt")
    whole = lead if is_repeated else (*asked, *(turn for turn in lead if turn not in asked))
    return plain(whole, "user"), [plain(own[shared:], "assistant") for own in histories]


def turns(text: Text, role: str) -> tuple[Turn, ...]:
    return (Turn(role, text),) if isinstance(text, str) else text


def plain(text: tuple[Turn, ...], role: str) -> Text:
    """A lone turn of the expected role is plain text, so that both ways of writing it give one item."""
    if len(text) == 1 and text[0].role == role:
        return text[0].content
    return text or ""

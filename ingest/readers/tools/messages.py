"""The messages of Ragas, DeepEval and LangChain, spelled as the chat formats spell them."""

import json
from typing import Any

from judgehouse.ingest.readers import messages
from judgehouse.ingest.readers.cells import decoded
from judgehouse.ingest.readers.parts import gemini_body

_ROLES = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool"}


def as_chat(value: Any) -> Any:
    """Return a text, or a list of messages. Any other object is judged as its JSON."""
    parsed = decoded(value)
    if not isinstance(parsed, list | dict):
        return value
    if body := gemini_body(parsed):
        return body
    entries = parsed if isinstance(parsed, list) else [parsed]
    # LangChain sends a batch of one conversation.
    entries = entries[0] if len(entries) == 1 and isinstance(entries[0], list) else entries
    is_chat = messages.spells_messages(entries) if isinstance(value, str) else any(map(is_message, entries))
    if is_chat or any(map(_is_langchains, entries)):
        return [own for entry in entries for own in (_messages(entry) if is_message(entry) else [entry])]
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def is_message(value: Any) -> bool:
    return _is_langchains(value) or messages.is_message(value)


def _is_langchains(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    is_typed = str(value.get("type")) in _ROLES and ("content" in value or "data" in value)
    return is_typed or {"lc", "kwargs"} <= value.keys()


def _messages(message: dict[str, Any]) -> list[dict[str, Any]]:
    if "lc" in message:
        message = message["kwargs"] | {"type": message["id"][-1].lower().partition("message")[0]}
    if "role" not in message and (role := _ROLES.get(str(message.get("type")))):
        own = message.get("data", message)
        message = {"role": role} | {key: own[key] for key in ("content", "tool_call_id", "tool_calls") if key in own}
    # DeepEval lists an answer's calls beside it, each with its result.
    calls = message.get("tools_called") or message.get("toolsCalled") or ()
    return [*(_call(call) for call in calls), message]


def _call(call: dict[str, Any]) -> dict[str, Any]:
    arguments = call.get("input_parameters") or call.get("inputParameters") or {}
    made = {"name": call["name"], "arguments": arguments, "output": call.get("output")}
    return {"role": "assistant", "reasoning": call.get("reasoning"), "tool_calls": [made]}

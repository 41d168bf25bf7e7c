"""Messages with `parts`, as OpenTelemetry's GenAI conventions and Gemini write them, spelled as content blocks."""

from collections.abc import Mapping
from typing import Any

from judgehouse.ingest.readers.rows import RowError

_ROLES = ("user", "model", "assistant", "system", "developer", "tool", "function")
_GEMINI = (
    "text",
    "functioncall",
    "functionresponse",
    "inlinedata",
    "filedata",
    "executablecode",
    "codeexecutionresult",
)


def has_parts(value: Any) -> bool:
    """An object with `parts` may as well list a machine's, so it needs a speaker's role or else Gemini's keys."""
    if not isinstance(value, Mapping) or not isinstance(parts := value.get("parts"), list):
        return False
    if value.get("role"):
        return str(value["role"]).lower() in _ROLES
    is_bare = bool(parts) and value.keys() <= {"role", "parts"}
    return is_bare and all(isinstance(part, dict) and _keys(part).keys() & _GEMINI for part in parts)


def blocks(parts: list[Any]) -> list[Any]:
    return [block for part in parts if (block := _block(part)) is not None]


def gemini_body(value: Any) -> dict[str, Any] | None:
    """Return a request to Gemini, or its reply, as the body of a chat request. None if it is neither."""
    body = _keys(value) if isinstance(value, dict) else {}
    if isinstance(candidates := body.get("candidates"), list):
        messages = [own.get("content") if isinstance(own, dict) else None for own in candidates]
        if len(messages) > 1 and all(map(has_parts, messages)):
            raise RowError(f"its reply has {len(messages)} candidates. Give each a row of its own.")
    else:
        messages = body.get("contents", [])
    if not (messages and isinstance(messages, list) and all(map(has_parts, messages))):
        return None
    body = (_keys(body["config"]) if isinstance(body.get("config"), dict) else {}) | body
    orders = body.get("systeminstruction")
    tools = [own for tool in body.get("tools", ()) for own in _keys(tool).get("functiondeclarations", [tool])]
    return {
        "messages": messages,
        "system": blocks(orders["parts"]) if isinstance(orders, dict) else orders,
        "tools": tools,
    }


def _block(part: Any) -> Any:
    if not isinstance(part, dict):
        return part
    kind = part.get("type")
    if not isinstance(kind, str):
        return _gemini_block(_keys(part))
    if kind == "text" and "text" not in part:
        return part | {"text": part.get("content")}
    if kind.endswith("tool_call_response"):
        result = next((part[key] for key in ("response", "result", kind) if key in part), None)
        return _result(part, result)
    if kind == "server_tool_call":
        return {"type": kind, "id": part.get("id"), "name": part.get("name"), "arguments": part.get(kind)}
    if kind in ("blob", "uri", "file"):
        return _media(part.get("modality"))
    return part


def _gemini_block(part: dict[str, Any]) -> Any:
    if "text" in part:
        return {"type": "reasoning" if part.get("thought") else "text", "text": part["text"]}
    if call := part.get("functioncall"):
        return {"type": "tool_call", "id": call.get("id"), "name": call.get("name"), "arguments": call.get("args")}
    if result := part.get("functionresponse"):
        response = result.get("response")
        return _result(result, response) | {"is_error": isinstance(response, dict) and bool(response.get("error"))}
    if code := part.get("executablecode"):
        return {"type": "tool_call", "name": "code_execution", "arguments": code}
    if run := part.get("codeexecutionresult"):
        return _result({}, run.get("output")) | {"is_error": run.get("outcome") not in (None, "OUTCOME_OK")}
    if data := part.get("inlinedata") or part.get("filedata"):
        return _media(_keys(data).get("mimetype"))
    # A signature stands for a thought that is not shown.
    return None if part.keys() <= {"thought", "thoughtsignature"} else part


def _result(part: Mapping[str, Any], content: Any) -> dict[str, Any]:
    return {"type": "tool_result", "call_id": part.get("id"), "name": part.get("name"), "content": content}


def _media(kind: Any) -> dict[str, str]:
    medium = str(kind).partition("/")[0]
    return {"type": medium if medium in ("image", "audio", "video") else "file"}


def _keys(value: Mapping[str, Any]) -> dict[str, Any]:
    """Gemini's API writes functionCall, and its Python library function_call, with every other key as null."""
    return {str(key).replace("_", "").lower(): part for key, part in value.items() if part is not None}

"""Chat messages as turns.

OpenAI's chat and Responses formats, Anthropic's blocks, and the `parts` of Gemini and OpenTelemetry all read alike.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import groupby
from typing import Any, NamedTuple

from judgehouse.ingest.readers.fields import as_text
from judgehouse.ingest.readers.rows import RowError
from judgehouse.ingest.records import CALL, FAILURE, RESULT, THOUGHT, Turn

Part = Mapping[str, Any]

ROLES = {"human": "user", "gpt": "assistant", "bot": "assistant", "model": "assistant"}

_MEDIA = {"image": "images", "screenshot": "images", "audio": "audio", "video": "videos"}
_MEDIA |= dict.fromkeys(("file", "document", "upload"), "files")
_ATTACHED = {"images": "images", "audio": "audio", "attachments": "files", "files": "files"}
_THOUGHTS = ("thinking", "redacted_thinking", "reasoning", "reasoning_text", "summary_text")
_CALLS = ("_call", "tool_use", "mcp_approval_request", "mcp_list_tools")
_RESULTS = ("_output", "tool_result", "mcp_approval_response")
_SPEAKERS = ("user", "assistant", "system", "developer", "tool", "function")
_ITEMS = {
    f"{name}_call" for name in ("function", "tool", "custom_tool", "mcp", "web_search", "file_search", "computer")
}
_ITEMS |= {"code_interpreter_call", "function_call_output", "tool_use", "server_tool_use", "tool_result", *_THOUGHTS}
_OUTCOMES = ("output", "outputs", "results", "result", "tools", "error")
_BOOKKEEPING = {"id", "call_id", "tool_use_id", "tool_call_id", "approval_request_id", "container_id", "index"}
_BOOKKEEPING |= {"type", "status", "cache_control", "caller", "encrypted_content", "encrypted_index"}

_PART_ROLES = ("user", "model", "assistant", "system", "developer", "tool", "function")
_GEMINI = (
    "text",
    "functioncall",
    "functionresponse",
    "inlinedata",
    "filedata",
    "executablecode",
    "codeexecutionresult",
)


def is_message(value: Any) -> bool:
    """Whether this is a message, or an item of the Responses format that stands in a list of them."""
    if not isinstance(value, dict):
        return False
    if has_parts(value):
        return True
    if _role(value):
        return any(key in value for key in ("content", "value", "tool_calls", "function_call", "refusal"))
    return _type(value).endswith((*_CALLS, *_RESULTS, *_THOUGHTS))


def spells_messages(entries: list[Any]) -> bool:
    """Whether JSON that was found in a text is a conversation. A model may well answer {"type": "phone_call"}."""
    messages = list(filter(is_message, entries))
    is_dialogue = len(messages) > 1 and all("role" in message and "content" in message for message in messages)
    return is_dialogue or any(
        has_parts(message) or _role(message) in _SPEAKERS or _type(message) in _ITEMS for message in messages
    )


def read_messages(messages: list[Any], what: str) -> tuple[Turn, ...]:
    """Return messages as turns.

    Results are put in the order of their calls and named after them, so call ids need not be shown.
    """
    reader = _MessageReader(what)
    read = [turn for message in messages for turn in reader.message(message)]
    runs = groupby(read, key=lambda entry: entry.turn.role in (RESULT, FAILURE))
    return tuple(entry.turn for _, run in runs for entry in sorted(run, key=lambda member: member.call))


def system_text(content: Any) -> str:
    return "\n".join(turn.content for turn in read_messages([{"role": "system", "content": content}], "system"))


def tool_definitions(tools: Any) -> str | None:
    """Return these tools as a judge reads them, or None if they are no definitions."""
    if not (tools and isinstance(tools, list) and all(isinstance(tool, dict) for tool in tools)):
        return None
    lines = []
    for tool in tools:
        inner = tool.get("function") or tool.get("custom")
        definition = tool | (inner if isinstance(inner, dict) else {})
        if not (name := definition.get("name") or definition.get("type")):
            return None
        definition["parameters"] = definition.get("parameters") or definition.get("input_schema")
        lines.append(f"{name} {_json(_payload(definition, 'name', 'function', 'custom', 'input_schema', 'strict'))}")
    return "\n".join(["Tools that may be called:", *lines])


class _ReadTurn(NamedTuple):
    turn: Turn
    call: int = 0
    """Which call a result answers."""


class _MessageReader:
    def __init__(self, what: str) -> None:
        self._what, self._speaker = what, "user" if what == "prompt" else "assistant"
        self._calls: dict[str, tuple[int, str]] = {}
        self._count, self._latest = 0, ""

    def message(self, message: Any) -> Iterator[_ReadTurn]:
        if has_parts(message) and not message.get("content"):
            yield from self._parts(message)
            return
        if not isinstance(message, dict) or not (_role(message) or _type(message)):
            example = '{"role": "user", "content": "Hi"}'
            raise RowError(f"{self._what} must be text, or a list of messages like {example}.")
        for key in _ATTACHED.keys() & message.keys():
            if message[key]:
                raise self._not_judged(_ATTACHED[key])
        role = _role(message)
        if role in ("tool", "function"):
            yield self._result(message, message.get("content", message.get("value")))
        elif role:
            yield from self._spoken(message, role)
        else:
            yield from self._content([message], self._speaker)

    def _parts(self, message: Part) -> Iterator[_ReadTurn]:
        role, content = _role(message) or self._speaker, blocks(message["parts"])
        if role not in ("tool", "function"):
            yield from self._spoken({**message, "content": content}, role)
        elif content and all(_type(block) == "tool_result" for block in content):
            yield from self._content(content, role)
        else:
            yield self._result(message, content or None)

    def _spoken(self, message: Part, role: str) -> Iterator[_ReadTurn]:
        speaker = f"{role} ({as_text(name, 'a name').lower()})" if (name := message.get("name")) else role
        thought = next(filter(None, map(message.get, ("reasoning_content", "reasoning", "thinking"))), None)
        content, calls = message.get("content", message.get("value")), _listed(message.get("tool_calls") or None)
        calls += _listed(message.get("function_call") or None)
        if thought := thought or message.get("reasoning_details"):
            yield _ReadTurn(Turn(THOUGHT, self._thought(thought)))
        if refusal := message.get("refusal"):
            content = [*_listed(content), refusal]
        if content or not calls:
            if content is None and not thought:
                raise RowError(
                    f"the content of a message in {self._what} is missing or null. Fill it in; an empty text is "
                    'written "".'
                )
            yield from self._content(_listed("" if content in (None, []) else content), speaker)
        if sources := message.get("annotations"):
            yield _ReadTurn(Turn("sources", "\n".join(_json(_without_ids(source)) for source in _listed(sources))))
        for call in calls:
            yield from self._call(call)

    def _content(self, parts: list[Any], speaker: str) -> Iterator[_ReadTurn]:
        """Parts of text that follow each other are one turn."""
        for is_text, run in groupby(parts, key=self._is_text):
            if not is_text:
                yield from (turn for part in run for turn in self._block(part))
                continue
            text_parts = list(run)
            text = "\n".join(map(self._text, text_parts))
            if text or len(text_parts) == len(parts):
                yield _ReadTurn(Turn(speaker, text))
            cited = [p.get("citations") or p.get("annotations") for p in text_parts if isinstance(p, dict)]
            if sources := [source for some in cited for source in _listed(some or None)]:
                yield _ReadTurn(Turn("sources", "\n".join(_json(_without_ids(source)) for source in sources)))

    def _block(self, part: Part) -> Iterator[_ReadTurn]:
        kind = _type(part)
        if kind in _THOUGHTS:
            yield _ReadTurn(Turn(THOUGHT, self._thought(part)))
        elif kind.endswith(_CALLS):
            yield from self._call(part)
        elif kind.endswith(_RESULTS):
            outputs = [part[key] for key in ("content", "output") if part.get(key) is not None]
            yield self._result(part, outputs[0] if outputs else _payload(part, "is_error", "name") or "")
        elif kind == "search_result":
            yield _ReadTurn(Turn("sources", self._flat(part)))
        else:
            raise RowError(
                f"{self._what} has a part of the type {kind[:40] or 'none'!r}, which has no text and is no tool "
                'call, result or thought. Remove it, or write it as {"type": "text", "text": "..."}.'
            )

    def _call(self, call: Part) -> Iterator[_ReadTurn]:
        if _type(call) == "image_generation_call":
            raise self._not_judged("images")
        inner = call.get("function") or call.get("custom")
        details = {**call, **inner} if isinstance(inner, dict) else call
        name = details.get("name") or (inner if isinstance(inner, str) else _type(call).removesuffix("_call"))
        if name in ("", "function", "tool_use"):
            raise RowError(f"a tool call in {self._what} has no name. Fill it in.")
        given = [details[key] for key in ("arguments", "input", "args") if details.get(key) is not None]
        arguments = given[0] if given else _payload(details, "name", "function", "custom", *_OUTCOMES)
        if isinstance(arguments, str):
            with suppress(ValueError, RecursionError):
                arguments = json.loads(arguments or "{}")
        self._count, self._latest = self._count + 1, name
        self._calls[str(call.get("call_id") or call.get("id"))] = self._count, name
        yield _ReadTurn(Turn(CALL, f"{name}({arguments if isinstance(arguments, str) else _json(arguments)})"))
        # A built-in tool's call holds its own result.
        for key in _OUTCOMES:
            if details.get(key) is not None:
                role = FAILURE if key == "error" else RESULT
                yield _ReadTurn(Turn(role, f"{name} -> {self._flat(details[key])}"), self._count)
        if details.get("status") == "failed" and details.get("error") is None:
            yield _ReadTurn(Turn(FAILURE, f"{name} -> failed"), self._count)

    def _result(self, part: Part, content: Any) -> _ReadTurn:
        key = part.get("tool_call_id") or part.get("tool_use_id") or part.get("call_id")
        unmatched = self._count, part.get("name") or ("" if key else self._latest)
        number, name = self._calls.get(str(key), unmatched) if key else unmatched
        is_error = part.get("is_error") or part.get("status") == "error" or _type(content).endswith("_error")
        text = self._flat(content)
        if error := part.get("error"):
            text = f"{text}\n{self._flat(error)}".strip()
        return _ReadTurn(Turn(FAILURE if is_error or error else RESULT, f"{name} -> {text}" if name else text), number)

    def _flat(self, content: Any) -> str:
        """What a tool gave back. Text is shown as it is, and data as JSON."""
        if content is None or isinstance(content, str):
            return content or ""
        if isinstance(content, list) and content and all(map(_type, content)):
            return "\n".join(map(self._flat, content))
        if _type(content) in ("text", "input_text", "output_text") and isinstance(content.get("text"), str):
            return str(content["text"])
        self._refuse_media(content, in_data=True)
        return _json(_without_ids(content) if _type(content).endswith(("_result", "_error")) else content)

    def _thought(self, part: Any) -> str:
        """An encrypted thought has no text."""
        if isinstance(part, dict):
            part = [part.get(key) for key in ("thinking", "reasoning", "text", "summary", "content")]
        if isinstance(part, list):
            return "\n\n".join(filter(None, map(self._thought, part)))
        return "" if part is None else as_text(part, f"a thought in {self._what}").strip()

    def _is_text(self, part: Any) -> bool:
        if not isinstance(part, dict):
            return True
        self._refuse_media(part)
        has_text = any(part.get(key) is not None for key in ("text", "answer", "refusal"))
        return _type(part) not in _THOUGHTS and (has_text or _type(part) == "text")

    def _text(self, part: Any) -> str:
        if isinstance(part, dict):
            part = next((part[key] for key in ("text", "answer", "refusal") if part.get(key) is not None), None)
        return as_text(part, f"the text of a message in {self._what}")

    def _refuse_media(self, part: Any, in_data: bool = False) -> None:
        """A tool's data may describe a file, as a listing does, without holding it."""
        words = _type(part).split("_")
        holds = ("source", "data", "url", "image_url", "file_id", "file_data", "file_url", "input_audio", "file")
        if words[-1] != "call" and (not in_data or (isinstance(part, dict) and any(map(part.get, holds)))):
            for word in words:
                if word in _MEDIA:
                    raise self._not_judged(_MEDIA[word])
        fetched: Any = part.get("content") if _type(part) == "web_fetch_result" else None
        if _type(fetched) == "document" and _type(fetched.get("source")) != "text":
            raise self._not_judged("files")

    def _not_judged(self, media: str) -> RowError:
        return RowError(
            f"{self._what} holds {media}, and images, audio and files are not judged. Put a description or a "
            "transcript in their place, or leave the row out."
        )


def _role(message: Part) -> str:
    role = message.get("role") or message.get("from")
    return ROLES.get(role.lower(), role.lower()) if isinstance(role, str) else ""


def _type(part: Any) -> str:
    return part["type"] if isinstance(part, dict) and isinstance(part.get("type"), str) else ""


def _listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list) else [value]


def _payload(part: Part, *besides: str) -> dict[str, Any]:
    return {k: v for k, v in part.items() if v not in (None, []) and k not in _BOOKKEEPING and k not in besides}


def _without_ids(part: Any) -> Any:
    return _payload(part) if isinstance(part, dict) else part


def _json(value: Any) -> str:
    # A lone surrogate, which arguments may spell as an escape, cannot be stored.
    return json.dumps(value, ensure_ascii=False, sort_keys=True, default=str).encode(errors="backslashreplace").decode()


def has_parts(value: Any) -> bool:
    """Whether this is a message with `parts`.

    An object with `parts` may as well list a machine's, so it needs a speaker's role or else Gemini's keys.
    """
    if not isinstance(value, Mapping) or not isinstance(parts := value.get("parts"), list):
        return False
    if value.get("role"):
        return str(value["role"]).lower() in _PART_ROLES
    is_bare = bool(parts) and value.keys() <= {"role", "parts"}
    return is_bare and all(isinstance(part, dict) and _keys(part).keys() & _GEMINI for part in parts)


def blocks(parts: list[Any]) -> list[Any]:
    return [block for part in parts if (block := _as_block(part)) is not None]


def gemini_body(value: Any) -> dict[str, Any] | None:
    """Return a request to Gemini, or its reply, as the body of a chat request. None if it is neither."""
    body = _keys(value) if isinstance(value, dict) else {}
    if isinstance(candidates := body.get("candidates"), list):
        messages = [candidate.get("content") if isinstance(candidate, dict) else None for candidate in candidates]
        if len(messages) > 1 and all(map(has_parts, messages)):
            raise RowError(f"its reply has {len(messages)} candidates. Give each a row of its own.")
    else:
        messages = body.get("contents", [])
    if not (messages and isinstance(messages, list) and all(map(has_parts, messages))):
        return None
    body = (_keys(body["config"]) if isinstance(body.get("config"), dict) else {}) | body
    system_prompt = body.get("systeminstruction")
    tools = [
        declaration for tool in body.get("tools", ()) for declaration in _keys(tool).get("functiondeclarations", [tool])
    ]
    return {
        "messages": messages,
        "system": blocks(system_prompt["parts"]) if isinstance(system_prompt, dict) else system_prompt,
        "tools": tools,
    }


def _as_block(part: Any) -> Any:
    if not isinstance(part, dict):
        return part
    kind = part.get("type")
    if not isinstance(kind, str):
        return _gemini_block(_keys(part))
    if kind == "text" and "text" not in part:
        return part | {"text": part.get("content")}
    if kind.endswith("tool_call_response"):
        result = next((part[key] for key in ("response", "result", kind) if key in part), None)
        return _result_block(part, result)
    if kind == "server_tool_call":
        return {"type": kind, "id": part.get("id"), "name": part.get("name"), "arguments": part.get(kind)}
    if kind in ("blob", "uri", "file"):
        return _media_block(part.get("modality"))
    return part


def _gemini_block(part: dict[str, Any]) -> Any:
    if "text" in part:
        return {"type": "reasoning" if part.get("thought") else "text", "text": part["text"]}
    if call := part.get("functioncall"):
        return {"type": "tool_call", "id": call.get("id"), "name": call.get("name"), "arguments": call.get("args")}
    if result := part.get("functionresponse"):
        response = result.get("response")
        return _result_block(result, response) | {
            "is_error": isinstance(response, dict) and bool(response.get("error"))
        }
    if code := part.get("executablecode"):
        return {"type": "tool_call", "name": "code_execution", "arguments": code}
    if run := part.get("codeexecutionresult"):
        return _result_block({}, run.get("output")) | {"is_error": run.get("outcome") not in (None, "OUTCOME_OK")}
    if data := part.get("inlinedata") or part.get("filedata"):
        return _media_block(_keys(data).get("mimetype"))
    # A signature stands for a thought that is not shown.
    return None if part.keys() <= {"thought", "thoughtsignature"} else part


def _result_block(part: Mapping[str, Any], content: Any) -> dict[str, Any]:
    return {"type": "tool_result", "call_id": part.get("id"), "name": part.get("name"), "content": content}


def _media_block(kind: Any) -> dict[str, str]:
    medium = str(kind).partition("/")[0]
    return {"type": medium if medium in ("image", "audio", "video") else "file"}


def _keys(value: Mapping[str, Any]) -> dict[str, Any]:
    """Gemini's API writes functionCall, and its Python library function_call, with every other key as null."""
    return {str(key).replace("_", "").lower(): part for key, part in value.items() if part is not None}

"""Prompts and responses as conversations: their turns, their system prompt and tools, and the thoughts in them."""

import re
from collections.abc import Sequence
from typing import Any

from judgehouse.ingest.engines.thoughts import opens_header, reply_start, without_thought
from judgehouse.ingest.readers.fields import Fields, as_text, decoded
from judgehouse.ingest.readers.messages import (
    gemini_body,
    has_parts,
    is_message,
    read_messages,
    spells_messages,
    system_text,
    tool_definitions,
)
from judgehouse.ingest.readers.rows import MissingColumn, check_limits
from judgehouse.ingest.records import CALL, THOUGHT, TOOL_ROLES, Text, Turn, plain, transcript, turns

_WORDS_OF_A_PROMPT = 4

_TAGS = {f"<{name}>": f"</{name}>" for name in ("think", "thinking", "thought", "reasoning", "seed:think")}
_TAGS |= {"[THINK]": "[/THINK]", "\u25c1think\u25b7": "\u25c1/think\u25b7"}
_TAGS |= {"<|begin_of_thought|>": "<|end_of_thought|>"}

_AS_SUBJECT = re.compile(r" (?:tags?|tokens?|blocks?|is an?|is the|is used|and|marks|opens|starts)\b")
"""What follows a tag that a sentence is about."""
_OPENER = re.compile(rf"\s*+({'|'.join(map(re.escape, _TAGS))})(?!{_AS_SUBJECT.pattern})")
_WRAPPED = re.compile(
    r"<(response|answer)>(.*)</\1>|<\|begin_of_solution\|>(.*)<\|end_of_solution\|>|<response>(.*)", re.DOTALL
)
_HEADERS = re.compile(
    r"<\|start\|>assistant|<\|channel\|>.*?<\|message\|>|<\|end\|>|<\|channel>(?:thought)?|<channel\|>"
    r"|\A\s*analysis|assistantfinal\s*\Z"
)


def read_text(value: Any, what: str) -> Text:
    """Read a text, a message, a list of messages, or the body of a request. Thoughts are still among the turns."""
    value = gemini_body(value) or value
    if isinstance(value, dict) and not is_message(value) and isinstance(value.get("messages"), list):
        system_prompt = value.get("system") and system_text(value["system"])
        tools = tool_definitions(value.get("tools") or value.get("functions"))
        messages = read_messages(value["messages"], what)
        return (
            with_system_prompt(messages, "\n\n".join(filter(None, (system_prompt, tools))))
            if system_prompt or tools
            else messages
        )
    if isinstance(value, dict):
        value = [value]
    return read_messages(value, what) if isinstance(value, list) else as_text(value, what)


def read_field(fields: Fields, value: Any, what: str) -> Text:
    """Read a field as a text or a conversation.

    A cell can hold messages only as text. Our own export has them in a column of their own.
    OpenTelemetry writes its messages as text in any format.
    """
    if isinstance(value, str) and (fields.source.has_cells or "parts" in value) and not fields.has("conversations"):
        parsed = decoded(value)
        entries = parsed if isinstance(parsed, list) else [parsed]
        is_listed = fields.source.has_cells and isinstance(parsed, list) and spells_messages(parsed)
        if ((is_listed or any(map(has_parts, entries))) and all(map(is_message, entries))) or gemini_body(parsed):
            check_limits(value := parsed)
    return read_text(value, what)


def with_system_prompt(prompt: Text, system_prompt: str) -> tuple[Turn, ...]:
    """Add to a prompt's system prompt, which stays one turn."""
    messages = turns(prompt, "user")
    if messages and messages[0].role in ("system", "developer"):
        return (Turn(messages[0].role, f"{messages[0].content}\n\n{system_prompt}"), *messages[1:])
    return (Turn("system", system_prompt), *messages)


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
    while all(shared < len(history) - 1 and history[shared] == histories[0][shared] for history in histories):
        shared += 1
    # What an agent did since it was last asked is its response, even if the other did the same.
    asks = [at + 1 for at, turn in enumerate(histories[0][:shared]) if turn.role.startswith(("user", "system"))]
    since = max(asks, default=0)
    if any(turn.role in TOOL_ROLES for history in histories for turn in history[since:]):
        shared = since
    common = histories[0][:shared]
    earlier_texts = {turn.content.strip() for history in histories for turn in history[:-1]}
    is_repeated = all(turn.content.strip() in earlier_texts for turn in asked)
    if prompt is None and all(len(history) < 2 for history in histories):
        raise MissingColumn("prompt")
    known = set(asked)
    whole = common if is_repeated else (*asked, *(turn for turn in common if turn not in known))
    return plain(whole, "user"), [plain(history[shared:], "assistant") for history in histories]


def system_prompt_in_system(fields: Fields) -> str | None:
    """Return a row's `system` if that is a system prompt.

    Anthropic's `system` is a system prompt, and ours a system's name. Beside messages, a sentence is no name.
    """
    if fields.columns.get("system") != "system" or "system" in fields.options.map:
        return None
    texts = ("prompt", "response", "response_a")
    has_messages = any(isinstance(fields.get(name), list | dict) for name in texts)
    value = fields.get("system") if has_messages else None
    if isinstance(value, list):
        return system_text(value)
    words = value.split() if isinstance(value, str) else []
    is_sentence = len(words) >= _WORDS_OF_A_PROMPT or (len(words) > 1 and words[-1].endswith((".", "!")))
    return fields.name("system") if is_sentence else None


def system_of(fields: Fields) -> str | None:
    """Return the name of the system that wrote a row's one response."""
    if not system_prompt_in_system(fields):
        return fields.name("system") or fields.options.system
    model = fields.values.get("model")
    return fields.options.system or (model.strip() or None if isinstance(model, str) else None)


def with_tools(fields: Fields, prompt: Text) -> tuple[Text, list[str]]:
    """Return the prompt with the row's tool definitions in its system prompt, and the columns that held them."""
    listings = {}
    for column in (fields.columns.get("tools"), "functions"):
        if column and (listing := tool_definitions(decoded(fields.values.get(column)))):
            listings[column] = listing
    return (with_system_prompt(prompt, "\n\n".join(listings.values())) if listings else prompt), list(listings)


def split_thought(text: Text, *, tags: bool = True) -> tuple[Text, str | None]:
    """Return a text without its thoughts, and those. Without `tags`, only turns that are thoughts are taken."""
    if isinstance(text, str):
        answer, thought = _split(text) if tags else (text, "")
        return answer, thought or None
    kept, thoughts = [], []
    for turn in text:
        if turn.role == THOUGHT:
            thoughts.append(turn.content)
        elif tags and turn.role.startswith("assistant"):
            answer, thought = _split(turn.content)
            thoughts.append(thought)
            if answer or answer == turn.content or turn is text[-1]:
                kept.append(Turn(turn.role, answer))
        else:
            kept.append(turn)
    if text and text[-1].role == THOUGHT:
        kept.append(Turn("assistant", ""))
    return tuple(kept), "\n\n".join(filter(None, thoughts)) or None


def _split(text: str) -> tuple[str, str]:
    """Return the answer and the thought. A thought that never ends leaves no answer."""
    thoughts, start = [], 0
    # A model that loops may write thousands of blocks, so the text is not copied for each.
    while opened := _OPENER.match(text, start):
        closer = _TAGS[opened[1]]
        end = text.find(closer, opened.end())
        thoughts.append(text[opened.end() : None if end < 0 else end].strip())
        start = len(text) if end < 0 else end + len(closer)
    text = text[start:].strip() if thoughts else text
    answer, last = (text, "") if text.lstrip().startswith(tuple(_TAGS)) else _split_unopened(text)
    return _unwrapped(answer) if thoughts else answer, "\n\n".join(filter(None, (*thoughts, last)))


def _split_unopened(text: str) -> tuple[str, str]:
    for opener, closer in _TAGS.items():
        thought, closed, rest = text.partition(closer)
        if closed and opener not in thought and _ends_thought(thought, rest):
            return _unwrapped(rest.strip()), thought.strip()
    if opens_header(text) or text.lstrip().startswith("analysis"):
        end = reply_start(text, thinking=False)
        if end != 0:
            return without_thought(text, thinking=False), _HEADERS.sub("", text[:end]).strip()
    return text, ""


def _ends_thought(before: str, after: str) -> bool:
    """A chat template may have opened the thought. A closing tag in code, in quotes or in a sentence ends none."""
    if before.count("`") % 2 or (before.endswith(("'", '"', "(")) and after.startswith(("'", '"', ")"))):
        return False
    is_in_sentence = before.endswith(" ") and before.rstrip(" ")[-1:] not in ("", "\n", ".", "!", "?")
    is_subject = not before.strip() and _AS_SUBJECT.match(after)
    return after.startswith("\n\n") or not (is_in_sentence or is_subject)


def _unwrapped(answer: str) -> str:
    match = _WRAPPED.fullmatch(answer)
    return match[match.lastindex or 0].strip() if match else answer

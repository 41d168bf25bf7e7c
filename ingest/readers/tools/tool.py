"""How another tool names its fields, and how Ragas, DeepEval and LangChain spell chat messages."""

import json
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from judgehouse.ingest.readers.fields import decoded
from judgehouse.ingest.readers.messages import gemini_body, is_message, spells_messages
from judgehouse.ingest.readers.options import ReadOptions
from judgehouse.ingest.readers.rows import Source, ToolScore

T = TypeVar("T")

Values = dict[str, Any]

Requests = Mapping[str, Any]
"""The bodies of a batch's requests, by their custom_id."""

SpanKind = Literal["generation", "root", "step"]
"""A call to a model, the whole of an application's work on a request, or any other part of that."""


_LANGCHAIN_ROLES = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool"}


@dataclass(eq=False)
class ToolFile:
    """The file around a tool's row, for what the row cannot tell by itself."""

    source: Source
    options: ReadOptions
    requests: Requests
    rows: Callable[[], Iterator[Values]]
    """Reads the tool's rows again, from the first."""
    _surveys: dict[Hashable, Any] = field(default_factory=dict)

    def survey(self, summary: Callable[..., T], *arguments: Hashable) -> T:
        """Return `summary(rows, *arguments)`, which is worked out once. It must not fail at a malformed row."""
        if (summary, arguments) not in self._surveys:
            self._surveys[summary, arguments] = summary(self.rows(), *arguments)
        return self._surveys[summary, arguments]


@dataclass(frozen=True, eq=False)
class Tool:
    """How to recognise another tool's rows, and the paths of our fields in them.

    A path is a column, or leads into one, as "response.output" does. With a `*`, it is the one column that fits.
    """

    name: str
    marks: tuple[str, ...]
    """A row is this tool's if it has one of the paths in each of these."""
    fields: Mapping[str, str]
    """Each field, with the paths that may hold it. The first that is filled counts."""
    unless: str | None = None
    """For marks that any file may have: one in which this field is found without the tool is read as a plain file."""
    fits: Callable[[Values], bool] | None = None
    """What else must hold of a row with those marks."""
    spread: str = ""
    """Columns that hold an object, whose keys become columns, as in "inputs.question"."""
    keep: str | None = None
    """The columns to keep beside the fields, if not all."""
    prepare: Callable[[Values, ToolFile], Iterable[Values]] | None = None
    """For what a path cannot say. It gives the rows to read in this one's place."""
    paths: Callable[[Values, ReadOptions], Mapping[str, str]] | None = None
    """The paths of fields that differ from row to row."""
    reads: str = ""
    """The further columns that its functions read."""
    failure: Callable[[Values], str | None] | None = None
    """The tool's message, if the call for a row's response failed."""
    scores: Callable[[Values, ToolFile], Iterable[ToolScore]] | None = None
    span: Callable[[Values], SpanKind | None] | None = None
    """None for a row that is no span of a trace."""
    test: Callable[[Values], Hashable] | None = None
    """What the repeats of one test by one system share, where the tool does not number them."""
    has_ids: bool = True
    """False if its `id` is shared by several systems' responses, or differs from one export to the next."""


def as_messages(value: Any) -> Any:
    """Return a text, or a list of messages. Any other object is judged as its JSON."""
    parsed = decoded(value)
    if not isinstance(parsed, list | dict):
        return value
    if body := gemini_body(parsed):
        return body
    entries = parsed if isinstance(parsed, list) else [parsed]
    # LangChain sends a batch of one conversation.
    entries = entries[0] if len(entries) == 1 and isinstance(entries[0], list) else entries
    is_chat = spells_messages(entries) if isinstance(value, str) else any(map(is_any_message, entries))
    if is_chat or any(map(_is_langchains, entries)):
        return [
            message for entry in entries for message in (_chat_messages(entry) if is_any_message(entry) else [entry])
        ]
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def is_any_message(value: Any) -> bool:
    return _is_langchains(value) or is_message(value)


def _is_langchains(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    is_typed = str(value.get("type")) in _LANGCHAIN_ROLES and ("content" in value or "data" in value)
    return is_typed or {"lc", "kwargs"} <= value.keys()


def _chat_messages(message: dict[str, Any]) -> list[dict[str, Any]]:
    if "lc" in message:
        message = message["kwargs"] | {"type": message["id"][-1].lower().partition("message")[0]}
    if "role" not in message and (role := _LANGCHAIN_ROLES.get(str(message.get("type")))):
        body = message.get("data", message)
        message = {"role": role} | {key: body[key] for key in ("content", "tool_call_id", "tool_calls") if key in body}
    # DeepEval lists an answer's calls beside it, each with its result.
    calls = message.get("tools_called") or message.get("toolsCalled") or ()
    return [*(_call(call) for call in calls), message]


def _call(call: dict[str, Any]) -> dict[str, Any]:
    arguments = call.get("input_parameters") or call.get("inputParameters") or {}
    made = {"name": call["name"], "arguments": arguments, "output": call.get("output")}
    return {"role": "assistant", "reasoning": call.get("reasoning"), "tool_calls": [made]}

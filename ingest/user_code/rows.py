"""A question or a response as user code sees it, and which of its fields a function's parameters take."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers.columns import SPELLINGS, fold
from judgehouse.ingest.records import CALL, Item, Question, Text, Turn, plain, transcript, turns

CodeRow = dict[str, Any]

OF_ANY_QUESTION = ("prompt", "messages")
OF_ANY_RESPONSE = (*OF_ANY_QUESTION, "response", "tool_calls", "system", "id")
_FIELDS_BY_SPELLING = {
    fold(name): field for field in ("context", "references", "response", "prompt") for name in SPELLINGS[field]
}


def question_row(question: Question | Item) -> CodeRow:
    """Return its further columns and its fields. One that it lacks is left out."""
    chat = turns(question.prompt)
    orders = [turn.content for turn in chat if turn.role in ("system", "developer")]
    fields = {"context": question.context, "references": list(question.references), "category": question.category}
    fields["system_prompt"] = "\n\n".join(orders)
    prompt = transcript(plain(tuple(turn for turn in chat if turn.role not in ("system", "developer"))))
    given = {name: value for name, value in fields.items() if value}
    return question.extra | given | {"prompt": prompt, "messages": _messages(chat)}


def response_row(item: Item) -> CodeRow:
    (response,) = item.responses
    row, chat = question_row(item), turns(response.text, "assistant")
    return row | {
        "response": final_answer(response.text),
        "messages": row["messages"] + _messages(chat),
        "tool_calls": [turn.content for turn in chat if turn.role == CALL] or row.get("tool_calls") or [],
        "system": response.system,
        "id": item.id,
    }


def final_answer(text: Text) -> str:
    """Of an agent's turns, the last that it said."""
    return text if isinstance(text, str) else next(reversed(said(text)), "")


def said(text: Text) -> list[str]:
    """Return the turns that the assistant said, without its tools' calls and results."""
    return [turn.content for turn in turns(text, "assistant") if turn.role.startswith("assistant")]


def _messages(chat: Sequence[Turn]) -> list[dict[str, str]]:
    return [turn._asdict() for turn in chat]


class Signature:
    """Gives a function those of a row's fields and columns that it has parameters for.

    Names match as columns do: whatever their case and punctuation, and by a field's other names, or by `map`.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        name: str,
        columns: Collection[str],
        map: Mapping[str, str],
        remedy: str = "no row has such a column. Rename it, give it a default, or add the column",
    ) -> None:
        """`columns` are those that any row has, with its fields. Raises InputError for a parameter that none fills."""
        try:
            parameters = inspect.signature(function).parameters.values()
        except ValueError:
            raise InputError(f"{name} does not say what its parameters are. Wrap it in a function.") from None
        self._function = function
        self._takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
        known = {fold(column): column for column in columns}
        other_names = _FIELDS_BY_SPELLING | {fold(column): field for field, column in map.items()}
        if "response" not in known.values():
            other_names["answer"] = "references"
        self._columns: dict[inspect.Parameter, str] = {}
        self._bound = function.keywords.keys() if isinstance(function, partial) else set()
        for parameter in (p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)):
            key = fold(parameter.name)
            if column := known.get(key) or known.get(fold(other_names.get(key, ""))):
                self._columns[parameter] = column
            elif parameter.default is parameter.empty:
                raise InputError(
                    f"{name} has the parameter {parameter.name!r}, and {remedy}. "
                    f"It can take: {', '.join(sorted(known.values()))}."
                )

    def arguments(self, row: CodeRow) -> CodeRow:
        """Where this row lacks a column, the parameter gets its default, or else None. A partial keeps its own."""
        arguments = dict(row) if self._takes_all else {}
        for parameter, column in self._columns.items():
            if column in row:
                arguments[parameter.name] = _as_named(parameter.name, column, row[column])
            elif parameter.default is parameter.empty:
                arguments[parameter.name] = [] if parameter.name == "references" else None
        return {name: value for name, value in arguments.items() if name not in self._bound}

    def call(self, arguments: CodeRow) -> Any:
        by_name = dict(arguments)
        by_place = [by_name.pop(p.name, p.default) for p in self._columns if p.kind is p.POSITIONAL_ONLY]
        return self._function(*by_place, **by_name)


def _as_named(parameter: str, column: str, value: Any) -> Any:
    """A parameter such as `expected` gets a row's one reference as the text that its file has."""
    is_singular = column == "references" and not parameter.endswith("s")
    return value[0] if is_singular and len(value) == 1 else value

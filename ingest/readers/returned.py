"""Reads what a user's function or command returned for a question, as a file's row would be read."""

import json
from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from decimal import Decimal
from pathlib import Path, PurePath
from typing import Any
from uuid import UUID

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.kinds import RESPONSES
from judgehouse.ingest.readers.columns import match_columns
from judgehouse.ingest.readers.fields import Fields
from judgehouse.ingest.readers.layouts.plain import make_item, response_of
from judgehouse.ingest.readers.messages import is_message
from judgehouse.ingest.readers.options import ReadOptions
from judgehouse.ingest.readers.rows import MALFORMED, Row, RowError, Source, check_limits
from judgehouse.ingest.records import Item, Question

_SOURCE = Source("what it returned", Path())
_FIELDS = ("response", "context", "thought", "error")
_OPTIONS = ReadOptions({"error": "error"})
_FORMS = "Return a text, messages, or a dict with `response`."


def as_json(value: Any) -> str:
    """Return it as a row in JSON. Raises RowError for what is no answer."""
    try:
        value = json.loads(json.dumps(value, default=_plain), parse_constant=lambda _: None)
    except (TypeError, ValueError, RecursionError) as error:
        raise RowError(f"{error}. {_FORMS}") from None
    if value is None or value == []:
        raise RowError(f"It returned {value}. {_FORMS}")
    row = value if isinstance(value, dict) and not is_message(value) else {"response": value}
    if isinstance(row.get("response"), str) and row.get("tool_calls"):
        calls = {"role": "assistant", "tool_calls": row.pop("tool_calls")}
        row["response"] = [calls, *([{"role": "assistant", "content": row["response"]}] if row["response"] else [])]
    check_limits(row)
    return json.dumps(row, ensure_ascii=False)


def _plain(value: Any) -> Any:
    """An SDK's message is a pydantic model, and NumPy's numbers are not Python's."""
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    for method in ("model_dump", "tolist", "isoformat"):
        if hasattr(value, method):
            return getattr(value, method)()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, PurePath | UUID):
        return str(value)
    raise TypeError(f"What it returned holds a value of type {type(value).__name__}, which JSON cannot")


def read_returned(row: str, question: Question, system: str) -> Item:
    """Return the response to a question, with only the context and the columns that came with it. Raises RowError.

    Its context is an empty text if the system says that it had none, and None if it does not say.
    """
    values = json.loads(row)
    try:
        columns = {f: c for f, c in match_columns(values, {}, _SOURCE.name).items() if f in _FIELDS}
        fields = Fields(Row(question.origin, values), columns, _SOURCE, _OPTIONS)
        if not fields.has("response") and not fields.name("error"):
            raise RowError(f"It returned a dict with {', '.join(values) or 'nothing in it'}. {_FORMS}")
        response = response_of(fields, "response", system)
        if not isinstance(response.text, str) and all(turn.role in ("user", "system") for turn in response.text):
            raise RowError(f"It returned messages, and none is the assistant's. {_FORMS}")
        item = make_item(fields, RESPONSES, question.prompt, [response], ("response",))
        item.context = item.context or ("" if fields.has("context") else None)
        return item
    except InputError as error:
        raise RowError(f"{str(error).partition(' Choose with')[0]} {_FORMS}") from None
    except MALFORMED as error:
        raise RowError(f"What it returned cannot be read ({type(error).__name__}: {error}). {_FORMS}") from None

"""Reads the values of a row: each field as its type, and the lists and objects that a tool has written into a cell."""

import ast
import io
import json
import math
import re
import tokenize
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any

from judgehouse.ingest.readers.columns import fold
from judgehouse.ingest.readers.options import ReadOptions
from judgehouse.ingest.readers.rows import JsonNumber, Row, RowError, Source

_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+")
_COUNT = re.compile(r"(\d{1,9}|[1-9]\d{0,2}([.,'\s]\d{3}){1,2})([.,]00?)?")


def as_text(value: Any, what: str) -> str:
    """Return a value as text. A number or a truth value becomes the text that it was written as."""
    if isinstance(value, str):
        return value
    if isinstance(value, JsonNumber):
        return value.text
    if is_blank(value):
        raise RowError(f'{what} is missing or null. Fill it in; an empty text is written "".')
    if isinstance(value, bool | int | float):
        return json.dumps(value)
    raise RowError(f"{what} must be text, and is a {type(value).__name__}.")


def as_number(written: str, what: str, low: float = -math.inf, high: float = math.inf) -> float:
    if _THOUSANDS.fullmatch(written):
        raise RowError(f"{what} is {written[:40]!r}, whose comma may mark thousands or decimals. Use no comma.")
    with suppress(ValueError):
        if math.isfinite(number := float(written.replace(",", "."))) and low <= number <= high:
            return number
    bounds = f" from {low:,.0f} to {high:,.0f}" if math.isfinite(low) else ""
    raise RowError(f"{what} is {written[:40]!r}. Write a number{bounds}, with no mark for thousands.")


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, float) and math.isnan(value))


class Fields:
    """A row seen through its column mapping."""

    def __init__(
        self,
        row: Row,
        columns: Mapping[str, str],
        source: Source,
        options: ReadOptions,
        has_minus_one: Callable[[], bool] = bool,
    ) -> None:
        self.origin, self.values, self.tool = row
        self.columns, self.source, self.options = columns, source, options
        self.has_minus_one = has_minus_one
        """Whether any label in the row's file is -1."""

    def has(self, *fields: str) -> bool:
        return all(field in self.columns for field in fields)

    def has_columns(self, *columns: str) -> bool:
        return all(column in self.values for column in columns)

    def get(self, field: str) -> Any:
        return self.values[self.columns[field]] if field in self.columns else None

    def name(self, field: str) -> str | None:
        """Read an id or a name. Spaces around it mean nothing, and a blank is no name."""
        value = self.get(field)
        return None if is_blank(value) else as_text(value, field).strip()

    def choice(self, field: str, choices: Mapping[str, Any]) -> Any:
        if (written := self.name(field)) is None:
            return None
        for spelling, meaning in choices.items():
            if fold(spelling) == fold(written):
                return meaning
        raise RowError(f"{field} is {written[:40]!r}. Write one of {', '.join(choices)}, or leave it empty.")

    def number(self, field: str, low: float = -math.inf, high: float = math.inf) -> float | None:
        return None if (written := self.name(field)) is None else as_number(written, field, low, high)

    def count(self, field: str) -> int | None:
        """A count has no decimals, so any mark before three digits groups its thousands."""
        if (written := self.name(field)) is None:
            return None
        if not _COUNT.fullmatch(written):
            raise RowError(f"{field} is {written[:40]!r}. Write a whole number below a billion, or leave it empty.")
        return int(re.sub(r"[.,]00?$|\D", "", written))

    def listed(self, field: str) -> list[Any]:
        """Read a list, which a cell holds as JSON, or as Python or NumPy prints it. Anything else is a list of one."""
        value = self.get(field)
        if isinstance(value, str) and value.strip().startswith(('["', "['", "[]", "[ ", "[\n")):
            value = decoded(value)
        return value if isinstance(value, list) else [] if is_blank(value) else [value]

    def nested(self, field: str) -> Any:
        """Read a value that our own export writes as JSON text."""
        value = self.get(field)
        try:
            return None if is_blank(value) else json.loads(value) if isinstance(value, str) else value
        except (ValueError, RecursionError):
            return value

    def others(self, used: Collection[str], dropped: Collection[str] = ()) -> dict[str, object]:
        """Return the columns that hold none of the used fields, which are kept for slicing."""
        taken = {self.columns.get(field) for field in (*used, "extra")}.union(dropped)
        others = {name.strip(): v for name, v in self.values.items() if name not in taken and not is_blank(v)}
        if (extra := self.nested("extra")) is not None:
            others |= extra if isinstance(extra, dict) else {"extra": extra}
        # Through JSON, so that dates become text and NaN becomes null.
        return json.loads(json.dumps(others, default=str), parse_constant=lambda _: None) if others else {}


def decoded(value: Any) -> Any:
    """Return the list or the dict that a text spells. Anything else stays as it is."""
    text = value.strip() if isinstance(value, str) else ""
    if text[:1] + text[-1:] in ("[]", "{}"):
        with suppress(ValueError, RecursionError):
            return json.loads(text, parse_float=JsonNumber)
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError, tokenize.TokenError):
            if isinstance(
                parsed := ast.literal_eval(_Arrays().visit(ast.parse(_commas(text), mode="eval"))), list | dict
            ):
                return parsed
    return value


def passage_text(passage: Any) -> Any:
    """Return the text of a retrieved passage.

    A retriever's document has its text under one of a few keys. Any other object is shown as its JSON.
    """
    if not isinstance(passage, dict):
        return passage
    texts = (dig(passage, path) for path in ("page_content", "kwargs.page_content", "content", "text"))
    return next((text for text in texts if isinstance(text, str)), json.dumps(passage, ensure_ascii=False, default=str))


def dig(value: Any, path: str) -> Any:
    """Follow a path such as "choices.0.message". A name after a list is taken from each of its entries."""
    steps = path.split(".")
    for place, step in enumerate(steps):
        value = decoded(value)
        # OpenTelemetry's keys have dots of their own.
        if isinstance(value, dict) and step not in value:
            return value.get(".".join(steps[place:]))
        if isinstance(value, list) and step.isdecimal():
            value = value[int(step)] if int(step) < len(value) else None
        elif isinstance(value, list):
            value = [entry[step] for entry in value if isinstance(entry, dict) and step in entry] or None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def _commas(text: str) -> str:
    """NumPy prints none between a list's entries, and Python would join such texts into one."""
    tokens: list[str] = []
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if word := token.string.strip():
            follows_entry = bool(tokens) and tokens[-1][-1] in "'\"}"
            tokens += [",", word] if follows_entry and word[0] in "'\"{" else [word]
    return " ".join(tokens)


class _Arrays(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> Any:
        """Inside a dict, NumPy prints a list as array([...], dtype=object)."""
        return self.visit(node.args[0]) if getattr(node.func, "id", None) == "array" and node.args else node

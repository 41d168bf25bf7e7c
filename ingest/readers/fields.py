"""A row seen through its column mapping, with each field read as what it is."""

import json
import math
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any

from judgehouse.ingest.readers.cells import decoded
from judgehouse.ingest.readers.columns import fold
from judgehouse.ingest.readers.options import ReadOptions
from judgehouse.ingest.readers.rows import Row, RowError, Source, Written

_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+")
_COUNT = re.compile(r"(\d{1,9}|[1-9]\d{0,2}([.,'\s]\d{3}){1,2})([.,]00?)?")


def as_text(value: Any, what: str) -> str:
    """A number or a truth value becomes the text that it was written as."""
    if isinstance(value, str):
        return value
    if isinstance(value, Written):
        return value.text
    if is_blank(value):
        raise RowError(f'{what} is missing or null. Fill it in; an empty text is written "".')
    if isinstance(value, bool | int | float):
        return json.dumps(value)
    raise RowError(f"{what} must be text, and is a {type(value).__name__}.")


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, float) and math.isnan(value))


class Fields:
    def __init__(
        self,
        row: Row,
        columns: Mapping[str, str],
        source: Source,
        options: ReadOptions,
        has_minus_one: Callable[[], bool] = bool,
    ) -> None:
        self.origin, self.values, self.told = row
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
        if (written := self.name(field)) is None:
            return None
        if _THOUSANDS.fullmatch(written):
            raise RowError(f"{field} is {written[:40]!r}, whose comma may mark thousands or decimals. Use no comma.")
        with suppress(ValueError):
            if math.isfinite(number := float(written.replace(",", "."))) and low <= number <= high:
                return number
        bounds = f" from {low:,.0f} to {high:,.0f}" if math.isfinite(low) else ""
        raise RowError(f"{field} is {written[:40]!r}. Write a number{bounds}, with no mark for thousands.")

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
        found = {name.strip(): v for name, v in self.values.items() if name not in taken and not is_blank(v)}
        if (extra := self.nested("extra")) is not None:
            found |= extra if isinstance(extra, dict) else {"extra": extra}
        # Through JSON, so that dates become text and NaN becomes null.
        return json.loads(json.dumps(found, default=str), parse_constant=lambda _: None) if found else {}

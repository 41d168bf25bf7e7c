"""A file's row, and the limits on what one may hold."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from judgehouse.ingest.records import BadRow, Origin
from judgehouse.ingest.settings.criteria import Direction

MOST_CHARACTERS = 1_000_000
"""In one field: far past any judge's context."""
MOST_ROW_CHARACTERS = 16_000_000
MOST_ROW_VALUES = 1_000_000
"""Counting those inside its lists and objects."""
MOST_COLUMNS = 16_384
"""As in a spreadsheet."""
MOST_NESTING = 32

MOST_DOCUMENT_CHARACTERS = 500_000_000
"""In what is read whole: a JSON document, a sample of Inspect's or a sheet."""
MOST_DOCUMENT_VALUES = 10_000_000
"""Each takes some tens of bytes of memory, however few it takes in the file."""
_BYTES_A_VALUE = 100

TOO_WIDE = f"it has over {MOST_COLUMNS:,} columns, the limit. Leave out those that you do not need."
TOO_MANY_VALUES = f"it holds over {MOST_ROW_VALUES:,} values, the limit for a row. Remove its longest lists."
TOO_LONG = f"it holds over {MOST_ROW_CHARACTERS:,} characters, the limit for a row. Remove its longest fields."


class Source(NamedTuple):
    """One file, data set or list of rows to read."""

    name: str
    """As the user would write it."""
    path: Path
    was_found: bool = False
    """It came from a folder or a glob, where files of other kinds may lie beside the wanted ones."""
    rows: Sequence[Any] | None = None
    """Rows that a program gave, in place of a file's."""

    @property
    def has_cells(self) -> bool:
        """Every value is a text there, so a list is written as one, and a missing value as an empty one."""
        return any(suffix in self.path.name.lower() for suffix in (".csv", ".tsv", ".xlsx"))

    @property
    def has_fixed_columns(self) -> bool:
        return self.has_cells or ".parquet" in self.path.name.lower()


Sources = Sequence[str | Source]
"""Files, folders, globs and data sets by name, or rows."""


SHARE = (0, 1)


class ToolScore(NamedTuple):
    """What one of another tool's metrics gave a row."""

    name: str
    value: Any
    passed: bool | None = None
    """The tool's own word on whether the response is good."""
    reason: str | None = None
    judge: str | None = None
    column: str | None = None
    error: str | None = None
    """Why the grader gave no verdict. The value then means nothing."""
    better: Direction | None = None
    """Which end of the value is the good one, where the file shows it."""
    bounds: tuple[int, int] | None = None
    """The tool's own scale. Without one, the value is on its criterion's."""


class ToolInfo(NamedTuple):
    """The tool that wrote a row, and where the row has its fields and scores. Its name is empty for a plain row."""

    name: str = ""
    columns: Mapping[str, str] = {}
    """Field to column."""
    scores: tuple[ToolScore, ...] = ()
    written: Mapping[str, Any] = {}
    """The row as its file has it."""


class Row(NamedTuple):
    """A parsed row, with its values by column."""

    origin: Origin
    values: dict[str, Any]
    tool: ToolInfo = ToolInfo()


class RowError(Exception):
    """One row cannot be taken. The message says why, and how to mend it."""


MALFORMED = (LookupError, TypeError, ValueError, AttributeError, StopIteration)
"""What is raised on reading a row that is not laid out as expected."""


def malformed_row(origin: Origin, expected: str, error: Exception) -> BadRow:
    cause = f"{type(error).__name__}: {str(error)[:80]}"
    return BadRow(origin, f"it is not laid out as {expected} ({cause}). Compare it with the other rows.")


class MissingColumn(RowError):
    def __init__(self, field: str) -> None:
        super().__init__(f"it has no {field}. Add that field, or name it with --map {field}=COLUMN.")
        self.field = field


class JsonNumber(float):
    """A JSON number that remembers its spelling, so that 1.10 can stay "1.10"."""

    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        self.text = text


def check_limits(row: dict[str, Any] | list[Any]) -> int:
    """Check a row, or the messages that one of its cells spells. Return its rough size in memory, in bytes."""
    if isinstance(row, dict) and len(row) > MOST_COLUMNS:
        raise RowError(TOO_WIDE)
    values = characters = 0
    waiting = [(row, 0)]
    while waiting:
        parts, depth = waiting.pop()
        if depth > MOST_NESTING:
            raise RowError(f"a field is nested over {MOST_NESTING} deep, the limit. Flatten or remove it.")
        if (values := values + len(parts)) > MOST_ROW_VALUES:
            raise RowError(TOO_MANY_VALUES)
        for part in (*parts, *parts.values()) if isinstance(parts, dict) else parts:
            if isinstance(part, str):
                _check_text(part)
                if (characters := characters + len(part)) > MOST_ROW_CHARACTERS:
                    raise RowError(TOO_LONG)
            elif isinstance(part, dict | list):
                waiting.append((part, depth + 1))
    return characters + _BYTES_A_VALUE * values


def _check_text(text: str) -> None:
    if len(text) > MOST_CHARACTERS:
        raise RowError(f"a field has over {MOST_CHARACTERS:,} characters, the limit. Shorten or remove it.")
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            raise RowError("a text holds half a character (a lone \\ud800-style escape). Remove it.") from None

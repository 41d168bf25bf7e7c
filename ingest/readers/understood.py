"""What was made of a file's columns, found by watching which of them its layout reads."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from judgehouse.ingest.readers.columns import SPELLINGS, fold
from judgehouse.ingest.readers.fields import Fields, is_blank
from judgehouse.ingest.readers.rows import RowError

_LABEL = re.compile(
    r"label|winner|prefer|verdict|vote|correct|human|rater|annot|grade|rating|better|^pass(ed|es)?$|^choice$"
)
_ABOUT_ONE = re.compile(r"^howto|(id|ids|count|length|tokens|time|date|at)$")


class Understood(NamedTuple):
    file: str
    layout: str
    fields: dict[str, str]
    """Each field or criterion, with its column."""
    unused: list[str]
    like_labels: list[str]
    """Those of the unused columns whose names suggest a label."""
    hidden: list[str]
    """Those that would be the context, had `--map` not said that there is none."""
    scores: list[str]
    """Another tool's metrics, which `import` takes as verdicts."""


class _Watched(dict[str, Any]):
    def __init__(self, values: dict[str, Any], read: set[str]) -> None:
        super().__init__(values)
        self._read = read

    def __getitem__(self, column: str) -> Any:
        self._read.add(column)
        return super().__getitem__(column)

    def get(self, column: str, default: Any = None) -> Any:
        self._read.add(column)
        return super().get(column, default)


def understand(file: str, holds: str, rows: list[Fields], convert: Callable[[Fields], Iterable[object]]) -> Understood:
    read: set[str] = set()
    kept: set[str] = set()
    for row in rows:
        row.values = _Watched(row.values, read)
        # A bad row is reported when the file is read.
        with suppress(RowError, LookupError, TypeError, ValueError, AttributeError, StopIteration):
            kept.update(column for record in convert(row) for column in getattr(record, "extra", ()))
    columns = list(dict.fromkeys(column for row in rows for column in row.values))
    fields = {field: column for row in rows for field, column in row.columns.items()}
    read -= kept & {fields.get(field, "") for field in ("label", "error", "error_a", "error_b")}
    options = rows[0].options
    wanted = {fold(options.criterion_columns.get(name, name)): name for name in options.criteria}
    fields |= {wanted[fold(column)]: column for column in columns if fold(column) in wanted}
    fields = {field: column for field, column in fields.items() if column in read}
    fields |= {name: ", ".join(own) for name, own in options.annotators.items()}
    named = {fold(column) for own in options.annotators.values() for column in own}
    given = [score for row in rows for score in row.told.scores]
    read |= {column for column in columns if fold(column) in named} | {score.column or "" for score in given}
    scores = list(dict.fromkeys(score.name for score in given))
    unused = [
        column
        for column in columns
        if column not in read
        and not (rows[0].told.tool and all(is_blank(dict(row.values).get(column)) for row in rows))
    ]
    usual = {fold(name) for name in ("context", *SPELLINGS["context"])} if options.columns.get("context") == "" else ()
    hidden = [column for column in unused if fold(column) in usual]
    return Understood(file, holds, fields, unused, _like_labels(unused), hidden, scores)


def _like_labels(columns: list[str]) -> list[str]:
    return [column for column in columns if _LABEL.search(fold(column)) and not _ABOUT_ONE.search(fold(column))]

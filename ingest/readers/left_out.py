"""Stops at a column that no field takes, and that a judge may need."""

import re
from collections.abc import Mapping
from functools import lru_cache

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers.cells import decoded
from judgehouse.ingest.readers.columns import fold
from judgehouse.ingest.readers.fields import Fields
from judgehouse.ingest.records import Item, Question, strings, transcript

_NAMES = {
    "context": re.compile(
        r"context|passage|document|retriev|evidence|chunk|snippet|excerpt|knowledge|grounding|searchresult|history$"
        r"|docs?$|^sources$|^source(text|material)s?$|^articles?$|^policy$|^transcript$|^background$"
    ),
    "references": re.compile(
        r"^(expected|gold|golden|groundtruth|reference|ideal|correct|target|true)(answer|output|response)s?$"
        r"|^groundtruths$"
    ),
}
_ABOUT_ONE = re.compile(
    r"(id|ids|count|length|tokens|time|date|edat|name|names|title|titles|type|url|urls|path|paths|method|strategy"
    r"|score|scores|reason|query|model|error)$"
)
_FEWEST_WORDS = 3
_FEWEST_LETTERS = 12
"""Of a script that writes no spaces."""


def check_left_out(fields: Fields, record: Item | Question) -> None:
    """Raise InputError, unless `--map` has settled the field or the judge sees that text anyway."""
    for column, field in _suspects(tuple(record.extra)).items():
        is_pair = isinstance(record, Item) and record.kind.is_swappable
        is_settled = any(name.startswith(field) for name in fields.options.map)
        is_settled = is_settled or (field in fields.told.columns and bool(getattr(record, field)))
        if is_settled or not _is_column(column, fields.values) or (field == "references" and is_pair):
            continue
        texts = [text.strip() for text in strings(decoded(record.extra[column]), keys=False)]
        if field == "references" and (record.references or not any(texts)):
            continue
        seen = f"{transcript(record.prompt)}\n{record.context or ''}"
        if field == "references" or any(_is_prose(text) and text not in seen for text in texts):
            side = re.search(r"[\W_]([ab])$", column.lower()) if is_pair else None
            raise InputError(
                f"{fields.origin}: the column {column!r} looks like the {field}, and no judge would see it. If it is, "
                f"use --map '{field}{f'_{side[1]}' if side else ''}={column}'. If not, use --map {field}= with nothing "
                f'after it (in the settings: map = {{ {field} = "" }}).'
            )


@lru_cache(maxsize=256)
def _suspects(columns: tuple[str, ...]) -> dict[str, str]:
    names = {column: fold(column.rpartition(".")[2]) for column in columns}
    return {
        column: field
        for column, name in names.items()
        for field, pattern in _NAMES.items()
        if pattern.search(name) and not _ABOUT_ONE.search(name)
    }


def _is_column(column: str, values: Mapping[str, object]) -> bool:
    """What our own export has under `extra` was left out knowingly."""
    return column in map(str.strip, values)


def _is_prose(text: str) -> bool:
    return len(text.split(maxsplit=_FEWEST_WORDS)) >= _FEWEST_WORDS or (
        not text.isascii() and len(text) >= _FEWEST_LETTERS
    )

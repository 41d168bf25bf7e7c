"""JSON Lines and JSON, told apart by their content, since files of each go by the other's ending."""

import json
from collections.abc import Iterator
from typing import Any

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers.files.opening import first_text, lines, open_text
from judgehouse.ingest.readers.options import ReadOptions
from judgehouse.ingest.readers.rows import MOST_NESTING, Row, Source, Written
from judgehouse.ingest.records import BadRow, Origin

MOST_DOCUMENT_CHARACTERS = 500_000_000
"""A JSON document is read whole. JSON Lines has no limit."""

_WRAPPERS = ("data", "rows", "items", "records", "examples")
_TOO_DEEP = f"it is nested over {MOST_NESTING} deep, the limit. Flatten or remove that field."

_decode = json.JSONDecoder(parse_float=Written).decode


def read(source: Source, options: ReadOptions) -> Iterator[Row | BadRow]:
    with open_text(source, options.encoding) as file:
        opening = first_text(file.read(4096)).lstrip()
    is_lines = not opening.startswith(("[", "{\n"))
    with open_text(source, options.encoding) as file:
        if is_lines:
            for number, line in enumerate(lines(file, source), start=1):
                if line.strip():
                    yield from _line(line, Origin(source.name, number))
            return
        text = "" if source.path.stat().st_size > MOST_DOCUMENT_CHARACTERS else file.read(MOST_DOCUMENT_CHARACTERS)
        if file.read(1):
            raise InputError(
                f"{source.name} has over {MOST_DOCUMENT_CHARACTERS:,} characters, the limit for one JSON "
                "document. Save it as JSON Lines, with a row on each line."
            )
    try:
        document = _decode(first_text(text))
    except ValueError as error:
        raise InputError(f"{source.name} is not valid JSON: {error}. Is it complete?") from None
    except RecursionError:
        raise InputError(f"{source.name}: {_TOO_DEEP}") from None
    del text
    for number, value in enumerate(_unwrapped(document), start=1):
        yield _row(value, Origin(source.name, number))


def _line(line: str, origin: Origin) -> Iterator[Row | BadRow]:
    try:
        value = _decode(line)
    except ValueError as error:
        yield BadRow(origin, f"this is not valid JSON ({getattr(error, 'msg', error)}). Complete or remove the line.")
    except RecursionError:
        yield BadRow(origin, _TOO_DEEP)
    else:
        rows = _unwrapped(value) if origin.row == 1 else [value]
        yield from (_row(row, origin._replace(row=origin.row + index)) for index, row in enumerate(rows))


def _unwrapped(document: Any) -> list[Any]:
    """Return a document's rows, which may stand under a key such as "data"."""
    if isinstance(document, dict) and not any(isinstance(document.get(key), str) for key in ("prompt", "question")):
        for rows in (document.get(key) for key in _WRAPPERS):
            if isinstance(rows, list) and rows and isinstance(rows[0], dict):
                return rows
    return document if isinstance(document, list) else [document]


def _row(value: Any, origin: Origin) -> Row | BadRow:
    if isinstance(value, dict):
        return Row(origin, value)
    return BadRow(origin, 'a row must be an object, like {"prompt": "...", "response_a": "..."}.')

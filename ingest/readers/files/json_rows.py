"""JSON Lines and JSON, told apart by their content, since files of each go by the other's ending."""

import json
from collections.abc import Iterator
from typing import IO, Any

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers.files.documents import rows_of
from judgehouse.ingest.readers.files.opening import first_text, lines, open_text
from judgehouse.ingest.readers.options import ReadOptions
from judgehouse.ingest.readers.rows import (
    MOST_DOCUMENT_CHARACTERS,
    MOST_DOCUMENT_VALUES,
    MOST_NESTING,
    MOST_ROW_CHARACTERS,
    Row,
    RowError,
    Source,
    Written,
)
from judgehouse.ingest.records import BadRow, Origin

_CHUNK = 1 << 20

_TOO_DEEP = f"it is nested over {MOST_NESTING} deep, the limit. Flatten or remove that field."

_decode = json.JSONDecoder(parse_float=Written).decode


def read(source: Source, options: ReadOptions) -> Iterator[Row | BadRow]:
    with open_text(source, options.encoding) as file:
        opening = first_text(file.read(4096)).lstrip()
        # SQuAD, for one, is a document on a single line, which is longer than any row may be.
        is_long = "\n" not in opening and len(file.readline(MOST_ROW_CHARACTERS)) == MOST_ROW_CHARACTERS
    is_lines = not opening.startswith(("[", "{\n")) and not (
        is_long and ".json" in map(str.lower, source.path.suffixes)
    )
    with open_text(source, options.encoding) as file:
        if is_lines:
            for number, line in enumerate(lines(file, source), start=1):
                if line.strip():
                    yield from _line(line, Origin(source.name, number))
            return
        if limit := exceeded_limit(file):
            raise InputError(
                f"{source.name} has over {limit}, the limit for one JSON document. "
                "Save it as JSON Lines, with a row on each line."
            )
        file.seek(0)
        text = file.read()
    try:
        document = _decode(first_text(text))
    except ValueError as error:
        raise InputError(f"{source.name} is not valid JSON: {error}. Is it complete?") from None
    except RecursionError:
        raise InputError(f"{source.name}: {_TOO_DEEP}") from None
    del text
    for number, value in enumerate(rows_of(document), start=1):
        yield as_row(value, Origin(source.name, number))


def exceeded_limit(document: IO[str]) -> str | None:
    """Name the limit that a JSON document passes, without holding it in memory."""
    characters, values, in_text, backslash = 0, 0, 0, ""
    while chunk := document.read(_CHUNK):
        plain = (backslash + chunk).replace("\\\\", "").replace('\\"', "")
        backslash = "\\" if plain.endswith("\\") else ""
        parts = plain.split('"')
        structure = "".join(parts[in_text::2])
        in_text = (in_text + len(parts) - 1) % 2
        # One of these comes before each value.
        if (values := values + sum(map(structure.count, ",[{"))) > MOST_DOCUMENT_VALUES:
            return f"{MOST_DOCUMENT_VALUES:,} values"
        if (characters := characters + len(chunk)) > MOST_DOCUMENT_CHARACTERS:
            return f"{MOST_DOCUMENT_CHARACTERS:,} characters"
    return None


def _line(line: str, origin: Origin) -> Iterator[Row | BadRow]:
    try:
        value = _decode(line)
    except ValueError as error:
        yield BadRow(origin, f"this is not valid JSON ({getattr(error, 'msg', error)}). Complete or remove the line.")
    except RecursionError:
        yield BadRow(origin, _TOO_DEEP)
    else:
        rows = rows_of(value) if origin.row == 1 else [value]
        yield from (as_row(row, origin._replace(row=origin.row + index)) for index, row in enumerate(rows))


def as_row(value: Any, origin: Origin) -> Row | BadRow:
    if isinstance(value, dict):
        return Row(origin, value)
    if isinstance(value, RowError):
        return BadRow(origin, str(value))
    return BadRow(origin, 'a row must be an object, like {"prompt": "...", "response_a": "..."}.')

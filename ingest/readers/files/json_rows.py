"""JSON Lines, JSON documents and Inspect's .eval logs.

The first two are told apart by their content, since files of each go by the other's ending.
"""

import json
import re
from collections.abc import Iterator
from copy import copy
from io import BytesIO, TextIOWrapper
from typing import IO, Any
from zipfile import ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import pyarrow as pa

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers.columns import repeated_column
from judgehouse.ingest.readers.fields import dig
from judgehouse.ingest.readers.files.opening import first_text, lines, open_bytes, open_text
from judgehouse.ingest.readers.options import ReadOptions
from judgehouse.ingest.readers.rows import (
    MOST_DOCUMENT_CHARACTERS,
    MOST_DOCUMENT_VALUES,
    MOST_NESTING,
    MOST_ROW_CHARACTERS,
    JsonNumber,
    Row,
    RowError,
    Source,
)
from judgehouse.ingest.records import BadRow, Origin

_CHUNK = 1 << 20

_TOO_DEEP = f"it is nested over {MOST_NESTING} deep, the limit. Flatten or remove that field."

_decode = json.JSONDecoder(parse_float=JsonNumber).decode

_WRAPPERS = ("data", "rows", "items", "records", "examples")
_ATTACHMENT = re.compile(r"(?:attachment|tc)://(\w+)")

_ZSTANDARD = 93


def read(source: Source, options: ReadOptions) -> Iterator[Row | BadRow]:
    with open_text(source, options.encoding) as file:
        opening = first_text(file.read(4096)).lstrip()
        # SQuAD, for one, is a document on a single line, which is longer than any row may be.
        is_long = "\n" not in opening and len(file.readline(MOST_ROW_CHARACTERS)) == MOST_ROW_CHARACTERS
        is_document = opening.startswith(("[", "{\n")) or (is_long and ".json" in map(str.lower, source.path.suffixes))
        file.seek(0)
        if not is_document:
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


class TableRow(dict[str, Any]):
    """A row of a table in pandas' "split" layout, which MLflow saves."""


def rows_of(document: Any) -> list[Any]:
    """Return the rows of a JSON document.

    They may stand under a key such as "data", or where Inspect, promptfoo, DeepEval, MLflow or SQuAD puts them.
    """
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if any(isinstance(document.get(key), str) for key in ("prompt", "question")):
        return [document]
    if isinstance(document.get("eval"), dict) and "plan" in document:
        return [inspect_row(document, sample) for sample in document.get("samples") or ()]
    columns, data = document.get("columns"), document.get("data")
    if isinstance(columns, list) and isinstance(data, list) and all(isinstance(cells, list) for cells in data):
        names = list(map(str, columns))
        problem = repeated_column(names)
        return [RowError(problem) if problem else _table_row(names, cells) for cells in data]
    run = document.get("testRunData", document)
    if cases := [*_listed(run, "testCases"), *_listed(run, "conversationalTestCases")]:
        return cases
    for rows in (_listed(document, path) for path in (*_WRAPPERS, "results.results")):
        if rows:
            return list(_squad(rows)) if _listed(rows[0], "paragraphs") else rows
    return [document]


def _table_row(columns: list[str], cells: list[Any]) -> TableRow | RowError:
    if len(cells) != len(columns):
        return RowError(f"it has {len(cells)} cells, and `columns` names {len(columns)}. Give it one for each.")
    return TableRow(zip(columns, cells, strict=True))


def inspect_row(log: dict[str, Any], sample: Any) -> Any:
    """Leave out a sample's events, which repeat its messages, but for the tools that its model was last offered."""
    if not isinstance(sample, dict):
        return sample
    offers = [event.get("tools") for event in _listed(sample, "events") if isinstance(event, dict)]
    row = {key: value for key, value in sample.items() if key not in ("events", "events_data", "attachments", "store")}
    row |= {
        "model": dig(log, "eval.model"),
        "task": dig(log, "eval.task"),
        "tools": next(filter(None, offers[::-1]), None),
    }
    return _attached(row, sample["attachments"]) if isinstance(sample.get("attachments"), dict) else row


def _attached(value: Any, attachments: dict[str, Any]) -> Any:
    if isinstance(value, dict):
        return {key: _attached(part, attachments) for key, part in value.items()}
    if isinstance(value, list):
        return [_attached(part, attachments) for part in value]
    match = isinstance(value, str) and _ATTACHMENT.fullmatch(value)
    return attachments.get(match[1], value) if match else value


def _squad(articles: list[Any]) -> Iterator[Any]:
    for article in articles:
        for paragraph in _listed(article, "paragraphs"):
            for asked in _listed(paragraph, "qas"):
                about = {"title": article.get("title"), "context": paragraph.get("context")}
                answers = {"answers": {"text": dig(asked, "answers.text") or []}}
                yield about | asked | answers if isinstance(asked, dict) else asked


def _listed(value: Any, path: str) -> list[Any]:
    for step in path.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    return value if isinstance(value, list) and value and isinstance(value[0], dict) else []


def read_eval_log(source: Source, options: ReadOptions) -> Iterator[Row | BadRow]:
    try:
        with open_bytes(source) as file, ZipFile(file) as log:
            # Of two members with one name, the later counts. A run that was stopped has no header yet.
            members = {member.filename: member for member in log.infolist()}
            header = _document(log, members.get("header.json") or members["_journal/start.json"])
            samples = (
                member for name, member in members.items() if name.startswith("samples/") and not member.is_dir()
            )
            for number, member in enumerate(samples, start=1):
                yield as_row(inspect_row(header, _document(log, member)), Origin(source.name, number))
    except RowError as error:
        raise InputError(f"{source.name}: {error}") from None
    except (BadZipFile, KeyError, ValueError, RuntimeError, pa.ArrowException) as error:
        raise InputError(f"{source.name} is not a whole log of Inspect's ({str(error)[:80]}). Copy it again.") from None


def _document(log: ZipFile, member: ZipInfo) -> Any:
    limit: str | None = f"{MOST_DOCUMENT_CHARACTERS:,} bytes"
    if member.file_size <= MOST_DOCUMENT_CHARACTERS:
        unpacked = _unpacked(log, member)
        if not (limit := exceeded_limit(TextIOWrapper(BytesIO(unpacked), "utf-8"))):
            return json.loads(unpacked, parse_float=JsonNumber)
    raise RowError(f"{member.filename} has over {limit}, the limit for one sample. Write the log without it.")


def _unpacked(log: ZipFile, member: ZipInfo) -> bytes:
    if member.compress_type != _ZSTANDARD:
        with log.open(member) as stream:
            return stream.read(member.file_size)
    # Before Python 3.14, zipfile cannot unpack these. It hands over the packed bytes, and Arrow unpacks them.
    packed = copy(member)
    packed.compress_type, packed.file_size = ZIP_STORED, member.compress_size
    del packed.CRC
    with pa.CompressedInputStream(pa.BufferReader(log.read(packed)), "zstd") as stream:
        return stream.read(member.file_size)

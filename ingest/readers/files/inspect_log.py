"""Inspect's .eval logs: a zip file with a header, and a JSON document for each sample."""

import json
from collections.abc import Iterator
from copy import copy
from io import BytesIO, TextIOWrapper
from typing import Any
from zipfile import ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import pyarrow as pa

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers.files.documents import inspect_row
from judgehouse.ingest.readers.files.json_rows import as_row, exceeded_limit
from judgehouse.ingest.readers.files.opening import open_bytes
from judgehouse.ingest.readers.options import ReadOptions
from judgehouse.ingest.readers.rows import MOST_DOCUMENT_CHARACTERS, Row, RowError, Source, Written
from judgehouse.ingest.records import BadRow, Origin

_ZSTANDARD = 93


def read(source: Source, options: ReadOptions) -> Iterator[Row | BadRow]:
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
            return json.loads(unpacked, parse_float=Written)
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

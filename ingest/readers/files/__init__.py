"""Each file format as a stream of rows. A new format is one file and a line in FORMATS."""

import csv
import glob
import zlib
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.parse_cache import SizedRows, file_key, parsed_rows
from judgehouse.ingest.readers.files import delimited, hub, json_rows, memory, parquet, workbook
from judgehouse.ingest.readers.options import ReadOptions
from judgehouse.ingest.readers.rows import Row, RowError, Source, Sources, check_limits
from judgehouse.ingest.records import BadRow

FORMATS: dict[str, Callable[[Source, ReadOptions], Iterator[Row | BadRow]]] = {
    ".csv": delimited.read,
    ".tsv": delimited.read,
    ".eval": json_rows.read_eval_log,
    ".json": json_rows.read,
    ".jsonl": json_rows.read,
    ".ndjson": json_rows.read,
    ".parquet": parquet.read,
    ".xlsx": workbook.read,
}

_BYTES_A_ROW = 400
"""Roughly, in memory, besides its values."""


def find_sources(names: Sources, root: Path) -> list[Source]:
    """Expand folders and globs. A file that is named twice is read once."""
    sources: dict[Path, Source] = {}
    for name in names:
        if isinstance(name, Source):
            sources[name.path] = name
            continue
        path = root / Path(name).expanduser()
        if name.startswith(hub.PREFIX) or (path.exists() and not path.is_dir()):
            sources[path.resolve()] = Source(name, path)
            continue
        matches = [path] if path.is_dir() else [root / m for m in glob.glob(name, root_dir=root, recursive=True)]  # noqa: PTH207
        files = sorted(file for match in matches for file in _data_files(match))
        if not files:
            problem = f"holds no {', '.join(FORMATS)} file" if matches else "matches no file. Check its spelling"
            raise InputError(f"{name} {problem}.")
        for file in files:
            shown = file.relative_to(root) if file.is_relative_to(root) else file
            sources.setdefault(file.resolve(), Source(str(shown), file, was_found=True))
    return list(sources.values())


def read_source(source: Source, options: ReadOptions) -> Iterator[Row | BadRow]:
    for row in parsed_rows(_parse_key(source, options), partial(_parse, source, options)):
        if row.origin.file == source.name:
            yield row
        else:
            # The file was parsed under another of its names.
            origin = row.origin._replace(file=source.name)
            yield row._replace(origin=origin) if isinstance(row, Row) else replace(row, origin=origin)


def read_rows(names: Sources, options: ReadOptions, root: Path = Path()) -> Iterator[Row | BadRow]:
    for source in find_sources(names, root):
        yield from read_source(source, options)


def _parse_key(source: Source, options: ReadOptions) -> Hashable | None:
    """Return all that a source's rows depend on, so that a file that is written meanwhile is parsed anew."""
    if source.rows is not None:
        return None
    if source.name.startswith(hub.PREFIX):
        return source.name, options.split
    try:
        file = file_key(source.path)
    except OSError:
        return None
    return file, source.path.name, options.encoding, options.sheet, frozenset(options.columns.items())


def _parse(source: Source, options: ReadOptions) -> SizedRows[Row | BadRow]:
    read = hub.read if source.name.startswith(hub.PREFIX) else FORMATS.get(_suffix(source.path))
    read = read if source.rows is None else memory.read
    if not read:
        raise InputError(f"{source.name}: its ending names no format. Use one of {', '.join(FORMATS)}, or add .gz.")
    try:
        for row in read(source, options):
            try:
                size = check_limits(row.values) if isinstance(row, Row) else 0
            except RowError as error:
                row, size = BadRow(row.origin, str(error)), 0
            yield row, size + _BYTES_A_ROW
    except UnicodeError:
        raise InputError(
            f"{source.name} is not {options.encoding.removesuffix('-sig')} text. Save it as UTF-8, or name its "
            "encoding: `--encoding cp1252` for Excel's plain CSV, `--encoding utf-16` for its Unicode text."
        ) from None
    except (OSError, EOFError, zlib.error, csv.Error) as error:
        raise InputError(f"{source.name} cannot be read: {getattr(error, 'strerror', None) or error}.") from None


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _data_files(path: Path) -> Iterator[Path]:
    for file in path.rglob("*") if path.is_dir() else [path]:
        # Hidden files, and the lock files of an open spreadsheet, are nobody's data.
        is_hidden = any(part.startswith((".", "~$")) for part in (*file.relative_to(path).parts, file.name))
        if file.is_file() and _suffix(file) in FORMATS and not is_hidden:
            yield file

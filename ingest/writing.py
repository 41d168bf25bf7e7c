"""Writes rows and query results to files, whole or not at all. No text in a CSV can act as a formula."""

import csv
import json
import math
import re
import shutil
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from decimal import Decimal
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from judgehouse.ingest.errors import InputError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

FORMATS = (".csv", ".tsv", ".json", ".jsonl", ".parquet")

_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str, as_json: bool = False) -> str:
    """Spell out the characters that would steer a terminal. In JSON, that changes no value."""
    if as_json:
        return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def keep_mode(old: Path, new: Path) -> None:
    """Give a file the mode and the group of the one that it is to replace, if there is one."""
    # Not every file system has modes, and only a group's members may give it a file.
    with suppress(OSError):
        shutil.copymode(old, new)
        if (group := old.stat().st_gid) != new.stat().st_gid:
            shutil.chown(new, group=group)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a path to write to, which takes the real one's place only if all goes well."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        if path.exists():
            # What is to replace a private file must not be readable meanwhile.
            partial.touch(0o600)
        yield partial
        keep_mode(path, partial)
        replace_file(partial, path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        partial.unlink(missing_ok=True)


def write_csv(file: IO[str], columns: Sequence[str], rows: Iterable[Sequence[Any]], delimiter: str = ",") -> None:
    """Write rows as CSV. CSV has no escapes, so only a terminal gets control characters spelled out."""
    writer, cell = csv.writer(file, delimiter=delimiter), _printable_cell if file.isatty() else _cell
    writer.writerow(map(cell, columns))
    writer.writerows(map(cell, row) for row in rows)


def to_json(value: Any) -> str:
    return json.dumps(_finite(value), ensure_ascii=False, default=_plain)


def distinct(columns: Sequence[str]) -> list[str]:
    """Return distinct names. A join may give two columns one name. The later one gets its position too."""
    return [name if columns.index(name) == at else f"{name} ({at + 1})" for at, name in enumerate(columns)]


def write_json(file: IO[str], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    columns = distinct(columns)
    file.write("[")
    for number, row in enumerate(rows):
        written = printable(to_json(dict(zip(columns, row, strict=True))), as_json=True)
        file.write(("," if number else "") + "\n" + written)
    file.write("\n]\n")


def write_rows(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    suffix, columns = path.suffix.lower(), distinct(columns)
    with replacing(path) as partial:
        if suffix == ".parquet":
            _write_parquet(partial, columns, list(rows))
            return
        # Excel takes a CSV for UTF-8 only if it has the byte-order mark.
        with partial.open("w", encoding="utf-8-sig" if suffix.endswith("sv") else "utf-8", newline="") as file:
            if suffix == ".json":
                write_json(file, columns, rows)
            elif suffix == ".jsonl":
                file.writelines(to_json(dict(zip(columns, row, strict=True))) + "\n" for row in rows)
            else:
                write_csv(file, columns, rows, "," if suffix == ".csv" else "\t")


def write_query(db: "DuckDBPyConnection", query: str, path: Path, parameters: object = None) -> None:
    relation = db.sql(query, params=parameters)
    if relation is None:
        raise InputError("That is no query: it gives no rows. Name a table, or write a SELECT.")
    if path.suffix.lower() == ".parquet":
        with replacing(path) as partial:
            relation.write_parquet(str(partial), compression="zstd")
    else:
        result = db.execute(query, parameters)
        write_rows(path, relation.columns, iter(result.fetchone, None))


def _write_parquet(path: Path, columns: Sequence[str], rows: list[Sequence[Any]]) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    arrays = []
    for values in zip(*rows, strict=True) if rows else [()] * len(columns):
        try:
            arrays.append(pa.array(values))
        except (pa.ArrowException, OverflowError):
            # A column of mixed types has no Parquet type but text.
            arrays.append(pa.array([v if v is None or isinstance(v, str) else to_json(v) for v in values]))
    parquet.write_table(pa.table(arrays, names=list(columns)), path)


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    return to_json(value) if isinstance(value, bool | list | tuple | dict) else value


def _printable_cell(value: Any) -> Any:
    return printable(cell) if isinstance(cell := _cell(value), str) else cell


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {str(key): _finite(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(part) for part in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _plain(value: Any) -> Any:
    """A decimal that a float would round is written as text."""
    if isinstance(value, Decimal) and Decimal(str(float(value))) != value:
        return format(value, "f")
    return float(value) if hasattr(value, "as_integer_ratio") else str(value)


LOCKS_OPEN_FILES = sys.platform == "win32"

_TRIES = 300
_SECONDS_BETWEEN = 0.1


def replace_file(fresh: Path, path: Path) -> None:
    """Put one file in the place of another. Windows refuses while anyone has either open.

    A query or a virus scanner holds a file only briefly, so they are waited for.
    """
    for tries_left in reversed(range(_TRIES)):
        try:
            fresh.replace(path)
            return
        except PermissionError as error:
            if not LOCKS_OPEN_FILES:
                raise
            if not tries_left:
                advice = "Close any program that has this file open, and try again"
                raise PermissionError(error.errno, f"{error.strerror}. {advice}", str(path)) from None
            time.sleep(_SECONDS_BETWEEN)

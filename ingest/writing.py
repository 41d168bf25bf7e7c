"""Writes rows and query results to files, whole or not at all. No text in a CSV can act as a formula."""

import csv
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from judgehouse.ingest.errors import InputError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

FORMATS = (".csv", ".tsv", ".json", ".jsonl", ".parquet")

_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")


def check_output(path: Path, inputs: Iterable[Path] = (), endings: Sequence[str] = FORMATS) -> None:
    if path.suffix.lower() not in endings:
        raise InputError(f"{path}: end the output's name with one of {', '.join(endings)}.")
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise InputError(f"{path} is also an input, and would be overwritten. Name another output.")
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist. Make it first.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a path to write to, which takes the real one's place only if all goes well."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        partial.unlink(missing_ok=True)


def write_csv(file: IO[str], columns: Sequence[str], rows: Iterable[Sequence[Any]], delimiter: str = ",") -> None:
    writer = csv.writer(file, delimiter=delimiter)
    writer.writerow(map(_cell, columns))
    writer.writerows(map(_cell, row) for row in rows)


def to_json(value: Any) -> str:
    return json.dumps(_finite(value), ensure_ascii=False, default=_plain)


def distinct(columns: Sequence[str]) -> list[str]:
    """A join may give two columns one name. The later one gets its position too."""
    return [name if columns.index(name) == at else f"{name} ({at + 1})" for at, name in enumerate(columns)]


def write_json(file: IO[str], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    columns = distinct(columns)
    file.write("[")
    for number, row in enumerate(rows):
        file.write(("," if number else "") + "\n" + to_json(dict(zip(columns, row, strict=True))))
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


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {str(key): _finite(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(part) for part in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _plain(value: Any) -> Any:
    return float(value) if hasattr(value, "as_integer_ratio") else str(value)

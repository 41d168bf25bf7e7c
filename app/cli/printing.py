"""Results, on standard output."""

import os
import shutil
import sys
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

from judgehouse.app.cli.options import Format
from judgehouse.app.figures import figure
from judgehouse.flows.messages.wrapping import INTERVAL, USUAL_WIDTH, fit_prose, fit_table
from judgehouse.ingest.writing import printable, to_json, write_csv, write_json

if TYPE_CHECKING:
    from judgehouse.flows.query.report import Report
    from judgehouse.ingest.store.warehouse import Table

_NARROWEST = 40
_BOUNDLESS = 10_000


def show(table: "Table", format: Format) -> None:
    """Print rows as they are. Into a pipe, a table keeps its columns side by side, however many they are."""
    if format is Format.csv:
        write_csv(sys.stdout, *table)
    elif format is Format.json:
        write_json(sys.stdout, *table)
    else:
        cells = [[_exact(value) for value in row] for row in table.rows]
        _draw(table.columns, cells, table.rows, _width() if sys.stdout.isatty() else _BOUNDLESS)


def show_figures(report: "Report", format: Format) -> None:
    """Print figures for people, in the report's tables and with its notes. Other formats get them as they are."""
    table, by = report.table, report.by
    if format is not Format.table:
        return show(table, format)
    for key, group in groupby(table.records, lambda record: tuple(record[name] for name in by)):
        records = list(group)
        wanted = [name for name in report.shown or table.columns if name not in by and name in table.columns]
        names = [n for n in wanted if not n.endswith("_high") and any(r[n] is not None for r in records)]
        if by:
            heading(", ".join(f"{name} {value}" for name, value in zip(by, key, strict=True)))
        headers = [INTERVAL if name.endswith("_low") else name.removeprefix("is_").replace("_", " ") for name in names]
        shares = report.shares.get(key, {})
        cells = [[figure(record, name, shares.get(name)) for name in names] for record in records]
        _draw(headers, cells, [[record[name] for name in names] for record in records], _width())
        for note in report.notes.get(key, ()):
            prose(note)
    return None


def heading(text: str) -> None:
    text = fit_prose(printable(text), _width())
    print(f"\n\033[1m{text}\033[0m" if sys.stdout.isatty() else f"\n{text}")


def prose(text: str, prefix: str = "") -> None:
    """Print sentences within the width, indented behind the prefix."""
    print(fit_prose(printable(text), _width(), prefix, " " * len(prefix)))


def say(text: str) -> None:
    print(printable(text))


def _exact(value: Any) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, float):
        return f"{value:.6g}" if abs(value) < 1e5 else f"{value:.1f}"
    return to_json(value) if isinstance(value, bool | list | dict) else str(value)


def _draw(headers: Sequence[str], cells: Sequence[Sequence[str]], values: Sequence[Sequence[Any]], room: int) -> None:
    numbers = [index for index in range(len(headers)) if any(isinstance(row[index], int | float) for row in values)]
    rows = [[printable(cell) for cell in row] for row in cells]
    print(fit_table([printable(header) for header in headers], rows, numbers, room) if headers else "")


def _width() -> int:
    """That of the terminal. A pipe or a log has the usual one, unless COLUMNS says otherwise."""
    is_known = sys.stdout.isatty() or "COLUMNS" in os.environ
    return max(shutil.get_terminal_size().columns if is_known else USUAL_WIDTH, _NARROWEST)

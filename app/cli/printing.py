"""Results, on standard output."""

import shutil
import sys
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

from judgehouse.app.cli.options import Format
from judgehouse.app.cli.terminal import printable
from judgehouse.app.figures import figure
from judgehouse.ingest.writing import to_json, write_csv, write_json

if TYPE_CHECKING:
    from judgehouse.flows.reading.report import Report
    from judgehouse.ingest.store.warehouse import Table

_WIDEST_CELL = 100


def show(table: "Table", format: Format) -> None:
    """Print rows as they are."""
    if format is Format.csv:
        write_csv(sys.stdout, *table)
    elif format is Format.json:
        write_json(sys.stdout, *table)
    else:
        _draw(table.columns, [[_exact(value) for value in row] for row in table.rows], table.rows)


def show_figures(report: "Report", format: Format) -> None:
    """Print figures for people, in the report's tables and with its notes. Other formats get them as they are."""
    table, by = report.table, report.by
    if format is not Format.table:
        return show(table, format)
    for key, group in groupby(table.records, lambda record: tuple(record[name] for name in by)):
        records, wanted = (
            list(group),
            [name for name in report.shown or table.columns if name not in by and name in table.columns],
        )
        names = [n for n in wanted if not n.endswith("_high") and any(r[n] is not None for r in records)]
        if by:
            heading(", ".join(f"{name} {value}" for name, value in zip(by, key, strict=True)))
        headers = [("95% interval" if name.endswith("_low") else name.replace("_", " ")) for name in names]
        _draw(
            headers,
            [[figure(record, name) for name in names] for record in records],
            [[r[n] for n in names] for r in records],
        )
        for note in report.notes.get(key, ()):
            say(note)
    return None


def heading(text: str) -> None:
    print(f"\n\033[1m{printable(text)}\033[0m" if sys.stdout.isatty() else f"\n{printable(text)}")


def say(text: str) -> None:
    print(printable(text))


def _exact(value: Any) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, float):
        return f"{value:.6g}" if abs(value) < 1e5 else f"{value:.1f}"
    return to_json(value) if isinstance(value, bool | list | dict) else str(value)


def _draw(headers: Sequence[str], cells: Sequence[Sequence[str]], values: Sequence[Sequence[Any]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table as Drawing
    from rich.text import Text

    drawing = Drawing(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, header in enumerate(headers):
        is_number = any(isinstance(row[index], int | float) for row in values)
        drawing.add_column(
            Text(printable(header)), justify="right" if is_number else "left", overflow="fold", max_width=_WIDEST_CELL
        )
    for row in cells:
        drawing.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=shutil.get_terminal_size().columns if sys.stdout.isatty() else 10_000).print(drawing)

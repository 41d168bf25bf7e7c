"""The terminal: results on standard output, and messages and progress on standard error."""

import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from enum import StrEnum
from itertools import groupby
from typing import TYPE_CHECKING, Any

from judgehouse.app.figures import figure, header
from judgehouse.flows.messages.wrapping import INTERVAL, USUAL_WIDTH, fit_prose, fit_table
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.writing import printable, to_json, write_csv, write_json

if TYPE_CHECKING:
    from judgehouse.flows.query.report import Report
    from judgehouse.ingest.store.warehouse import Table

LOG_EVERY_SECONDS = 20


_NARROWEST = 40
_BOUNDLESS = 10_000


class Terminal(Reporter):
    def say(self, message: str) -> None:
        print(printable(message), file=sys.stderr, flush=True)

    def warn(self, message: str) -> None:
        self.say(f"Warning: {message}")

    @contextmanager
    def progress(self, title: str, total: int) -> Iterator[Callable[[float], None]]:
        if not sys.stderr.isatty():
            yield self._logged(title, total)
            return
        from rich import progress
        from rich.console import Console

        parts = (
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            progress.TimeRemainingColumn(),
            "left",
        )
        console = Console(stderr=True)
        with progress.Progress(*parts, console=console, transient=True, speed_estimate_period=3600) as bar:
            task = bar.add_task(printable(title), total=total)
            yield lambda amount: bar.advance(task, amount)

    def _logged(self, title: str, total: int) -> Callable[[float], None]:
        """A log gets a line now and then, in place of a bar."""
        start = last = time.monotonic()
        done = 0.0

        def advance(amount: float) -> None:
            nonlocal done, last, start
            if not done:
                # Loading a model says nothing about the pace of what follows.
                start = last = time.monotonic()
            done += amount
            if (moment := time.monotonic()) - last >= LOG_EVERY_SECONDS and 0 < done < total:
                last, left = moment, timedelta(seconds=round((moment - start) * (total - done) / done))
                self.say(f"{title}: {done / total:.0%}, about {left} left.")

        return advance


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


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
        headers = [INTERVAL if name.endswith("_low") else header(name) for name in names]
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

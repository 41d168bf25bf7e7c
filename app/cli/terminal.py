"""Messages and progress, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.writing import printable

LOG_EVERY_SECONDS = 20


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

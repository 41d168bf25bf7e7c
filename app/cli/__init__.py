"""The `judgehouse` command. Each command calls the library, and prints what it returns."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from judgehouse.app.cli import answers, data, improve, results, run, setup
from judgehouse.app.cli.options import ProjectFolder
from judgehouse.ingest.errors import JudgehouseError, os_errors
from judgehouse.ingest.writing import printable


class ByPurpose(TyperGroup):
    """The main help page, with its commands under headings.

    Typer groups commands only in its boxed help, which is slow to load and reads badly in a log.
    """

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        width = max(map(len, self.commands))
        for name, command in self.commands.items():
            purpose = getattr(command, "rich_help_panel", "")
            groups.setdefault(purpose, []).append((name.ljust(width), command.get_short_help_str(200)))
        formatter.write_paragraph()
        formatter.write_heading("Commands")
        for purpose, rows in groups.items():
            formatter.write(f"\n {purpose}\n")
            with formatter.indentation():
                formatter.write_dl(rows)


cli = typer.Typer(
    cls=ByPurpose, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)

_BY_PURPOSE: dict[str, list[Callable[..., None]]] = {
    "Get an answer": [answers.compare, answers.check, answers.recommend, results.explain, answers.report],
    "Start a project": [setup.init, setup.demo, setup.doctor],
    "Bring data in": [data.add, data.import_, data.generate, answers.sheet],
    "Judge it": [run.plan, run.run, run.build, run.serve],
    "Look closer": [results.leaderboard, results.rank, results.audit, results.guidelines, run.ui, results.sql],
    "Learn from mistakes": [improve.themes, improve.align],
    "Put a judge to work": [data.predict, data.pick, data.export],
    "Keep house": [data.benchmarks, data.undo, data.erase],
}

for purpose, commands in _BY_PURPOSE.items():
    for command in commands:
        cli.command(command.__name__.rstrip("_"), rich_help_panel=purpose)(command)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"judgehouse {version('judgehouse')}")
        raise typer.Exit


@cli.callback()
def judgehouse(
    project: ProjectFolder = None,
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """A warehouse for LLM judgments: which judge to trust, what it costs, and why it ruled as it did.

    To start with no set-up: judgehouse compare new.csv old.csv --model NAME --url URL

    Exit codes: 0 done, 1 failed, 2 bad usage or input, 3 a requested gate was not met.
    """
    if project:
        os.environ["JUDGEHOUSE_PROJECT"] = str(project)


def main() -> None:
    # A scheduler's SIGTERM gets the same orderly end as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A run makes and drops many small objects, and Python would spend a seventh of it searching them for cycles.
    # It would search once more as it ends. Imports leave no garbage, so the first search waits longer still.
    gc.set_threshold(1_000_000)
    gc.callbacks.append(lambda *_: gc.set_threshold(100_000))
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        with os_errors():
            cli(prog_name="judgehouse")
    except JudgehouseError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(error.exit_code)
    except KeyboardInterrupt:
        sys.exit(130)

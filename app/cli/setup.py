"""Commands that make a project, or check one."""

from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from typer import Argument, Option

from judgehouse.app import sample
from judgehouse.app.cli import options as o
from judgehouse.app.cli import results, run
from judgehouse.app.cli.terminal import Terminal, heading, prose, show
from judgehouse.app.client import Client
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.settings import SETTINGS_FILE


def init(
    folder: Annotated[Path | None, Argument(metavar="[DIR]", help="Where; by default, here.")] = None,
    project: o.ProjectFolder = None,
) -> None:
    """Start a project: write a commented judgehouse.toml."""
    Client.init(folder := folder or project or Path())
    Terminal().say(f"Wrote {folder / SETTINGS_FILE}. Add a judge and a benchmark to it, then: judgehouse run")


def demo(
    folder: Annotated[Path | None, Argument(metavar="[DIR]", help="Where; by default, judgehouse-demo.")] = None,
    recorded: Annotated[
        bool, Option("--recorded", help="Use judgments recorded earlier: no model, no download.")
    ] = False,
    ui: Annotated[bool, Option("--ui", help="Then serve the dashboard.")] = False,
    project: o.ProjectFolder = None,
) -> None:
    """Make the sample project, judge it with a small local model, and print its leaderboard."""
    folder = folder or project or Path("judgehouse-recorded" if recorded else "judgehouse-demo")
    sample.unpack(folder, recorded)
    if recorded:
        Terminal().say("These judgments were recorded earlier, from local models. No model is called now.")
        o.client(folder).build()
    else:
        if not ProjectDir(folder).warehouse.exists():
            _show_what_to_expect()
        o.client(folder).run(prefect=True)
    results.leaderboard(project=folder)
    for (benchmark,) in o.client(folder).sql("select distinct benchmark from criteria order by all").table.rows:
        results.rank(benchmark, "granite", project=folder)
    Terminal().say(f"\nThe project is in {folder}. Try `judgehouse --project {folder}` with ui, audit or sql.")
    if ui:
        run.ui(project=folder)


def _show_what_to_expect() -> None:
    """A CPU takes minutes over the sample, so there is something to read meanwhile."""
    Terminal().say("First, the sample as three small models judged it earlier. No model is called for this table.")
    with TemporaryDirectory() as name:
        sample.unpack(folder := Path(name), is_recorded=True)
        Client(folder, Reporter()).build()
        results.leaderboard(benchmark="sample", project=folder)
    Terminal().say("\nNow one of them judges it on this machine, which takes minutes on a CPU. Ctrl-C loses nothing.")


def doctor(judge: o.Judges = None, format: o.OutputFormat = o.Format.table, project: o.ProjectFolder = None) -> None:
    """Check the settings, the store, and each judge with three small calls."""
    checks = o.client(project).doctor(judge=judge).table
    if format is not o.Format.table:
        show(checks, format)
    else:
        for subject, group in groupby(checks.records, lambda check: check["subject"]):
            heading(subject)
            for check in group:
                prose(f"{check['check']}: {check['detail']}", f"{check['result']:<9}")
    if any(check["result"] == "failed" for check in checks.records):
        raise typer.Exit(1)

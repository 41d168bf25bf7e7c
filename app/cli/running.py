"""Commands that judge, build and serve."""

from typing import Annotated

from typer import Option

from app.cli import options as o
from app.cli.terminal import Terminal
from ingest.errors import InputError
from ingest.project import Project


def plan(
    benchmark: o.Benchmarks = None,
    judge: o.Judges = None,
    limit: o.Limit = None,
    format: o.OutputFormat = o.Format.table,
    project: o.ProjectFolder = None,
) -> None:
    """Show what a run would do: calls stored, missing, outdated and too long; tokens, cost and time."""
    from app.cli.printing import records_table, show_figures
    from flows.agenda import Choice
    from flows.planning import plan

    rows = plan(Project.find(project), Choice(tuple(benchmark or ()), tuple(judge or ()), limit), Terminal())
    show_figures(records_table(rows), format)
    Terminal().say(f"A run would make {sum(row['missing'] for row in rows):,} calls{_hedge(rows)}.")


def _hedge(rows: list[dict[str, str]]) -> str:
    bases = {row["basis"] for row in rows}
    return ", roughly" if "estimated" in bases else " at most" if "at most" in bases else ""


def run(
    benchmark: o.Benchmarks = None,
    judge: o.Judges = None,
    limit: o.Limit = None,
    max_calls: Annotated[int | None, Option(min=1, metavar="N", help="Stop after so many calls.")] = None,
    max_cost: Annotated[float | None, Option(metavar="AMOUNT", help="Stop before spending more.")] = None,
    retry_too_long: Annotated[bool, Option("--retry-too-long", help="Ask again what did not fit before.")] = False,
    retry_skipped: Annotated[
        bool, Option("--retry-skipped", help="Go on with items that stopped early under another head or budget.")
    ] = False,
    no_prefect: Annotated[
        bool, Option("--no-prefect", help="Start no Prefect server, and keep no records there.")
    ] = False,
    project: o.ProjectFolder = None,
) -> None:
    """Read the benchmarks' files, judge what is missing, and build."""
    from flows.agenda import Choice
    from flows.orchestration import run_with_prefect
    from flows.running import RunOptions, run_project

    if max_cost is not None and not max_cost > 0:
        raise InputError("--max-cost must be above 0. To see what a run would cost, use `judgehouse plan`.")
    choice = Choice(tuple(benchmark or ()), tuple(judge or ()), limit)
    start = run_project if no_prefect else run_with_prefect
    start(Project.find(project), RunOptions(choice, retry_too_long, max_calls, max_cost, retry_skipped), Terminal())


def build(project: o.ProjectFolder = None) -> None:
    """Derive evidence, fit heads, score and publish, from what is stored. It calls no model."""
    from flows.building import build_project

    build_project(Project.find(project), Terminal())


def serve(
    port: Annotated[int, Option(min=1, max=65535, help="For our Prefect server, without PREFECT_API_URL.")] = 4200,
    project: o.ProjectFolder = None,
) -> None:
    """Run the project on its [schedule], until stopped."""
    from flows.orchestration import serve

    serve(Project.find(project), port, Terminal())


def ui(
    port: Annotated[int, Option(min=1, max=65535, help="The port to listen on.")] = 8501,
    host: Annotated[str, Option(help="The address to listen on. There is no login.")] = "127.0.0.1",
    project: o.ProjectFolder = None,
) -> None:
    """Serve the dashboard."""
    from app.dashboard.launching import launch

    launch(Project.find(project), host, port, Terminal())

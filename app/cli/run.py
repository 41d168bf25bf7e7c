"""Commands that judge and build, once or on a schedule."""

from typing import Annotated, Any

from typer import Option

from judgehouse.app.cli import options as o
from judgehouse.app.cli.printing import show_figures
from judgehouse.app.cli.terminal import Terminal
from judgehouse.flows.messages.runs import plan_in_words
from judgehouse.ingest.project import Project

Effort = Annotated[
    str | None,
    Option(metavar="quick|standard|full", help="Ask one cheap protocol, those that earn their cost, or all."),
]


def plan(
    benchmark: o.Benchmarks = None,
    judge: o.Judges = None,
    limit: o.Limit = None,
    effort: Effort = None,
    require_no_worse: Annotated[
        float, Option(metavar="FRACTION", help="Say how many prompts this margin of `compare` needs.")
    ] = 0.05,
    format: o.OutputFormat = o.Format.table,
    project: o.ProjectFolder = None,
) -> None:
    """Show what a run would do: calls stored, missing, outdated and too long; tokens, cost and time."""
    report = o.client(project).plan(
        benchmark=benchmark, judge=judge, limit=limit, require_no_worse=require_no_worse, effort=effort
    )
    show_figures(report, format)
    Terminal().say(plan_in_words(report.table.records))


def run(
    benchmark: o.Benchmarks = None,
    judge: o.Judges = None,
    limit: o.Limit = None,
    effort: Effort = None,
    max_calls: Annotated[int | None, Option(min=1, metavar="N", help="Stop after so many calls.")] = None,
    max_cost: Annotated[float | None, Option(metavar="AMOUNT", help="Stop before spending more.")] = None,
    retry_too_long: Annotated[bool, Option("--retry-too-long", help="Ask again what did not fit before.")] = False,
    retry_skipped: Annotated[
        bool, Option("--retry-skipped", help="Go on with items that stopped early under another head or budget.")
    ] = False,
    retry_refused: Annotated[
        bool, Option("--retry-refused", help="Ask again what a judge or a content filter refused.")
    ] = False,
    accept_model: Annotated[
        bool, Option("--accept-model", help="Count as one judge the models that its server has answered with so far.")
    ] = False,
    no_prefect: Annotated[
        bool, Option("--no-prefect", help="Start no Prefect server, and keep no records there.")
    ] = False,
    project: o.ProjectFolder = None,
) -> None:
    """Read the benchmarks' files, judge what is missing, and build."""
    caps: dict[str, Any] = {"limit": limit, "max_calls": max_calls, "max_cost": max_cost}
    retries: dict[str, Any] = {"retry_too_long": retry_too_long, "retry_skipped": retry_skipped}
    retries |= {"retry_refused": retry_refused, "accept_model": accept_model}
    o.client(project).run(benchmark=benchmark, judge=judge, effort=effort, prefect=not no_prefect, **caps, **retries)


def build(project: o.ProjectFolder = None) -> None:
    """Derive evidence, fit heads, score and publish, from what is stored. It calls no model."""
    o.client(project).build()


def serve(
    port: Annotated[int, Option(min=1, max=65535, help="For our Prefect server, without PREFECT_API_URL.")] = 4200,
    project: o.ProjectFolder = None,
) -> None:
    """Run the project on its [schedule], until stopped."""
    from judgehouse.flows.scheduling.launch import serve

    serve(Project.find(project), port, Terminal())

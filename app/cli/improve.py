"""Commands that have a model read what went wrong: `themes` and `align`."""

from typing import Annotated, Literal

from typer import Argument, Option

from judgehouse.app.cli import options as o
from judgehouse.app.cli.answers import show_result
from judgehouse.ingest.errors import InputError

Writer = Annotated[str | None, Option(metavar="NAME", help="The judge whose model writes, if not the one that judges.")]
Criterion = Annotated[str | None, Option(metavar="NAME", help="Only this criterion.")]
MaxCost = Annotated[float | None, Option(metavar="AMOUNT", help="Stop before spending more.")]
Format = Annotated[Literal["table", "csv", "json", "markdown"], Option("--format", help="How to print the result.")]


def themes(
    system: Annotated[str | None, Argument(metavar="[SYSTEM]", help="Whose failures to group.")] = None,
    other_system: Annotated[str | None, Argument(metavar="[OTHER]", help="Group its losses to this one.")] = None,
    benchmark: o.OneBenchmark = None,
    judge: o.OneJudge = None,
    writer: Writer = None,
    criterion: Criterion = None,
    examples: Annotated[int, Option(metavar="N", help="Items to show of each theme.")] = 1,
    max_cost: MaxCost = None,
    format: Format = "table",
    project: o.ProjectFolder = None,
) -> None:
    """Group a system's failures, or its losses to another, into named themes with counts."""
    names = {"benchmark": benchmark, "judge": judge, "writer": writer, "criterion": criterion}
    show_result(o.client(project).themes(system, other_system, examples=examples, max_cost=max_cost, **names), format)


def align(
    benchmark: o.OneBenchmark = None,
    judge: o.OneJudge = None,
    writer: Writer = None,
    criterion: Criterion = None,
    apply: Annotated[bool, Option("--apply", help="Add the lines to the guidelines, if they help.")] = False,
    undo: Annotated[bool, Option("--undo", help="Take the last lines that were added out again.")] = False,
    max_cost: MaxCost = None,
    format: Format = "table",
    project: o.ProjectFolder = None,
) -> None:
    """Draft guidelines from the labels and their comments, and test whether they help the judge."""
    if undo and apply:
        raise InputError("--apply and --undo are opposites. Give one.")
    if undo:
        return o.client(project).undo_align(benchmark=benchmark)
    names = {"benchmark": benchmark, "judge": judge, "writer": writer, "criterion": criterion}
    return show_result(o.client(project).align(max_cost=max_cost, apply=apply, **names), format)

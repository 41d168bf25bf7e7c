"""`compare`, and the `sheet` whose labels correct it."""

from typing import Annotated, Any

import typer
from typer import Argument, Option

from judgehouse.app.cli import options as o
from judgehouse.app.cli.printing import say, show

GATE_NOT_MET = 3


def compare(
    system: Annotated[str, Argument(metavar="SYSTEM", help="The one whose win rate is wanted.")],
    other_system: Annotated[str, Argument(metavar="SYSTEM", help="The one that it is up against.")],
    benchmark: o.OneBenchmark = None,
    judge: o.OneJudge = None,
    method: Annotated[str, Option(metavar="NAME", help="Whose verdicts count: a head, pool or protocol.")] = "baer",
    require_better: Annotated[
        bool, Option("--require-better", help="Exit 3 unless the interval is above 50%.")
    ] = False,
    require_no_worse: Annotated[
        float | None, Option(metavar="FRACTION", help="Exit 3 unless it is above 50% less this.")
    ] = None,
    min_coverage: Annotated[
        float | None, Option(metavar="FRACTION", help="Exit 3 unless this share of items has a verdict.")
    ] = None,
    format: o.OutputFormat = o.Format.table,
    project: o.ProjectFolder = None,
) -> None:
    """Give the first system's win rate over the second, with an interval, and an exit code for CI."""
    gates: dict[str, Any] = {
        "require_better": require_better,
        "require_no_worse": require_no_worse,
        "min_coverage": min_coverage,
    }
    result = o.client(project).compare(system, other_system, benchmark=benchmark, judge=judge, method=method, **gates)
    if format is o.Format.table:
        say(str(result))
    else:
        show(result.table, format)
    if result.passed is False:
        raise typer.Exit(GATE_NOT_MET)


def sheet(
    benchmark: o.Benchmark,
    output: o.Output,
    size: Annotated[
        int, Option(min=0, metavar="N", help="Items to draw at random. Their labels correct `compare`.")
    ] = 50,
    unsure: Annotated[int, Option(min=0, metavar="N", help="Further items, on which the judge is least sure.")] = 0,
    judge: Annotated[str | None, Option(metavar="NAME", help="Whose doubts --unsure follows.")] = None,
    system: Annotated[list[str] | None, Option(metavar="NAME", help="Only items among these. Repeatable.")] = None,
    project: o.ProjectFolder = None,
) -> None:
    """Write a sheet of items for people to label. `add` reads it back."""
    o.client(project).sheet(benchmark=benchmark, output=output, size=size, unsure=unsure, judge=judge, system=system)

"""Commands that put a judge to work on new data, and export it."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from judgehouse.app.cli import options as o
from judgehouse.app.cli.printing import say
from judgehouse.app.cli.terminal import Terminal


def predict(
    file: Annotated[str, Argument(metavar="FILE", help="New pairs, answers or responses.")],
    benchmark: o.Benchmark,
    judge: Annotated[str, Option(metavar="NAME", help="The judge or panel.")],
    output: o.Output,
    budget: Annotated[
        float | None, Option(metavar="FRACTION", help="Spend about this share of the full head's cost.")
    ] = None,
    max_loss: Annotated[
        float | None, Option(metavar="FRACTION", help="Give up about this much accuracy, to save calls.")
    ] = None,
    score_only: Annotated[
        bool, Option("--score-only", help="Add nothing to the benchmark, and build nothing. It works during a run.")
    ] = False,
    map: o.Map = None,
    label: o.Labels = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    project: o.ProjectFolder = None,
) -> None:
    """Score new items with a frozen head, asking only the experts that each needs."""
    given = o.reading(map, label=label, encoding=encoding, sheet=sheet, budget=budget, max_loss=max_loss)
    o.client(project).predict(file, benchmark=benchmark, judge=judge, output=output, score_only=score_only, **given)


def pick(
    output: o.Output,
    file: Annotated[
        str | None, Argument(metavar="[FILE]", help="A row for each candidate. Else the benchmark's responses.")
    ] = None,
    benchmark: Annotated[
        str | None, Option(metavar="NAME", help="One with criteria; with FILE, any whose frozen head is to choose.")
    ] = None,
    as_: Annotated[
        Literal["responses", "preferences"], Option("--as", help="The best, or prompt, chosen and rejected.")
    ] = "responses",
    judge: Annotated[str | None, Option(metavar="NAME", help="The judge or panel, if there are several.")] = None,
    criterion: Annotated[list[str] | None, Option(metavar="NAME", help="Go by this one alone. Repeatable.")] = None,
    lower_is_better: o.LowerIsBetter = None,
    higher_is_better: o.HigherIsBetter = None,
    method: Annotated[str, Option(metavar="NAME", help="Whose stored values to go by.")] = "baer",
    map: o.Map = None,
    label: o.Labels = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    project: o.ProjectFolder = None,
) -> None:
    """Write the best response to each prompt, or preference data. A pairwise judge plays a knockout."""
    given = o.reading(map, label=label, encoding=encoding, sheet=sheet, criterion=criterion, method=method)
    given |= {"lower_is_better": lower_is_better, "higher_is_better": higher_is_better}
    for note in (
        o.client(project).pick(file, benchmark=benchmark, output=output, as_=as_, judge=judge, **given).notes[()]
    ):
        say(note)


def export(
    output: Annotated[Path, Option("--output", "-o", metavar="PATH", help="A file; for a benchmark, a folder.")],
    query: Annotated[str | None, Argument(metavar="[TABLE|QUERY]", help="A table's name, or SQL.")] = None,
    benchmark: Annotated[str | None, Option(metavar="NAME", help="Its items and judgments, to read back.")] = None,
    judge: Annotated[str | None, Option(metavar="NAME", help="With --benchmark: this judge's frozen head.")] = None,
    head: Annotated[str | None, Option(metavar="HEAD_ID", help="This frozen head.")] = None,
    format: Annotated[Literal["jsonl", "parquet"], Option(help="Of a benchmark's files.")] = "jsonl",
    project: o.ProjectFolder = None,
) -> None:
    """Write a table or query (csv, tsv, json, jsonl, parquet), a benchmark, or a frozen head (json)."""
    written = o.client(project).export(query, output=output, benchmark=benchmark, judge=judge, head=head, format=format)
    Terminal().say(f"Wrote {' and '.join(map(str, written))}.")

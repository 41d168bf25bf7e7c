"""Commands that bring data in, put a judge to work on new data, export, and take things back."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from judgehouse.app.cli import options as o
from judgehouse.app.cli.terminal import Terminal, say, show_figures

Paths = Annotated[list[str], Argument(metavar="PATH...", help="Files, folders, globs, or hf:owner/name.")]


def add(
    paths: Paths,
    benchmark: o.Benchmark,
    map: o.Map = None,
    system: Annotated[str | None, Option(metavar="NAME", help="Who wrote responses that name no system.")] = None,
    baseline: o.Baseline = None,
    label: o.Labels = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    split: o.Split = None,
    replace: Annotated[bool, Option("--replace", help="Remove the items that these files do not have.")] = False,
    skip_bad_rows: o.SkipBadRows = False,
    add_votes: Annotated[
        bool, Option("--add-votes", help="Count labels beside an item's earlier votes, and not in their place.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Add nothing. Say how the files are read, and show an item as a judge sees it.")
    ] = False,
    project: o.ProjectFolder = None,
) -> None:
    """Add pairs, answers, systems' outputs or labels. Adding again updates texts and labels by id."""
    reading = o.reading(map, label=label, encoding=encoding, sheet=sheet, split=split, system=system, baseline=baseline)
    flags = {"replace": replace, "skip_bad_rows": skip_bad_rows, "add_votes": add_votes, "dry_run": dry_run}
    o.client(project).add(paths, benchmark=benchmark, **reading | flags)


def import_(
    paths: Paths,
    benchmark: o.Benchmark,
    map: o.Map = None,
    judge: Annotated[str | None, Option(metavar="NAME", help="The judge, where the files name none.")] = None,
    protocol: Annotated[str | None, Option(metavar="NAME", help="The protocol, where the files name none.")] = None,
    baseline: Annotated[str | None, Option(metavar="SYSTEM", help="Arena-Hard's, where the files name none.")] = None,
    label: o.Labels = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    split: o.Split = None,
    skip_bad_rows: o.SkipBadRows = False,
    project: o.ProjectFolder = None,
) -> None:
    """Add verdicts recorded elsewhere, and their items where the files carry them."""
    reading = o.reading(map, label=label, encoding=encoding, sheet=sheet, split=split, judge=judge, protocol=protocol)
    o.client(project).import_verdicts(
        paths, benchmark=benchmark, baseline=baseline, skip_bad_rows=skip_bad_rows, **reading
    )


def generate(
    paths: Paths,
    benchmark: o.Benchmark,
    system: Annotated[list[str] | None, Option(metavar="NAME", help="Only this system. Repeatable.")] = None,
    baseline: o.Baseline = None,
    limit: Annotated[int | None, Option(min=1, metavar="N", help="Only the first N prompts.")] = None,
    fresh: o.Fresh = False,
    map: o.Map = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    split: o.Split = None,
    project: o.ProjectFolder = None,
) -> None:
    """Have the systems in the settings answer prompts, and add their answers to a benchmark."""
    reading = o.reading(map, encoding=encoding, sheet=sheet, split=split)
    o.client(project).generate(
        paths, benchmark=benchmark, system=system, baseline=baseline, limit=limit, fresh=fresh, **reading
    )


def benchmarks(
    remove: Annotated[str | None, Option(metavar="NAME", help="Remove this one. Its calls stay stored.")] = None,
    format: o.OutputFormat = o.Format.table,
    project: o.ProjectFolder = None,
) -> None:
    """List the benchmarks in the store, or remove one."""
    show_figures(o.client(project).benchmarks(remove=remove), format)


def undo(
    change: Annotated[int | None, Argument(metavar="[ID]", help="The change to take back.")] = None,
    format: o.OutputFormat = o.Format.table,
    project: o.ProjectFolder = None,
) -> None:
    """List the adds and imports, or take one back. An undo can be undone."""
    changes = o.client(project).undo(change)
    if change is None or format != o.Format.table:
        show_figures(changes, format)


def erase(
    more: Annotated[list[str] | None, Argument(metavar="[ID]...", help="Further ids, after --item.")] = None,
    benchmark: Annotated[str | None, Option(metavar="NAME", help="The benchmark of the items.")] = None,
    item: Annotated[list[str] | None, Option(metavar="ID", help="An item to erase. Repeatable.")] = None,
    containing: Annotated[str | None, Option(metavar="TEXT", help="Erase all that has it, in any benchmark.")] = None,
    yes: Annotated[bool, Option("--yes", help="Do not ask.")] = False,
    project: o.ProjectFolder = None,
) -> None:
    """Delete texts, and the replies that may quote them, from every file of the store. This cannot be undone."""
    items = [*(item or ()), *(more or ())]
    o.client(project).erase(benchmark=benchmark, item=items, containing=containing, yes=yes or _ask)


def _ask() -> bool:
    return sys.stdin.isatty() and typer.confirm("Erase?", err=True)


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
    """Score new items as the labels have taught, with only the calls that each needs."""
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
    """Write a table or query (csv, tsv, json, jsonl, parquet), a benchmark, or what a judge has learned (json)."""
    written = o.client(project).export(query, output=output, benchmark=benchmark, judge=judge, head=head, format=format)
    Terminal().say(f"Wrote {' and '.join(map(str, written))}.")

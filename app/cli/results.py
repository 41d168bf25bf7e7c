"""Commands that print a table of the published warehouse."""

from itertools import groupby
from typing import Annotated

from typer import Argument, Option

from judgehouse.app.cli import options as o
from judgehouse.app.cli.printing import heading, prose, say, show, show_figures
from judgehouse.app.cli.terminal import Terminal
from judgehouse.flows.messages.labelling import NO_EDIT, answers
from judgehouse.uses.reading import Adjustment, Split, View

OneCriterion = Annotated[str | None, Option("--criterion", metavar="NAME", help="Only this criterion of a rubric.")]


def leaderboard(
    benchmark: o.OneBenchmark = None,
    judge: o.OneJudge = None,
    criterion: OneCriterion = None,
    split: Annotated[Split, Option(help="Which labelled items to score.")] = "all",
    view: Annotated[View, Option(help="Which analysis to show.")] = "methods",
    all_: Annotated[bool, Option("--all", help="Every method of every judge, as csv and json have.")] = False,
    format: o.OutputFormat = o.Format.table,
    project: o.ProjectFolder = None,
) -> None:
    """Show how well each judge agrees with the labels, beside a baseline that needs none."""
    report = o.client(project).leaderboard(
        benchmark=benchmark, judge=judge, criterion=criterion, split=split, view=view
    )
    if format is not o.Format.table:
        return show(report.table, format)
    for number, answer in enumerate(report.answers):
        prose(f"\n{answer}" if number else answer)
    for part in [report] if all_ else report.digest or [report]:
        show_figures(part, format)
    if report.digest and not all_:
        say("")
        prose(f"--all shows all {len(report.table.rows):,} rows, and `judgehouse audit` each judge's faults.")
    return None


def rank(
    benchmark: o.OneBenchmark = None,
    judge: o.OneJudge = None,
    criterion: OneCriterion = None,
    method: Annotated[
        str, Option(metavar="NAME", help="Whose verdicts to rank by: a head, pool or protocol.")
    ] = "baer",
    adjustment: Annotated[
        Adjustment, Option(help="Control for style, correct by labels, or allow for a rubric judge's errors.")
    ] = "none",
    against: Annotated[str | None, Option(metavar="FILE", help="Correlate with these outside ratings.")] = None,
    map: o.Map = None,
    encoding: o.Encoding = None,
    format: o.OutputFormat = o.Format.table,
    project: o.ProjectFolder = None,
) -> None:
    """Rank the systems by win rate, rating or mean grade. The labels' own ranking appears as the judge `labels`."""
    outside = o.reading(map, encoding=encoding, against=against or None)
    report = o.client(project).rank(
        benchmark=benchmark, judge=judge, criterion=criterion, method=method, adjustment=adjustment, **outside
    )
    show_figures(report, format)


def audit(
    benchmark: o.OneBenchmark = None,
    judge: o.OneJudge = None,
    criterion: OneCriterion = None,
    format: o.OutputFormat = o.Format.table,
    project: o.ProjectFolder = None,
) -> None:
    """Report each judge's and panel's biases, calibration and failures, in plain words."""
    findings = o.client(project).audit(benchmark=benchmark, judge=judge, criterion=criterion).table
    if format is not o.Format.table:
        return show(findings, format)
    if not findings.rows:
        say("There is nothing to audit yet. Run `judgehouse run`, or `judgehouse import` verdicts.")
    for (name, who), group in groupby(findings.records, lambda row: (row["benchmark"], row["judge"])):
        heading(f"{who} on {name}")
        for row in group:
            prose(row["finding"], f"{'!' if row['is_warning'] else ' '} {row['topic']:<16}")
    return None


def sql(
    query: Annotated[str, Argument(metavar="QUERY", help='DuckDB SQL. Start with "show tables".')],
    format: o.OutputFormat = o.Format.table,
    project: o.ProjectFolder = None,
) -> None:
    """Query the published warehouse, read-only."""
    show(o.client(project).sql(query).table, format)


def guidelines(
    benchmark: o.OneBenchmark = None,
    judge: o.OneJudge = None,
    format: o.OutputFormat = o.Format.table,
    project: o.ProjectFolder = None,
) -> None:
    """Test whether the last edit of the guidelines helped. It calls no model."""
    report = o.client(project).guidelines(benchmark=benchmark, judge=judge)
    for answer in answers(report.table.records) if format is o.Format.table else ():
        prose(answer)
    show_figures(report, format)
    if not report.table.rows:
        Terminal().say(NO_EDIT)

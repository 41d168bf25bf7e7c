"""Commands that answer a question: `compare`, `check` and `recommend`, the `sheet` for labels, and the `report`."""

import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from judgehouse.app.cli import options as o
from judgehouse.app.cli.terminal import Terminal, heading, say, show
from judgehouse.app.client import Client
from judgehouse.app.figures import number
from judgehouse.flows.messages.phrases import amount
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.writing import printable

if TYPE_CHECKING:
    from judgehouse.flows.query.results import Result
    from judgehouse.flows.recommendation import Advice


GATE_NOT_MET = 3


_WIDTH = 80
_MOST_ALONE = 8


def compare(
    system: Annotated[str, Argument(metavar="NEW", help="A system of the project; with --model, a file.")],
    other_system: Annotated[str, Argument(metavar="OLD", help="The one that it is up against.")],
    model: o.Model = None,
    url: o.Url = None,
    provider: o.Provider = None,
    api_key_env: o.ApiKeyEnv = None,
    benchmark: o.OneBenchmark = None,
    judge: o.OneJudge = None,
    method: Annotated[str, Option(metavar="NAME", help="Whose verdicts count: a head, pool or protocol.")] = "baer",
    fail_if_worse: Annotated[
        bool, Option("--fail-if-worse", help="Exit 3 if it is surely worse, or the verdicts are stale or too few.")
    ] = False,
    require_better: Annotated[bool, Option("--require-better", help="Exit 3 unless it is shown to be better.")] = False,
    require_no_worse: Annotated[
        float | None,
        Option(metavar="FRACTION", help="Exit 3 unless its true win rate is shown to exceed 0.5 less this."),
    ] = None,
    min_coverage: Annotated[
        float | None, Option(metavar="FRACTION", help="Exit 3 unless this share of items has a verdict.")
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="A row for each slice. One that is surely worse fails a gate.")
    ] = None,
    adjustment: Annotated[Literal["none", "style"], Option(help="Gate on the win rate at equal style.")] = "none",
    trust_judge: Annotated[
        bool, Option("--trust-judge", help="Allow neither for the judge's errors nor for its liking for length.")
    ] = False,
    worst: Annotated[int | None, Option(metavar="N", help="Show the surest losses, with their texts.")] = None,
    criterion: Annotated[
        str | None, Option(metavar="NAME", help="Compare on this criterion. With --model, also NAME=QUESTION.")
    ] = None,
    lower_is_better: o.LowerIsBetter = None,
    higher_is_better: o.HigherIsBetter = None,
    map: o.Map = None,
    encoding: o.Encoding = None,
    max_cost: o.MaxCost = None,
    format: Annotated[Literal["table", "csv", "json", "markdown"], Option(help="How to print the result.")] = "table",
    project: o.ProjectFolder = None,
) -> None:
    """Say whether the first system is better than the second, and where it is worse, with an exit code for CI."""
    options: dict[str, Any] = {"method": method, "by": by, "worst": worst, "criterion": criterion}
    options |= {"require_better": require_better, "require_no_worse": require_no_worse, "min_coverage": min_coverage}
    options |= {"fail_if_worse": fail_if_worse, "trust_judge": trust_judge, "adjustment": adjustment}
    options |= {"lower_is_better": lower_is_better, "higher_is_better": higher_is_better}
    on_files = o.reading(map, url=url, provider=provider, api_key_env=api_key_env, encoding=encoding, max_cost=max_cost)
    if model is not None:
        if benchmark or judge or project:
            raise InputError("--model goes with two files, and without --benchmark, --judge or --project.")
        options |= on_files
        return _conclude(
            Client.compare_files(system, other_system, model=model, reporter=Terminal(), **options), format
        )
    try:
        if any(on_files.values()):
            raise InputError(
                "--url, --provider, --api-key-env, --map, --encoding and --max-cost go with two files and --model NAME."
            )
        result = o.client(project).compare(system, other_system, benchmark=benchmark, judge=judge, **options)
    except InputError:
        # A system may be named after its file, so this is said only when all else has failed.
        if o.is_file(system) and o.is_file(other_system):
            raise InputError("To compare two files, name the judge or jury with --model NAME.") from None
        raise
    return _conclude(result, format)


def check(
    target: Annotated[
        str | None,
        Argument(metavar="[SYSTEM|FILE]", help="A system of the project; with --model, a file of responses."),
    ] = None,
    benchmark: o.OneBenchmark = None,
    require: Annotated[
        list[str] | None,
        Option(metavar="CRITERION=MARK", help="Exit 3 unless its pass rate or mean is surely better. Repeatable."),
    ] = None,
    lower_is_better: o.LowerIsBetter = None,
    higher_is_better: o.HigherIsBetter = None,
    judge: o.OneJudge = None,
    method: Annotated[str, Option(metavar="NAME", help="Whose values count: a head, pool or protocol.")] = "baer",
    min_coverage: Annotated[
        float | None, Option(metavar="FRACTION", help="Exit 3 unless this share of responses has a verdict.")
    ] = None,
    by: Annotated[
        str | None,
        Option(metavar="COLUMN", help="A row for each slice. One that is surely worse than a mark fails it."),
    ] = None,
    trust_judge: Annotated[
        bool, Option("--trust-judge", help="Allow neither for the judge's errors nor for its liking for length.")
    ] = False,
    worst: Annotated[
        int | None, Option(metavar="N", help="Show the worst responses, with the judge's reasons.")
    ] = None,
    format: Annotated[Literal["table", "csv", "json", "markdown"], Option(help="How to print the result.")] = "table",
    model: o.Model = None,
    criterion: Annotated[
        list[str] | None, Option(metavar="NAME[=QUESTION]", help="With --model: a ready one, or your own. Repeatable.")
    ] = None,
    url: o.Url = None,
    provider: o.Provider = None,
    api_key_env: o.ApiKeyEnv = None,
    system: Annotated[
        str | None, Option(metavar="NAME", help="With --model: which system, if FILE has several.")
    ] = None,
    map: o.Map = None,
    encoding: o.Encoding = None,
    max_cost: o.MaxCost = None,
    project: o.ProjectFolder = None,
) -> None:
    """Say how well one system's responses meet each criterion, with an exit code for CI."""
    options: dict[str, Any] = {"require": _marks(require or []), "method": method, "min_coverage": min_coverage}
    options |= {"trust_judge": trust_judge, "by": by, "worst": worst}
    options |= {"lower_is_better": lower_is_better, "higher_is_better": higher_is_better}
    on_file = o.reading(map, criterion=criterion, url=url, provider=provider, system=system, encoding=encoding)
    on_file |= {"api_key_env": api_key_env, "max_cost": max_cost}
    if model is not None:
        if not target or benchmark or judge or project:
            raise InputError("--model goes with a file of responses, and without --benchmark, --judge or --project.")
        return _conclude(Client.check_file(target, model=model, reporter=Terminal(), **options, **on_file), format)
    if any(on_file.values()) or o.is_file(target):
        raise InputError(
            "To check a file, name its judge with --model NAME. To check a system of a project, leave out "
            "--criterion, --url, --provider, --api-key-env, --system, --map, --encoding and --max-cost: "
            "its judgehouse.toml says all."
        )
    return _conclude(o.client(project).check(target, benchmark=benchmark, judge=judge, **options), format)


def _marks(texts: list[str]) -> dict[str, str]:
    marks = {name.strip(): mark for name, _, mark in (text.partition("=") for text in texts)}
    if len(marks) < len(texts):
        raise InputError("--require names a criterion twice. Give each one mark.")
    return marks


def _conclude(result: "Result", format: str) -> None:
    """Print the result, and exit 3 if a gate is not met."""
    if format in ("table", "markdown"):
        say(result.to_markdown() if format == "markdown" else str(result))
    else:
        show(result.table, o.Format(format))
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


def report(
    system: Annotated[str | None, Argument(metavar="[NEW]", help="By default, what was last asked about.")] = None,
    other_system: Annotated[str | None, Argument(metavar="[OLD]", help="The one that it is up against.")] = None,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="Where to write.")] = Path("report.html"),
    benchmark: o.OneBenchmark = None,
    judge: o.OneJudge = None,
    by: Annotated[str | None, Option(metavar="COLUMN", help="What to slice by. By default, category.")] = None,
    worst: Annotated[int, Option(metavar="N", help="Cases to quote in each part. With 0, no text is quoted.")] = 5,
    project: o.ProjectFolder = None,
) -> None:
    """Write the answers as one HTML file that opens offline, to pass on. It calls no model."""
    scope = {"benchmark": benchmark, "judge": judge, "by": by}
    Terminal().say(f"Wrote {o.client(project).report(system, other_system, output=output, worst=worst, **scope)}.")


def recommend(
    benchmark: Annotated[str | None, Option(metavar="NAME", help="A labelled one, if there are several.")] = None,
    criterion: Annotated[str | None, Option(metavar="NAME", help="Only this criterion of a rubric.")] = None,
    format: o.OutputFormat = o.Format.table,
    project: o.ProjectFolder = None,
) -> None:
    """Find the cheapest judge, jury or cascade that is about as good as the best. It calls no model."""
    recommendation = o.client(project).recommendation(benchmark=benchmark, criterion=criterion)
    if format is not o.Format.table:
        return show(recommendation.table, format)
    say(recommendation.answer)
    for advice in recommendation.advice:
        if len(recommendation.advice) > 1:
            heading(str(advice.criterion))
            _paragraphs([advice.answer])
        _paragraphs(advice.notes)
        if advice.options:
            _table(advice)
    if recommendation.notes:
        print()
        _paragraphs(recommendation.notes)
    if recommendation.settings:
        say(f"\n{recommendation.settings}")
    return None


def _paragraphs(sentences: Iterable[str]) -> None:
    for sentence in sentences:
        say(textwrap.fill(sentence, _WIDTH, break_on_hyphens=False))


def _table(advice: "Advice") -> None:
    """Of many judges alone, the best few are shown."""
    alone = sorted((row for row in advice.options if row.method == "alone"), key=lambda row: -(row.quality or -1))
    hidden = [row for row in alone[_MOST_ALONE:] if not row.recommended]
    lines: list[tuple[str, ...]] = [("", "option", "measured", advice.measure, "95% interval", advice.unit)]
    for row in (row for row in advice.options if row not in hidden):
        measured, quality, low, high = (
            number(value, advice.measure) for value in (row.measured, row.quality, row.ci_low, row.ci_high)
        )
        price = amount(getattr(row, advice.unit), advice.unit)
        interval = "-" if row.quality is None else f"{low} to {high}"
        lines.append(("*" if row.recommended else "", printable(row.name), measured, quality, interval, price))
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    room = min(widths[1], _WIDTH - 2 - sum(width + 2 for width in widths[2:]))
    print()
    for star, name, *figures in lines:
        first, *rest = textwrap.wrap(name, room, subsequent_indent="  ", break_on_hyphens=False) or [""]
        print(f"{star:1} {first:{room}}", *(f" {cell:>{w}}" for cell, w in zip(figures, widths[2:], strict=True)))
        for line in rest:
            print(f"  {line}")
    if hidden:
        say(f"  {len(hidden):,} more judges are in --format csv.")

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
from judgehouse.flows.messages.layouts import as_text
from judgehouse.flows.messages.phrases import amount, listed
from judgehouse.flows.question import names_code
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.writing import printable

if TYPE_CHECKING:
    from judgehouse.flows.query.results import Answer, Printable
    from judgehouse.flows.recommendation import Advice


GATE_NOT_MET = 3


_WIDTH = 80
_MOST_ALONE = 8


def compare(
    systems: Annotated[
        list[str],
        Argument(
            metavar="NEW... OLD",
            help="Each is set against the last: systems of the project; or with --model files, functions such as "
            "bot:answer, or commands such as 'command:node ask.js'.",
        ),
    ],
    model: o.Model = None,
    url: o.Url = None,
    provider: o.Provider = None,
    api_key_env: o.ApiKeyEnv = None,
    api: o.Api = None,
    benchmark: o.OneBenchmark = None,
    judge: o.OneJudge = None,
    method: Annotated[
        str, Option(metavar="NAME", help="Whose verdicts count, if not the judge's final ones.")
    ] = "baer",
    fail_if_worse: Annotated[
        bool,
        Option("--fail-if-worse", help="Exit 3 if it is significantly worse, or the verdicts are stale or too few."),
    ] = False,
    require_better: Annotated[bool, Option("--require-better", help="Exit 3 unless it is shown to be better.")] = False,
    require_no_worse: Annotated[
        float | None,
        Option(metavar="FRACTION", help="Exit 3 unless its true win rate is shown to be above 0.5 minus FRACTION."),
    ] = None,
    min_coverage: Annotated[
        float | None, Option(metavar="FRACTION", help="Exit 3 unless this share of items has a verdict.")
    ] = None,
    by: Annotated[
        str | None,
        Option(
            metavar="COLUMN", help="A row for each slice, day or week. One that is significantly worse fails a gate."
        ),
    ] = None,
    adjustment: Annotated[Literal["none", "style"], Option(help="Gate on the win rate at equal style.")] = "none",
    trust_judge: Annotated[
        bool, Option("--trust-judge", help="Allow neither for the judge's errors nor for its liking for length.")
    ] = False,
    worst: Annotated[int | None, Option(metavar="N", help="Show the clearest losses, with their texts.")] = None,
    criterion: Annotated[
        str | None, Option(metavar="NAME", help="Compare on this criterion. For files, as in `check`.")
    ] = None,
    column: Annotated[
        list[str] | None, Option(metavar="NAME", help="Each system's column, where one file has all. Repeatable.")
    ] = None,
    questions: o.Questions = None,
    concurrency: o.Concurrency = None,
    timeout: o.Timeout = None,
    fresh: o.Fresh = False,
    lower_is_better: o.LowerIsBetter = None,
    higher_is_better: o.HigherIsBetter = None,
    map: o.Map = None,
    encoding: o.Encoding = None,
    since: o.Since = None,
    until_decided: o.UntilDecided = False,
    batch: o.Batch = False,
    reasons: o.Reasons = False,
    max_cost: o.MaxCost = None,
    details: o.Details = False,
    format: o.AnswerFormat = "table",
    project: o.ProjectFolder = None,
) -> None:
    """Say whether a new system is better than the old one, and where it is worse, with an exit code for CI."""
    options: dict[str, Any] = {"method": method, "by": by, "worst": worst, "criterion": criterion}
    options |= {"require_better": require_better, "require_no_worse": require_no_worse, "min_coverage": min_coverage}
    options |= {"fail_if_worse": fail_if_worse, "trust_judge": trust_judge, "adjustment": adjustment}
    options |= {"lower_is_better": lower_is_better, "higher_is_better": higher_is_better}
    options |= {
        "since": since,
        "until_decided": until_decided,
        "batch": batch,
        "reasons": reasons,
        "max_cost": max_cost,
    }
    on_files = o.reading(map, url=url, provider=provider, api=api, api_key_env=api_key_env, encoding=encoding)
    on_files |= {
        "column": column,
        "questions": questions,
        "concurrency": concurrency,
        "timeout": timeout,
        "fresh": fresh,
    }
    are_files, in_project = all(o.is_file_or_code(name) for name in systems), benchmark or judge or project
    if model is not None or (are_files and not in_project and _may_be_computed(criterion)):
        if in_project:
            raise InputError("--model goes with files, and without --benchmark, --judge or --project.")
        options |= on_files | {"model": model, "reporter": Terminal()}
        return _conclude(Client.compare_files(*systems, **options), format, details)
    try:
        if any(on_files.values()):
            raise InputError(f"{_flags(on_files)} with files and --model NAME.")
        if len(systems) < 2:
            raise InputError("Name the new system and then the old one.")
        result = o.client(project).compare(*systems, benchmark=benchmark, judge=judge, **options)
    except InputError:
        # A system may be named after its file, so this is said only when all else has failed.
        if are_files:
            raise InputError("To compare files or functions, name the judge or jury with --model NAME.") from None
        raise
    return _conclude(result, format, details)


def check(
    target: Annotated[
        str | None,
        Argument(
            metavar="[SYSTEM|FILE]",
            help="A system of the project; or with --criterion a file of responses, a function such as bot:answer, or "
            "a command such as 'command:node ask.js'.",
        ),
    ] = None,
    benchmark: o.OneBenchmark = None,
    require: Annotated[
        list[str] | None,
        Option(
            metavar="CRITERION=VALUE",
            help="Exit 3 unless its pass rate or mean significantly beats VALUE, or with =all, all pass. Repeatable.",
        ),
    ] = None,
    lower_is_better: o.LowerIsBetter = None,
    higher_is_better: o.HigherIsBetter = None,
    judge: o.OneJudge = None,
    method: Annotated[str, Option(metavar="NAME", help="Whose values count, if not the judge's final ones.")] = "baer",
    min_coverage: Annotated[
        float | None, Option(metavar="FRACTION", help="Exit 3 unless this share of responses has a verdict.")
    ] = None,
    by: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="A row for each slice, day or week. One that is significantly short of a requirement fails it.",
        ),
    ] = None,
    trust_judge: Annotated[
        bool, Option("--trust-judge", help="Allow neither for the judge's errors nor for its liking for length.")
    ] = False,
    worst: Annotated[
        int | None, Option(metavar="N", help="Show the worst responses, with the judge's reasons.")
    ] = None,
    details: o.Details = False,
    format: o.AnswerFormat = "table",
    model: o.Model = None,
    criterion: Annotated[
        list[str] | None,
        Option(
            metavar="NAME[=QUESTION]",
            help="A ready one or your own, for --model. These need none: valid_json[=SCHEMA], max_words=N, "
            "matches=PATTERN, not_matches=PATTERN, function=FILE.py:NAME, 'COLUMN<=N', 'COLUMN>=N'. Repeatable.",
        ),
    ] = None,
    column: Annotated[str | None, Option(metavar="NAME", help="The column of FILE that has the responses.")] = None,
    questions: o.Questions = None,
    concurrency: o.Concurrency = None,
    timeout: o.Timeout = None,
    fresh: o.Fresh = False,
    url: o.Url = None,
    provider: o.Provider = None,
    api_key_env: o.ApiKeyEnv = None,
    api: o.Api = None,
    system: Annotated[str | None, Option(metavar="NAME", help="Which system, if FILE has several.")] = None,
    map: o.Map = None,
    encoding: o.Encoding = None,
    since: o.Since = None,
    until_decided: o.UntilDecided = False,
    batch: o.Batch = False,
    reasons: o.Reasons = False,
    max_cost: o.MaxCost = None,
    project: o.ProjectFolder = None,
) -> None:
    """Say how well one system's responses meet each criterion, with an exit code for CI."""
    options: dict[str, Any] = {"require": _marks(require or []), "method": method, "min_coverage": min_coverage}
    options |= {"trust_judge": trust_judge, "by": by, "worst": worst}
    options |= {"lower_is_better": lower_is_better, "higher_is_better": higher_is_better}
    options |= {
        "since": since,
        "until_decided": until_decided,
        "batch": batch,
        "reasons": reasons,
        "max_cost": max_cost,
    }
    on_file = o.reading(map, criterion=criterion, url=url, provider=provider, api=api, system=system, encoding=encoding)
    on_file |= {"api_key_env": api_key_env}
    on_file |= {
        "column": column,
        "questions": questions,
        "concurrency": concurrency,
        "timeout": timeout,
        "fresh": fresh,
    }
    if model is not None or (criterion and target and (o.is_file_or_code(target) or Path(target).suffix)):
        if not target or benchmark or judge or project:
            raise InputError(
                f"{'--criterion' if model is None else '--model'} goes with a file of responses, and without "
                "--benchmark, --judge or --project."
            )
        return _conclude(
            Client.check_file(target, model=model, reporter=Terminal(), **options, **on_file), format, details
        )
    if any(on_file.values()) or (o.is_file_or_code(target) and not names_code(target or "")):
        stray = f" {_flags(on_file)} with a file or a function." if any(on_file.values()) else ""
        raise InputError(
            "To check a file or a function, say on what with --criterion, and name any judge with --model NAME. "
            f"For a system of a project, its judgehouse.toml says all.{stray}"
        )
    return _conclude(o.client(project).check(target, benchmark=benchmark, judge=judge, **options), format, details)


def _may_be_computed(criterion: str | None) -> bool:
    """Whether it says more than the name of a project's criterion would."""
    return bool(criterion and ("=" in criterion or criterion.endswith("valid_json")))


def _flags(given: dict[str, Any]) -> str:
    """Start a sentence on those that were given."""
    flags = [f"--{name.replace('_', '-')}" for name, value in given.items() if value]
    return f"{listed(flags)} {'go' if flags[1:] else 'goes'}"


def _marks(texts: list[str]) -> dict[str, str]:
    marks = {name.strip(): mark for name, _, mark in (text.partition("=") for text in texts)}
    if len(marks) < len(texts):
        raise InputError("--require names a criterion twice. Give each one threshold.")
    return marks


def _conclude(result: "Answer", format: str, details: bool) -> None:
    """Print the result, and exit 3 if a gate is not met."""
    if format == "junit":
        say(result.to_junit())
    elif format == "table" and details:
        say(as_text(result.page.unfolded()))
    else:
        show_result(result, format)
    if result.passed is False:
        raise typer.Exit(GATE_NOT_MET)


def show_result(result: "Printable", format: str) -> None:
    if written := {"table": result.__str__, "markdown": result.to_markdown}.get(format):
        say(written())
    else:
        show(result.table, o.Format(format))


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
    like: Annotated[
        str | None, Option(metavar="JUDGE", help="Need no labels: judge a sample, and find a jury that agrees with it.")
    ] = None,
    sample: Annotated[int | None, Option(metavar="N", help="With --like: the items to judge, if not 300.")] = None,
    max_cost: Annotated[
        float | None, Option(metavar="AMOUNT", help="With --like: stop before spending more. Else twice the estimate.")
    ] = None,
    adopt: Annotated[bool, Option("--adopt", help="Add the recommended jury to the settings, and build.")] = False,
    format: o.OutputFormat = o.Format.table,
    project: o.ProjectFolder = None,
) -> None:
    """Find the cheapest judge, jury or cascade that is about as good as the best. Only --like calls a model."""
    recommendation = o.client(project).recommendation(
        benchmark=benchmark, criterion=criterion, like=like, sample=sample, max_cost=max_cost, adopt=adopt
    )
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
    if any(row.measured != row.quality for row in advice.options):
        _paragraphs([f"`measured` is on the items that it was chosen by. `{advice.measure}` is expected on new ones."])
    if hidden:
        say(f"  {len(hidden):,} more judges are in --format csv.")

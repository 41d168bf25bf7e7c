"""`check`: one system against marks on a rubric."""

from typing import Annotated, Any, Literal

from typer import Argument, Option

from judgehouse.app.cli import options as o
from judgehouse.app.cli.compare import conclude
from judgehouse.app.cli.terminal import Terminal
from judgehouse.app.client import Client
from judgehouse.ingest.errors import InputError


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
        return conclude(Client.check_file(target, model=model, reporter=Terminal(), **options, **on_file), format)
    if any(on_file.values()) or o.is_file(target):
        raise InputError(
            "To check a file, name its judge with --model NAME. To check a system of a project, leave out "
            "--criterion, --url, --provider, --api-key-env, --system, --map, --encoding and --max-cost: "
            "its judgehouse.toml says all."
        )
    return conclude(o.client(project).check(target, benchmark=benchmark, judge=judge, **options), format)


def _marks(texts: list[str]) -> dict[str, str]:
    marks = {name.strip(): mark for name, _, mark in (text.partition("=") for text in texts)}
    if len(marks) < len(texts):
        raise InputError("--require names a criterion twice. Give each one mark.")
    return marks

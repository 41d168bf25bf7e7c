"""Options that several commands share."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from judgehouse.app.cli.terminal import Format as Format
from judgehouse.app.cli.terminal import Terminal
from judgehouse.app.client import Client
from judgehouse.flows.question import names_code
from judgehouse.ingest.errors import InputError

ProjectFolder = Annotated[
    Path | None,
    Option("--project", envvar="JUDGEHOUSE_PROJECT", metavar="DIR", help="The project, if not the one around here."),
]
OutputFormat = Annotated[Format, Option("--format", help="How to print the result.")]
Benchmark = Annotated[str, Option("--benchmark", metavar="NAME", help="The benchmark's name.")]
OneBenchmark = Annotated[str | None, Option("--benchmark", metavar="NAME", help="Only this benchmark.")]
OneJudge = Annotated[str | None, Option("--judge", metavar="NAME", help="Only this judge or panel.")]
Benchmarks = Annotated[list[str] | None, Option("--benchmark", metavar="NAME", help="Only this one. Repeatable.")]
Judges = Annotated[list[str] | None, Option("--judge", metavar="NAME", help="Only this judge or panel. Repeatable.")]
Limit = Annotated[int | None, Option(min=1, metavar="N", help="Only the first N items of each benchmark.")]
Output = Annotated[Path, Option("--output", "-o", metavar="FILE", help="Where to write; its ending is the format.")]

Map = Annotated[
    list[str] | None,
    Option("--map", metavar="FIELD=COLUMN", help="Which column holds a field. Several for label are annotators."),
]
Labels = Annotated[list[str] | None, Option("--label", metavar="SPELLING=MEANING", help="What a label means: 0=a.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="Of text files, if not UTF-8: cp1252, utf-16.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="Which sheet of a workbook to read.")]
Split = Annotated[str | None, Option(metavar="NAME", help="Which split of an hf: data set to read.")]
SkipBadRows = Annotated[bool, Option("--skip-bad-rows", help="Take the good rows, and count the others.")]
Baseline = Annotated[str | None, Option(metavar="SYSTEM", help='Pair outputs against it; "" for all against all.')]

LowerIsBetter = Annotated[
    list[str] | None, Option(metavar="NAME", help="On this criterion, No or a low grade is the good end. Repeatable.")
]
HigherIsBetter = Annotated[
    list[str] | None, Option(metavar="NAME", help="On this criterion, Yes or a high grade is the good end. Repeatable.")
]

Model = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="Judge files with this model, or with a function such as judges.py:score. .judgehouse keeps its calls.",
    ),
]
Url = Annotated[str | None, Option("--url", metavar="URL", help="With --model: the server that has it.")]
Provider = Annotated[str | None, Option(metavar="NAME", help="With --model: the provider that has it.")]
Api = Annotated[
    str | None, Option(metavar="NAME", help="With --model: the server's interface, if not chat: decisions or classify.")
]
ApiKeyEnv = Annotated[
    str | None, Option(metavar="NAME", help="With --model: the environment variable that holds the server's key.")
]
MaxCost = Annotated[float | None, Option(metavar="AMOUNT", help="Where it calls a model: stop before spending more.")]
Since = Annotated[str | None, Option(metavar="WHEN", help="Only the items since then: 24h, 7d, 4w or a date.")]
UntilDecided = Annotated[
    bool, Option("--until-decided", help="Judge prompts in a random order, and stop once the gate's outcome is clear.")
]
Batch = Annotated[
    bool, Option("--batch", help="Judge in the provider's batches, at half the price, and wait for them.")
]
Reasons = Annotated[
    bool, Option("--reasons", help="Show the worst cases, and ask the judge why where it has not said.")
]
Fresh = Annotated[bool, Option("--fresh", help="Ask your systems again, even where their answers are stored.")]
Questions = Annotated[
    list[str] | None, Option(metavar="FILE", help="What a function or a command is to answer. Repeatable.")
]
Details = Annotated[bool, Option("--details", help="Also print the figures behind the answer.")]
Concurrency = Annotated[int | None, Option(min=1, metavar="N", help="How many rows it gets at once, if not 4.")]
Timeout = Annotated[float | None, Option(metavar="SECONDS", help="How long it may take for one, if not 120.")]
AnswerFormat = Annotated[
    Literal["table", "csv", "json", "markdown", "junit"], Option("--format", help="How to print the result.")
]


def client(project: Path | None) -> Client:
    return Client(project, Terminal())


def is_file_or_code(name: str | None) -> bool:
    return bool(name and (names_code(name) or (Path(name).suffix and os.path.isfile(name))))  # noqa: PTH113


def reading(maps: list[str] | None, **given: Any) -> dict[str, Any]:
    """Return flags as the library's keyword arguments, which take dicts for --map and --label."""
    labels = {"label": dict(_assignments("--label", given["label"]))} if "label" in given else {}
    columns: dict[str, list[str]] = {}
    for field, column in _assignments("--map", maps):
        columns.setdefault(field, []).append(column)
    return given | labels | {"map": {field: named if named[1:] else named[0] for field, named in columns.items()}}


def _assignments(flag: str, texts: list[str] | None) -> list[tuple[str, str]]:
    pairs = []
    for text in texts or []:
        left, equals, right = text.partition("=")
        if not left.strip() or not (right.strip() or (equals and flag == "--map")):
            raise InputError(
                f"{flag} {text}: write it with an equals sign, as in --map prompt=Question or --label 0=a."
            )
        pairs.append((left.strip(), right.strip()))
    return pairs

"""`pick`."""

from typing import Annotated, Literal

from typer import Argument, Option

from judgehouse.app.cli import options as o
from judgehouse.app.cli.printing import say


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

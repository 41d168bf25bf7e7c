"""`recommend`."""

import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

from typer import Option

from judgehouse.app.cli import options as o
from judgehouse.app.cli.printing import heading, say, show
from judgehouse.app.figures import number
from judgehouse.flows.messages.phrases import amount
from judgehouse.ingest.writing import printable

if TYPE_CHECKING:
    from judgehouse.flows.recommendation import Advice

_WIDTH = 80
_MOST_ALONE = 8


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

"""Where a chart's figures lie, in percent of its axis, and how they are written."""

from datetime import date
from math import ceil, floor

from judgehouse.app.figures import number
from judgehouse.flows.messages.report import Chart


def ends(chart: Chart) -> tuple[float, float]:
    """Those of the scale. A trend closes in on its figures, by fifths of that, so that a drop can be seen."""
    low, high = chart.scale or (0, 1)
    seen = [end for own in chart.points for end in (own.value, own.low, own.high) if end is not None]
    if not (chart.is_trend and seen):
        return low, high
    seen += [chart.mark[0]] if chart.mark else []
    step = (high - low) / 5
    first = min(max(floor((min(seen) - low) / step), 0), 4)
    return low + first * step, low + min(max(ceil((max(seen) - low) / step), first + 1), 5) * step


def place(chart: Chart, value: float) -> float:
    low, high = ends(chart)
    return round(100 * min(max((value - low) / (high - low), 0), 1), 2)


def ticks(chart: Chart) -> list[tuple[float, str]]:
    low, high = ends(chart)
    values = [low + (high - low) * step / 4 for step in range(5)]
    return [(place(chart, value), f"{value:.3g}" if chart.scale else f"{value:.0%}") for value in values]


def written(chart: Chart, value: float | None) -> str:
    return f"{value:.2f}" if chart.scale and value is not None else number(value, "accuracy")


def moments(chart: Chart) -> list[float]:
    """Answers are evenly spread, whatever time lies between them. Days are not, so that a gap shows."""
    steps = [date.fromisoformat(own.label).toordinal() if chart.is_dated else at for at, own in enumerate(chart.points)]
    return [round(100 * (step - steps[0] + 0.5) / (steps[-1] - steps[0] + 1), 2) for step in steps]

"""Rows of several tables, as the points of a chart."""

from collections.abc import Mapping, Sequence
from typing import Any

from judgehouse.flows.messages.report import MANY_SLICES
from judgehouse.flows.query.dossier import Chart, Point, Tone

Row = Mapping[str, Any]

MOST_POINTS = 30
_GATES: dict[bool | None, tuple[str, Tone]] = {None: ("", "plain"), True: ("met", "good"), False: ("NOT met", "bad")}


def point(label: str, row: Row, figure: str, note: str = "", tone: Tone = "plain") -> Point:
    ends = figure if f"{figure}_low" in row else "ci"
    return Point(label, row[figure], row[f"{ends}_low"], row[f"{ends}_high"], row["n"], note, tone)


def capped(chart: Chart) -> list[Chart]:
    """Return the chart with its first points, or none if there is nothing to set side by side."""
    if (count := len(chart.points)) > MOST_POINTS:
        note = f"{chart.note} These are the first {MOST_POINTS} of {count:,}.".strip()
        return [chart._replace(points=chart.points[:MOST_POINTS], note=note)]
    return [chart] if count > 1 else []


def slices(blank: Chart, rows: Sequence[Row], figure: str) -> list[Chart]:
    """Of a comparison's or a check's slices, which come with the worst first."""
    points = []
    for row in rows:
        is_bad, is_thin = row["finding"] in ("worse", "below", "above"), (row["finding"] or "").startswith("too")
        note = f"surely {row['finding']}" if is_bad else row["finding"] if is_thin else ""
        points.append(point(row["slice"], row, figure, note, "bad" if is_bad else "plain"))
    return capped(blank._replace(points=points, note=MANY_SLICES))


def trend(blank: Chart, rows: Sequence[Row]) -> list[Chart]:
    """The rows are those of `flows.query.trend`."""
    points = []
    for row in rows[-2 * MOST_POINTS :]:
        gate, tone = _GATES[row["passed"]]
        notes = [f"gate {gate}"] * bool(gate) + ["at equal style"] * (row["adjustment"] == "style")
        when = f"{row['at']:%Y-%m-%d %H:%M}"
        points.append(Point(when, row["value"], row["low"], row["high"], row["n"], ", ".join(notes), tone))
    return [blank._replace(points=points, is_trend=True)] if points else []

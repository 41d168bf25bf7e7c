"""The dashboard's charts. Their colours read well on both a light and a dark page."""

import math
import textwrap
import zlib
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

import altair as alt
import pandas as pd
import streamlit as st

from judgehouse.app.dashboard.warehouse import Record
from judgehouse.app.figures import is_share

BLUE, GREY = "#3b82d6", "#8b939e"
ORANGE, GREEN, PURPLE, RED = "#e08a2c", "#2fa37a", "#9a6fd0", "#e0524a"
KINDS = {"head": BLUE, "pool": GREEN, "protocol": PURPLE, "baseline": ORANGE, "bound": GREY}

_IS_NARROW = "containerSize()[0] < 420"
_LEGEND = alt.Legend(
    orient="top",
    title=None,
    labelLimit=alt.expr(f"{_IS_NARROW} ? 240 : 420"),
    columns=alt.expr(f"{_IS_NARROW} ? 1 : 0"),
    symbolOpacity=1,
)
# A name that is too long loses its middle, as names that are alike mostly differ at their ends.
_WHOLE_NAMES: dict[str, Any] = {
    "labelExpr": f"truncate(datum.label, {_IS_NARROW} ? 24 : 72, 'center')",
    "labelLimit": 0,
    "maxExtent": 520,
    "labelOverlap": False,
    "labelFlush": False,
}

_INTERVAL: dict[str, Any] = {"opacity": 0.8, "strokeWidth": 2}

_ROW_PIXELS = 24
_MOST_COLUMNS = 18
_TITLE_CHARACTERS = 32
_CHARACTERS_ACROSS = 120


def intervals(
    records: Sequence[Record],
    name: str,
    value: str,
    colour: str | None = None,
    colours: dict[str, str] | None = None,
    reference: float | None = None,
    title: str | None = None,
    span: tuple[float, float] | None = None,
) -> None:
    """A dot with its interval for each record, in order. `reference` draws a line, and `span` fixes the axis."""
    ends = _ends_of(records, value)
    base = _base_of(records).encode(y=_named_rows(name, records), color=_colour_by(colour, colours, records))
    x: dict[str, Any] = {
        "title": _lines(title or value.replace("_", " ")),
        "scale": alt.Scale(domain=span, clamp=True) if span else alt.Scale(zero=False),
        "axis": _axis_of(value),
    }
    layers = [
        base.mark_rule(strokeWidth=2).encode(x=alt.X(f"{ends[0]}:Q", **x), x2=f"{ends[1]}:Q"),
        base.mark_circle(size=90, opacity=1).encode(x=alt.X(f"{value}:Q", **x)),
    ]
    _show(alt.layer(*layers, *([] if reference is None else [_rule(x=reference)])), alt.Step(_ROW_PIXELS))


def bars(
    records: Sequence[Record],
    name: str,
    value: str,
    colour: str | None,
    colours: dict[str, str] | None = None,
    title: str | None = None,
) -> None:
    x = alt.X(f"{value}:Q", title=_lines(title or value.replace("_", " ")), axis=_axis_of(value))
    chart = (
        _base_of(records)
        .mark_bar()
        .encode(x=x, y=_named_rows(name, records), color=_colour_by(colour, colours, records))
    )
    _show(chart, alt.Step(_ROW_PIXELS))


def heat_map(
    records: Sequence[Record],
    row: str,
    column: str,
    value: str,
    centre: float,
    half_width: float,
    across: Sequence[str] = (),
) -> None:
    """Blue above the centre and orange below. A record may bring its own `text`. Many columns make several maps.

    A map keeps a width at which it can be read, and on a narrow screen it scrolls.
    """
    records = [{"text": f"{100 * record[value]:{'+' if centre == 0 else ''}.1f}"} | record for record in records]
    present = dict.fromkeys(record[column] for record in records)
    across = [name for name in across if name in present] or list(present)
    shades = alt.Scale(
        domain=[centre - half_width, centre, centre + half_width],
        range=["#f0a95c", "#f3f3f3", "#6aa5e8"],
        clamp=True,
        interpolate="rgb",
    )
    size = math.ceil(len(across) / math.ceil(len(across) / _MOST_COLUMNS))
    for names in (across[start : start + size] for start in range(0, len(across), size)):
        part = [record for record in records if record[column] in names]
        is_tight = len(names) * max(map(len, names)) > _CHARACTERS_ACROSS
        axis = alt.Axis(orient="top", labelAngle=-35 if is_tight else 0, **_WHOLE_NAMES)
        x = alt.X(f"{column}:N", scale=alt.Scale(domain=names), title=column.replace("_", " "), axis=axis)
        base = _base_of(part).encode(x=x, y=_named_rows(row, part, has_title=True))
        width = "narrow" if len(names) <= 3 else "medium" if len(names) <= 8 else "wide"
        shade = alt.Color(f"{value}:Q", scale=shades, legend=None)
        cells = base.mark_rect(stroke=GREY, strokeWidth=0.3).encode(color=shade)
        with st.container(key=f"{width}-map-{zlib.crc32(repr([value, names]).encode())}"):
            _show(cells + base.mark_text(color="#14181f", fontSize=12).encode(text="text:N"), alt.Step(28))


def curves(
    records: Sequence[Record],
    x: str,
    y: str,
    colour: str | None,
    diagonal: bool = False,
    shape: str | None = None,
    reference: Mapping[str, float] | None = None,
) -> None:
    """Points joined in the order of x, with intervals. `shape` sets some apart. `reference` draws a line."""
    is_time, (low, high) = x.endswith("_at"), _ends_of(records, y)
    across = (
        alt.X(f"{x}:T", title="UTC", axis=_time_axis(records, x), scale=alt.Scale(type="utc", padding=20))
        if is_time
        else alt.X(f"{x}:Q", title=x.replace("_", " "), axis=_axis_of(x), scale=alt.Scale(zero=False))
    )
    up: dict[str, Any] = {"title": y.replace("_", " "), "axis": _axis_of(y), "scale": alt.Scale(zero=False)}
    base = _base_of(records).encode(x=across, y=alt.Y(f"{y}:Q", **up), color=_colour_by(colour, None, records))
    marks = (
        {"shape": alt.Shape(f"{shape}:N", scale=alt.Scale(range=["diamond", "circle"]), legend=None)} if shape else {}
    )
    layers = [
        base.mark_rule(**_INTERVAL).encode(y=alt.Y(f"{low}:Q", **up), y2=f"{high}:Q"),
        base.mark_line(),
        base.mark_point(filled=True, size=130, opacity=1).encode(**marks),
    ]
    if diagonal:
        line = alt.Chart(pd.DataFrame({x: [0.5, 1], y: [0.5, 1]})).mark_line(color=GREY, strokeDash=[4, 4])
        layers.insert(0, line.encode(x=across, y=alt.Y(f"{y}:Q", **up)))
    _show(alt.layer(*layers, *([_rule(**reference)] if reference else [])), 340)


def periods(records: Sequence[Record], x: str, y: str, flag: str, reference: float | None) -> None:
    """A dot with its interval for each day or week. Those with a `flag` are red, and carry its word."""
    low, high = _ends_of(records, y)
    days = alt.Axis(format="%b %d", tickCount=6, tickMinStep=86_400_000, labelOverlap=True)
    across = alt.X(f"{x}:T", title=None, axis=days, scale=alt.Scale(type="utc", padding=20))
    up: dict[str, Any] = {"title": y.replace("_", " "), "axis": _axis_of(y), "scale": alt.Scale(zero=False, padding=10)}
    base = _base_of(records).encode(x=across, y=alt.Y(f"{y}:Q", **up))
    colour = alt.when(alt.datum[flag] == flag).then(alt.value(RED)).otherwise(alt.value(BLUE))
    layers = [
        base.mark_line(color=BLUE),
        base.mark_rule(**_INTERVAL).encode(y=alt.Y(f"{low}:Q", **up), y2=f"{high}:Q", color=colour),
        base.mark_circle(size=110, opacity=1).encode(color=colour),
        base.transform_filter(alt.datum[flag] == flag)
        .mark_text(align="left", dx=9, color=RED)
        .encode(text=f"{flag}:N"),
    ]
    _show(alt.layer(*layers, *([] if reference is None else [_rule(y=reference)])), 300)


def scatter(
    records: Sequence[Record],
    x: str,
    y: str,
    colour: str,
    colours: dict[str, str],
    span: tuple[float, float],
    titles: tuple[str, str],
) -> None:
    """Points on two axes of one span, with the diagonal. Each colour stands a little aside, so that none is hidden."""
    scale, axis = alt.Scale(domain=span, padding=20), alt.Axis(format="~r", tickCount=5)
    axes: dict[str, Any] = {
        "x": alt.X(f"{x}:Q", title=titles[0], scale=scale, axis=axis),
        "y": alt.Y(f"{y}:Q", title=titles[1], scale=scale, axis=axis),
    }
    line = alt.Chart(pd.DataFrame({x: span, y: span})).mark_line(color=GREY, strokeDash=[4, 4]).encode(**axes)
    base = _base_of(records).encode(color=_colour_by(colour, colours, records), **axes)
    points = [
        base.transform_filter(alt.datum[colour] == name).mark_circle(size=45, opacity=0.5, xOffset=8 * place - 4)
        for place, name in enumerate(colours)
    ]
    _show(alt.layer(line, *points), 340)


def named_points(records: Sequence[Record], name: str, x: str, y: str, size: str | None) -> None:
    """A dot for each record, with its name and its interval. A record with no `size` gets the smallest dot."""
    low, high = _ends_of(records, y)
    across = alt.X(f"{x}:Q", title=x.replace("_", " "), axis=_axis_of(x), scale=alt.Scale(padding=40))
    up: dict[str, Any] = {"title": y.replace("_", " "), "axis": _axis_of(y), "scale": alt.Scale(zero=False, padding=15)}
    base = _base_of(records).encode(x=across, y=alt.Y(f"{y}:Q", **up))
    dots = base.mark_circle(size=90, opacity=0.8, color=BLUE, invalid="show")
    if size:
        legend = alt.Legend(orient="top", format="~r", tickCount=3, symbolFillColor=BLUE)
        dots = dots.encode(size=alt.Size(f"{size}:Q", scale=alt.Scale(range=[40, 700]), legend=legend))
    layers = [
        base.mark_rule(color=BLUE, **_INTERVAL).encode(y=alt.Y(f"{low}:Q", **up), y2=f"{high}:Q"),
        dots,
        base.mark_text(align="left", dx=16, color=GREY, fontSize=12).encode(text=f"{name}:N"),
    ]
    _show(alt.layer(*layers), 340)


def choice(records: Sequence[Record], x: str, y: str, title: str) -> None:
    """Quality against price, with the `choice` marked. Prices span many powers of ten, and may be 0."""
    low, high = _ends_of(records, y)
    paid = [record[x] for record in records if record[x]] or [1]
    ticks = [
        10.0**power for power in range(-6, 9) if max(min(paid), max(paid) / 1000) / 3 < 10.0**power < 3 * max(paid)
    ]
    scale = alt.Scale(type="symlog", constant=ticks[0] if ticks else 1, domain=[0, 1.5 * max(paid)])
    across = alt.X(f"{x}:Q", title=title, scale=scale, axis=alt.Axis(format=",~r", values=[0, *ticks], grid=True))
    up: dict[str, Any] = {"title": y, "axis": _axis_of(y), "scale": alt.Scale(zero=False)}
    colour = _colour_by("choice", {"recommended": BLUE, "other": GREY}, records).legend(None)
    base = _base_of(records).encode(x=across, y=alt.Y(f"{y}:Q", **up), color=colour)
    size = alt.when(alt.datum.choice == "recommended").then(alt.value(200)).otherwise(alt.value(60))
    layers = [
        base.mark_rule(**_INTERVAL).encode(y=alt.Y(f"{low}:Q", **up), y2=f"{high}:Q"),
        base.mark_circle(opacity=1).encode(size=size),
        base.mark_text(align="right", dx=-8, dy=-12, fontSize=12).encode(text="caption:N"),
    ]
    _show(alt.layer(*layers), 220)


def _base_of(records: Sequence[Record]) -> alt.Chart:
    frame = pd.DataFrame(records)
    tips = [
        alt.Tooltip(name, title=name.replace("_", " "), format=".1%" if is_share(name) else ",.4~r")
        if frame[name].dtype.kind == "f"
        else alt.Tooltip(name, title=name.replace("_", " "))
        for name in frame.columns
        if name not in ("link", "text")
    ]
    chart = alt.Chart(frame).encode(tooltip=tips)
    return chart.encode(href="link:N") if "link" in frame else chart


def _named_rows(field: str, records: Sequence[Record], has_title: bool = False) -> alt.Y:
    """The order is spelled out: a chart that is given new rows would else keep that of its old ones."""
    order = alt.Scale(domain=list(dict.fromkeys(record[field] for record in records)))
    # Upright and above the names, a title needs no more height than one row has.
    title: dict[str, Any] = {"titleAngle": 0, "titleAlign": "right", "titleX": -8, "titleY": -6} if has_title else {}
    return alt.Y(f"{field}:N", scale=order, title=field if has_title else None, axis=alt.Axis(**_WHOLE_NAMES, **title))


def _lines(title: str) -> list[str]:
    """An axis cuts off a title that is longer than itself."""
    return textwrap.wrap(title, _TITLE_CHARACTERS)


def _colour_by(field: str | None, colours: dict[str, str] | None, records: Sequence[Record]) -> Any:
    if not field:
        return alt.value(BLUE)
    present = {name: colour for name, colour in (colours or {}).items() if any(r[field] == name for r in records)}
    scale = alt.Scale(domain=list(present), range=list(present.values())) if colours else alt.Scale(scheme="tableau10")
    return alt.Color(f"{field}:N", scale=scale, legend=_LEGEND)


def _axis_of(field: str) -> alt.Axis:
    return alt.Axis(format="%" if is_share(field) else "~r", tickCount=6, grid=True, labelSeparation=6)


def _time_axis(records: Sequence[Record], field: str) -> alt.Axis:
    times = [record[field] for record in records]
    is_brief = timedelta() < max(times) - min(times) < timedelta(minutes=10)
    form = "%H:%M:%S" if is_brief else "%b %d, %H:%M"
    return alt.Axis(format=form, tickCount=6, labelOverlap="greedy", labelSeparation=12)


def _ends_of(records: Sequence[Record], value: str) -> tuple[str, str]:
    return (f"{value}_low", f"{value}_high") if f"{value}_low" in records[0] else ("ci_low", "ci_high")


def _rule(**position: float) -> alt.Chart:
    ((channel, at),) = position.items()
    return (
        alt.Chart(pd.DataFrame({"_": [0]})).mark_rule(color=GREY, strokeDash=[4, 4]).encode(**{channel: alt.datum(at)})
    )


def _show(chart: Any, height: Any) -> None:
    st.altair_chart(
        chart.properties(height=height, padding={"left": 6, "right": 12, "top": 4, "bottom": 16}), width="stretch"
    )

"""What the pages show of a comparison and of a check alike."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from judgehouse.app.client import Client
from judgehouse.app.dashboard import charts, links, parts
from judgehouse.app.dashboard.warehouse import CLIENT, Record, kept
from judgehouse.flows.messages.report import left_out
from judgehouse.flows.query.trend import check_trend, comparison_trend, last_gate, last_with_unanswered

WORST = 5


def preview(subject: Record, by: str | None = None) -> Any:
    """Return the `Comparison` or the `Check` on this build."""
    names = {name: subject[name] for name in ("benchmark", "judge")} | {"by": by, "worst": WORST}
    if against := subject.get("against"):
        names["criterion"] = subject.get("criterion")
    return kept(Client.preview, subject["system"], against, **names)


def past(subject: Record) -> list[Record]:
    """Return what the command found each time, the latest first."""
    row = {"method": "baer", "other_system": subject.get("against"), "criterion": None} | subject
    return CLIENT.get().read(comparison_trend if row["other_system"] else check_trend, row)[::-1]


def gate(history: Sequence[Record], is_brief: bool = False) -> None:
    if last := last_gate(history):
        said = f"The last gate was {'met' if last['passed'] else 'NOT met'}, {last['at']:%Y-%m-%d %H:%M} UTC"
        line = st.container(horizontal=True, vertical_alignment="center")
        line.badge(said, color="green" if last["passed"] else "red")
        if not (is_brief and last["passed"]):
            line.text(last["reason"])


def unanswered(history: Sequence[Record], items: int) -> None:
    if last := last_with_unanswered(history, items):
        st.warning(left_out(last, items))


def details(lines: Sequence[str]) -> None:
    parts.notes(["\n".join(lines)])


def slices(found: Sequence[Record], by: str | None, scope: Record, value: str, **axis: Any) -> None:
    if not found or not by:
        return
    linked = [row | {"link": links.to_items(scope | links.of_slice(by, row["slice"]))} for row in found]
    parts.section(
        "Slices",
        "The worst come first. Where every item has a label, the labels count. A test needs ten prompts.",
    )
    chart, figures = parts.side_by_side((row["slice"] for row in linked), [1, 2])
    with chart:
        charts.intervals(linked, "slice", value, **axis)
    with figures:
        parts.table(linked)


def case(title: str, prompt: str, texts: Mapping[str, str | None], scope: Record) -> None:
    with st.container(border=True, gap="xsmall"):
        line = st.container(horizontal=True, horizontal_alignment="distribute", vertical_alignment="center")
        line.text(title)
        links.page(line, "items", "Why", scope)
        parts.text(prompt, longest=600)
        shown = {name: text for name, text in texts.items() if text is not None}
        for place, (name, text) in zip(st.columns(len(shown)), shown.items(), strict=True):
            place.text(name)
            parts.text(text, place, longest=600)


def trend(history: Sequence[Record], value: str, mark: float | None, command: Sequence[str]) -> None:
    parts.section("Trend", "What this command found each time that it was run.")
    st.code(shlex.join(["judgehouse", *command]), language="bash", wrap_lines=True)
    if not history:
        st.caption("It has not been run yet. Looking at this page records nothing.")
        return
    names = {"at": "asked_at", "value": value, "low": f"{value}_low", "high": f"{value}_high"}
    shown = [{names.get(name, name): cell for name, cell in row.items() if name != "is_own"} for row in history]
    if len(shown) > 1:
        drawn = [{name: cell for name, cell in row.items() if name != "reason"} for row in shown]
        charts.curves(drawn, "asked_at", value, None, mark=None if mark is None else {"y": mark})
    parts.table(shown, most=6)


def flags(subject: Record) -> list[str]:
    return ["--benchmark", subject["benchmark"], "--judge", subject["judge"]]

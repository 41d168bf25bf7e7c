"""What pages are made of, and the terms that they use. None of these passes its data through Markdown or HTML."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from judgehouse import InputError
from judgehouse.app.dashboard.warehouse import CLIENT, Record, project, rows
from judgehouse.app.figures import figure, header, is_share, topic, with_directions
from judgehouse.flows.messages.findings import AuditFinding
from judgehouse.flows.messages.phrases import spelt_out
from judgehouse.flows.messages.standings import HEADS
from judgehouse.flows.query.next_steps import NextStep, NextSteps

TERMS = {
    "benchmark": "A named set of pairs, of answers, or of responses to grade by criteria.",
    "judge": "A model that judges, or a panel of them.",
    "label": "Your own verdict, against which a judge is measured.",
    "protocol": "One way of asking a judge.",
    "expert": "One judge with one protocol.",
    "method": "Whose verdicts count. `baer` is the usual one. The others are single ways of asking, and simple rules.",
    "pool": "A fixed way of combining experts: `vote` is their majority, and `mean` their mean probability.",
    "head": "A way of combining experts that is learned from development labels.",
    "baer": "A judge's final verdict: its plain vote, until labels show a better way to combine its replies.",
    **{name: f"A head: {what}." for name, what in HEADS.items()},
    "criterion": "A question about one response, answered as pass or fail or on a scale.",
    "value": "A method's grade on a scale. Else its probability of Yes, of a being better, or of being correct.",
    "gate": "A requirement on a result. If it is not met, the command exits with code 3.",
    "cv score": "A head's accuracy in the cross-validation that tuned and chose it. It is not the figure to quote.",
    "training accuracy": "An expert's accuracy on the labels that a head was fitted on, at the time of the fit.",
    "baseline": "A simple rival. `longer`, `shorter`, `constant`, `exact_match` and `contains` need no judge at all.",
    "one_order": "A single call, as a plain judge makes it. `pride` and `calibraeval` correct such calls for bias.",
    "oracle": "Right whenever any expert is. It reads the labels, so it is only a yardstick.",
    "split": "Only `development` labels are learned from. Both splits are scored out of sample, so `all` is fair.",
    "accuracy": "The share of labelled items judged rightly. A tie counts half, and a missing verdict is wrong.",
    "balanced accuracy": "The mean of the accuracy on passes and that on fails. A coin gets 50%.",
    "rmse": "The root mean squared distance from the labels, in steps of the scale.",
    "spearman": "Whether values and labels put responses in one order: 0 is chance, and 1 is perfect.",
    "alpha": "Krippendorff's agreement among annotators: 0 is chance, and 1 is perfect.",
    "items": "A link of this name, or a click on a chart, lists the items behind a figure.",
    "slice": "The items that have one value in a column of your file.",
    "show": "`wrong` goes by the chosen method. On a scale, it is over a quarter of the scale from the label.",
    "coverage": "The share of items that got a verdict.",
    "interval": "95%, allowing for items that share a prompt.",
    "kappa": "Agreement with the labels beyond chance: 0 is chance, and 1 is perfect. A tie counts half each way.",
    "preference": "A score over both orders. Positive favours a.",
    "instability": "How far a score moves when the order is changed.",
    "calibration": "Whether verdicts given with 80% confidence are right 80% of the time.",
    "win rate": "A system's share of the verdicts, with a tie as half. One way of asking gives a mean probability.",
    "rating": "Bradley-Terry strength on the Elo scale: 100 points more wins 64% of the time.",
    "style control": "The rating that a system would have at equal length and formatting.",
    "self-preference": "How much more a judge flatters systems of its own family than others, against the labels.",
}
FIRST_TERMS: tuple[str, ...] = (
    "benchmark",
    "judge",
    "label",
    "criterion",
    "gate",
    "method",
    "baer",
    "slice",
    "coverage",
    "interval",
)
FIRST_TERMS += ("win rate", "rating", "style control", "items")
"""Those that a project without labels needs."""

_MOST_ROWS_SHOWN = 14
_ROW_PIXELS = 35
_LONG_NAME = 24
_STYLES = {"rating": "%.0f", "cost": "%.4f", "latency_ms": "%.0f", "mark": "%g"}


def text(content: str, place: Any = st, longest: int = 2500) -> None:
    """Show judged text letter for letter. Beyond `longest` characters, it scrolls."""
    # Streamlit takes a newline off each end, so it is given one to take.
    place.code(
        f"\n{with_directions(content)}\n",
        language=None,
        wrap_lines=True,
        height=min(longest // 3, 420) if len(content) > longest else "content",
    )


def headline(sentence: str) -> None:
    """The answer that a page or a card leads with."""
    st.container(key=f"headline-{zlib.crc32(sentence.encode())}").text(sentence)


def section(title: str, explanation: str) -> None:
    st.subheader(title, anchor=False)
    st.caption(explanation)


def side_by_side(names: Iterable[str], widths: Sequence[int] = (2, 3)) -> Sequence[DeltaGenerator]:
    """Places for a chart and its table. Long names would leave the chart no room, so then each has the whole width."""
    return [st.container(), st.container()] if max(map(len, names), default=0) > _LONG_NAME else st.columns(widths)


def table(records: Sequence[Record], source: str = "", **options: Any) -> Any:
    """Show rows. Each header explains itself, from the descriptions of the warehouse's table `source`."""
    names = (
        [n for n in records[0] if not n.endswith("_high") and any(r[n] is not None for r in records)] if records else []
    )
    described = rows(
        "select column_name, comment from duckdb_columns() where schema_name = 'main' and table_name = ?", source
    )
    helps = {name: TERMS.get(name.replace("_", " ")) for name in names}
    helps |= {row["column_name"]: row["comment"] for row in described}
    frame, config = pd.DataFrame(), dict[str, Any]()
    for name in sorted(names, key=lambda name: name != "link"):
        label, cells = header(name), [r[name] for r in records]
        cells = [cell and spelt_out(cell) for cell in cells] if name in ("finding", "gate") else cells
        if name == "link":
            config[name] = st.column_config.LinkColumn("", display_text="items", width=55, help=TERMS["items"])
        elif name.endswith("_low"):
            cells = [_interval(record, name) for record in records]
            config[name] = st.column_config.TextColumn("95% interval", help=TERMS["interval"])
        elif any(isinstance(cell, bool) for cell in cells):
            cells = [figure(record, name) for record in records]
            config[name] = st.column_config.TextColumn(label, help=helps.get(name))
        elif any(isinstance(cell, float) for cell in cells):
            cells = [cell and 100 * cell for cell in cells] if is_share(name) else cells
            style = "%.1f%%" if is_share(name) else _STYLES.get(name, "%.3f")
            style = "%.7f" if name == "cost" and any(cell and cell < 0.001 for cell in cells) else style
            config[name] = st.column_config.NumberColumn(label, help=helps.get(name), format=style)
        elif any(isinstance(cell, int) for cell in cells):
            config[name] = st.column_config.NumberColumn(label, help=helps.get(name), format="localized")
        elif name.endswith("_at"):
            config[name] = st.column_config.DatetimeColumn(f"{label} (UTC)", format="YYYY-MM-DD HH:mm:ss")
        else:
            config[name] = st.column_config.Column(label, help=helps.get(name))
        frame[name] = cells
    height = _ROW_PIXELS * (min(len(records), options.pop("most", _MOST_ROWS_SHOWN)) + 1) + 3
    return st.dataframe(frame, hide_index=True, column_config=config, height=height, placeholder="-", **options)


def _interval(record: Record, low: str) -> str:
    if is_share(low):
        return figure({"ci_low": record[low], "ci_high": record[f"{low[:-3]}high"]}, "ci_low")
    return figure(record, low)


def findings(records: Sequence[AuditFinding]) -> None:
    with st.container(border=True, gap="xsmall"):
        for finding in records:
            badge, words = st.columns([1, 6])
            badge.badge(topic(finding.topic), color="orange" if finding.is_warning else "gray")
            words.text(finding.finding)


def notes(lines: Sequence[str] | None) -> None:
    if lines:
        box = st.container(border=True, gap="xsmall")
        for line in lines:
            box.text(line)


@contextmanager
def saying_why_not() -> Iterator[None]:
    """Show the library's refusal in place of the rest of the block."""
    try:
        yield
    except InputError as error:
        notes([str(error)])


def next_step(step: Callable[[NextSteps], NextStep], benchmark: str | None = None) -> None:
    show_step(step(CLIENT.get().read(NextSteps, project(), benchmark)))


def show_step(step: NextStep) -> None:
    st.info(step.why)
    if step.settings:
        st.caption("Add this to judgehouse.toml:")
        st.code("\n\n".join(step.settings), language="toml", wrap_lines=True)
    st.caption("Run this in the project's folder, and the page will fill by itself:")
    st.code("\n".join(step.commands), language="bash", wrap_lines=True)

"""A `Result` on a page: which one to show, and its parts. Nothing here works out a figure."""

import shlex
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import streamlit as st

from judgehouse.app.client import Client
from judgehouse.app.dashboard import charts, links, parts
from judgehouse.app.dashboard.conditions import GRADED, benchmarks, judges
from judgehouse.app.dashboard.warehouse import CLIENT, Record, kept
from judgehouse.flows.messages import gates
from judgehouse.flows.messages.figures import Figure
from judgehouse.flows.query import results
from judgehouse.flows.query.results import Recorded, Result, ResultPart
from judgehouse.flows.query.systems import opponents, systems
from judgehouse.flows.question import EvalQuestion
from judgehouse.flows.targets import published_targets

WORST = 5
ALONE = "(no other)"
"""The choice under Against that checks a system by itself."""

CAN_BE_ANSWERED = f"({GRADED} or benchmark in (select benchmark from results))"
CAN_BE_CHECKED = "benchmark in (select benchmark from criteria)"
CAN_BE_COMPARED = """benchmark in (
    select benchmark from items group by benchmark having count(distinct system) > 1 or bool_or(system_a != system_b)
    union select benchmark from comparisons
)"""


def last_asked(benchmark: str | None = None, is_check: bool | None = None) -> EvalQuestion:
    """Return the names in the latest `compare` or `check`. They are empty if there was none."""
    for question in CLIENT.get().read(results.asked_before):
        if benchmark in (None, question.benchmark) and is_check in (None, question.is_check):
            return question
    return EvalQuestion("")


def leading(first: str | None, names: list[str]) -> list[str]:
    return sorted(names, key=lambda name: name != first)


def judges_of(benchmark: str) -> list[str]:
    """Those with verdicts or with a recorded answer."""
    return list(dict.fromkeys([*judges(benchmark, GRADED), *CLIENT.get().read(results.answering_judges, benchmark)]))


def usual(only: str | None, is_check: bool) -> EvalQuestion | None:
    """Return what to compare or check, on one benchmark or on any: the same as the last time, if that was done."""
    read = CLIENT.get().read
    names = benchmarks(f"{CAN_BE_ANSWERED} and {CAN_BE_CHECKED if is_check else CAN_BE_COMPARED}")
    names = [name for name in names if only in (None, name)]
    for benchmark in leading(last_asked(None, is_check).benchmark, names):
        last = last_asked(benchmark, is_check)
        judge = leading(last.judge, judges_of(benchmark))[0]
        for system in leading(last.system, read(systems, benchmark)):
            if is_check:
                return EvalQuestion(system, "", benchmark, judge)
            target = min(read(published_targets, benchmark), key=lambda target: target.name != last.criterion)
            for other_system in leading(last.other_system, read(opponents, benchmark, system)):
                return EvalQuestion(system, other_system, benchmark, judge, criterion=target.criterion)
    return None


def lead_with_the_answer(question: EvalQuestion, record: Recorded) -> Result:
    """Show the recorded answer, or else a preview, with what must be read beside it. Return it."""
    for warning in record.warnings:
        st.warning(warning)
    if (result := record.latest) is None:
        names = {name: getattr(question, name) for name in ("benchmark", "judge", "by", "criterion")}
        result = kept(Client.preview, question.system, question.other_system, **names)
    parts.headline(result.verdict)
    st.text(" ".join([result.reason, *([gates.recent(since, 0)] if (since := result.question.part.since) else [])]))
    for gate in record.gates:
        line = st.container(horizontal=True, vertical_alignment="center")
        colour: Any = "gray" if gate.is_out_of_date else "green" if gate.passed else "red"
        line.badge(gates.last_gate(bool(gate.passed), gate.answered_at, gate.is_out_of_date), color=colour)
        if gate is not result:
            line.text(f"{gate.verdict} {gate.reason}")
    return result


def scope_of(question: EvalQuestion) -> Record:
    """Return the choices that show the same on another page."""
    return {
        "benchmark": question.benchmark,
        "judge": question.judge,
        "method": None if question.method == "baer" else question.method,
        "system": question.system,
        "against": question.other_system or None,
        "criterion": question.criterion,
    }


def _scope_on(result: Result, part: ResultPart) -> Record:
    return scope_of(result.question) | {"criterion": part.target.criterion}


def mean(result: Result, part: ResultPart, record: Recorded) -> None:
    """Draw a check's figure on its criterion's whole scale, with the mark that was last required of it."""
    name, mark = part.figure.name, record.threshold(part.target.name)
    row = {column: part.row[column] for column in ("criterion", "n", "coverage", "mean", "ci_low", "ci_high")}
    title = name.replace("_", " ") + (" (lower is better)" if part.target.is_lower_better else "")
    if mark is not None:
        title += " (dashed: required)"
    drawn = part.figure.named(row) | {"link": links.to_items(_scope_on(result, part))}
    charts.intervals([drawn], "criterion", name, reference=mark, title=title, span=part.figure.span)


def slice_rows(result: Result, part: ResultPart) -> list[Record]:
    scope, by = _scope_on(result, part), result.by or "category"
    return [
        part.figure.named(row) | {"criterion": None, "link": links.to_items(scope | links.of_slice(by, row["slice"]))}
        for row in part.slices
    ]


def slices(result: Result, part: ResultPart) -> None:
    if result.is_by_period or not (rows := slice_rows(result, part)):
        return
    how = "The worst come first. A slice is tested if it has ten prompts. If all its items have labels, those decide."
    parts.section("Slices", f"{how} {gates.PREVIEWED_SLICES}" if result.previewed_by else how)
    chart, figures = parts.side_by_side((row["slice"] for row in rows), [1, 2])
    with chart:
        charts.intervals(rows, "slice", part.figure.name, reference=part.threshold, span=part.figure.span)
    with figures:
        parts.table(rows)


def periods(result: Result, part: ResultPart, record: Recorded) -> None:
    """The result's slices are days or weeks."""
    how = gates.EACH_PERIOD.format(period=result.by)
    parts.section(f"By {result.by}", f"{how} {gates.PREVIEWED_SLICES}" if result.previewed_by else how)
    rows = [
        {"began_at": datetime.fromisoformat(row.pop("slice")), "drop": "drop" if row.pop("is_drop") else None} | row
        for row in slice_rows(result, part._replace(slices=[dict(row) for row in part.dated_slices]))
    ]
    mark = part.figure.threshold(record.threshold(part.target.name))
    charts.periods(rows, "began_at", part.figure.name, "drop", mark)
    parts.table(
        [{str(result.by): f"{row.pop('began_at'):%Y-%m-%d}"} | row for row in reversed(rows)], "periods", most=7
    )


def trend(figure: Figure, record: Recorded) -> None:
    """Where nothing is recorded, the command that is offered has a gate."""
    parts.section("Trend", "What this command found each time that it was run.")
    target, question = figure.words.target, figure.usual_gate if record.latest is None else record.latest.question
    st.code(shlex.join(question.command_line()), language="bash", wrap_lines=True)
    if not (history := CLIENT.get().read(results.trend, question, target)[::-1]):
        st.caption("It has not been run yet. Looking at this page records nothing.")
        return
    value, mark = figure.name, figure.threshold(record.threshold(target.name))
    names = {"at": "asked_at", "value": value, "low": f"{value}_low", "high": f"{value}_high"}
    shown = [{names.get(name, name): cell for name, cell in row.items()} for row in history]
    if len(shown) > 1:
        drawn = [{name: cell for name, cell in row.items() if name != "reason"} for row in shown]
        charts.curves(drawn, "asked_at", value, None, reference=None if mark is None else {"y": mark})
    parts.table(shown, most=6)


def worst_cases(result: Result, part: ResultPart) -> None:
    scope = _scope_on(result, part)
    if part.figure.worst_filter and not result.is_out_of_date:
        scope["show"] = part.figure.worst_filter
    if part.cases:
        parts.section("Worst cases", part.figure.worst_explanation)
    for case in part.cases[:WORST]:
        with st.container(border=True, gap="xsmall"):
            line = st.container(horizontal=True, horizontal_alignment="distribute", vertical_alignment="center")
            line.text(case.title)
            links.page(line, "items", "Why", scope, item=case.item_id)
            _texts(case.texts)


def _texts(texts: Sequence[tuple[str, str]]) -> None:
    (_, prompt), *answers = texts
    parts.text(prompt, longest=600)
    for place, (name, text) in zip(st.columns(len(answers)), answers, strict=True):
        place.text(name)
        parts.text(text, place, longest=600)

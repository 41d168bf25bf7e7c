"""One system against another, or against a rubric: the answer, its slices, its trend and its worst cases."""

from dataclasses import replace

import streamlit as st

from judgehouse.app.dashboard import answers, links, parts
from judgehouse.app.dashboard.answers import (
    ALONE,
    CAN_BE_ANSWERED,
    CAN_BE_CHECKED,
    CAN_BE_COMPARED,
    last_asked,
    leading,
)
from judgehouse.app.dashboard.choices import choose
from judgehouse.app.dashboard.conditions import benchmarks, choose_target
from judgehouse.app.dashboard.item_list import sliceable
from judgehouse.app.dashboard.warehouse import CLIENT
from judgehouse.flows.messages.figures import figure_of
from judgehouse.flows.messages.gates import origin
from judgehouse.flows.query.next_steps import NextSteps
from judgehouse.flows.query.results import Recorded, Result, ResultPart, recorded
from judgehouse.flows.query.systems import opponents, periods, systems
from judgehouse.flows.query.targets import PublishedTarget
from judgehouse.flows.question import EvalQuestion

NO_SLICES = "(none)"
FILTER_OF_EACH_COUNT = {"wins": "wins", "ties": "ties", "losses": "losses", "missing": "no verdict"}


def show(question: EvalQuestion, target: PublishedTarget, record: Recorded) -> None:
    """The trend stays where there is no answer to show."""
    result = None
    with parts.saying_why_not():
        result = answers.lead_with_the_answer(question, record)
        figures(result, part_of(result, target), record)
        if result.is_recorded and question.by:
            result = CLIENT.get().with_slices_by(result, question.by)
        answers.slices(result, part_of(result, target))
        for period in [str(result.by)] if result.is_by_period else CLIENT.get().read(periods, question.benchmark)[:1]:
            dated = CLIENT.get().with_slices_by(result, period)
            answers.periods(dated, part_of(dated, target), record)
    answers.trend(figure_of(question, target.words), record)
    if result is not None:
        answers.worst_cases(result, part_of(result, target))


def part_of(result: Result, target: PublishedTarget) -> ResultPart:
    return next(part for part in result.parts if part.target.criterion == target.criterion)


def figures(result: Result, part: ResultPart, record: Recorded) -> None:
    if result.question.is_check:
        answers.mean(result, part, record)
    else:
        line, scope = st.container(horizontal=True), answers.scope_of(result.question)
        for name, shown in FILTER_OF_EACH_COUNT.items():
            links.page(line, "items", f"{shown.capitalize()}: {part.row[name]:,}", scope, show=shown)
    words = result.page
    parts.notes(["\n".join([*words.details, f"Next: {words.next_step}"] if words.next_step else words.details)])
    if words.background:
        st.expander("Details").text("\n".join(words.background))
    st.caption(origin(result.question.command, result.answered_at if result.is_recorded else None))


def slice_options(benchmark: str, latest: Result | None) -> list[str]:
    """A recorded answer opens with its own slices, or with none if it has none."""
    columns = sliceable(benchmark)
    columns = [*(columns or [NO_SLICES]), *dated] if (dated := CLIENT.get().read(periods, benchmark)) else columns
    if latest is None or not columns:
        return columns
    first = (latest.by or "category") if latest.slice_table.rows else NO_SLICES
    return [first, *(name for name in columns if name != first)]


def page() -> None:
    if not (names := benchmarks(f"{CAN_BE_ANSWERED} and ({CAN_BE_COMPARED} or {CAN_BE_CHECKED})")):
        parts.next_step(NextSteps.to_compare)
        return
    places, read = st.columns(6), CLIENT.get().read
    benchmark = choose(places[0], "Benchmark", leading(last_asked().benchmark, names))
    last, alone = last_asked(benchmark), [ALONE] if benchmark in benchmarks(CAN_BE_CHECKED) else []
    judge = choose(places[1], "Judge", leading(last.judge, answers.judges_of(benchmark)))
    known = [name for name in read(systems, benchmark) if alone or read(opponents, benchmark, name)]
    system = choose(places[2], "System", leading(last.system, known))
    against = choose(places[3], "Against", leading(last.other_system, [*alone, *read(opponents, benchmark, system)]))
    question = EvalQuestion(system, "" if against == ALONE else against, benchmark, judge)
    first = last.criterion
    if question.is_check and (latest := read(recorded, question).latest) is not None:
        # A check that failed opens on the criterion that failed it.
        first = min(latest.rows, key=lambda row: row["is_met"] is not False)["criterion"]
    target = choose_target(places[5], benchmark, first)
    question = question if question.is_check else replace(question, criterion=target.criterion)
    record = read(recorded, question, target.criterion)
    by = choose(places[4], "Slice by", columns, "by") if (columns := slice_options(benchmark, record.latest)) else None
    show(replace(question, by=None if by == NO_SLICES else by), target, record)


page()

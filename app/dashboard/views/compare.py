"""One system against another, or against a rubric: the answer, its slices, its worst cases and its trend."""

import streamlit as st

from judgehouse.app.dashboard import answers, links, parts
from judgehouse.app.dashboard.choices import choose
from judgehouse.app.dashboard.conditions import JUDGED, benchmarks, judges
from judgehouse.app.dashboard.item_list import sliceable
from judgehouse.app.dashboard.rubrics import check
from judgehouse.app.dashboard.rubrics.criteria import choose_criterion
from judgehouse.app.dashboard.subjects import HAS_CRITERIA, HAS_TWO_SYSTEMS, last_asked, leading, rivals
from judgehouse.app.dashboard.warehouse import CLIENT, Record
from judgehouse.flows.query.systems import systems

FILTER_OF_EACH_COUNT = {"wins": "wins", "ties": "ties", "losses": "losses", "missing": "no verdict"}


def comparison(subject: Record, by: str | None) -> None:
    found = answers.preview(subject, by)
    parts.headline(found.verdict)
    st.text(found.reason)
    answers.gate(history := answers.past(subject))
    answers.unanswered(history, found.row["n"])
    line = st.container(horizontal=True)
    for name, show in FILTER_OF_EACH_COUNT.items():
        links.page(line, "items", f"{show.capitalize()}: {found.row[name]:,}", subject, show=show)
    answers.details([*found.details, *([f"Next: {found.next_step}"] if found.next_step else [])])
    answers.slices(found.slice_table.records, by, subject, "win_rate", mark=0.5)
    criterion = ["--criterion", subject["criterion"]] if subject.get("criterion") else []
    command = ["compare", subject["system"], subject["against"], *answers.flags(subject), *criterion, "--fail-if-worse"]
    answers.trend(history, "win_rate", 0.5, command)
    if losses := found.worst_table.records:
        parts.section("Worst cases", "The losses of which the judge is surest.")
    for loss in losses:
        what = "share of the win" if subject.get("criterion") else "chance of being a win"
        answers.case(
            f"{loss['item_id']}, with a {loss['probability']:.0%} {what}",
            loss["prompt"],
            {subject["system"]: loss["response"], subject["against"]: loss["other_response"]},
            subject | {"show": "losses", "item": loss["item_id"]},
        )


def page() -> None:
    if not (names := benchmarks(f"{JUDGED} and ({HAS_TWO_SYSTEMS} or {HAS_CRITERIA})")):
        parts.next_step("No two systems have been judged yet.", "judgehouse compare new.csv old.csv --model NAME")
        return
    places = st.columns(6)
    benchmark = choose(places[0], "Benchmark", leading(last_asked().get("benchmark"), names))
    last, has_criteria = last_asked(benchmark), benchmark in benchmarks(HAS_CRITERIA)
    judge = choose(places[1], "Judge", leading(last.get("judge"), judges(benchmark, JUDGED)))
    known = [name for name in CLIENT.get().read(systems, benchmark) if has_criteria or rivals(benchmark, name)]
    system = choose(places[2], "System", leading(last.get("system"), known))
    others = [*[check.ALONE] * has_criteria, *rivals(benchmark, system)]
    against = choose(places[3], "Against", leading(last.get("other_system"), others))
    by = choose(places[4], "Slice by", columns, "by") if (columns := sliceable(benchmark)) else None
    subject = {"benchmark": benchmark, "judge": judge, "system": system}
    if has_criteria:
        criterion = choose_criterion(places[5], benchmark, last.get("criterion"))
        subject["criterion"] = criterion["criterion"]
    if against == check.ALONE:
        check.show(subject, criterion, by)
    else:
        comparison(subject | {"against": against}, by)


page()

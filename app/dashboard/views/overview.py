"""The four questions that people come with, each with its answer and a way to the rest."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from judgehouse.app.client import Client
from judgehouse.app.dashboard import answers, charts, item_parts, links, parts
from judgehouse.app.dashboard.answers import usual
from judgehouse.app.dashboard.choices import ALL, choose, settle
from judgehouse.app.dashboard.conditions import JUDGED, benchmarks, judges
from judgehouse.app.dashboard.warehouse import CLIENT, Record, kept
from judgehouse.flows.messages.phrases import naming
from judgehouse.flows.query.next_steps import NextSteps
from judgehouse.flows.query.results import recorded
from judgehouse.ingest.protocols.criteria import split_name
from judgehouse.ingest.records import COMPUTED

SLICES = 3
NAMED = 3


def footer(page: str, label: str, subject: Record, found: Sequence[Record] = ()) -> None:
    """`found` are the rows of a comparison or a check, which say what the figures rest on."""
    place = naming(subject["benchmark"], ", for", subject.get("criterion"))
    judge = f", by {subject['judge']}" if subject.get("judge") else ""
    if subject.get("judge") == COMPUTED:
        judge = ", by code"
    elif any(row["adjustment"] == "checks" for row in found):
        judge += " and its spot checks"
    elif any(row["adjustment"] != "labels" and row["slope"] is None for row in found if row["judge"] != COMPUTED):
        judge += ", taken at its word"
    elif any(row["adjustment"] == "labels" for row in found):
        judge += " and the labels"
    st.space("stretch")
    line = st.container(horizontal=True, horizontal_alignment="distribute", vertical_alignment="center")
    line.text(f"On {place}{judge}")
    links.page(line, page, label, subject)


def is_it_better(only: str | None) -> None:
    if not (question := usual(only, is_check=False)):
        parts.next_step(NextSteps.to_compare, only)
        return
    result = answers.lead_with_the_answer(question, CLIENT.get().read(recorded, question))
    (part,), scope = result.parts, answers.scope_of(result.question)
    whole, lowest = {"slice": "all items", "link": links.to_items(scope)} | part.row, answers.slice_rows(result, part)
    names = "slice", "n", "win_rate", "ci_low", "ci_high", "link"
    drawn = [{name: row[name] for name in names} for row in (whole, *lowest[:SLICES])]
    title = f"win rate, with the lowest {'slices' if result.by else 'categories'}" if lowest else "win rate"
    charts.intervals(drawn, "slice", "win_rate", reference=0.5, title=title, span=(0, 1))
    footer("compare", "Slices, trend, worst cases", scope | {"method": None}, result.rows)


def is_it_good_enough(only: str | None) -> None:
    if not (question := usual(only, is_check=True)):
        parts.next_step(NextSteps.to_check, only)
        return
    result = answers.lead_with_the_answer(question, record := CLIENT.get().read(recorded, question))
    for part in result.parts:
        answers.mean(result, part, record)
    footer(
        "compare", "Slices, trend, worst cases", answers.scope_of(question) | {"against": answers.ALONE}, result.rows
    )


def judged(only: str | None) -> list[str]:
    if not (names := [name for name in benchmarks(JUDGED) if only in (None, name)]):
        parts.next_step(NextSteps.to_judge, only)
    return names


def which_judge(only: str | None) -> None:
    if not (names := judged(only)):
        return
    scope, found = {"benchmark": names[0]}, kept(Client.recommendation, benchmark=names[0])
    parts.headline(f"Benchmark {names[0]}. {found.answer}" if benchmarks()[1:] else found.answer)
    if len(found.advice) > 1:
        for advice in found.advice:
            st.text(f"{advice.criterion}: {advice.answer}")
        by_name = {str(advice.criterion): advice for advice in found.advice}
        options(by_name[choose(st.container(), "Criterion to plot", list(by_name))], scope)
    elif found.advice:
        options(found.advice[0], scope)
    with st.expander("Why, and the settings that adopt it" if found.settings else "Why"):
        st.text("\n\n".join(found.sentences[1:]))
        if found.settings:
            parts.text(found.settings)
    footer("leaderboards", "How each judge does", scope)


def options(advice: Any, scope: Record) -> None:
    """Draw each option's quality against its price. The choice and the best judges alone are named."""
    tried = [o for o in advice.options if o.quality is not None and getattr(o, advice.unit) is not None]
    named = sorted((option for option in tried if option.method == "alone"), key=lambda option: -option.quality)
    scope = scope | {"criterion": advice.criterion}
    scope |= {} if advice.like else {"split": "development", "show": "labelled"}
    drawn = []
    for option in tried:
        judge, protocol = (option.ask or option.then)[0].rsplit("/", 1)
        caption = "recommended" if option.recommended else option.name if option in named[:NAMED] else ""
        ends = {f"{advice.measure}_low": option.ci_low, f"{advice.measure}_high": option.ci_high}
        drawn.append(
            {"option": option.name, advice.unit: getattr(option, advice.unit), advice.measure: option.quality, **ends}
            | {"n": option.n, "choice": "recommended" if option.recommended else "other", "caption": caption}
            | {"link": links.to_items(scope, judge=judge, method=split_name(protocol)[0])}
        )
    if drawn:
        charts.choice(drawn, advice.unit, advice.measure, f"{advice.unit} for 1,000 items")


def why(only: str | None) -> None:
    if not (names := judged(only)):
        return
    scope = {"benchmark": names[0], "judge": judges(names[0], JUDGED)[0]}
    if shown := item_parts.show_example(scope):
        footer("items", "The prompts and raw replies", scope | shown)


QUESTIONS = {
    "Is the new system better, and where is it worse?": is_it_better,
    "Are its responses good enough?": is_it_good_enough,
    "Which judge should I use, and what will it cost?": which_judge,
    "Why did it say so?": why,
}


def page() -> None:
    if "judge" in st.query_params:
        # The leaderboards were once the first page, and links to them are still about.
        st.switch_page("views/leaderboards.py", query_params=st.query_params.to_dict())
    names = [ALL, *benchmarks(answers.CAN_BE_ANSWERED)]
    chosen = choose(st.columns(4)[0], "Benchmark", names) if len(names) > 2 else settle("benchmark", names)
    cards = [*st.columns(2, border=True, gap="small"), *st.columns(2, border=True, gap="small")]
    for card, (question, answer) in zip(cards, QUESTIONS.items(), strict=True):
        with card, st.container(gap="xsmall", height="stretch"), parts.saying_why_not():
            st.markdown(f":gray[**{question}**]")
            answer(None if chosen == ALL else chosen)


page()

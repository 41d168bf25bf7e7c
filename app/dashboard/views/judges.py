"""A judge's audit on a target, its biases and failures, and how a panel's members get on."""

import streamlit as st

from judgehouse.app.dashboard import charts, links, parts
from judgehouse.app.dashboard.conditions import JUDGED, choose_condition, choose_target, key_of
from judgehouse.app.dashboard.warehouse import CLIENT, Record, rows, where
from judgehouse.flows.query.audit import Findings
from judgehouse.flows.query.next_steps import NextSteps
from judgehouse.flows.query.schemas import VERDICTS

CAUSES = {
    "unparsed": charts.ORANGE,
    "cut_off": charts.PURPLE,
    "too_long": charts.GREEN,
    "refused": "#8c6d46",
    "error": "#d6493b",
}


def annotators(key: Record) -> None:
    if agreement := where("rubric_agreement", "* exclude (benchmark, judge)", "criterion", **key):
        parts.section(
            "Annotators",
            "`alpha` is how well they agree. One of them, and then `baer`, is scored against the others: with a `gap` "
            "below zero the judge is the limit, and above zero the labels are.",
        )
        linked = [row | {"link": links.to_items(key, criterion=row["criterion"], show="labelled")} for row in agreement]
        parts.table(linked, "rubric_agreement")


def self_preference(benchmark: str) -> None:
    deltas = rows(
        "select judge, system, delta, ci_low, ci_high, n, printf('%+.1f', 100 * delta) || if(is_own_family, ' ●', '') "
        "as text from system_deltas where benchmark = ? and kind = 'pool' and method = 'mean' order by system, judge",
        benchmark,
    )
    if deltas:
        parts.section(
            "Self-preference",
            "Each system's share of each judge's verdicts (by `mean`) minus its share of the labels, in points. Blue "
            "is more than the labels give. ● marks the judge's own family.",
        )
        scope = {"benchmark": benchmark, "method": "mean", "show": "labelled"}
        deltas = [d | {"link": links.to_items(scope, judge=d["judge"], system=d["system"])} for d in deltas]
        charts.heat_map(deltas, "system", "judge", "delta", 0, 0.15)


def panel(key: Record) -> None:
    if not (members := where("panel_members", VERDICTS.views["members"].columns, "member", **key)):
        return
    parts.section("Members", "`adds` is the accuracy of the panel's vote, less its accuracy without the member.")
    behind = key | {"method": "vote", "show": "labelled"}
    parts.table([row | {"link": links.to_items(behind, judge=row["member"])} for row in members], "panel_members")
    columns = "member, other_member, n, agreement, ci_low, ci_high, both_wrong, both_wrong_by_chance"
    if pairs := where("panel_agreement", columns, "member, other_member", **key):
        parts.section("Agreement", "Members that are wrong together more often than by chance add less to a panel.")
        pairs = [pair | {"link": links.to_items(key, show="experts disagree")} for pair in pairs]
        named = [pair | {"pair": f"{pair['member']} and {pair['other_member']}"} for pair in pairs]
        chart, figures = parts.side_by_side((pair["pair"] for pair in named), [1, 2])
        with chart:
            charts.intervals(named, "pair", "agreement")
        with figures:
            parts.table(pairs, "panel_agreement")


def by_expert(condition: Record) -> None:
    scope = "where benchmark = $1 and list_contains($2, judge)"
    name = "if($3, judge || ' / ', '')"
    given = condition["benchmark"], condition["members"], condition["is_panel"]
    failures = rows(
        f"select {name} || protocol as expert, status as cause, count(*) as judgments, "
        "{'judge': judge, 'method': split_part(protocol, ':', 1), 'criterion': criterion, 'show': 'failed'} as link "
        f"from judgments {scope} and status not in ('ok', 'skipped') group by all order by expert",
        *given,
    )
    leanings = rows(
        f"select {name} || method as expert, value, ci_low, ci_high, n, "
        "{'judge': judge, 'method': method, 'show': 'order-dependent'} as link "
        f"from biases {scope} and measure = 'first_shown' order by value desc",
        *given,
    )
    for row in (*failures, *leanings):
        row["link"] = links.to_items({"benchmark": condition["benchmark"]} | row["link"])
    left, right = parts.side_by_side((row["expert"] for row in (*failures, *leanings)), [1, 1])
    with left:
        parts.section("Failures", "Judgments that gave no verdict, by cause.")
        if failures:
            charts.bars(failures, "expert", "judgments", "cause", CAUSES)
        else:
            st.write("None.")
    if leanings:
        with right:
            parts.section(
                "Position",
                "The share of verdicts for the response shown first. Both orders are judged, which cancels this bias.",
            )
            charts.intervals(leanings, "expert", "value", reference=0.5, title="wins of the response shown first")


def page() -> None:
    places = st.columns(4)
    condition = choose_condition(places, JUDGED)
    if not condition:
        parts.next_step(NextSteps.to_judge)
        return
    target, key = choose_target(places[2], condition["benchmark"], of_a_judge=True), key_of(condition)
    parts.findings(CLIENT.get().read(Findings).on(target, condition["judge"]))
    annotators(key)
    self_preference(condition["benchmark"])
    panel(key)
    by_expert(condition)


page()

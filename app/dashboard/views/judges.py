"""A judge's biases and failures, and how a panel's members get on."""

import streamlit as st

from judgehouse.app.dashboard import charts, links, parts
from judgehouse.app.dashboard.conditions import JUDGED, choose_condition, key_of
from judgehouse.app.dashboard.rubrics import judges as rubric
from judgehouse.app.dashboard.warehouse import Record, rows, where
from judgehouse.flows.query.leaderboard import VIEWS
from judgehouse.ingest.kinds import KINDS

CAUSES = {
    "unparsed": charts.ORANGE,
    "cut_off": charts.PURPLE,
    "too_long": charts.GREEN,
    "refused": "#8c6d46",
    "error": "#d6493b",
}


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
    parts.section("Members", "`adds` is the accuracy of the panel's vote, less its accuracy without the member.")
    members = where("panel_members", VIEWS["members"].columns, "member", **key)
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
                "Position", "The share of verdicts for the response shown first. Judging both orders cancels it."
            )
            charts.intervals(leanings, "expert", "value", mark=0.5, title="wins of the response shown first")


def page() -> None:
    places = st.columns(4)
    condition = choose_condition(places, JUDGED)
    if not condition:
        parts.next_step("No judge has seen an item yet.", "judgehouse run")
        return
    key = key_of(condition)
    if KINDS[condition["kind"]].has_criteria:
        rubric.show(key, places[2])
    else:
        parts.findings(where("findings", order="is_warning desc, topic", **key))
        self_preference(condition["benchmark"])
        if condition["is_panel"]:
            panel(key)
    by_expert(condition)


page()

"""Why a condition's head was chosen, what it relies on, and what it costs."""

import streamlit as st

from judgehouse.app.dashboard import charts, links, parts
from judgehouse.app.dashboard.choices import choose
from judgehouse.app.dashboard.conditions import JUDGED, choose_condition, key_of
from judgehouse.app.dashboard.head_account import introduce, why_baer_differs
from judgehouse.app.dashboard.rubrics import head as rubric
from judgehouse.app.dashboard.warehouse import Record, rows, where
from judgehouse.flows.query.leaderboard import VIEWS
from judgehouse.ingest.kinds import KINDS

USUAL_BUDGET = 0.25
ACCOUNTS = {
    "blend": ("blend_weight", "Weights", "The log-odds that a sure verdict of each expert adds. None can be negative."),
    "route": ("routed", "Routing", "The share of development items that `route` sends to each expert."),
    "stack": (
        "weight",
        "Weights",
        "The log-odds that a sure and steady verdict of each expert adds. A negative weight inverts an expert, or "
        "offsets one like it.",
    ),
}
"""For each head that learns something of each expert: its column of `head_experts`, a title and an explanation."""
ANY_OTHER = ("accuracy", "Its experts", "This head reads only these. Here is each one's accuracy on development items.")


def gates(condition: Record) -> None:
    parts.section(
        "Gates",
        "Each challenger meets the holder out of fold, on development data. It must lead by more than the needed "
        "gain, and where there is a margin, by that on both the selection and the calibration split.",
    )
    columns = "challenger, holder, passed, challenger_accuracy, holder_accuracy, gain, needed_gain, selection_gain"
    if found := where("head_gates", f"{columns}, calibration_gain, margin", "position", head_id=condition["head_id"]):
        scope = key_of(condition) | {"split": "development", "show": "labelled"}
        parts.table([gate | {"link": links.to_items(scope, method=gate["challenger"])} for gate in found], "head_gates")
    elif condition["chosen"] == "jury":
        st.write("The settings name this panel's experts, so there was no challenge.")
    else:
        st.write("No other head has the evidence that it needs, so there was no challenge.")


def experts(condition: Record) -> list[Record]:
    measure = ACCOUNTS.get(condition["chosen"], ANY_OTHER)[0]
    found = rows(
        f"""
        select if($2, member || ' / ', '') || protocol as expert, {", ".join(sorted({measure, "accuracy"}))},
            if(accuracy < 0.5, 'below chance', 'above chance') as reading,
            {{'judge': member, 'method': protocol}} as link
        from head_experts where head_id = $1 and {measure} is not null and (is_needed or $3)
        order by abs({measure}) desc, expert
        """,
        condition["head_id"],
        condition["is_panel"],
        condition["chosen"] in ACCOUNTS,
    )
    scope = {"benchmark": condition["benchmark"], "split": "development", "show": "labelled"}
    return [row | {"link": links.to_items(scope | row["link"])} for row in found]


def calibration(key: Record) -> None:
    columns = "band, confidence, accuracy, ci_low, ci_high, n"
    if bands := where("calibration", columns, "band", method="baer", **key):
        parts.section(
            "Calibration",
            "How often `baer` is right at each confidence. On the dashed line, it is as sure as it should be.",
        )
        bands = [row | {"link": links.to_items(key, show=links.confidence_band(row["band"]))} for row in bands]
        charts.curves(bands, "confidence", "accuracy", None, diagonal=True)


def frontier(key: Record) -> None:
    if not (points := where("frontier", VIEWS["frontier"].columns, "cost_share", **key)):
        return
    parts.section(
        "Cost and accuracy",
        "Replayed on stored judgments, out of sample. `exact` stops once the verdict cannot change, `budget` stops "
        "sooner, and `subset` always asks the same few experts.",
    )
    full = next(point for point in points if point["rule"] == "full")
    budgets = sorted((p for p in points if p["budget"]), key=lambda point: abs(point["budget"] - USUAL_BUDGET))
    names = {
        f"{point['budget']:.0%}": point for point in (*budgets[:1], *sorted(budgets[1:], key=lambda p: p["budget"]))
    }
    names["exact"] = next(point for point in points if point["rule"] == "exact")
    box, cost, accuracy, same = st.columns(4, vertical_alignment="center")
    chosen = names[choose(box, "Budget", list(names))]
    cost.metric("Share of the full cost", f"{chosen['cost_share']:.1%}")
    accuracy.metric(f"Accuracy, against {full['accuracy']:.1%} in full", f"{chosen['accuracy']:.1%}")
    same.metric("Verdicts that stay the same", f"{chosen['agreement']:.1%}")
    link = links.to_items(key, show="labelled")
    drawn = [point | {"experts": ", ".join(point["experts"] or []), "link": link} for point in points]
    charts.curves(drawn, "cost_share", "accuracy", "rule", mark={"x": chosen["cost_share"]})
    parts.table(points, "frontier")


def verdicts(condition: Record) -> None:
    if not condition["is_validated"]:
        parts.notes(condition["notes"])
        parts.next_step("A head needs labels to learn from.", "judgehouse sheet --benchmark NAME -o to_label.csv")
        return
    key, (head,) = key_of(condition), where("heads", "labels, frozen_at", head_id=condition["head_id"])
    introduce(condition["chosen"], condition["head_id"], condition["head_source"], **head)
    parts.notes([*why_baer_differs(condition, where("leaderboard", split="all", **key)), *(condition["notes"] or [])])
    gates(condition)
    found, (measure, *words) = experts(condition), ACCOUNTS.get(condition["chosen"], ANY_OTHER)
    left, right = parts.side_by_side((row["expert"] for row in found), [1, 1])
    with left:
        parts.section(*words)
        if found:
            charts.bars(
                found, "expert", measure, "reading", {"above chance": charts.BLUE, "below chance": charts.ORANGE}
            )
    with right:
        calibration(key)
    frontier(key)


def page() -> None:
    places = st.columns(4)
    if not (condition := choose_condition(places, JUDGED)):
        parts.next_step("No judge has seen an item yet.", "judgehouse run")
    elif KINDS[condition["kind"]].has_criteria:
        rubric.show(condition, places[2])
    else:
        verdicts(condition)


page()

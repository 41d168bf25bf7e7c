"""Why the head that scores a target was chosen, what it relies on, and what it costs."""

from typing import NamedTuple

import streamlit as st

from judgehouse.app.dashboard import charts, links, parts
from judgehouse.app.dashboard.choices import choose
from judgehouse.app.dashboard.conditions import (
    JUDGED,
    choose_condition,
    choose_target,
    has_stopped_early,
    head_of,
    key_of,
)
from judgehouse.app.dashboard.warehouse import CLIENT, Record, target_rows, where
from judgehouse.flows.messages.standings import head_in_words, why_baer_differs
from judgehouse.flows.messages.targets import wording
from judgehouse.flows.query.audit import Findings
from judgehouse.flows.query.next_steps import NextSteps
from judgehouse.flows.query.schemas import VERDICTS, confidence_band
from judgehouse.flows.query.targets import PublishedTarget

USUAL_BUDGET = 0.25
PLOTTED = 1000


class ExpertFigure(NamedTuple):
    """What is shown of each expert of a head."""

    column: str | None
    title: str
    explanation: str
    is_of_all: bool = True
    """Or else only of the experts that the head reads."""


EXPERT_FIGURES = {
    "blend": ExpertFigure(
        "blend_weight", "Weights", "The log-odds that a sure verdict of each expert adds. None can be negative."
    ),
    "route": ExpertFigure("routed", "Routing", "The share of development items that `route` sends to each expert."),
    "stack": ExpertFigure(
        "weight",
        "Weights",
        "The log-odds that a sure and steady verdict of each expert adds. A negative weight inverts an expert, or "
        "offsets one like it.",
    ),
    "ridge": ExpertFigure(
        "weight", "Weights", "The {unit} that each expert's highest verdict adds over its lowest in `ridge`."
    ),
    "rescaled": ExpertFigure(
        None,
        "Its experts",
        "`rescaled` takes the mean of these, and calibrates it to the labels. It learns no weights.",
        False,
    ),
}
ANY_OTHER = ExpertFigure(
    "training_accuracy", "Its experts", "This head reads only these. Here is each one's training accuracy.", False
)
READINGS = dict.fromkeys(("above chance", "followed"), charts.BLUE) | dict.fromkeys(
    ("below chance", "inverted"), charts.ORANGE
)


def introduce(head: Record, source: str) -> None:
    parts.headline(f"The final verdict, baer, is {head_in_words(head['chosen'])}.")
    frozen_at = where("heads", "frozen_at", head_id=head["head_id"])[0]["frozen_at"]
    st.text(
        f"A head is a formula that is fitted on labels. This one is {head['head_id']} ({source}), from "
        f"{head['labels']:,} development labels on {frozen_at:%Y-%m-%d}."
    )


def gates(target: PublishedTarget, head: Record) -> None:
    parts.section("How it was chosen", target.words.gates)
    if challenges := target_rows(target, target.schema.gates, head_id=head["head_id"], judge=head["judge"]):
        scope = target.key | {"judge": head["judge"], "split": "development", "show": "labelled"}
        parts.table(
            [row | {"link": links.to_items(scope, method=row["challenger"])} for row in challenges], "head_gates"
        )
    elif head["chosen"] == "jury":
        st.write("The settings name this panel's experts, so there was no challenge.")
    else:
        st.write(target.words.no_challenge)


def experts(target: PublishedTarget, head: Record, figure: ExpertFigure, is_panel: bool) -> list[Record]:
    scope, shown = {"benchmark": target.benchmark, "split": "development", "show": "labelled"}, []
    for row in target_rows(target, target.schema.head_experts, head_id=head["head_id"]):
        if not (figure.is_of_all or row["is_needed"]) or (figure.column and row[figure.column] is None):
            continue
        link = links.to_items(scope, judge=row["member"], method=row["method"], criterion=row["criterion"])
        expert = {"expert": f"{row['member']} / {row['protocol']}" if is_panel else row["protocol"], "link": link}
        columns = (figure.column, "training_accuracy", "reading") if figure.column else ()
        shown.append(expert | {name: row[name] for name in columns if name in row})
    return sorted(shown, key=lambda row: (-abs(row[figure.column]) if figure.column else 0, row["expert"]))


def calibration(key: Record, bands: list[Record]) -> None:
    parts.section(
        "Calibration",
        "How often `baer` is right at each confidence. On the dashed line, it is as sure as it should be.",
    )
    bands = [row | {"link": links.to_items(key, show=confidence_band(row["band"]))} for row in bands]
    charts.curves(bands, "confidence", "accuracy", None, diagonal=True)


def values_and_labels(target: PublishedTarget, judge: str) -> None:
    query = f"""
        select item_id, method, greatest(label, $low) as label, value as predicted
        from {target.rows_of(target.schema.predictions)}
        where judge = $judge and (kind, method) in (('head', 'baer'), ('pool', 'mean'))
            and is_scored and value is not null
        order by md5(item_id), method limit {2 * PLOTTED}
    """
    if not (points := target_rows(target, query, judge=judge, low=target.low)):
        return
    parts.section(
        "Values and labels",
        f"Up to {PLOTTED:,} labelled responses, by the plain `mean` and by `baer`, out of sample. A perfect judge "
        "is on the dashed line.",
    )
    points = [point | {"link": links.to_items(target.key, judge=judge, item=point["item_id"])} for point in points]
    titles = ("label", "value") if target.scale else ("label: 0 is No, 1 is Yes", wording(target.better).chance)
    colours = {"baer": charts.BLUE, "mean": charts.ORANGE}
    charts.scatter(points, "label", "predicted", "method", colours, target.span, titles)


def frontier(key: Record) -> None:
    if not (points := where("frontier", VERDICTS.views["frontier"].columns, "cost_share", **key)):
        return
    parts.section(
        "Cost and accuracy",
        "What asking fewer experts would save, worked out from the stored verdicts. `exact` stops once the verdict "
        "cannot change, `budget` stops sooner, and `subset` always asks the same few.",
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
    # A replay's verdicts are not kept, so only a point that changes none has items to list.
    link = links.to_items(key, show="labelled")
    drawn = [
        point | {"experts": ", ".join(point["experts"] or []), "link": link if point["agreement"] == 1 else None}
        for point in points
    ]
    charts.curves(drawn, "cost_share", "accuracy", "rule", reference={"x": chosen["cost_share"]})
    parts.table(points, "frontier")


def page() -> None:
    places = st.columns(4)
    if not (condition := choose_condition(places, JUDGED)):
        parts.next_step(NextSteps.to_judge)
        return
    target, judge, key = (
        choose_target(places[2], condition["benchmark"], of_a_judge=True),
        condition["judge"],
        key_of(condition),
    )
    notes = CLIENT.get().read(Findings).notes(target, judge, ["head"])
    if not (head := head_of(target, judge)):
        parts.notes(notes)
        parts.next_step(NextSteps.to_label, target.benchmark)
        return
    introduce(head, condition["head_source"])
    methods = where(target.schema.views["methods"].table, split="all", judge=judge, **target.key)
    parts.notes([*why_baer_differs(head["chosen"], methods, target.measure, has_stopped_early(target, judge)), *notes])
    gates(target, head)
    figure = EXPERT_FIGURES.get(head["chosen"], ANY_OTHER)
    shown = experts(target, head, figure, condition["is_panel"])
    left, right = parts.side_by_side((row["expert"] for row in shown), [1, 1])
    with left:
        unit = "share of the scale" if target.scale else "log-odds of Yes"
        parts.section(figure.title, figure.explanation.format(unit=unit))
        if shown and figure.column:
            charts.bars(shown, "expert", figure.column, "reading", READINGS)
        elif shown:
            parts.table(shown)
    with right:
        if bands := where(
            "calibration", "band, confidence, accuracy, ci_low, ci_high, n", "band", method="baer", **key
        ):
            calibration(key, bands)
        else:
            values_and_labels(target, judge)
    frontier(key)


page()

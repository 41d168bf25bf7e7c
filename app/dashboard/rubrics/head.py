"""How a head turns verdicts into a value on one criterion, and why it was chosen."""

import json

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from judgehouse.app.dashboard import charts, links, parts
from judgehouse.app.dashboard.head_account import introduce, why_baer_differs
from judgehouse.app.dashboard.rubrics.criteria import about, choose_criterion, scale_of, words_of
from judgehouse.app.dashboard.warehouse import Record, rows, where
from judgehouse.ingest.protocols.criteria import split_name

PLOTTED = 1000


def show(condition: Record, place: DeltaGenerator) -> None:
    criterion = choose_criterion(place, condition["benchmark"])
    name = criterion["criterion"]
    key = {"benchmark": condition["benchmark"], "judge": condition["judge"], "criterion": name}
    notes = [said for note in condition["notes"] or [] if (said := about(criterion, note))]
    used = where("rubric_predictions", "max(head_id) as head_id", kind="head", method="baer", **key)[0]
    if not used["head_id"]:
        parts.notes(notes)
        parts.next_step("A head needs labels to learn from.", "judgehouse sheet --benchmark NAME -o to_label.csv")
        return
    (head,) = where("heads", "parameters, frozen_at", **used)
    document = json.loads(head["parameters"])
    fit = (own := document["criteria"][name])["final"]
    introduce(fit["chosen"], used["head_id"], condition["head_source"], own["labels"], head["frozen_at"])
    scores = where("rubric_leaderboard", "kind, method, rmse, accuracy", split="all", **key)
    measure = "rmse" if scale_of(criterion) else "accuracy"
    parts.notes([*why_baer_differs(condition | {"chosen": fit["chosen"]}, scores, measure), *notes])
    _gate(fit)
    left, right = st.columns(2, gap="large")
    with left:
        _values(key, criterion)
    with right:
        if fit["chosen"] == "ridge":
            _weights(fit, document["experts"], key, condition["is_panel"])
        else:
            _averaged([document["experts"][place] for place in own["needs"]], key)


def _gate(fit: Record) -> None:
    parts.section(
        "Gate",
        "`rescaled` moves the mean of this criterion's experts onto the labels, and keeps its order. `ridge` weighs "
        "every expert on every criterion. To replace it, `ridge` must lower the squared error out of fold by more "
        "than the needed fall, with the scale taken as 0 to 1.",
    )
    if fit.get("gain") is None:
        st.write("`ridge` needs more than one expert, so there was no challenge.")
        return
    gate = {"challenger": "ridge", "holder": "rescaled", "passed": fit["chosen"] == "ridge"}
    parts.table([gate | {"fall_in_error": f"{fit['gain']:.4f}", "needed_fall": f"{fit['needed_gain']:.4f}"}])


def _weights(fit: Record, experts: list[Record], key: Record, is_panel: bool) -> None:
    unit = "log-odds of Yes" if fit["ridge"]["is_logistic"] else "share of the scale"
    parts.section("Weights", f"The {unit} that each expert's highest verdict adds over its lowest in `ridge`.")
    found = [
        {
            "expert": f"{expert['judge']} / " * is_panel + expert["protocol"],
            "weight": weight,
            "reading": "followed" if weight >= 0 else "inverted",
            "link": _link(expert, key),
        }
        for expert, weight in zip(experts, fit["ridge"]["weights"], strict=True)
    ]
    found.sort(key=lambda row: -abs(row["weight"]))
    charts.bars(found, "expert", "weight", "reading", {"followed": charts.BLUE, "inverted": charts.ORANGE})


def _averaged(experts: list[Record], key: Record) -> None:
    parts.section(
        "Its experts", "`rescaled` takes the mean of these, and moves it onto the labels. It learns no weights."
    )
    parts.table([{"member": own["judge"], "protocol": own["protocol"], "link": _link(own, key)} for own in experts])


def _link(expert: Record, key: Record) -> str:
    protocol, criterion = split_name(expert["protocol"])
    return links.to_items(key, judge=expert["judge"], method=protocol, criterion=criterion, show="labelled")


def _values(key: Record, criterion: Record) -> None:
    points = rows(
        f"""
        select item_id, method, label, value as predicted from rubric_predictions
        where benchmark = ? and judge = ? and criterion = ? and (kind, method) in (('head', 'baer'), ('pool', 'mean'))
            and label is not null and value is not null
        order by md5(item_id), method limit {2 * PLOTTED}
        """,
        *key.values(),
    )
    if points:
        parts.section(
            "Values and labels",
            f"Up to {PLOTTED:,} labelled responses, by the plain `mean` and by `baer`, out of sample. A perfect judge "
            "is on the dashed line.",
        )
        points = [point | {"link": links.to_items(key, item=point["item_id"])} for point in points]
        titles = ("label", "value") if scale_of(criterion) else ("label: 0 is No, 1 is Yes", words_of(criterion).chance)
        colours = {"baer": charts.BLUE, "mean": charts.ORANGE}
        charts.scatter(points, "label", "predicted", "method", colours, scale_of(criterion) or (0, 1), titles)

"""From a list of responses, through each criterion's label and value, down to a judge's reason."""

from collections.abc import Sequence

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from judgehouse.app.dashboard import parts
from judgehouse.app.dashboard.choices import choose
from judgehouse.app.dashboard.conditions import key_of, methods_and_experts
from judgehouse.app.dashboard.item_list import FAILED, Listing, choose_item
from judgehouse.app.dashboard.item_parts import choose_expert, replies, texts, with_failures
from judgehouse.app.dashboard.rubrics.criteria import choose_criterion, is_lower_better, label_in_words, value_in_words
from judgehouse.app.dashboard.warehouse import CLIENT, Record

_SOURCE = """
    select * exclude (position), items.position,
        if(is_covered, if(better = 'lower', -value, value), null) as worth,
        if(better = 'lower', -label, label) as true_worth,
        if(scale_low is null, is_yes::integer != label, abs(value - label) > (scale_high - scale_low) / 4) as is_wrong
    from (select * exclude (label, votes, is_random_label) from items where benchmark = $benchmark) as items
    join (from criteria where criterion = $criterion) using (benchmark)
    left join rubric_labels using (benchmark, item_id, criterion)
    left join (
        select item_id, value, is_yes, is_covered, true as is_asked from rubric_predictions
        where benchmark = $benchmark and judge = $judge and criterion = $criterion and kind = $kind and method = $method
    ) using (item_id)
"""
_HAS_FAILED = f"item_id in ({FAILED} and judgments.criterion = $criterion)"
_COLUMNS = f"""
    item_id, left(prompt, 200) as prompt, left(response, 200) as response, system, split, label, value, is_yes,
    if({_HAS_FAILED}, 'yes', null) as failed
"""
_SHOWS = {
    "all": "true",
    "wrong": "is_wrong",
    "labelled": "label is not null and is_asked",
    "no verdict": "worth is null",
    "annotators disagree": "len(list_distinct([vote.label for vote in votes])) > 1",
    "failed": _HAS_FAILED,
}


def show(condition: Record, places: Sequence[DeltaGenerator]) -> None:
    criterion = choose_criterion(places[0], condition["benchmark"])
    name, methods = criterion["criterion"], methods_and_experts("rubric_predictions", condition)
    method = methods[choose(places[1], "Method", list(methods), forgets="expert")]

    def in_words(row: Record) -> Record:
        return row | _in_words(row, criterion) | {"is_yes": None}

    listing = Listing(_SOURCE, _COLUMNS, _SHOWS, method | {"criterion": name}, in_words)
    if not (row := choose_item(places[2], condition, listing, "rubric_predictions")):
        return
    report = CLIENT.get().explain(row["item_id"], **key_of(condition))
    texts(item := dict(report.item))
    _criteria(item["criteria"], report.table.records)
    if experts := [row for row in report.table.records if row["criterion"] == name]:
        _experts(with_failures(experts, item, name), criterion, method)


def _in_words(row: Record, criterion: Record) -> Record:
    return {
        "label": label_in_words(row["label"], criterion),
        "value": value_in_words(row.get("value"), criterion),
        "verdict": label_in_words(row.get("is_yes"), criterion),
    }


def _criteria(criteria: Sequence[Record], experts: Sequence[Record]) -> None:
    parts.section("Criteria", "The value by `baer` is a grade on the scale, or the chance of Yes.")
    judged, shown = {row["criterion"]: row for row in experts}, []
    for criterion in criteria:
        row = judged.get(criterion["criterion"], criterion)
        if row.get("passes") is not None:
            row = row | {"is_yes": row["passes"] != is_lower_better(criterion)}
        votes = [
            f"{vote['annotator']}: " * bool(vote["annotator"]) + f"{label_in_words(vote['label'], criterion)}"
            for vote in criterion["votes"]
        ]
        more = {"is_validated": row.get("is_validated"), "votes": ", ".join(votes) or None}
        shown.append({"criterion": criterion["criterion"]} | _in_words(row, criterion) | more)
    parts.table(shown, "rubric_predictions")


def _experts(experts: Sequence[Record], criterion: Record, method: Record) -> None:
    parts.section("Experts", "What each said on the chosen criterion, before any head.")
    names = {f"{row['member']} / {row['protocol']}": row for row in experts}
    said = [
        {"expert": name, "value": value_in_words(row["expert_value"], criterion), "note": row["note"]}
        for name, row in names.items()
    ]
    parts.table(said, most=8)
    for name, row in names.items():
        if row["reason"]:
            st.text(f"The reason of {name}")
            parts.text(row["reason"])
    replies(choose_expert(experts, method))

"""From a list of items, through an item's label and verdict on a target, down to a raw reply."""

from collections.abc import Sequence

import streamlit as st

from judgehouse.app.dashboard import parts
from judgehouse.app.dashboard.choices import came_with, choose
from judgehouse.app.dashboard.conditions import choose_condition, choose_target, methods_and_experts
from judgehouse.app.dashboard.item_list import choose_item, in_words
from judgehouse.app.dashboard.item_parts import choose_expert, replies, texts, with_failures
from judgehouse.app.dashboard.warehouse import CLIENT, Record, target_rows
from judgehouse.flows.messages.labelling import SIDES_SWAPPED
from judgehouse.flows.query.explanation import judgments_of
from judgehouse.flows.query.next_steps import NextSteps
from judgehouse.flows.query.targets import PublishedTarget, TargetLabel
from judgehouse.flows.targets import judge_for


def targets(labels: Sequence[TargetLabel], experts: Sequence[Record], item_id: str, judge: str) -> None:
    """Set the item's label, votes and value on each target side by side, where the headline does not say it all."""
    if len(labels) == 1 and not labels[0].votes:
        return
    parts.section("Criteria", "The value is a grade on the scale, or the chance of Yes.")
    shown = []
    for target, label, votes in labels:
        query = (
            f"from {target.rows_of(target.schema.predictions)} where (item_id, judge, method) = ($id, $judge, 'baer')"
        )
        rows = target_rows(target, query, id=item_id, judge=judge_for(target, judge))
        prediction = next(iter(rows), {"value": None, "verdict": None})
        given = [": ".join(filter(None, (vote["annotator"], target.words.label(vote["label"])))) for vote in votes]
        is_validated = next((row["is_validated"] for row in experts if target.owns(row)), None)
        shown.append(
            {"criterion": target.name, **in_words(target, prediction | {"label": label})}
            | {"is_validated": is_validated, "votes": ", ".join(given) or None}
        )
    parts.table(shown, "rubric_predictions")


def experts(target: PublishedTarget, rows: Sequence[Record], method: Record) -> None:
    parts.section("Behind the verdict", target.words.experts)
    worded = [row | {"expert_value": target.words.value(row.get("expert_value"))} for row in rows]
    parts.table([{name: row[name] for name in target.schema.expert_columns} for row in worded], "evidence", most=8)
    for row in rows:
        if row.get("reason"):
            st.text(f"The reason of {row['member']} / {row['protocol']}")
            parts.text(row["reason"])
    replies(CLIENT.get().read(judgments_of, target, choose_expert(rows, method)))


def page() -> None:
    places = st.columns(5)
    if not (condition := choose_condition(places)):
        parts.next_step(NextSteps.to_judge)
        return
    target = choose_target(places[4], condition["benchmark"])
    judge = condition["judge"]
    condition = condition | {"judge": judge_for(target, judge)}
    methods = methods_and_experts(target, condition)
    method = methods[name := choose(places[2], "Method", list(methods), forgets="expert")]
    if not (prediction := choose_item(places[3], condition, target, method)):
        return
    report = CLIENT.get().explain(prediction["item_id"], brief=True, benchmark=target.benchmark, judge=judge)
    if came_with("sides") == "swapped":
        st.warning(SIDES_SWAPPED)
    parts.headline(target.words.prediction(condition["judge"] if name == "baer" else name, prediction, report.item))
    texts(report.item)
    for title, text in report.remarks:
        st.text(title[0].upper() + title[1:])
        parts.text(text)
    targets(report.labels, report.table.records, prediction["item_id"], judge)
    if rows := [row for row in report.table.records if target.owns(row)]:
        experts(target, with_failures(target, rows), method)


page()

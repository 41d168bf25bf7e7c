"""One verdict and its grounds, as an example: the judge's surest mistake, or else its surest verdict.

Whoever reads a mistake may edit the guidelines to mend it, so no label of the test split chooses the item.
"""

import textwrap

import streamlit as st

from judgehouse.app.dashboard import charts, links, parts
from judgehouse.app.dashboard.item_parts import verdict_in_words
from judgehouse.app.dashboard.rubrics.criteria import label_in_words, value_with_unit, words_of
from judgehouse.app.dashboard.warehouse import CLIENT, Record, rows, where

_EXPERTS = 4
_TITLES = {"pull": "what each expert added to that verdict", "expert_value": "what each expert gave it"}
_VERDICT = """
    select item_id, coalesce(label * score <= -1e-9 and items.split != 'test', false) as is_wrong
    from predictions join items using (benchmark, item_id)
    where benchmark = ? and judge = ? and method = 'baer' and score is not null
    order by is_wrong desc, items.split = 'test', abs(probability - 0.5) desc, position limit 1
"""
_GRADE = """
    select item_id, criterion, if(split = 'test', null, abs(value - label)) as miss
    from rubric_predictions join criteria using (benchmark, criterion)
    where benchmark = ? and judge = ? and method = 'baer' and value is not null
    order by miss / coalesce(scale_high - scale_low, 1) desc nulls last, split = 'test', position,
        if(better = 'lower', -value, value), item_id
    limit 1
"""


def show(scope: Record) -> Record | None:
    """`scope` is a benchmark and a judge. Return the further choices that open the item."""
    for row in rows(_VERDICT, *scope.values()):
        _verdict(scope, row["item_id"], row["is_wrong"])
        return {"item": row["item_id"], "show": "wrong" if row["is_wrong"] else None}
    for row in rows(_GRADE, *scope.values()):
        (criterion,) = where("criteria", benchmark=scope["benchmark"], criterion=row["criterion"])
        _grade(scope, row["item_id"], criterion, row["miss"] is not None)
        return {"item": row["item_id"], "criterion": row["criterion"]}
    parts.next_step("This judge has given no verdict yet.", "judgehouse run")
    return None


def _verdict(scope: Record, item_id: str, is_wrong: bool) -> None:
    report = CLIENT.get().explain(item_id, brief=True, **scope)
    experts, item = report.table.records, dict(report.item)
    parts.headline(verdict_in_words(item, scope["judge"], experts[0]["verdict"], experts[0]["probability"]))
    _which(f"Its surest {'mistake' if is_wrong else 'verdict'}", item)
    side = experts[0]["score"] or 1
    found = [row | {"pull": row["share"] * side / abs(side)} for row in experts if row["share"]]
    _experts(found, "pull", scope | {"item": item_id})


def _grade(scope: Record, item_id: str, criterion: Record, is_miss: bool) -> None:
    report, name = CLIENT.get().explain(item_id, brief=True, **scope), criterion["criterion"]
    experts = [row for row in report.table.records if row["criterion"] == name]
    value, label = value_with_unit(experts[0]["value"], criterion), label_in_words(experts[0]["label"], criterion)
    said = f"{scope['judge']} gives {value} on {name}."
    parts.headline(f"{said} The label is {label}." if label else said)
    _which(
        "Its furthest value from a label" if is_miss else f"Its {words_of(criterion).worst} value", dict(report.item)
    )
    _experts(experts, "expert_value", scope | {"item": item_id, "criterion": name})


def _which(what: str, item: Record) -> None:
    st.text(f"{what} is {item['item_id']}: {textwrap.shorten(item['prompt'][:1000], 140, placeholder=' …')}")


def _experts(experts: list[Record], measure: str, scope: Record) -> None:
    names = {f"{row['member']} / {row['protocol']}": row[measure] for row in experts[:_EXPERTS]}
    drawn = [{"expert": name, measure: own, "link": links.to_items(scope, expert=name)} for name, own in names.items()]
    if drawn:
        charts.bars(drawn, "expert", measure, None, title=_TITLES[measure])

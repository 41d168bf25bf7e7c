"""From a list of items down to a raw reply."""

from collections.abc import Sequence
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from judgehouse.app.dashboard import parts
from judgehouse.app.dashboard.choices import choose
from judgehouse.app.dashboard.conditions import choose_condition, key_of, methods_and_experts
from judgehouse.app.dashboard.item_list import FAILED, OF_THE_JUDGE, Listing, choose_item
from judgehouse.app.dashboard.item_parts import choose_expert, replies, texts, verdict_in_words, with_failures
from judgehouse.app.dashboard.links import confidence_band
from judgehouse.app.dashboard.rubrics import items as rubric
from judgehouse.app.dashboard.warehouse import CLIENT, Record
from judgehouse.flows.query.explanation import EXPERT_COLUMNS
from judgehouse.ingest.kinds import KINDS

SOURCE = """
    select *, label * score <= -1e-9 as is_wrong, sign(round(score, 9)) as said, if(is_covered, said, null) as worth,
        label as true_worth
    from (from items where benchmark = $benchmark)
    left join (
        select item_id, score, probability, is_covered, true as is_asked from predictions
        where benchmark = $benchmark and judge = $judge and kind = $kind and method = $method
    ) using (item_id)
"""
COLUMNS = f"""
    item_id, left(prompt, 200) as prompt, coalesce(system, system_a || ' / ' || system_b) as systems, category, split,
    $words[label + 2] as label, $words[said + 2] as verdict, probability,
    if(item_id in ({FAILED}), 'yes', null) as failed
"""
_EVIDENCE = f"select item_id from evidence where {OF_THE_JUDGE}"
_BAND = "label != 0 and said != 0 and least(floor(10 * greatest(probability, 1 - probability) + 1e-9), 9)"
SHOWS = {
    "all": "true",
    "wrong": "is_wrong",
    "labelled": "label != 0 and is_asked",
    "no verdict": "worth is null",
    "order-dependent": f"item_id in ({_EVIDENCE} and instability >= strength and instability > 0)",
    "experts disagree": """item_id in (
        select item_id from evidence where benchmark = $benchmark and list_contains($members, judge)
        group by all having min(preference) * max(preference) < 0
    )""",
    "failed": f"item_id in ({FAILED})",
} | {confidence_band(tenths / 10): f"{_BAND} = {tenths}" for tenths in range(5, 10)}


def verdicts(condition: Record, places: Sequence[DeltaGenerator]) -> None:
    methods = methods_and_experts("predictions", condition)
    method = methods[name := choose(places[0], "Method", list(methods), forgets="expert")]
    words = [KINDS[condition["kind"]].word(sign) for sign in (-1, 0, 1)]
    listing = Listing(SOURCE, COLUMNS, SHOWS, method | {"words": words})
    if not (row := choose_item(places[1], condition, listing, "items")):
        return
    explain = partial(CLIENT.get().explain, row["item_id"], **key_of(condition))
    item = dict((brief := explain(brief=True)).item)
    parts.headline(verdict_in_words(item, name, row["verdict"], row["probability"]))
    texts(item)
    if experts := with_failures(brief.table.records, item):
        parts.section(
            "Experts", "A positive preference favours a, or means correct. `share` is what it adds to `baer`."
        )
        parts.table([{name: expert[name] for name in EXPERT_COLUMNS} for expert in experts], "evidence", most=8)
        chosen = choose_expert(experts, method)
        replies(explain(protocol=chosen["protocol"]).table.records[experts.index(chosen)])


def page() -> None:
    places = st.columns(5)
    if not (condition := choose_condition(places)):
        parts.next_step("There is no item yet.", "judgehouse add FILE --benchmark NAME", "judgehouse run")
    elif KINDS[condition["kind"]].has_criteria:
        rubric.show(condition, places[2:])
    else:
        verdicts(condition, places[2:])


page()

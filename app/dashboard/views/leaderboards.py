"""Methods by conditions at a glance, and one condition in full."""

from typing import cast

import streamlit as st

from judgehouse.app.dashboard import charts, links, parts
from judgehouse.app.dashboard.choices import ALL, choose
from judgehouse.app.dashboard.conditions import choose_condition, key_of, with_names
from judgehouse.app.dashboard.head_account import why_baer_differs
from judgehouse.app.dashboard.item_list import SPLITS
from judgehouse.app.dashboard.rubrics import leaderboards as rubric
from judgehouse.app.dashboard.warehouse import Record, rows, values, where
from judgehouse.flows.messages.phrases import gain_in_words
from judgehouse.ingest.kinds import KINDS
from judgehouse.uses.reading import Split

SCORED = "select (benchmark, judge) from leaderboard union select (benchmark, judge) from rubric_leaderboard"


def glance(split: str) -> None:
    cells = rows(
        """
        with shown as (
            select *, if(kind = 'protocol', 'top protocol', method) as heading from leaderboard
            where split = ? and kind != 'bound'
            qualify kind != 'protocol'
                or row_number() over (partition by benchmark, judge, kind order by accuracy desc, method) = 1
        )
        select benchmark || ' / ' || judge as condition, heading as method, shown.n, shown.accuracy, shown.ci_low,
            shown.ci_high, {'benchmark': benchmark, 'judge': judge, 'method': shown.method} as link,
            printf('%.1f', 100 * shown.accuracy)
                || if(shown.accuracy = max(shown.accuracy) over (partition by benchmark, judge), '★', '')
                || case when not is_significant or gain is null then '' when gain > 0 then '▲' else '▼' end as text
        from shown
        left join (select *, 'head' as kind from gains) as gains using (benchmark, judge, kind, method, split)
        order by condition, list_position(['head', 'pool', 'protocol', 'baseline'], kind), heading
        """,
        split,
    )
    order = values(
        "select distinct if(kind = 'protocol', 'top protocol', method) as name, kind from leaderboard "
        "order by list_position(['head', 'pool', 'protocol', 'baseline'], kind), name"
    )
    parts.section(
        "All conditions",
        "Accuracy in percent. ★ is a condition's best. ▲ and ▼ mark a head that is significantly above or below the "
        "strongest baseline, pool or protocol.",
    )
    cells = [cell | {"link": links.to_items(cell["link"], split=split, show="labelled")} for cell in cells]
    charts.heat_map(cells, "condition", "method", "accuracy", 0.5, 0.5, across=order)


def one_condition(condition: Record, split: str, category: str) -> None:
    key = key_of(condition)
    columns = "kind, method, n, accuracy, ci_low, ci_high, coverage"
    order = "kind = 'bound', accuracy desc, method != 'baer', kind, method"
    if category == ALL:
        methods = where("leaderboard", f"{columns}, tied, kappa", order, split=split, **key)
    else:
        methods = where("category_accuracy", columns, order, split=split, category=category, **key)
    if not methods:
        st.info("No labelled item is in this split and category.")
        return
    scope = key | {"split": split, "category": category}
    for baer in (row for row in methods if row["method"] == "baer"):
        accuracy, lead, link = st.columns([1, 2, 1], vertical_alignment="center")
        accuracy.metric("Accuracy of baer", f"{baer['accuracy']:.1%}")
        for gain in where("gains", method="baer", split=split, **key) if category == ALL else []:
            lead.text(gain_in_words(gain))
        links.to_mistakes(link, scope)
    parts.notes([*why_baer_differs(condition, methods), *(condition["notes"] or [])])
    methods = links.of_methods(with_names(methods), scope)
    chart, figures = parts.side_by_side((row["method"] for row in methods), [3, 5])
    with chart:
        charts.intervals(methods, "method", "accuracy", "kind", charts.KINDS, mark=0.5)
    with figures:
        parts.table(methods, "leaderboard", most=30)
    st.caption("`oracle` is right whenever any expert is. It reads the labels: a yardstick, and no method.")


def page() -> None:
    if not rows(f"{SCORED} limit 1"):
        parts.next_step(
            "No item has a label yet, so no judge can be scored. Label a sample, and add it back.",
            "judgehouse sheet --benchmark NAME -o to_label.csv",
            "judgehouse add to_label.csv --benchmark NAME",
            "judgehouse run",
        )
        return
    places = st.columns(4)
    condition = choose_condition(places, f"(benchmark, judge) in ({SCORED})")
    assert condition
    split = choose(places[2], "Split", SPLITS)
    if KINDS[condition["kind"]].has_criteria:
        rubric.show(condition, cast(Split, split), places[3])
        return
    query = "select distinct category from category_accuracy where benchmark = ? order by all"
    category = choose(places[3], "Category", [ALL, *values(query, condition["benchmark"])])
    one_condition(condition, split, category)
    if rows("from leaderboard where split = ? limit 1", split):
        glance(split)


page()

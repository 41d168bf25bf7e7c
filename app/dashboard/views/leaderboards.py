"""How well each method of one judge agrees with the labels on a target, and all conditions at a glance."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import cast

import streamlit as st

from judgehouse.app.dashboard import charts, links, parts
from judgehouse.app.dashboard.choices import ALL, choose
from judgehouse.app.dashboard.conditions import (
    SPLITS,
    choose_condition,
    choose_target,
    has_stopped_early,
    head_of,
    with_names,
)
from judgehouse.app.dashboard.warehouse import CLIENT, Record, rows, where
from judgehouse.app.figures import figure
from judgehouse.flows.messages.phrases import NO_JUDGE
from judgehouse.flows.messages.standings import (
    Row,
    beside_an_annotator,
    interval_columns,
    part_of,
    standing_in_words,
    why_baer_differs,
)
from judgehouse.flows.query.audit import Findings
from judgehouse.flows.query.leaderboard import choice_of_head, in_order_of, standings
from judgehouse.flows.query.next_steps import NextSteps
from judgehouse.flows.query.targets import PublishedTarget, benchmark_targets
from judgehouse.uses.reading import Split

SCORED = "select (benchmark, judge) from leaderboard union select (benchmark, judge) from rubric_leaderboard"
KINDS = ["head", "pool", "protocol", "baseline"]
BOUNDS = {
    "oracle": "`oracle` is right whenever any expert is. It reads the labels, so it is only a yardstick.",
    "annotator": "`annotator` is one annotator against the others, so it is only a yardstick.",
}


def one_condition(target: PublishedTarget, judge: str, split: Split, category: str) -> None:
    key = target.key | {"judge": judge}
    report = CLIENT.get().leaderboard(split=split, view="methods" if category == ALL else "categories", **key)
    methods = [row for row in report.table.records if category in (ALL, row.get("category"))]
    if not methods:
        st.info("No labelled item is in this split and category.")
        return
    place, metric, link = st.columns([1, 2, 1], vertical_alignment="bottom")
    names = [name.replace("_", " ") for name in target.measures if name in methods[0]]
    measure = choose(place, "Measure", names).replace(" ", "_")
    for baer in (row for row in methods if row["method"] == "baer"):
        name = measure.upper() if measure in ("rmse", "auc") else measure.replace("_", " ").capitalize()
        metric.metric(f"{name} of baer", figure(baer, measure))
    scope = key | {"split": split, "category": None if category == ALL else category}
    links.to_mistakes(link, scope)
    parts.notes(list(sentences(target, judge, methods, measure, split, scope["category"])))
    by_measure(target, sorted(methods, key=lambda row: row["method"] != "baer"), measure, scope)


def sentences(
    target: PublishedTarget, judge: str, methods: Sequence[Record], measure: str, split: str, category: str | None
) -> Iterator[str]:
    """Each is made from the rows on screen, or else is shown only while those are the ones that it is about."""
    read, is_whole = CLIENT.get().read, split == "all" and category is None
    judges, trivial = standings(methods, measure)
    if judges:
        yield standing_in_words(part_of(target.title, split, category), judges, trivial, measure)
    if judge == "none":
        yield NO_JUDGE
    findings = partial(read(Findings).notes, target, judge)
    if measure == target.measure and category is None:
        yield from read(choice_of_head, target, judge, split)
        yield from findings(["chance"] if is_whole else [])
    if is_whole and measure == ("spearman" if target.scale else "balanced_accuracy"):
        yield from findings(["annotators"])
    else:
        yield from beside_an_annotator(methods, measure)
    yield from findings(["head", "agreement"])
    if head := head_of(target, judge):
        yield from why_baer_differs(head["chosen"], methods, measure, has_stopped_early(target, judge))


def by_measure(target: PublishedTarget, methods: Sequence[Record], measure: str, scope: Record) -> None:
    columns = "kind", "method", "n", measure, *interval_columns(methods[0], measure), "coverage", "tied"
    shown = [{name: row.get(name) for name in columns} for row in in_order_of(methods, measure)]
    if not shown:
        st.info("This measure needs labels and values that vary.")
        return
    shown = links.of_methods(with_names(shown), scope)
    title = "RMSE: less is better" if measure == "rmse" else None
    chart, figures = parts.side_by_side((row["method"] for row in shown), [4, 5])
    with chart:
        charts.intervals(
            shown, "method", measure, "kind", charts.KINDS, reference=target.measures[measure], title=title
        )
    with figures:
        parts.table(shown, target.schema.views["methods"].table, most=30)
    for bound in (row for row in shown if row["kind"] == "bound"):
        st.caption(BOUNDS[bound["method"]])


def glance(chosen: PublishedTarget, split: str) -> None:
    """Draw every condition that is measured as this target is, each on a measure that has a level of chance."""
    gains = {
        (g["benchmark"], g["judge"], g["method"]): g["gain"] for g in where("gains", split=split, is_significant=True)
    }
    boards: dict[tuple[str, ...], list[Record]] = {}
    for score in where(chosen.schema.views["methods"].table, order="all", split=split):
        if score["kind"] != "bound":
            boards.setdefault(tuple(score[name] for name in (*chosen.schema.key, "judge")), []).append(score)
    targets = {tuple(target.key.values()): target for target in CLIENT.get().read(benchmark_targets)}
    cells = []
    for key, board in boards.items():
        target = targets[key[:-1]]
        measure, chance = next((name, level) for name, level in target.measures.items() if level is not None)
        ranked = in_order_of(board, measure)
        top_protocol = next((row for row in ranked if row["kind"] == "protocol"), None)
        for row in (row for row in ranked if row["kind"] != "protocol" or row is top_protocol):
            marks = "★" if row[measure] == ranked[0][measure] else ""
            if row["kind"] == "head" and (gain := gains.get((*key, row["method"]))):
                marks += "▲" if gain > 0 else "▼"
            link = links.to_items(target.key, judge=row["judge"], method=row["method"], split=split, show="labelled")
            cells.append({"judge": " / ".join(key), "link": link} | cell(row, measure, chance, marks))
    if cells:
        parts.section("All judges", chosen.words.overview)
        order = sorted(cells, key=lambda cell: (KINDS.index(cell["kind"]), cell["method"]))
        across = list(dict.fromkeys(cell["method"] for cell in order))
        charts.heat_map(cells, "judge", "method", "above_chance", 0, 1, across=across)


def cell(row: Row, measure: str, chance: float, marks: str) -> Record:
    return {
        "method": "top protocol" if row["kind"] == "protocol" else row["method"],
        "kind": row["kind"],
        "n": row["n"],
        "score": f"{measure.replace('_', ' ')} {figure(row, measure)}",
        "interval": figure(row, interval_columns(row, measure)[0]),
        "above_chance": (row[measure] - chance) / (1 - chance),
        "text": f"{100 * row[measure]:.1f}{marks}",
    }


def page() -> None:
    if not rows(f"{SCORED} limit 1"):
        parts.next_step(NextSteps.to_label)
        return
    places = st.columns(4)
    condition = choose_condition(places, f"(benchmark, judge) in ({SCORED})")
    assert condition
    split = cast(Split, choose(places[2], "Split", SPLITS))
    target = choose_target(places[3], condition["benchmark"], of_a_judge=True)
    categories = [
        row["category"] for row in where("category_accuracy", "distinct category", benchmark=target.benchmark)
    ]
    category = choose(places[3], "Category", [ALL, *categories]) if categories else ALL
    one_condition(target, condition["judge"], split, category)
    glance(target, split)


page()

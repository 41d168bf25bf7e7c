"""Which system is best on a target, by whom, and how sure that is."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import streamlit as st

from judgehouse.app.dashboard import charts, links, parts
from judgehouse.app.dashboard.choices import choose
from judgehouse.app.dashboard.conditions import benchmarks, choose_ranking, choose_target
from judgehouse.app.dashboard.warehouse import CLIENT, Record, where
from judgehouse.flows.query.next_steps import NextSteps
from judgehouse.flows.query.ranking import system_ranking
from judgehouse.flows.query.report import Report
from judgehouse.flows.query.targets import PublishedTarget

RANKED = "benchmark in (select benchmark from system_ranking union select benchmark from rubric_systems)"


def read_ranking(target: PublishedTarget, method: str, **filters: Any) -> Report:
    return CLIENT.get().read(partial(system_ranking, **target.key, **filters), [target], method)


def show_ranking(target: PublishedTarget, ranking: Report, scope: Record) -> None:
    """Every chart spans the whole scale, so that two can be compared."""
    shown = [
        target.words.named_mean({name: row[name] for name in ranking.shown})
        | {"link": links.to_items(scope, system=row["system"])}
        for row in ranking.table.records
    ]
    chart, figures = parts.side_by_side(row["system"] for row in shown)
    with chart:
        even = 0.5 if target.is_pairwise else None
        charts.intervals(shown, "system", target.words.mean_column, reference=even, span=target.span)
    with figures:
        parts.table(shown, target.schema.ranking.name)


def trade_offs(target: PublishedTarget, ranking: Report) -> None:
    """Latency runs across and cost is a dot's size, unless there is only one of the two."""
    names = [name for name in ("latency_ms", "cost") if name in ranking.shown]
    rows = [{name: row[name] for name in ranking.shown} for row in ranking.table.records]
    if drawn := [target.words.named_mean(row) for row in rows if names and row[names[0]] is not None]:
        size = " The larger its dot, the more a response costs. An unknown cost gets the smallest." if names[1:] else ""
        parts.section(
            "Quality, latency and cost", f"Each system's figure, against its median latency or mean cost.{size}"
        )
        charts.named_points(drawn, "system", names[0], target.words.mean_column, next(iter(names[1:]), None))


def head_to_head(key: Record, scope: Record, systems: Sequence[str]) -> None:
    pairs = where("head_to_head", "system, other_system, n, win_rate, ci_low, ci_high", **key)
    if pairs := sorted((p for p in pairs if p["system"] in systems), key=lambda p: systems.index(p["system"])):
        what = "The win rate of each row's system over each column's, in percent, as judged."
        parts.section("One against another", f"{what} A pair with a failed call is left out.")
        linked = [p | {"link": links.to_items(scope, system=p["system"], against=p["other_system"])} for p in pairs]
        charts.heat_map(linked, "system", "other_system", "win_rate", 0.5, 0.5, across=systems)


def against_labels(key: Record, scope: Record) -> None:
    columns = "system, n, win_rate as judge_win_rate, label_win_rate, delta, ci_low, ci_high"
    if not (deltas := where("system_deltas", columns, "label_win_rate desc, system", **key)):
        return
    parts.section(
        "Judge against labels",
        "Each system's share of the judge's verdicts minus its share of the labels, on the labelled items. Right of "
        "the line, the judge flatters the system.",
    )
    deltas = [row | {"link": links.to_items(scope, system=row["system"], show="labelled")} for row in deltas]
    chart, figures = parts.side_by_side(row["system"] for row in deltas)
    with chart:
        charts.intervals(deltas, "system", "delta", reference=0, title="the judge's win rate minus the labels'")
    with figures:
        parts.table(deltas, "system_deltas")


def page() -> None:
    if not (names := benchmarks(RANKED)):
        parts.next_step(NextSteps.to_rank)
        return
    places = st.columns(5)
    target = choose_target(places[4], choose(places[0], "Benchmark", names))
    if not (chosen := choose_ranking(places[1:], target)):
        st.info("No response has a verdict or a label on this criterion.")
        return
    key = {"judge": chosen["judge"], "kind": chosen.get("kind"), "method": chosen["method"]}
    scope = links.of_ranking(target.key, chosen)
    ranking = read_ranking(target, **key, adjustment=chosen["adjustment"])
    parts.notes([note for notes in ranking.notes.values() for note in notes])
    show_ranking(target, ranking, scope)
    trade_offs(target, ranking)
    by_labels = read_ranking(target, "labels", judge="labels", adjustment="none")
    if chosen["judge"] != "labels" and by_labels.table.rows:
        parts.section("By the labels", "The same figure by the labels alone, on each system's labelled items.")
        show_ranking(target, by_labels, target.key | {"show": "labelled"})
    key["benchmark"] = target.benchmark
    head_to_head(key, scope, [row["system"] for row in ranking.table.records])
    against_labels(key, scope)


page()

"""Which system is best, by whom, and how sure that is."""

from collections.abc import Sequence

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from judgehouse.app.dashboard import charts, links, parts
from judgehouse.app.dashboard.choices import choose
from judgehouse.app.dashboard.conditions import benchmarks, choose_ranking
from judgehouse.app.dashboard.rubrics import systems as rubric
from judgehouse.app.dashboard.warehouse import Record, where
from judgehouse.flows.messages.phrases import NOT_VALIDATED, mean_of_probabilities
from judgehouse.ingest.kinds import KINDS

RANKED = "benchmark in (select benchmark from system_ranking union select benchmark from rubric_systems)"


def win_rates(benchmark: str, places: Sequence[DeltaGenerator]) -> None:
    chosen = choose_ranking(places, "system_ranking", "kind, method", benchmark=benchmark)
    assert chosen
    judge, adjustment = chosen["judge"], chosen["adjustment"]
    key = {"benchmark": benchmark, "judge": judge, "kind": chosen["kind"], "method": chosen["method"]}
    scope = links.of_ranking({"benchmark": benchmark}, chosen)
    columns = "system, n, coverage, win_rate, ci_low, ci_high, rating, rating_low, rating_high, rating_group, note"
    order = "rating_group, rating desc, win_rate desc"
    ranking = where("system_ranking", columns, order, adjustment=adjustment, **key)
    parts.notes(list({row.pop("note"): None for row in ranking}.keys() - {None}))
    if note := mean_of_probabilities(chosen["kind"], chosen["method"], adjustment):
        st.caption(note)
    if where("conditions", benchmark=benchmark, judge=judge, is_validated=False) and adjustment != "labels":
        st.warning(NOT_VALIDATED)
    if all((row["rating_group"] or 1) == 1 for row in ranking):
        ranking = [row | {"rating_group": None} for row in ranking]
    ranking = [row | {"link": links.to_items(scope, system=row["system"])} for row in ranking]
    systems = [row["system"] for row in ranking]
    chart, figures = parts.side_by_side(systems)
    with chart:
        charts.intervals(ranking, "system", "win_rate", mark=0.5)
    with figures:
        parts.table(ranking, "system_ranking")
    head_to_head(key, scope, systems)
    against_labels(key, scope)


def head_to_head(key: Record, scope: Record, systems: list[str]) -> None:
    found = where("head_to_head", "system, other_system, n, win_rate, ci_low, ci_high", **key)
    if meetings := sorted((m for m in found if m["system"] in systems), key=lambda m: systems.index(m["system"])):
        parts.section("Head to head", "The win rate of each row's system over each column's, in percent, as judged.")
        linked = [m | {"link": links.to_items(scope, system=m["system"], against=m["other_system"])} for m in meetings]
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
        charts.intervals(deltas, "system", "delta", mark=0, title="the judge's win rate minus the labels'")
    with figures:
        parts.table(deltas, "system_deltas")


def page() -> None:
    if not (names := benchmarks(RANKED)):
        parts.next_step(
            "No item with a verdict or a label names its systems.",
            "judgehouse add outputs.jsonl --benchmark NAME --system NAME",
            "judgehouse run",
        )
        return
    places = st.columns(5)
    benchmark = choose(places[0], "Benchmark", names)
    kind = KINDS[where("conditions", "kind", benchmark=benchmark)[0]["kind"]]
    (rubric.show if kind.has_criteria else win_rates)(benchmark, places[1:])


page()

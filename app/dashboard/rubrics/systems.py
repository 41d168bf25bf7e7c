"""Each system's mean on a criterion, beside what the labels say."""

from collections.abc import Sequence
from typing import cast

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from judgehouse.app.dashboard import charts, links, parts
from judgehouse.app.dashboard.conditions import choose_ranking
from judgehouse.app.dashboard.rubrics.criteria import (
    choose_criterion,
    is_lower_better,
    mean_name,
    named_mean,
    notes_on,
    scale_of,
)
from judgehouse.app.dashboard.warehouse import CLIENT, Record, where
from judgehouse.uses.reading import Adjustment

_COLUMNS = ("system", "n", "coverage", "mean", "ci_low", "ci_high")


def show(benchmark: str, places: Sequence[DeltaGenerator]) -> None:
    criterion = choose_criterion(places[0], benchmark)
    scope = {"benchmark": benchmark, "criterion": criterion["criterion"]}
    if not (chosen := choose_ranking(places[1:], "rubric_systems", "method", **scope)):
        st.info("No response has a verdict or a label on this criterion.")
        return
    adjustment = cast(Adjustment, chosen["adjustment"])
    report = CLIENT.get().rank(**scope, method=chosen["method"], adjustment=adjustment)
    ranking = [row for row in report.table.records if row["judge"] == chosen["judge"]]
    if chosen["judge"] != "labels":
        notes = report.notes.get(tuple(ranking[0][name] for name in report.by), ())
        parts.notes([note for note in notes if note not in notes_on(criterion)])
    _means(ranking, criterion, links.of_ranking(scope, chosen))
    best_first = "mean" if is_lower_better(criterion) else "mean desc"
    if chosen["judge"] != "labels" and (labels := where("rubric_systems", order=best_first, judge="labels", **scope)):
        parts.section("By the labels", "The mean label of each system's labelled responses.")
        _means(labels, criterion, scope | {"show": "labelled"})


def _means(ranking: Sequence[Record], criterion: Record, scope: Record) -> None:
    """Every chart spans the whole scale, so that two can be compared."""
    shown = [
        named_mean({name: row[name] for name in _COLUMNS}, criterion)
        | {"link": links.to_items(scope, system=row["system"])}
        for row in ranking
    ]
    chart, figures = parts.side_by_side((row["system"] for row in shown), [1, 1])
    with chart:
        charts.intervals(shown, "system", mean_name(criterion), span=scale_of(criterion) or (0, 1))
    with figures:
        parts.table(shown, "rubric_systems")

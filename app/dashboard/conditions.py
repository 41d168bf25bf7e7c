"""Choosing a benchmark, a judge, a target and a method. Each list begins with the likeliest choice."""

from collections.abc import Sequence
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from judgehouse.app.client import Client
from judgehouse.app.dashboard.choices import ALL, choose, settle
from judgehouse.app.dashboard.warehouse import CLIENT, Record, kept, target_rows, values, where
from judgehouse.flows.query.judge_order import best_first
from judgehouse.flows.query.targets import PublishedTarget, benchmark_targets
from judgehouse.ingest.records import COMPUTED
from judgehouse.ingest.store.warehouse import IS_CODE

GRADED = "judge != 'none'"
JUDGED = f"{GRADED} and not {IS_CODE}"
SPLITS = ("all", "development", "test")

_KINDS = ["head", "pool", "protocol", "baseline"]
_ADJUSTMENTS = {
    "none": "as judged",
    "style": "style control on",
    "errors": "allowing for errors",
    "labels": "corrected by labels",
}


def benchmarks(among: str = "true") -> list[str]:
    """`among` is SQL on `conditions`. The richest comes first."""
    order = "max(labelled * len(members)) desc, benchmark"
    return values(f"select benchmark from conditions where {among} group by all order by {order}")


def judges(benchmark: str, among: str = "true") -> list[str]:
    wanted = values(f"select judge from conditions where benchmark = ? and {among}", benchmark)
    ordered = CLIENT.get().read(best_first, benchmark, partial(kept, Client.recommendation, benchmark=benchmark))
    return [name for name in ordered if name in wanted]


def choose_condition(places: Sequence[DeltaGenerator], among: str = "true") -> Record | None:
    """Let the user pick a benchmark and a judge, and return their row of `conditions`."""
    if not (names := benchmarks(among)):
        return None
    benchmark = choose(places[0], "Benchmark", names, forgets="item")
    return where("conditions", benchmark=benchmark, judge=choose(places[1], "Judge", judges(benchmark, among)))[0]


def choose_target(
    place: DeltaGenerator, benchmark: str, first: str | None = None, of_a_judge: bool = False
) -> PublishedTarget:
    """Let the user pick one if the benchmark has several, and say under the select boxes what it asks.

    A page that is about a judge offers no computed criterion.
    """
    every = CLIENT.get().read(benchmark_targets, benchmark)
    targets = {target.criterion or ALL: target for target in every if not (of_a_judge and target.is_computed)}
    names = sorted(targets, key=lambda name: name != first)
    target = targets[choose(place, "Criterion", names) if len(names) > 1 else settle("criterion", names)]
    if target.words.answers:
        st.text(" ".join([f"{target.question} ({target.words.answers})", *target.words.direction]))
    return target


def head_of(target: PublishedTarget, judge: str) -> Record | None:
    """Return the validated head that scores this target, as its schema describes it."""
    query = f"from {target.rows_of(target.schema.heads)} where judge = $judge"
    return next(iter(target_rows(target, query, judge=judge)), None)


def has_stopped_early(target: PublishedTarget, judge: str) -> bool:
    query = """
        select 1 from evidence join (select benchmark, unnest(members) as judge from conditions where judge = $2)
            using (benchmark, judge)
        where benchmark = $1 and is_skipped limit 1
    """
    return bool(values(query, target.benchmark, judge))


def key_of(condition: Record) -> Record:
    return {"benchmark": condition["benchmark"], "judge": condition["judge"]}


def with_names(methods: Sequence[Record]) -> list[Record]:
    """`pointwise` and `claims` each name a protocol and its head, so there the protocol says what it is."""
    heads = {row["method"] for row in methods if row.get("kind") == "head"}

    def is_twin(row: Record) -> bool:
        return row.get("kind") == "protocol" and row["method"] in heads

    return [row | {"method": f"{row['method']} (protocol)"} if is_twin(row) else row for row in methods]


def by_name(methods: Sequence[Record]) -> dict[str, Record]:
    """With `baer` first, and the baselines last."""
    places = {kind: place for place, kind in enumerate(_KINDS)}
    ordered = sorted(
        methods, key=lambda row: (row["method"] != "baer", places.get(row.get("kind", ""), 0), row["method"])
    )
    return {named["method"]: row for named, row in zip(with_names(ordered), ordered, strict=True)}


def methods_and_experts(target: PublishedTarget, condition: Record) -> dict[str, Record]:
    """Return the judge, kind and method of each that predicts this target. A panel's experts are its members'."""
    judge = condition["judge"]
    query = f"""
        select distinct judge, kind, method from {target.rows_of(target.schema.predictions)}
        where judge = $judge or (kind = 'protocol' and list_contains($members, judge)) order by all
    """
    methods = target_rows(target, query, judge=judge, members=condition["members"] or [])
    return (
        {"baer": {"judge": judge, "kind": "head", "method": "baer"}}
        | by_name([row for row in methods if row["judge"] == judge])
        | {f"{row['judge']} / {row['method']}": row for row in methods if row["judge"] != judge}
    )


def choose_ranking(places: Sequence[DeltaGenerator], target: PublishedTarget) -> Record | None:
    """Let the user pick a judge, a method and an adjustment. Return the columns that name them, and its `name`."""
    columns = "distinct columns('^(judge|kind|method|adjustment)$')"
    if not (rankings := where(target.schema.ranking.name, columns, **target.key)):
        return None
    present = {row["judge"] for row in rankings}
    likeliest = dict.fromkeys([*judges(target.benchmark, GRADED), COMPUTED, "labels", "none"])
    judge = choose(places[0], "Judge", [name for name in likeliest if name in present])
    methods = by_name([row | {"adjustment": "none"} for row in rankings if row["judge"] == judge])
    chosen = methods[name := choose(places[1], "Method", list(methods))]
    names = {words: key for key, words in _ADJUSTMENTS.items() if chosen | {"adjustment": key} in rankings}
    return chosen | {"adjustment": names[choose(places[2], "Adjustment", list(names))], "name": name}

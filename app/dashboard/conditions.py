"""Choosing a benchmark, a judge and a method. Each list begins with the one that a visitor most likely wants."""

from collections.abc import Sequence
from functools import partial

from streamlit.delta_generator import DeltaGenerator

from judgehouse.app.client import Client
from judgehouse.app.dashboard.choices import choose
from judgehouse.app.dashboard.warehouse import CLIENT, Record, kept, rows, values, where
from judgehouse.flows.query.judge_order import best_first

JUDGED = "judge != 'none'"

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
    found = CLIENT.get().read(best_first, benchmark, partial(kept, Client.recommendation, benchmark=benchmark))
    return [name for name in found if name in wanted]


def choose_condition(places: Sequence[DeltaGenerator], among: str = "true") -> Record | None:
    """Let the user pick a benchmark and a judge, and return their row of `conditions`."""
    if not (names := benchmarks(among)):
        return None
    benchmark = choose(places[0], "Benchmark", names, forgets="item")
    return where("conditions", benchmark=benchmark, judge=choose(places[1], "Judge", judges(benchmark, among)))[0]


def key_of(condition: Record) -> Record:
    return {"benchmark": condition["benchmark"], "judge": condition["judge"]}


def with_names(methods: Sequence[Record]) -> list[Record]:
    """`pointwise` and `claims` each name a protocol and its head, so there the protocol says what it is."""
    heads = {row["method"] for row in methods if row.get("kind") == "head"}
    is_twin = [row.get("kind") == "protocol" and row["method"] in heads for row in methods]
    return [row | {"method": row["method"] + " (protocol)" * twin} for row, twin in zip(methods, is_twin, strict=True)]


def by_name(methods: Sequence[Record]) -> dict[str, Record]:
    """With `baer` first, and the baselines last."""
    places = {kind: place for place, kind in enumerate(_KINDS)}
    found = sorted(
        methods, key=lambda row: (row["method"] != "baer", places.get(row.get("kind", ""), 0), row["method"])
    )
    return {named["method"]: row for named, row in zip(with_names(found), found, strict=True)}


def methods_and_experts(source: str, condition: Record) -> dict[str, Record]:
    """Return each one's judge, kind and method in a table of predictions. A panel's experts are its members'."""
    found = rows(
        f"select distinct judge, kind, method from {source} where benchmark = $1 "
        "and (judge = $2 or (kind = 'protocol' and list_contains($3, judge))) order by all",
        *key_of(condition).values(),
        condition["members"] or [],
    )
    own = [row for row in found if row["judge"] == condition["judge"]]
    usual = {"baer": {"judge": condition["judge"], "kind": "head", "method": "baer"}}
    return usual | by_name(own) | {f"{row['judge']} / {row['method']}": row for row in found if row not in own}


def choose_ranking(places: Sequence[DeltaGenerator], source: str, columns: str, **scope: str) -> Record | None:
    """Let the user pick a judge, a method and an adjustment, among those that the table `source` has.

    `columns` tell its methods apart. Return them, with the judge, the adjustment and the method's `name`.
    """
    if not (found := where(source, f"distinct judge, adjustment, {columns}", **scope)):
        return None
    present = {row["judge"] for row in found}
    judge = choose(places[0], "Judge", [name for name in (*judges(scope["benchmark"]), "labels") if name in present])
    methods = by_name([row | {"adjustment": "none"} for row in found if row["judge"] == judge])
    chosen = methods[name := choose(places[1], "Method", list(methods))]
    names = {words: key for key, words in _ADJUSTMENTS.items() if chosen | {"adjustment": key} in found}
    return chosen | {"adjustment": names[choose(places[2], "Adjustment", list(names))], "name": name}

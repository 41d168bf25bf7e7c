"""`compare`: one system's win rate over another, and whether that is enough to ship."""

import uuid
from dataclasses import dataclass
from typing import Any

import numpy as np
from duckdb import DuckDBPyConnection

from judgehouse.flows.building.arrays import Columns, columns
from judgehouse.flows.building.freshness import fingerprint
from judgehouse.flows.building.steps import refresh
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.sentences.comparison import comparison_in_words
from judgehouse.flows.session import open_session
from judgehouse.heads.statistics import mean_by_prompt, verdicts
from judgehouse.heads.statistics.correction import Corrected, correct, labels_to_settle
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.project import Project
from judgehouse.ingest.store.database import append, now, scalar
from judgehouse.ingest.store.publishing import publish_row
from judgehouse.ingest.store.warehouse import (
    Table,
    check_name,
    check_systems,
    choose_condition,
    fetch,
    kind_of,
    open_warehouse,
)

_VERDICTS = """
    with chosen as (
        from predictions where benchmark = $1 and judge = $2 and kind != 'bound' and method in ($3, $3 || '_stopped')
        -- `pointwise` and `claims` each name a protocol and its head.
        qualify rank() over (order by kind != 'head') = 1
    ),
    judged as (
        select items.*, own.probability, own.score, own.head_id,
            if(stopped.method is null, own.probability, stopped.probability) as steady
        from (from items where benchmark = $1) as items
        left join (from chosen where method = $3) as own using (item_id)
        left join (from chosen where method = $3 || '_stopped') as stopped using (item_id)
    )
"""
_MEETINGS = {
    True: """
        select prompt_id, head_id, is_random_label, side * score as score, (1 + side * label) / 2 as outcome,
            0.5 + side * (probability - 0.5) as probability, 0.5 + side * (steady - 0.5) as steady
        from (select *, if(system_a = $4, 1, -1) as side from judged)
        where (system_a, system_b) in (($4, $5), ($5, $4))
    """,
    # On answers, a system wins a prompt if it alone is correct.
    False: """
        select prompt_id, one.head_id, one.is_random_label and other.is_random_label as is_random_label,
            sign(one.score) - sign(other.score) as score, 0.5 + (one.label - other.label) / 4 as outcome,
            (1 + one.probability - other.probability) / 2 as probability, (1 + one.steady - other.steady) / 2 as steady
        from judged as one join judged as other using (prompt_id) where one.system = $4 and other.system = $5
    """,
}
_UNMET = """
    select count(*) from (
        select prompt_id from (
            select benchmark, prompt_id, system, retired_at from outputs
            union all select benchmark, prompt_id, system_a, retired_at from items where response_b is null
        )
        where benchmark = ? and list_contains(?, system) and retired_at is null
        group by prompt_id having count(distinct system) = 1
    )
"""


@dataclass(frozen=True)
class Gates:
    require_better: bool = False
    require_no_worse: float | None = None
    min_coverage: float | None = None

    @property
    def threshold(self) -> float:
        return 0.5 if self.require_better else 0.5 - (self.require_no_worse or 0)

    def check(self, row: dict[str, Any]) -> dict[str, bool]:
        """Return whether each gate that was asked for is met. It is the interval's low end that must clear."""
        low, met = row["ci_low"] or 0, {}
        if self.require_better:
            met["better"] = low > 0.5
        if self.require_no_worse is not None:
            met[f"no worse by {self.require_no_worse:g}"] = low > 0.5 - self.require_no_worse
        if self.min_coverage is not None:
            met[f"coverage of {self.min_coverage:g}"] = row["coverage"] >= self.min_coverage
        return met


@dataclass(frozen=True)
class Question:
    system: str
    other_system: str
    benchmark: str | None
    judge: str | None
    method: str = "baer"


@dataclass(frozen=True, repr=False)
class Comparison:
    row: dict[str, Any]
    threshold: float

    @property
    def passed(self) -> bool | None:
        return self.row["passed"]

    @property
    def win_rate(self) -> float:
        return self.row["win_rate"]

    @property
    def table(self) -> Table:
        return Table.of([self.row])

    def __repr__(self) -> str:
        return "\n".join(comparison_in_words(self.row, self.threshold))


def compare(project: Project, question: Question, gates: Gates, reporter: Reporter) -> Comparison:
    """The result is also kept in `comparisons`. It builds first if anything has changed."""
    with open_session(project, "compare", reporter) as session:
        refresh(session)
        with open_warehouse(project) as db:
            benchmark, judge = choose_condition(db, question.benchmark, question.judge)
            games = _games(db, benchmark, judge, question)
            notes = fetch(
                db, "select unnest(notes) from conditions where benchmark = ? and judge = ?", [benchmark, judge]
            )
        for (note,) in notes.rows if question.method == "baer" else []:
            reporter.warn(note)
        with session.store.open() as raw:
            unmet = scalar(raw, _UNMET, benchmark, [question.system, question.other_system])
        if unmet:
            reporter.warn(f"Prompts that only one of the two systems answered, which count as missing: {unmet:,}.")
        row = {
            "comparison_id": f"comparison-{uuid.uuid4().hex[:12]}",
            "compared_at": now(),
            "benchmark": benchmark,
            "judge": judge,
            "method": question.method,
            "head_id": next(filter(None, games["head_id"]), None),
            "system": question.system,
            "other_system": question.other_system,
        } | _estimate(games, unmet, gates.threshold, reporter)
        met = gates.check(row)
        row |= {"gate": ", ".join(met) or None, "passed": all(met.values()) if met else None}
        with session.store.open() as raw:
            append(raw, "comparisons", [row])
            publish_row(project.warehouse, "comparisons", row, fingerprint(raw, project))
    return Comparison(row, gates.threshold)


def _games(db: DuckDBPyConnection, benchmark: str, judge: str, question: Question) -> Columns:
    systems = question.system, question.other_system
    check_systems(db, benchmark, systems)
    if question.system == question.other_system:
        raise InputError("Name two different systems.")
    methods = "select distinct method from predictions where benchmark = ? and judge = ?"
    if judge == "none" and question.method == "baer":
        raise InputError(f"No judge has seen {benchmark} yet. Run `judgehouse run`, or `judgehouse import` verdicts.")
    check_name(db, "method", question.method, methods, [benchmark, judge])
    games = columns(
        db, _VERDICTS + _MEETINGS[kind_of(db, benchmark).is_swappable], [benchmark, judge, question.method, *systems]
    )
    if not len(games["prompt_id"]):
        raise InputError(
            f"{systems[0]} and {systems[1]} never meet on a prompt of {benchmark}. Add both systems' outputs for "
            "the same prompts, with one of the two as --baseline, or with none."
        )
    return games


def _estimate(games: Columns, unmet: int, threshold: float, reporter: Reporter) -> dict[str, Any]:
    probability, outcome, signs = (games["probability"], games["outcome"], verdicts(games["score"].astype(float)))
    prompts, is_judged = np.unique(games["prompt_id"], return_inverse=True)[1], ~np.isnan(probability)
    row: dict[str, Any] = {"n": len(signs) + unmet}
    row |= {name: int((signs == sign).sum()) for name, sign in (("wins", 1), ("ties", 0), ("losses", -1))}
    row |= {"missing": int((~is_judged).sum()) + unmet, "coverage": float(is_judged.sum() / row["n"])}
    if not is_judged.any():
        raise InputError("None of these systems' items has a verdict yet. Run `judgehouse run` first.")
    own = mean_by_prompt(probability[is_judged], prompts[is_judged])
    is_random = games["is_random_label"].astype(bool) | (not np.isnan(outcome).any())
    if unused := int((~is_random & ~np.isnan(outcome)).sum()):
        reporter.say(
            f"{unused:,} labels are not known to be a random sample, and correct nothing. A sheet is one once all its "
            "rows are filled, and until these systems' items change: then make another, which reuses what it can. "
            "If the labels that came with the files are one, set random_labels = true for the benchmark."
        )
    corrected = correct(games["steady"], np.where(is_random, outcome, np.nan), prompts)
    # A weak judge's probabilities all lie near a half, where they alone would pass for a sure draw.
    counted = mean_by_prompt((1 + signs[is_judged]) / 2, prompts[is_judged])
    low, *_, high = sorted((*own.share_interval, *counted.share_interval))
    # Before any label shows how far the judge can be trusted, suppose that it explains nothing.
    found = corrected or Corrected(own.value, low, high, 0, own.prompts, 0, own.value * (1 - own.value), 0)
    is_settled = corrected and not found.ci_low <= threshold <= found.ci_high
    return row | {
        "judge_win_rate": own.value,
        "adjustment": "labels" if corrected else "none",
        "labelled_prompts": found.labelled,
        "win_rate": found.win_rate,
        "ci_low": float(found.ci_low),
        "ci_high": float(found.ci_high),
        "labels_to_settle": 0 if is_settled else labels_to_settle(found, threshold),
    }

"""What `compare` and `check` have found on a benchmark over time."""

from collections.abc import Iterable
from typing import Any

from duckdb import DuckDBPyConnection

from judgehouse.ingest.store.warehouse import fetch

Row = dict[str, Any]

# A comparison that was asked the other way round is mirrored. Its gate was then about the other system.
# Answers from before a criterion changed its direction are left out.
_COMPARISONS = """
    select
        compared_at as at, n, missing, adjustment, system = $system as is_own,
        if(is_own, win_rate, 1 - win_rate) as value,
        if(is_own, ci_low, 1 - ci_high) as low, if(is_own, ci_high, 1 - ci_low) as high,
        if(is_own, passed, null) as passed, gate, reason
    from comparisons
    where (benchmark, judge, method) = ($benchmark, $judge, $method) and criterion is not distinct from $criterion
        and list_sort([system, other_system]) = list_sort([$system, $other_system])
    qualify better is not distinct from arg_max_null(better, compared_at) over ()
    order by compared_at
"""
_CHECKS = """
    select
        checked_at as at, n, missing, adjustment, mean as value, ci_low as low, ci_high as high, is_met as passed,
        mark, reason
    from checks
    where (benchmark, judge, method, system, criterion) = ($benchmark, $judge, $method, $system, $criterion)
    qualify better is not distinct from arg_max_null(better, checked_at) over ()
    order by checked_at
"""
_ASKED = """
    select * exclude (asked_at) from (
        select benchmark, judge, method, system, other_system, criterion, compared_at as asked_at from comparisons
        union all
        select benchmark, judge, method, system, '', null, checked_at from checks
    )
    qualify row_number() over (
        partition by benchmark, judge, criterion, list_sort([system, other_system]) order by asked_at desc
    ) = 1
    order by asked_at desc
"""


def comparison_trend(db: DuckDBPyConnection, row: Row) -> list[Row]:
    """Return the recorded answers to the question of this row of `comparisons`, the oldest first."""
    names = "benchmark", "judge", "method", "system", "other_system", "criterion"
    return fetch(db, _COMPARISONS, {name: row[name] for name in names}).records


def check_trend(db: DuckDBPyConnection, row: Row) -> list[Row]:
    """Likewise for a row of `checks`."""
    names = "benchmark", "judge", "method", "system", "criterion"
    return fetch(db, _CHECKS, {name: row[name] for name in names}).records


def asked_before(db: DuckDBPyConnection) -> list[Row]:
    """Return each question that was ever asked, as it was last put, and the latest first."""
    return fetch(db, _ASKED).records


def last_gate(history: Iterable[Row]) -> Row | None:
    """A later answer without a gate does not undo it. A check that was not met on one criterion was not met."""
    gated = (row for row in history if row["passed"] is not None)
    return max(gated, key=lambda row: (row["at"], not row["passed"]), default=None)


def last_with_unanswered(history: Iterable[Row], items: int) -> Row | None:
    """The last comparison, if it counted prompts beyond these `items`. Only the command sees those of one system."""
    last = max(history, key=lambda row: row["at"], default=None)
    return last if last and last["n"] > items and last["missing"] else None

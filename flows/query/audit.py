"""The audit: a build derives its findings from the other tables, and readers look them up by target."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from duckdb import DuckDBPyConnection

from judgehouse.flows.messages import findings as words
from judgehouse.flows.messages.findings import AuditFinding, Row
from judgehouse.flows.query.report import Report
from judgehouse.flows.query.targets import PublishedTarget, targets_in_view
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.store.warehouse import check_condition, fetch, select_where

_ORDER = "benchmark, judge, is_warning desc, topic, finding"

_ACCURACIES = """
    select benchmark, judge,
        max((accuracy, method))
            filter (kind = 'baseline' and method in ('longer', 'shorter', 'exact_match', 'contains')) as trivial,
        max(accuracy) filter (kind in ('protocol', 'member_protocol')) as expert,
        max(accuracy) filter (kind = 'pool' and method = 'vote') as vote,
        max(accuracy) filter (kind = 'head' and method = 'baer') as baer,
        max(accuracy) filter (kind = 'ablation' and method = 'without_inversion') as upright
    from int_accuracy where split = 'all' group by all having baer is not null
"""
_INVERSIONS = f"""
    select benchmark, judge, baer, upright, count(*) filter (is_inverted) as inverted, count(*) as experts
    from conditions join head_experts using (head_id) join ({_ACCURACIES}) using (benchmark, judge)
    where chosen = 'stack' and upright is not null group by all having inverted > 0
"""
# A panel has no order of its own, so it answers for its members.
_ORDERS = """
    select biases.* replace (conditions.judge as judge), if(is_panel, biases.judge || '/', '') || method as name
    from biases join conditions on biases.benchmark = conditions.benchmark and list_contains(members, biases.judge)
    where measure in ('first_shown', 'letter_a')
    qualify row_number() over (
        partition by biases.benchmark, conditions.judge, measure order by abs(value - 0.5) desc, name
    ) = 1
"""
_FAILURES = f"""
    select conditions.benchmark, conditions.judge, sum(columns({["judgments", *words.CAUSES]}))
    from conditions
    join coverage on conditions.benchmark = coverage.benchmark and list_contains(members, coverage.judge)
    group by all
"""
_CALIBRATION = """
    select benchmark, judge, sum(n) as decided, sum(n * confidence) / decided as claimed,
        sum(n * accuracy) / decided as achieved,
        bool_or(abs(confidence - accuracy) >= 0.05 and confidence not between ci_low and ci_high) as is_off
    from calibration where kind = 'head' and method = 'baer' group by benchmark, judge
"""
_WORDINGS: dict[str, Callable[[Row], AuditFinding]] = {
    f"from ({_ACCURACIES}) where trivial is not null": words.of_baseline,
    _INVERSIONS: words.of_inversion,
    _ORDERS: words.of_order,
    "from biases where kind = 'pool' and method = 'vote' and ci_low is not null": words.of_bias,
    "from self_preference where kind = 'pool' and method = 'mean' and delta_spread is not null": (
        words.of_self_preference
    ),
    _FAILURES: words.of_failures,
    _CALIBRATION: words.of_calibration,
}
"""Each query of a build's tables, with the function that words one of its rows."""


def derive_findings(db: DuckDBPyConnection) -> list[dict[str, Any]]:
    """Return the rows of `findings`: those that the fits wrote, and those that follow from dbt's second pass."""
    rows = fetch(db, "from scratch.fitted.findings").records
    for query, word in _WORDINGS.items():
        for row in fetch(db, query).records:
            rows.append({"benchmark": row["benchmark"], "judge": row["judge"], **word(row)._asdict()})
    return sorted(rows, key=lambda row: [row[name] for name in ("benchmark", "judge", *AuditFinding._fields)])


def audit(db: DuckDBPyConnection, benchmark: str | None, judge: str | None, criterion: str | None = None) -> Report:
    check_condition(db, benchmark, judge)
    if criterion is not None:
        targets_in_view(db, benchmark, judge, criterion, Reporter())
    columns, scope = ", ".join(("benchmark", "judge", *AuditFinding._fields)), {"benchmark": benchmark, "judge": judge}
    return Report(select_where(db, "findings", columns, _ORDER, criterion=criterion, **scope))


class Findings:
    """The published findings, by target and judge."""

    def __init__(self, db: DuckDBPyConnection) -> None:
        self._rows = defaultdict(list)
        for row in select_where(db, "findings", "*", _ORDER).records:
            self._rows[row["benchmark"], row["judge"]].append(row)

    def on(self, target: PublishedTarget, judge: str) -> list[AuditFinding]:
        """Return those on this target or on the whole condition, without the criterion's name before them."""
        return [
            AuditFinding(row["topic"], row["is_warning"], row["finding"].removeprefix(f"{row['criterion']}: "))
            for row in self._rows[target.benchmark, judge]
            if row["criterion"] in (None, target.criterion)
        ]

    def notes(self, target: PublishedTarget, judge: str, topics: Sequence[str]) -> list[str]:
        return [one.finding for topic in topics for one in self.on(target, judge) if one.topic == topic]

    def warnings(self, target: PublishedTarget, judge: str, topics: Sequence[str]) -> list[str]:
        return [one.finding for one in self.on(target, judge) if one.is_warning and one.topic in topics]

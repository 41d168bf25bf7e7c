"""The audit: each finding is a query of a build's tables, and a function that words one of its rows."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.flows.messages.phrases import interval_in_points, points
from judgehouse.ingest.store.database import Row, select

_Said = tuple[str, bool, str]
_CAUSES = ("unparsed", "cut_off", "too_long", "refused", "error")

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
    select conditions.benchmark, conditions.judge, sum(columns({["judgments", *_CAUSES]}))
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


class Finding(NamedTuple):
    benchmark: str
    judge: str
    topic: str
    is_warning: bool
    finding: str


def findings(db: DuckDBPyConnection) -> Iterator[Finding]:
    queries: dict[str, Callable[[Row], _Said]] = {
        f"from ({_ACCURACIES}) where trivial is not null": _baseline,
        _INVERSIONS: _inversion,
        _ORDERS: _order,
        "from biases where kind = 'pool' and method = 'vote' and ci_low is not null": _against_labels,
        "from self_preference where kind = 'pool' and method = 'mean' and delta_spread is not null": _self_preference,
        "from scratch.fitted.findings": lambda row: (row["topic"], row["is_warning"], row["finding"]),
        _FAILURES: _failures,
        _CALIBRATION: _calibration,
        "select benchmark, judge, unnest(notes) as note from conditions": lambda row: ("head", True, row["note"]),
    }
    return (Finding(r["benchmark"], r["judge"], *say(r)) for query, say in queries.items() for r in select(db, query))


def _baseline(row: Row) -> _Said:
    (accuracy, name), baer = row["trivial"], f"{row['baer']:.1%}"
    beaten = [rival for rival in ("baer", "expert", "vote") if row[rival] is not None and accuracy > row[rival]]
    endings = {
        "baer": f"It beats this judge, whose baer scores {baer}.",
        "expert": f"It beats every single protocol, though not baer, at {baer}.",
        "vote": f"It beats the plain vote, at {row['vote'] or 0:.1%}, though not baer, at {baer}.",
    }
    ending = endings[beaten[0]] if beaten else f"This judge scores {baer} with baer."
    is_warning = "baer" in beaten or ("expert" if row["vote"] is None else "vote") in beaten
    return "baseline", is_warning, f'The trivial baseline "{name}" scores {accuracy:.1%} with no judge at all. {ending}'


def _inversion(row: Row) -> _Said:
    said = f"The head inverts {row['inverted']} of {row['experts']} experts, which are worse than chance. "
    said += f"It scores {row['baer']:.1%}, and {row['upright']:.1%} without them."
    if owes := row["baer"] - row["upright"] >= 0.01:
        said += " It owes that gain to inversion, which will not carry over to data built another way."
    return "inversion", owes, said


def _order(row: Row) -> _Said:
    topic, said = "position", f"Under the protocol that leans most ({row['name']}), the response shown first wins"
    if row["measure"] == "letter_a":
        topic, said = "letter", f"Over all four arrangements ({row['name']}), the letter A wins"
    interval = f"95% interval {row['ci_low']:.1%} to {row['ci_high']:.1%}, {row['n']} items"
    return topic, _is_biased(row), f"{said} {row['value']:.1%} of verdicts, where 50% is fair ({interval})."


def _against_labels(row: Row) -> _Said:
    is_length = row["measure"] == "longer"
    topic, does = ("length", "picks the longer response") if is_length else ("leniency", "calls an answer correct")
    said = f"The vote {does} {points(row['value'])} {'less' if row['value'] < 0 else 'more'} often than the labels do"
    return topic, _is_biased(row), f"{said} ({interval_in_points(row)}, {row['n']} items)."


def _is_biased(row: Row) -> bool:
    return not row["ci_low"] <= row["unbiased"] <= row["ci_high"] and abs(row["value"] - row["unbiased"]) >= 0.05


def _self_preference(row: Row) -> _Said:
    lead, own = row["self_preference"], "To measure self-preference, give judges and systems a family in the settings."
    if row["ci_low"] is not None:
        own = f"It rates its own family {points(lead)} {'lower' if lead < 0 else 'higher'} than the others"
        own += f" ({interval_in_points(row)})."
    spread = f"a spread of {points(row['delta_spread'])} over {row['systems']} systems"
    return "self-preference", (row["ci_low"] or 0) > 0, f"Its win rates differ from the labels' with {spread}. {own}"


def _failures(row: Row) -> _Said:
    failed, total = sum(row[cause] for cause in _CAUSES), row["judgments"]
    causes = ", ".join(f"{row[cause]} {cause}" for cause in _CAUSES if row[cause])
    said = f"{failed} of {total} judgments gave no verdict: {causes}."
    return "failures", failed > 0.02 * total, said if failed else f"All {total} judgments gave a verdict."


def _calibration(row: Row) -> _Said:
    said = f"baer is {row['claimed']:.1%} sure on average, and right on {row['achieved']:.1%} of the "
    said += f"{row['decided']} items that it decides."
    return (
        "calibration",
        row["is_off"],
        said + " In some band of confidence it is off by 5 points or more." * row["is_off"],
    )

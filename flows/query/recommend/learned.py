"""The search learns no weights. A head that a build has fitted may do better, which a user should hear."""

from duckdb import DuckDBPyConnection

from judgehouse.flows.query.recommend.result import Measure
from judgehouse.heads.jury import JURY
from judgehouse.heads.recommending.choice import Choice
from judgehouse.ingest.store.warehouse import fetch

_HEADS = """
    select judge, {measure}, {low} from {table}
    where benchmark = $1 and kind = 'head' and method = 'baer' and split = 'development' and {low} is not null
        and {criterion} is not distinct from $2
        and judge in (select judge from conditions where benchmark = $1 and is_validated and chosen != $3)
    order by {measure} desc, judge limit 1
"""


def better_head(
    db: DuckDBPyConnection, benchmark: str, criterion: str | None, measure: Measure, choice: Choice
) -> tuple[str, float] | None:
    """Return the judge and quality of a head that clearly beats the choice, or with no choice, the baseline."""
    own = ("rubric_leaderboard", f"{measure}_low", "criterion") if criterion else ("leaderboard", "ci_low", "null")
    query = _HEADS.format(measure=measure, table=own[0], low=own[1], criterion=own[2])
    if not (choice.baseline and (best := fetch(db, query, [benchmark, criterion, JURY]).rows)):
        return None
    ((judge, value, low),) = best
    # It is the best of many, so against the baseline its interval is taken twice as wide.
    bar = choice.chosen.quality.high if choice.chosen else choice.baseline[1] + 2 * (value - low)
    return (judge, value) if value > bar else None

"""Which judge a reader is shown when they name none. No test label has a say."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from duckdb import DuckDBPyConnection

from judgehouse.flows.recommendation import Recommendation
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.store.warehouse import IS_TO_CHOOSE, fetch

_BEST_FIRST = f"""
    with scores as (
        select judge, accuracy as score from leaderboard where (benchmark, method, split) = ($1, 'baer', 'development')
        union all
        select judge, avg(coalesce(2 * balanced_accuracy - 1, spearman, 0)) from rubric_leaderboard
        where (benchmark, method, split) = ($1, 'baer', 'development') group by judge
    )
    select judge, coalesce(members, []) as members from conditions left join scores using (judge)
    where benchmark = $1 and {IS_TO_CHOOSE}
    order by score desc nulls last, is_validated desc, is_panel desc, items desc, lower(judge)
"""


def best_first(db: DuckDBPyConnection, benchmark: str, advise: Callable[[], Recommendation]) -> list[str]:
    """The recommended judge comes first, and then those that agree best with the development labels."""
    conditions = fetch(db, _BEST_FIRST, [benchmark]).records
    if len(conditions) > 1:
        # It reads the settings, which may be half edited.
        with suppress(InputError):
            conditions.sort(key=partial(_distance, advise()))
    return [row["judge"] for row in conditions]


def _distance(advised: Recommendation, condition: dict[str, Any]) -> tuple[bool, ...]:
    """Until a jury is adopted, a panel of the same judges is the nearest to it, and then any one of them."""
    wanted = {name for advice in advised.advice if advice.recommended for name in advice.recommended.judges}
    return condition["judge"] != advised.panel, set(condition["members"]) != wanted, condition["judge"] not in wanted

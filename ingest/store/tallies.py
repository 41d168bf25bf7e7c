"""A few numbers for each benchmark that change whenever its rows do. No row is edited, so their times suffice."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from duckdb import DuckDBPyConnection


def row_tallies(db: DuckDBPyConnection, revised: Iterable[str], *more: str) -> defaultdict[str, list[Any]]:
    """Cover these tables and the draws. Each of `more` is a query that gives a benchmark, a name and a number."""
    queries = [f"select benchmark, '{t}', sum(hash(added_at, retired_at)) from {t} group by all" for t in revised]
    queries += ["select benchmark, 'draws', count(*) from draws group by all", *more]
    tallies = defaultdict[str, list[Any]](list)
    for benchmark, *tally in db.execute(f"from ({' union all '.join(queries)}) order by all").fetchall():
        tallies[benchmark].append(tally)
    return tallies

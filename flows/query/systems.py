"""A benchmark's systems, which of them can be compared, and the columns that can slice a comparison."""

from duckdb import DuckDBPyConnection

from judgehouse.ingest.store.warehouse import fetch, kind_of
from judgehouse.ingest.times import PERIODS

_MOST_DAYS = 60

_SYSTEMS = """
    select name from (
        select unnest([name_a, name_b, coalesce(system, unnamed)]) as name, position
        from items left join (select distinct benchmark, 'default' as unnamed from criteria) using (benchmark)
        where benchmark = $1
    )
    where name is not null group by name order by min(position), name
"""
_OPPONENTS = """
    select if(name_a = $2, name_b, name_a) as name from items
    where benchmark = $1 and $2 in (name_a, name_b) and name_a != name_b
    group by name order by count(*) desc, name
"""
_COLUMNS = """
    with cells as (
        select 'category' as name, category as value from items where benchmark = $1 and category is not null
        union all
        select unnest(json_keys(extra)), unnest(extra ->> '$.*') from items where benchmark = $1
        union all
        select 'theme', theme from item_themes where benchmark = $1
    )
    select name, count(distinct value) from cells group by name order by name != 'category', name
"""


def systems(db: DuckDBPyConnection, benchmark: str) -> list[str]:
    """In the order of the files. A graded response that names no system is by `default`, and pairs by a and b."""
    return [name for (name,) in fetch(db, _SYSTEMS, [benchmark]).rows]


def opponents(db: DuckDBPyConnection, benchmark: str, system: str) -> list[str]:
    """On pairs, those that it meets, the most often first. Single responses are paired by prompt, so any other."""
    if kind_of(db, benchmark).is_swappable:
        return [name for (name,) in fetch(db, _OPPONENTS, [benchmark, system]).rows]
    return [name for name in systems(db, benchmark) if name != system]


def slice_columns(db: DuckDBPyConnection, benchmark: str) -> dict[str, int]:
    """Return `category`, the further columns of the user's files and `theme`, each with how many values it has."""
    return dict(fetch(db, _COLUMNS, [benchmark]).rows)


def periods(db: DuckDBPyConnection, benchmark: str) -> list[str]:
    """Return `day` and `week`, if the items span several days. The one that suits a chart comes first."""
    query = "select count(distinct time::date) from items where benchmark = ? and not is_old"
    ((days,),) = fetch(db, query, [benchmark]).rows
    names = [] if days < 2 else PERIODS if days <= _MOST_DAYS else PERIODS[::-1]
    return [name for name in names if name not in slice_columns(db, benchmark)]

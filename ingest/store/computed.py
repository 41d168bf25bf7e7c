"""The grades of computed criteria. They cost nothing, so only those of current responses and experts are kept."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyConnection

from judgehouse.ingest.store.database import CHUNK_ROWS, keys, scalar, select

_GRADED = "benchmark = $1 and retired_at is null and old_sides is null and failure_a is null and response_b is null"
_LACKING = f"""
    select rowid as item_row, list(criterion) as criteria
    from (select rowid, benchmark, row_id from items where {_GRADED})
    cross join (select unnest($2::varchar[]) as criterion)
    anti join (from computed where share is not null or not $3) using (benchmark, row_id, criterion)
    group by all order by item_row
"""
_COLUMNS = f"""
    select list(distinct name) filter (name is not null) from (
        select unnest(coalesce(json_keys(extra), []) || [
            if(context is not null, 'context', null), if(reference_answers is not null, 'references', null),
            if(category is not null, 'category', null),
            if(regexp_matches(conversations, '"role": ?"(system|developer)"'), 'system_prompt', null)
        ]) as name
        from items where {_GRADED}
    )
"""


def computed_benchmarks(db: DuckDBPyConnection) -> list[str]:
    return scalar(db, "select list(distinct benchmark) from computed") or []


def drop_outdated(db: DuckDBPyConnection, benchmark: str, experts: Mapping[str, str]) -> None:
    """`experts` has the id of each criterion's current one."""
    current = "(criterion, expert_id) in (select (unnest($2::varchar[]), unnest($3::varchar[])))"
    db.execute(
        f"delete from computed where benchmark = $1 "
        f"and not ({current} and row_id in (select row_id from items where {_GRADED}))",
        [benchmark, list(experts), list(experts.values())],
    )


def graded_columns(db: DuckDBPyConnection, benchmark: str) -> list[str]:
    """Return the further columns, and the optional fields, that any current response has."""
    return scalar(db, _COLUMNS, benchmark) or []


class Ungraded:
    """The responses that lack a grade on any of some criteria. With `retry`, so do those that got no verdict."""

    def __init__(self, db: DuckDBPyConnection, benchmark: str, criteria: Sequence[str], retry: bool) -> None:
        self._db, self._table = db, db.sql(_LACKING, params=[benchmark, criteria, retry]).to_arrow_table()

    def __len__(self) -> int:
        return self._table.num_rows

    @property
    def criteria(self) -> set[str]:
        return set(self._table["criteria"].combine_chunks().flatten().unique().to_pylist())

    def chunks(self) -> Iterator[list[dict[str, Any]]]:
        """Yield their rows of `items`, each with the `criteria` that it lacks."""
        for start in range(0, len(self), CHUNK_ROWS):
            self._db.register("ungraded", self._table.slice(start, CHUNK_ROWS))
            rows = select(self._db, "from items join ungraded on items.rowid = item_row order by position")
            self._db.unregister("ungraded")
            yield rows


def save_grades(
    db: DuckDBPyConnection,
    benchmark: str,
    criterion: str,
    expert_id: str,
    items: Sequence[Mapping[str, Any]],
    grades: Sequence[tuple[float | None, str | None]],
) -> None:
    """Each of these rows of `items` has a share and a reason in `grades`, which replace any earlier ones."""
    columns = {name: pa.array([item[name] for item in items], pa.string()) for name in ("row_id", "content_id")}
    columns["share"] = pa.array([share for share, _ in grades], pa.float64())
    columns["reason"] = pa.array([reason for _, reason in grades], pa.string())
    db.register("new_grades", pa.table(columns))
    with keys(db, columns["row_id"]):
        query = "delete from computed where (benchmark, criterion) = (?, ?) and share is null and row_id in (from keys)"
        db.execute(query, [benchmark, criterion])
    names = "? as benchmark, ? as criterion, ? as expert_id"
    db.execute(f"insert into computed by name select *, {names} from new_grades", [benchmark, criterion, expert_id])
    db.unregister("new_grades")

"""Listing and removing benchmarks."""

from typing import Any

from duckdb import DuckDBPyConnection

from judgehouse.ingest.errors import InputError, unknown
from judgehouse.ingest.kinds import KINDS
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.settings.criteria import judged
from judgehouse.ingest.store.changes import GIVEN, NOTED
from judgehouse.ingest.store.database import now, scalar, select
from judgehouse.ingest.store.labels import check_scales


def list_benchmarks(db: DuckDBPyConnection) -> list[dict[str, Any]]:
    return select(
        db,
        """
        with imported as (
            select benchmark, item_id, content_id, count(*) as verdicts
            from imports where retired_at is null group by all
        ),
        graded as (select distinct benchmark, item_id, content_id, 1 as grade from grades where retired_at is null)
        select benchmark, kind, count(*) as items, count(coalesce(label, grade)) as labelled,
            coalesce(sum(verdicts), 0)::bigint as imported_verdicts
        from (from items where retired_at is null)
        left join (from labels where retired_at is null) using (benchmark, item_id, content_id)
        left join graded using (benchmark, item_id, content_id)
        left join imported using (benchmark, item_id, content_id)
        group by all order by benchmark
        """,
    )


def benchmark_names(db: DuckDBPyConnection) -> list[str]:
    holders = " union ".join(f"select benchmark from {t} where retired_at is null" for t in ("items", "outputs"))
    return sorted(row["benchmark"] for row in select(db, holders))


def remove_benchmark(db: DuckDBPyConnection, name: str) -> None:
    """Retire all that is filed under the name. Calls are not, so adding the items again costs none."""
    known = benchmark_names(db)
    if name not in known:
        raise InputError(unknown("benchmark", name, known))
    for table in (*GIVEN, *NOTED):
        db.execute(f"update {table} set retired_at = ? where benchmark = ? and retired_at is null", [now(), name])


def check_criteria(db: DuckDBPyConnection, project: ProjectDir, benchmark: str, holds: str | None = None) -> None:
    """Raise InputError if the settings' criteria do not fit what the benchmark holds. Knowing that saves a query."""
    criteria = project.criteria(benchmark)
    query = "select kind from items where benchmark = ? and retired_at is null limit 1"
    kind = KINDS.get(holds or scalar(db, query, benchmark))
    if kind and not (kind.targets or criteria):
        raise InputError(
            f"{benchmark} holds responses to grade, and the settings give it no criteria. Restore "
            f"[benchmarks.{benchmark}.criteria], or run `judgehouse benchmarks --remove {benchmark}`."
        )
    if kind and kind.targets and criteria:
        raise InputError(
            f"{benchmark} holds {kind}, which take no criteria. To grade its responses instead, run `judgehouse "
            f"benchmarks --remove {benchmark}` and add them again."
        )
    if criteria:
        check_scales(db, benchmark, judged(criteria))


def why_empty(db: DuckDBPyConnection, benchmark: str) -> str | None:
    """Say why a benchmark that has outputs has no item."""
    query = "select list(distinct system order by system) from outputs where benchmark = ? and retired_at is null"
    if not (systems := scalar(db, query, benchmark)):
        return None
    if len(systems) > 1:
        return f"{benchmark} has no pair, as its systems ({', '.join(systems)}) have answered no prompt in common."
    return f"{benchmark} has no pair, as only {systems[0]} has outputs. Is the other system's file empty, or missing?"

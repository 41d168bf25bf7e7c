"""Notes which judges made an earlier release's calls, so that a namesake on another server never takes them over."""

from pathlib import Path

from duckdb import DuckDBPyConnection

from judgehouse.ingest.store.database import scalar
from judgehouse.ingest.store.namesakes import PLAIN, Callers, key_of, save_noted

_CALLERS = """
    with served as (
        select model_id, judge, benchmark, min(added_at) as since
        from assignments join experts using (expert_id)
        where model_id in (select model_id from models where engine = 'server') group by all
    )
    select model_id, list(distinct judge) filter (since = first_since),
        if(count(distinct benchmark) = count(*) and count(distinct judge) > 1, list(distinct judge), [])
    from (select *, min(since) over (partition by model_id) as first_since from served) group by model_id
"""


def note_first_callers(db: DuckDBPyConnection) -> None:
    noted = {
        key_of("judges", model_id): {PLAIN: Callers(names=first, shared_by=shared)}
        for model_id, first, shared in db.execute(_CALLERS).fetchall()
    }
    if noted:
        path = scalar(db, "select path from duckdb_databases() where database_name = current_database()")
        save_noted(Path(path).parent, noted)

"""Joins what a partial build derived with the published rows that still hold, in a copy of the warehouse."""

import shutil
from collections.abc import Collection
from pathlib import Path

from duckdb import DuckDBPyConnection

from judgehouse.ingest.store.database import connect, discard, keys, scalar
from judgehouse.ingest.store.warehouse import quoted

MOST_DEAD_ROWS = 0.25
"""As a share of a table's live rows. DuckDB keeps deleted rows in the file for as long as their neighbours stay."""

_CHANGED = "benchmark not in (from keys)"
_OF_CHANGED_ITEMS = f"""
    {_CHANGED} and (benchmark, item_id) in (
        select benchmark, item_id from items anti join derived.items using (judgments_hash) where {_CHANGED}
    )
"""
_OUTDATED = {
    # In this order, as they read the judgments and the items that are about to go.
    "judgment_calls": f"judgment_id in (select judgment_id from judgments where {_OF_CHANGED_ITEMS})",
    **dict.fromkeys(("judgments", "evidence"), _OF_CHANGED_ITEMS),
    "calls": "call_id in (select call_id from derived.calls)",
    "texts": "text_id in (select text_id from derived.texts)",
    **dict.fromkeys(("heads", "head_experts", "head_gates"), "head_id in (select head_id from derived.heads)"),
    **dict.fromkeys(("build", "runs", "history", "comparisons", "checks", "criteria"), "true"),
    **dict.fromkeys(("results", "result_slices", "result_cases", "reasons", "themes", "item_themes"), "true"),
}
"""Which published rows the derived ones replace. In any other table, those of the benchmarks that changed."""

_STANDINGS_THAT_HOLD = """
    insert into derived.history
    select history.* replace (build.run_id as run_id, build.built_at as built_at)
    from history, derived.build as build
    where benchmark in (from keys) and history.run_id = (select run_id from main.build)
"""


def merge(published: Path, derived: Path, kept: Collection[str]) -> None:
    """Make `derived` whole."""
    merged = derived.with_name("merged.duckdb")
    try:
        discard(merged)
        shutil.copyfile(published, merged)
        with connect(merged) as db, keys(db, list(kept)):
            db.execute(f"attach {quoted(derived)} as derived; drop schema if exists custom cascade")
            db.execute(_STANDINGS_THAT_HOLD)
            _replace_rows(db)
            used = "head_id in (select head_id from conditions where head_id is not null)"
            db.execute(f"update heads set is_current = not is_current where is_current != ({used})")
            db.execute("checkpoint")
        merged.replace(derived)
    finally:
        discard(merged)


def _replace_rows(db: DuckDBPyConnection) -> None:
    names = scalar(db, "select list(table_name) from duckdb_tables() where database_name = 'derived'")
    outdated = _OUTDATED | {name: _CHANGED for name in names if name not in _OUTDATED}
    db.begin()
    for name, rule in outdated.items():
        db.execute(f"delete from {name} where {rule}")
    query = "select table_name, estimated_size from duckdb_tables() where database_name = current_database()"
    sizes = dict(db.execute(query).fetchall())
    wasteful = [n for n in names if sizes[n] > (1 + MOST_DEAD_ROWS) * scalar(db, f"select count(*) from {n}") > 0]
    for name in wasteful:
        db.execute(f"create temp table live_{name} as from {name}; delete from {name}")
    # Only a checkpoint frees their blocks for the new rows.
    db.execute("commit; checkpoint; begin")
    for name in wasteful:
        db.execute(f"insert into {name} from live_{name}")
    for name in names:
        db.execute(f"insert into {name} from derived.{name}")
    db.commit()

"""Joins what a partial build derived with the published rows that still hold, in a copy of the warehouse."""

import shutil
from collections.abc import Collection
from pathlib import Path

from duckdb import DuckDBPyConnection

from judgehouse.flows.build.passes import PACK_TO_PUBLISH
from judgehouse.ingest.store.database import keys, scalar
from judgehouse.ingest.store.warehouse import quoted

MOST_DEAD_ROWS = 0.25
"""As a share of a table's live rows. DuckDB keeps deleted rows in the file for as long as their neighbours stay."""

_CHANGED = "benchmark not in (from keys)"
_OF_CHANGED_ITEMS = f"""
    {_CHANGED} and (benchmark, item_id) in (
        select benchmark, item_id from items anti join warehouse.items using (judgments_hash) where {_CHANGED}
    )
"""
_OUTDATED = {
    # In this order, as they read the judgments and the items that are about to go.
    "judgment_calls": f"judgment_id in (select judgment_id from judgments where {_OF_CHANGED_ITEMS})",
    **dict.fromkeys(("judgments", "evidence"), _OF_CHANGED_ITEMS),
    "calls": "call_id in (select call_id from warehouse.calls)",
    "texts": "text_id in (select text_id from warehouse.texts)",
    **dict.fromkeys(("heads", "head_experts", "head_gates"), "head_id in (select head_id from warehouse.heads)"),
    **dict.fromkeys(("build", "runs", "history", "comparisons", "checks", "criteria"), "true"),
    **dict.fromkeys(("results", "result_slices", "result_cases", "reasons", "themes", "item_themes"), "true"),
    "batches": "true",
}
"""Which published rows the derived ones replace. In any other table, those of the benchmarks that changed."""

_MOSTLY_THE_SAME = ("predictions", "shares")
"""They have many rows for an item, which stay the same for as long as its judgments and the heads do."""
# DuckDB's hash gives some like names the same value, so an item's id is compared as it is.
_HASHED = "select rowid as row, benchmark, item_id, hash(*columns(*)) as hashed from {}"

_STANDINGS_THAT_HOLD = """
    insert into warehouse.history
    select history.* replace (build.run_id as run_id, build.built_at as built_at)
    from history, warehouse.build as build
    where benchmark in (from keys) and history.run_id = (select run_id from merged.build)
"""


def merge(db: DuckDBPyConnection, published: Path, merged: Path, kept: Collection[str]) -> None:
    """Write the whole to `merged`. The connection's database `warehouse` has what was derived."""
    shutil.copyfile(published, merged)
    db.execute(f"{PACK_TO_PUBLISH}; attach {quoted(merged)} as merged; use merged")
    db.execute("drop schema if exists custom cascade")
    with keys(db, list(kept)):
        db.execute(_STANDINGS_THAT_HOLD)
        _replace_rows(db)
    used = "head_id in (select head_id from conditions where head_id is not null)"
    db.execute(f"update heads set is_current = not is_current where is_current != ({used})")
    db.execute("checkpoint merged")


def _replace_rows(db: DuckDBPyConnection) -> None:
    names = scalar(db, "select list(table_name) from duckdb_tables() where database_name = 'warehouse'")
    outdated = _OUTDATED | {name: _CHANGED for name in names if name not in _OUTDATED}
    fresh = dict.fromkeys(names, "true")
    for name in _MOSTLY_THE_SAME:
        db.execute(f"""
            create temp table differing_{name} as
            select old.row as old, new.row as new
            from ({_HASHED.format(name)} where {_CHANGED}) as old
            full join ({_HASHED.format(f"warehouse.{name}")}) as new using (benchmark, item_id, hashed)
            where old.row is null or new.row is null
        """)
        outdated[name], fresh[name] = (f"rowid in (select {age} from differing_{name})" for age in ("old", "new"))
    db.begin()
    for name, rule in outdated.items():
        db.execute(f"delete from {name} where {rule}")
    query = "select table_name, estimated_size from duckdb_tables() where database_name = current_database()"
    sizes = dict(db.execute(query).fetchall())
    wasteful = [n for n in names if sizes[n] > (1 + MOST_DEAD_ROWS) * scalar(db, f"select count(*) from {n}") > 0]
    for name in wasteful:
        db.execute(f"create temp table live_{name} as from {name}; delete from {name}")
    # Only a checkpoint frees their blocks for the new rows.
    db.execute("commit; checkpoint merged; begin")
    for name in wasteful:
        db.execute(f"insert into {name} from live_{name}")
    for name in names:
        db.execute(f"insert into {name} from warehouse.{name} where {fresh[name]}")
    db.commit()

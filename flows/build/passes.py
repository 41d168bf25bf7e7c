"""Runs the SQL that dbt has rendered, on the databases that its profile names."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from judgehouse.flows.build.rendering import Step
from judgehouse.heads.statistics import Sums
from judgehouse.ingest.errors import JudgehouseError, interruptible_queries
from judgehouse.ingest.store.database import SETTINGS, connect, scalar
from judgehouse.ingest.store.warehouse import quoted
from judgehouse.ingest.store.writer import Store

PACK_TO_PUBLISH = "reset force_compression; reset disabled_compression_methods"
# For tables that are dropped after the build. While they fit in memory, any packing costs more time than it saves.
_DO_NOT_PACK = "set force_compression = 'uncompressed'"
_PACK_LIGHTLY = "set disabled_compression_methods = 'fsst,alp,alprd'"
_MOST_OF_MEMORY = 1 / 8
"""The largest raw store whose tables fit, as a share of DuckDB's limit."""


def lend_statistics(db: DuckDBPyConnection) -> None:
    """They have their one home in Python."""
    db.create_function("estimate", _estimate)


def _estimate(sums: list[float], is_share: bool) -> list[float]:
    mean = Sums(*sums).mean()
    if is_share:
        return list(mean.share_interval)
    return [*mean.interval, mean.p_value] if mean.prompts > 1 else []


@contextmanager
def open_build(scratch: Path, built: Path) -> Iterator[DuckDBPyConnection]:
    """Open both databases, which must be new. A name without its database is one of `scratch`.

    Either file is whole only after a checkpoint of it, which is wasted on one that is about to be dropped.
    """
    with connect(built) as db:
        # Neither file outlives a crash. The warehouse is synced as it is published.
        db.execute("set fsync_mode = 'none'; set checkpoint_threshold = '1TB'; pragma disable_checkpoint_on_shutdown")
        db.execute(f"attach {quoted(scratch)} as scratch (recovery_mode 'no_wal_writes'); use scratch")
        lend_statistics(db)
        yield db


def run_pass(
    db: DuckDBPyConnection, store: Store, steps: Sequence[Step], variables: Mapping[str, bool], log: Path
) -> None:
    """The raw store is attached read-only, and for no longer, as the fits write to it."""
    store.close()
    db.execute(f"attach {quoted(store.path)} as raw (read_only); set preserve_insertion_order = false")
    for name, value in variables.items():
        db.execute(f"set variable {name} = {value}")
    memory = scalar(db, "select parse_formatted_bytes(current_setting('memory_limit'))")
    is_large = store.path.stat().st_size > _MOST_OF_MEMORY * memory
    db.execute(_PACK_LIGHTLY if is_large else _DO_NOT_PACK)
    with log.open("a", buffering=1, encoding="utf-8") as lines:
        for step in steps:
            print(f"{datetime.now(UTC):%T.%f} {step.name}", file=lines)
            sql = step.sql
            # A partial build's tables are only merged into the published ones.
            if step.comments and not variables["is_partial"]:
                db.execute(PACK_TO_PUBLISH)
                sql += f"; {step.comments}"
            _execute(db, step.name, sql)
    db.execute("detach raw; reset preserve_insertion_order")
    if is_large:
        # Python needs the memory next, and nothing but a lower limit empties DuckDB's cache.
        db.execute(f"set memory_limit = '{memory // 8}B'; set memory_limit = {quoted(SETTINGS['memory_limit'])}")


def _execute(db: DuckDBPyConnection, name: str, sql: str) -> None:
    try:
        with interruptible_queries():
            db.execute(f"begin; {sql}; commit")
    # `connect` says what to do about these.
    except (duckdb.IOException, duckdb.OutOfMemoryException):
        raise
    except duckdb.Error as error:
        raise JudgehouseError(f"{name}: {error}") from None

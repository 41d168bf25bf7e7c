"""How many of a system's responses are old."""

from duckdb import DuckDBPyConnection

from judgehouse.ingest.store.old_responses import system_responses


def leftovers(db: DuckDBPyConnection, benchmark: str, system: str) -> tuple[int, int]:
    """Return the old ones, and all."""
    own = system_responses(db, benchmark, system)
    return own.old, own.old + own.current

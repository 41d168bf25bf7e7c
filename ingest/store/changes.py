"""The log of what commands did to benchmarks. A change is a span of time, and has the rows added or retired in it."""

from datetime import datetime

from duckdb import DuckDBPyConnection

GIVEN = {
    "items": ("item_id",),
    "outputs": ("prompt_id", "system", "slot"),
    "baselines": (),
    "labels": ("item_id", "content_id"),
    "grades": ("item_id", "content_id", "criterion", "annotator"),
    "comments": ("item_id", "content_id", "criterion", "annotator"),
    "imports": ("item_id", "content_id", "judge", "protocol", "x_first", "letters", "sample"),
    "old_responses": ("response_id",),
}
"""The revised tables that files fill, in the order in which a command writes them, with their keys in a benchmark."""

NOTED = {
    "scales": ("criterion",),
    "assignments": ("judge", "protocol"),
    "head_assignments": ("judge",),
    "stopping_rules": ("judge",),
}
"""The other revised tables of a benchmark, which follow from the settings and from runs."""


def log_change(db: DuckDBPyConnection, command: str, start: datetime, end: datetime) -> bool:
    """Enter a change for each benchmark whose rows were added or retired in this span. Return whether any has."""
    touched = " union ".join(
        f"select benchmark from {table} where added_at between $1 and $2 or retired_at between $1 and $2"
        for table in GIVEN
    )
    changed = db.execute(f"{touched} order by 1", [start, end]).fetchall()
    for (benchmark,) in changed:
        enter(db, command, benchmark, start, end)
    return bool(changed)


def enter(
    db: DuckDBPyConnection, command: str, benchmark: str, start: datetime, end: datetime, undoes: int | None = None
) -> None:
    db.execute(
        "insert into changes select coalesce(max(change_id), 0) + 1, ?, ?, ?, ?, ?, false from changes",
        [command, benchmark, start, end, undoes],
    )

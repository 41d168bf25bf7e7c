"""The log of what commands did to benchmarks. A change is a span of time, and has the rows added or retired in it."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from duckdb import DuckDBPyConnection

GIVEN = {
    "items": ("item_id",),
    "outputs": ("prompt_id", "system", "slot"),
    "baselines": (),
    "labels": ("item_id", "content_id"),
    "grades": ("item_id", "content_id", "criterion", "annotator"),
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

_PAUSE = timedelta(minutes=1)


def log_change(db: DuckDBPyConnection, command: str, start: datetime, end: datetime) -> None:
    """Enter a change for each benchmark whose rows were added or retired in this span."""
    touched = " union ".join(
        f"select benchmark from {table} where added_at between $1 and $2 or retired_at between $1 and $2"
        for table in GIVEN
    )
    if benchmarks := db.execute(f"{touched} order by 1", [start, end]).fetchall():
        log_earlier_changes(db, start)
    for (benchmark,) in benchmarks:
        enter(db, command, benchmark, start, end)


def enter(
    db: DuckDBPyConnection, command: str, benchmark: str, start: datetime, end: datetime, undoes: int | None = None
) -> None:
    db.execute(
        "insert into changes select coalesce(max(change_id), 0) + 1, ?, ?, ?, ?, ?, false from changes",
        [command, benchmark, start, end, undoes],
    )


@dataclass
class _Write:
    """What one statement did, or one command."""

    benchmark: str
    start: datetime
    end: datetime
    table: str
    adds: bool
    sources: set[str]

    def goes_on_with(self, later: "_Write") -> bool:
        """A command writes the tables in turn and from the same files. Pairs that it makes name no file of theirs."""
        if later.start - self.end > _PAUSE:
            return False
        if not self.adds and not later.adds:
            return later.table != "items"
        if not self.sources and later.table == "outputs":
            return self.table in ("items", "outputs")
        is_next = list(GIVEN).index(later.table) > list(GIVEN).index(self.table)
        return is_next and (not later.sources or bool(self.sources & later.sources))


def log_earlier_changes(db: DuckDBPyConnection, before: datetime) -> None:
    """Tell the changes that were made before there was a log from their rows' times and sources."""
    if db.execute("from changes limit 1").fetchall():
        return
    sources = {"items": "if(paired, null, source)", "baselines": "null", "old_responses": "null"}
    moments = " union all ".join(
        f"select benchmark, added_at, '{table}', true, {sources.get(table, 'source')} from {table} union all "
        f"select benchmark, retired_at, '{table}', false, null from {table}"
        for table in GIVEN
    )
    writes = db.execute(
        "select benchmark, moment, name, bool_or(adds), list(distinct source) filter (source is not null) "
        f"from ({moments}) as moments(benchmark, moment, name, adds, source) "
        "where moment < ? group by all order by moment",
        [before],
    ).fetchall()
    commands, last = list[_Write](), dict[str, _Write]()
    for benchmark, moment, table, adds, files in writes:
        write = _Write(benchmark, moment, moment, table, adds, set(files or ()))
        if (own := last.get(benchmark)) and own.goes_on_with(write):
            own.end, own.table, own.adds, own.sources = moment, table, own.adds or adds, own.sources | write.sources
        elif table != "old_responses":
            commands.append(write)
            last[benchmark] = write
    for own in commands:
        command = "benchmarks" if not own.adds else "import" if own.table == "imports" else "add"
        enter(db, command, own.benchmark, own.start, own.end)

"""Gives a store that has no log of changes one, from its rows' times and sources."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from duckdb import DuckDBPyConnection

from judgehouse.ingest.store.changes import GIVEN, enter

_PAUSE = timedelta(minutes=1)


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


def log_earlier_changes(db: DuckDBPyConnection, store: Path) -> None:
    """One command may be logged as two."""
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
        "where moment is not null group by all order by moment"
    ).fetchall()
    commands, last = list[_Write](), dict[str, _Write]()
    for benchmark, moment, table, adds, files in writes:
        write = _Write(benchmark, moment, moment, table, adds, set(files or ()))
        if (previous := last.get(benchmark)) and previous.goes_on_with(write):
            previous.end, previous.table = moment, table
            previous.adds |= adds
            previous.sources |= write.sources
        elif table != "old_responses":
            commands.append(write)
            last[benchmark] = write
    for write in commands:
        command = "benchmarks" if not write.adds else "import" if write.table == "imports" else "add"
        enter(db, command, write.benchmark, write.start, write.end)

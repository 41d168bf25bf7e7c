"""Reading the published warehouse. It is replaced whole by each build, so readers need no lock."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import duckdb
from duckdb import DuckDBPyConnection

from ingest.errors import InputError, interruptible_queries, unknown
from ingest.project import Project


class Table(NamedTuple):
    columns: list[str]
    rows: list[tuple[Any, ...]]

    @property
    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


def quoted(text: object) -> str:
    """Return an SQL string literal, for the places where DuckDB takes no parameter."""
    return "'" + str(text).replace("'", "''") + "'"


@contextmanager
def open_warehouse(project: Project) -> Iterator[DuckDBPyConnection]:
    """Open the latest build, read-only. A query's fault is raised as InputError."""
    if not project.warehouse.exists():
        raise InputError(
            "Nothing is published yet. Add data with `judgehouse add` or `judgehouse import`, "
            "then run `judgehouse run`, or `judgehouse build` if no model is to be asked."
        )
    # Attached rather than opened: a process caches an opened file by its path, and would miss a new build.
    with duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""}) as db:
        try:
            db.execute(f"attach {quoted(project.warehouse)} as warehouse (read_only); use warehouse")
            db.execute("set enable_progress_bar = false")
            with interruptible_queries():
                yield db
        except duckdb.Error as error:
            raise InputError(str(error)) from None


def fetch(db: DuckDBPyConnection, query: str, parameters: object = None) -> Table:
    result = db.execute(query, parameters)
    if result is None or not result.description:
        raise InputError('The query is empty. Try: judgehouse sql "show tables"')
    return Table([column[0] for column in result.description], result.fetchall())


def check_name(db: DuckDBPyConnection, what: str, name: str | None, query: str, parameters: object = None) -> None:
    """Raise InputError, with the choices, if a name is given and the query does not yield it."""
    if name is not None and name not in (known := [row[0] for row in fetch(db, query, parameters).rows]):
        raise InputError(unknown(what, name, filter(None, known)))


def check_systems(db: DuckDBPyConnection, benchmark: str, systems: Iterable[str]) -> None:
    known = "select distinct unnest([system_a, system_b, system]) from items where benchmark = ?"
    for system in systems:
        check_name(db, "system", system, known, [benchmark])


def choose_condition(db: DuckDBPyConnection, benchmark: str | None, judge: str | None) -> tuple[str, str]:
    """Check a benchmark and a judge. Either may be left out where there is only one."""
    benchmarks = [row[0] for row in fetch(db, "select distinct benchmark from conditions").rows]
    benchmark = _one_of("benchmark", benchmark, benchmarks)
    judges = [row[0] for row in fetch(db, "select judge from conditions where benchmark = ?", [benchmark]).rows]
    return benchmark, _one_of("judge", judge, judges)


def _one_of(what: str, name: str | None, known: list[str]) -> str:
    if name is None and len(known) != 1:
        raise InputError(f"Choose one with --{what}: {', '.join(sorted(known)) or 'there are none yet'}.")
    if name is not None and name not in known:
        raise InputError(unknown(what, name, known))
    return name or known[0]

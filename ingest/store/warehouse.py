"""Reads the published warehouse, and keeps a user's SQL from writing.

Each build replaces it whole, so readers need no lock.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
from duckdb import DuckDBPyConnection

from judgehouse.ingest.errors import DamagedWarehouse, InputError, interruptible_queries, one_of, unknown
from judgehouse.ingest.kinds import KINDS, Kind
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.handover import refuse_if_stopped

_DAMAGE = re.compile("Could not read enough bytes|Corrupt database file|not a valid DuckDB database file")
"""DuckDB's words for it. The class of its error depends on when a query meets the damage."""


class Table(NamedTuple):
    columns: list[str]
    rows: list[tuple[Any, ...]]

    @classmethod
    def of(cls, records: Sequence[Mapping[str, Any]]) -> "Table":
        return cls(list(records[0]) if records else [], [tuple(record.values()) for record in records])

    def to_frame(self) -> Any:
        """As a pandas frame. pandas is imported only now, as the command line does without it."""
        import pandas as pd

        return pd.DataFrame(self.rows, columns=self.columns)

    @property
    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


IS_CODE = "(judge = 'computed' and benchmark in (select benchmark from criteria where is_computed))"
"""SQL for the rows that are of computed criteria, and so of no judge."""
IS_TO_CHOOSE = f"""(
    not {IS_CODE} or benchmark not in (select benchmark from conditions where judge != 'computed')
)"""
"""SQL on `conditions`. Computed criteria go with whichever judge is chosen, and stand alone only if there is none."""


def quoted(text: object) -> str:
    """Return an SQL string literal, for the places where DuckDB takes no parameter."""
    return "'" + str(text).replace("'", "''") + "'"


@contextmanager
def open_warehouse(project: ProjectDir) -> Iterator[DuckDBPyConnection]:
    """Open the latest build, read-only. A query's fault is raised as InputError, and so is another release's build."""
    refuse_if_stopped(project.store)
    if not project.warehouse.exists():
        raise InputError(
            "Nothing is published yet. Add data with `judgehouse add` or `judgehouse import`, "
            "then run `judgehouse run`, or `judgehouse build` if no model is to be asked."
        )
    with _attached(project.warehouse) as db:
        if (built_by := db.execute("select max(version) from build").fetchall()[0][0]) != _version():
            raise InputError(f"judgehouse {built_by} built this warehouse. Run `judgehouse build` first.")
        yield db


@cache
def _version() -> str:
    return version("judgehouse")


def attach_warehouse(db: DuckDBPyConnection, warehouse: Path) -> None:
    """Raises DamagedWarehouse for a file that is cut off, even if DuckDB would notice only at some later query."""
    before = warehouse.stat()
    try:
        db.execute(f"attach {quoted(warehouse)} as warehouse (read_only)")
    except duckdb.Error as error:
        raise _fault(error) from None
    # A sound file may lack free blocks at its end.
    query = "select used_blocks * block_size from pragma_database_size() where database_name = 'warehouse'"
    # A build may have replaced the file meanwhile.
    if db.execute(query).fetchall()[0][0] > max(before.st_size, warehouse.stat().st_size):
        db.execute("detach warehouse")
        raise DamagedWarehouse


def is_damaged(warehouse: Path) -> bool:
    """Read every value of every table, as DuckDB checks a block only when it reads it."""
    try:
        with _attached(warehouse) as db:
            for schema, table in db.execute("select schema_name, table_name from duckdb_tables()").fetchall():
                db.execute(f'select max(hash(columns(*))) from "{schema}"."{table}"').fetchall()
    except InputError as error:
        return isinstance(error, DamagedWarehouse)
    return False


@contextmanager
def _attached(warehouse: Path) -> Iterator[DuckDBPyConnection]:
    # Attached rather than opened: a process caches an opened file by its path, and would miss a new build.
    with duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""}) as db:
        try:
            attach_warehouse(db, warehouse)
            db.execute("use warehouse; set enable_progress_bar = false")
            lock_settings(db)
            with interruptible_queries():
                yield db
        except duckdb.Error as error:
            raise _fault(error) from None


def _fault(error: duckdb.Error) -> InputError:
    if isinstance(error, duckdb.SerializationException) or _DAMAGE.search(str(error)):
        return DamagedWarehouse()
    return InputError(str(error))


def fetch(db: DuckDBPyConnection, query: str, parameters: object = None) -> Table:
    try:
        if (result := db.execute(query, parameters)) and result.description:
            return Table([column[0] for column in result.description], result.fetchall())
    except duckdb.Error as error:
        raise _fault(error) from None
    raise InputError('The query is empty. Try: judgehouse sql "show tables"')


def select_where(db: DuckDBPyConnection, table: str, columns: str, order: str, **filters: Any) -> Table:
    return fetch(db, *filtered(table, columns, order, **filters))


def filtered(table: str, columns: str, order: str, **filters: Any) -> tuple[str, dict[str, Any]]:
    """Return a query and its parameters. A filter that is None lets every row pass."""
    given = {name: value for name, value in filters.items() if value is not None}
    where = " and ".join(f"{name} = ${name}" for name in given) or "true"
    return f"select {columns} from {table} where {where} order by {order}", given


def check_name(db: DuckDBPyConnection, what: str, name: str | None, query: str, parameters: object = None) -> None:
    """Raise InputError, with the choices, if a name is given and the query does not yield it."""
    if name is not None and name not in (known := [row[0] for row in fetch(db, query, parameters).rows]):
        raise InputError(unknown(what, name, filter(None, known)))


def check_condition(db: DuckDBPyConnection, benchmark: str | None, judge: str | None) -> None:
    check_name(db, "benchmark", benchmark, "select distinct benchmark from conditions")
    check_name(
        db, "judge", judge, "select distinct judge from conditions where benchmark = $1 or $1 is null", [benchmark]
    )


def kind_of(db: DuckDBPyConnection, benchmark: str) -> Kind:
    return KINDS[fetch(db, "select kind from items where benchmark = ? limit 1", [benchmark]).rows[0][0]]


def check_systems(db: DuckDBPyConnection, benchmark: str, systems: Iterable[str]) -> None:
    known = "select distinct unnest([name_a, name_b, system]) from items where benchmark = ?"
    for system in systems:
        check_name(db, "system", system, known, [benchmark])


def choose_benchmark(db: DuckDBPyConnection, benchmark: str | None) -> str:
    return one_of(
        "benchmark", benchmark, [row[0] for row in fetch(db, "select distinct benchmark from conditions").rows]
    )


def choose_condition(db: DuckDBPyConnection, benchmark: str | None, judge: str | None) -> tuple[str, str]:
    """Check a benchmark and a judge. Either may be left out where there is only one."""
    benchmark = choose_benchmark(db, benchmark)
    query = f"select judge from conditions where benchmark = ? and ({IS_TO_CHOOSE} or judge = ?)"
    return benchmark, one_of("judge", judge, [row[0] for row in fetch(db, query, [benchmark, judge]).rows])


_FREE_SETTINGS = ("timezone", "threads", "memory_limit", "enable_progress_bar")

_EXPLAIN = r"(?:explain (?:analy[sz]e )?(?:verbose )?(?:\( [^()]*\) )??)?"
# DuckDB's own type of a statement will not do: a COPY may count as a SELECT, an EXPLAIN or, with a PIVOT, a MULTI.
_QUERY = re.compile(
    rf"{_EXPLAIN}(?:\( )*(?:select|from|with|values|table|(?:un)?pivot|pivot_\w+|describe|desc|show|summarize) "
)
_COPY_INSIDE = re.compile(r"\b(?:as|materialized) (?:\( )+copy ")
_LEAVES_NO_FILE = re.compile(
    r"(?:call|use|create (?:or replace )?temp(?:orary)? (?:table|view|macro|function)"
    rf"|set (?:variable|time zone|{'|'.join(_FREE_SETTINGS)})"
    r"|pragma (?:table_info|storage_info|database_list|database_size|show\w*|version)) "
    r"|attach .*[(,] read_only (?:true )?[,)] "
)


def lock_settings(db: DuckDBPyConnection) -> None:
    """Logs and profiles are files, and a function in a query can switch them on."""
    db.execute(f"set allowed_configs = {list(_FREE_SETTINGS)}; set lock_configuration = true")


def is_one_query(db: DuckDBPyConnection, sql: str) -> bool:
    return [_reads(words, _QUERY) for words in _statements(db, sql)] == [True]


def check_read_only(db: DuckDBPyConnection, sql: str) -> None:
    """Raise InputError unless each statement is a query, or changes only this connection.

    That the warehouse is attached read-only protects no other file.
    """
    if not all(_reads(words, _QUERY) or _reads(words, _LEAVES_NO_FILE) for words in _statements(db, sql)):
        raise InputError(
            "SQL here is read-only, and this could write. Nothing was run. "
            'To save a result, use `judgehouse export "select ..." -o FILE`.'
        )


def _reads(words: str, form: re.Pattern[str]) -> bool:
    return bool(form.match(words)) and not _COPY_INSIDE.search(words)


def _statements(db: DuckDBPyConnection, sql: str) -> list[str]:
    try:
        return [_words(statement.query) for statement in db.extract_statements(sql)]
    except duckdb.Error as error:
        raise InputError(str(error)) from None


def _words(statement: str) -> str:
    """Return each token's first word or sign in lower case, and a space after it. Of a string, that is its quote."""
    # The tokenizer's places count bytes.
    text, token = statement.encode(), re.compile(rb"\w+|.", re.DOTALL)
    starts = [start for start, kind in duckdb.tokenize(statement) if kind.name != "comment"]
    matches = (token.match(text, start) for start in starts)
    return "".join(f"{match[0].decode(errors='replace').lower()} " for match in matches if match)

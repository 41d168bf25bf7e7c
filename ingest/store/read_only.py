"""Keeps a user's SQL from writing. That the warehouse is attached read-only protects no other file."""

import re

import duckdb
from duckdb import DuckDBPyConnection

from judgehouse.ingest.errors import InputError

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
    """Raise InputError unless each statement is a query, or changes only this connection."""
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
    found = (token.match(text, start) for start in starts)
    return "".join(f"{own[0].decode(errors='replace').lower()} " for own in found if own)

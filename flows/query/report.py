"""A table, with how people should be shown it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from judgehouse.ingest.store.warehouse import Table


class Report(NamedTuple):
    table: Table
    """With every column, as programs get it."""
    by: Sequence[str] = ()
    """People get a table for each value of these columns."""
    shown: Sequence[str] = ()
    """The further columns that they get; empty for all."""
    notes: Mapping[tuple[Any, ...], Sequence[str]] = {}
    """What to say under each of those tables."""
    item: Mapping[str, Any] = {}
    """The row of `items` that it is about, if it is about one."""
    shares: Mapping[tuple[Any, ...], Sequence[str]] = {}
    """For each of those tables, the columns that hold shares there, though they may not elsewhere."""
    answers: Sequence[str] = ()
    """What the table comes to, to be said first."""
    digest: Sequence["Report"] = ()
    """The few rows that matter, where the table has many."""

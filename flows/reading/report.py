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

"""A table, with how people should be shown it."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from judgehouse.ingest.store.warehouse import Table

if TYPE_CHECKING:
    from judgehouse.flows.query.targets import TargetLabel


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
    labels: Sequence["TargetLabel"] = ()
    """That item's label on each of its targets."""
    remarks: Sequence[tuple[str, str]] = ()
    """What people and models have written of that item, each under a title."""
    shares: Mapping[tuple[Any, ...], Mapping[str, bool]] = {}
    """For each of those tables, whether a column holds shares there, where its name does not tell."""
    ranked_by: str = ""
    """The column of each system's figure, if it is a ranking."""
    answers: Sequence[str] = ()
    """What the table comes to, to be said first."""
    digest: Sequence["Report"] = ()
    """The few rows that matter, where the table has many."""

    def groups(self) -> dict[tuple[Any, ...], list[dict[str, Any]]]:
        """Return the rows of each of the tables that people get."""
        groups: dict[tuple[Any, ...], list[dict[str, Any]]] = {}
        for row in self.table.records:
            groups.setdefault(tuple(row[name] for name in self.by), []).append(row)
        return groups

"""`Themes`: a system's failures or losses by kind, as `themes` last grouped them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from duckdb import DuckDBPyConnection

from judgehouse.flows.messages import themes as words
from judgehouse.flows.messages.layouts import Page
from judgehouse.flows.query.results import Printable
from judgehouse.flows.question import EvalQuestion
from judgehouse.ingest.store.warehouse import Table, fetch

if TYPE_CHECKING:
    import pandas as pd

_OF_SYSTEMS = "(benchmark, system, coalesce(other_system, '')) = (?, ?, ?)"
_THEMES = f"""
    select * exclude (is_latest) from themes where is_latest and {_OF_SYSTEMS}
    order by list_contains(?, theme), failures desc, theme
"""
_ITEMS = f"""
    select theme, item_id, criterion, prompt,
        if(name_b = system, coalesce(failure_b, response_b), coalesce(failure, failure_a, response, response_a))
            as response,
        reason, reason_by, response_b is not null as is_pair
    from (from item_themes where {_OF_SYSTEMS}) join (select * exclude (system) from items) using (benchmark, item_id)
    order by position
"""


@dataclass(frozen=True, repr=False)
class Themes(Printable):
    """The result of `themes`. It prints as the command does."""

    question: EvalQuestion
    theme_table: Table
    item_table: Table
    examples: int = 1
    """How many of each theme's items are printed."""

    @property
    def counts(self) -> dict[str, int]:
        """How many failures each theme has, the largest first."""
        return {row["theme"]: row["failures"] for row in self.theme_table.records}

    @property
    def items(self) -> "pd.DataFrame":
        """A row for each failure, with its theme and reason."""
        return self.item_table.to_frame()

    @property
    def table(self) -> Table:
        """For csv and json: the rows of the table `themes`."""
        return self.theme_table

    @property
    def page(self) -> Page:
        rows, items = self.theme_table.records, self.item_table.records
        shown = [item for theme in self.counts for item in _of(items, theme)[: self.examples]]
        return words.page(self.question, rows, shown, changed=sum(self.counts.values()) - len(items))


def latest_themes(db: DuckDBPyConnection, question: EvalQuestion, examples: int = 1) -> Themes:
    names = [question.benchmark, question.system, question.other_system]
    return Themes(question, fetch(db, _THEMES, [*names, list(words.LEFT_OVER)]), fetch(db, _ITEMS, names), examples)


def themes_by_item(db: DuckDBPyConnection, question: EvalQuestion) -> dict[str, str]:
    """Return the themes of the system's items: those of this very question where there are any, and else its others."""
    query = """
        select item_id, theme from item_themes where benchmark = ? and system = ?
        qualify rank() over (order by coalesce(other_system, '') != ?) = 1 order by other_system
    """
    return dict(fetch(db, query, [question.benchmark, question.system, question.other_system]).rows)


def _of(items: list[dict[str, Any]], theme: str) -> list[dict[str, Any]]:
    return [item for item in items if item["theme"] == theme]

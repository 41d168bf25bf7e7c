"""The result of `compare`."""

from dataclasses import dataclass
from typing import Any

from judgehouse.flows.decide.answer import Answer
from judgehouse.flows.messages.layouts import Page, comparison_page
from judgehouse.ingest.store.warehouse import Table


@dataclass(frozen=True, repr=False)
class Comparison(Answer):
    """It prints as the command does, and is false if a gate is not met."""

    row: dict[str, Any]
    """As in the table `comparisons`."""

    @property
    def passed(self) -> bool | None:
        """None if no gate was asked for."""
        return self.row["passed"]

    @property
    def win_rate(self) -> float | None:
        """None if no item has a verdict."""
        return self.row["win_rate"]

    @property
    def page(self) -> Page:
        return comparison_page(self)

    @property
    def table(self) -> Table:
        """For csv and json: one row, and with `by` one more for each slice."""
        whole = self.row | ({"worst": self.worst_table.records} if self.is_worst_asked else {})
        if self.by is None:
            return Table.of([whole])
        names = ("comparison_id", "compared_at", "benchmark", "judge", "method", "head_id", "system", "other_system")
        blank = dict.fromkeys(("slice", *whole, "finding")) | {name: whole[name] for name in names}
        rows = [blank | whole]
        for own in self.slice_table.records:
            is_gated = self.passed is not None and not own["finding"].startswith("too")
            passed = own["finding"] != "worse" if is_gated else None
            rows.append(blank | own | {"coverage": 1 - own["missing"] / own["n"], "passed": passed})
        return Table.of(rows)

"""The result of `check`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from judgehouse.flows.decide.answer import Answer
from judgehouse.flows.messages.layouts import Page, check_page
from judgehouse.ingest.store.warehouse import Table

if TYPE_CHECKING:
    from judgehouse.ingest.settings.criteria import Criterion

_IS_MET = {"below": False, "above": False, "not surely below": True, "not surely above": True}
"""By a slice's finding."""


@dataclass(frozen=True, repr=False)
class Check(Answer):
    """It prints as the command does, and is false if a gate is not met."""

    rows: list[dict[str, Any]]
    """As in the table `checks`: one for each criterion."""
    criteria: dict[str, "Criterion"]

    @property
    def passed(self) -> bool | None:
        """None if no gate was asked for."""
        return self.rows[0]["passed"]

    @property
    def means(self) -> dict[str, float | None]:
        """Each criterion's share of Yes, or its mean on the scale. None where no response has a verdict."""
        return {row["criterion"]: row["mean"] for row in self.rows}

    @property
    def page(self) -> Page:
        return check_page(self)

    @property
    def table(self) -> Table:
        """For csv and json: a row for each criterion, and with `by` one more for each of its slices."""
        names = ("check_id", "checked_at", "benchmark", "judge", "method", "head_id", "system", "mark")
        rows = []
        for row in self.rows:
            worst = [own for own in self.worst_table.records if own["criterion"] == row["criterion"]]
            whole = row | ({"worst": worst} if self.is_worst_asked else {})
            blank = dict.fromkeys(("slice", *whole, "finding") if self.by else ()) | {name: row[name] for name in names}
            rows.append(blank | whole)
            for own in self.slice_table.records if self.by else ():
                if own["criterion"] == row["criterion"]:
                    is_met = _IS_MET.get(own["finding"])
                    rows.append(blank | own | {"coverage": 1 - own["missing"] / own["n"], "is_met": is_met})
        return Table.of(rows)

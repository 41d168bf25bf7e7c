"""`Variants`, the answer of `compare` on several candidates. It is made of their recorded comparisons."""

from collections.abc import Mapping
from dataclasses import dataclass

from judgehouse.flows.messages import gates, variants
from judgehouse.flows.messages.layouts import Page, Requirement
from judgehouse.flows.query.results import Answer, Comparison
from judgehouse.ingest.store.warehouse import Table


@dataclass(frozen=True, repr=False)
class Variants(Answer):
    """The result of `compare` on several candidates. It prints as the command does, and is false if a gate fails."""

    comparisons: list[Comparison]
    """Each candidate's against the last system, the best first."""
    verdict: str
    reason: str
    standings: Mapping[str, str]
    """"best", "tied" or "behind", for each system whose verdicts tell anything. The baseline is among them."""

    @property
    def best(self) -> str | None:
        """It is the baseline if no candidate wins over a half, and None if the verdicts tell nothing."""
        return next((name for name, standing in self.standings.items() if standing == "best"), None)

    @property
    def tied(self) -> list[str]:
        """The systems that cannot be told from the best."""
        return [name for name, standing in self.standings.items() if standing == "tied"]

    @property
    def passed(self) -> bool | None:
        """A `require` gate needs one candidate to meet it, and any other needs all. None if none was asked for."""
        return self.deciding.passed

    @property
    def deciding(self) -> Comparison:
        """The comparison that the gate's outcome rests on, or else the best."""
        return next((each for each in self.comparisons if each.passed is self._needs_one), self.comparisons[0])

    @property
    def table(self) -> Table:
        """For csv and json: the rows of each comparison, the best first."""
        rows = [row for each in self.comparisons for row in each.table.records]
        return Table.of([dict.fromkeys(rows[0]) | row for row in rows])

    @property
    def requirements(self) -> list[Requirement]:
        counted = [self.deciding] if self._needs_one and self.passed else self.comparisons
        return [requirement for each in counted for requirement in each.requirements]

    @property
    def page(self) -> Page:
        """Under the table comes the comparison that decides."""
        rows, shown = [each.row for each in self.comparisons], self.deciding.page
        grids = [variants.grid(rows, self.standings.get(rows[0]["other_system"])), *shown.grids]
        # Each comparison's last line is the verdict and reason that lead here.
        page = shown._replace(verdict=self.verdict, reason=self.reason, details=shown.details[:-1], grids=grids)
        if self.passed is None:
            return page
        rule = variants.gate_rule(len(rows), self._needs_one, [row["system"] for row in rows if row["passed"]])
        verdict = f"{gates.gate_verdict(rows[0]['gate'], self.passed)} {self.verdict}"
        return page._replace(verdict=verdict, reason=f"{self.reason}\n{rule} {shown.reason}")

    @property
    def _needs_one(self) -> bool:
        question = self.comparisons[0].question
        return question.require_better or question.require_no_worse is not None

"""`Variants`, the answer of `compare` on several candidates. It is made of their recorded comparisons."""

from collections.abc import Mapping
from dataclasses import dataclass

from judgehouse.flows.messages import gates, variants
from judgehouse.flows.messages.layouts import Page, Requirement
from judgehouse.flows.query.results import Answer, Comparison, Row
from judgehouse.heads.gates.win_rates import ALARM
from judgehouse.ingest.store.warehouse import Table


@dataclass(frozen=True, repr=False)
class Variants(Answer):
    """The result of `compare` on several candidates. It prints as the command does, and is false if a gate fails."""

    comparisons: list[Comparison]
    """Each candidate's against the last system, the best first."""
    standings: Mapping[str, str]
    """"best", "tied" or "behind", for each system whose verdicts tell anything. The baseline is among them."""

    @property
    def verdict(self) -> str:
        """Whether any gate is met, and which system is the best."""
        verdict, _ = variants.standings_in_words(self.standings, self._rows)
        return verdict if self.passed is None else f"{gates.gate_verdict(self._rows[0]['gate'], self.passed)} {verdict}"

    @property
    def reason(self) -> str:
        _, reason = variants.standings_in_words(self.standings, self._rows)
        if self.passed is None:
            return reason
        return f"{reason}\n{variants.gate_in_words(self._rows, self.deciding.row, self._needs_one)}"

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
        settled_first = sorted(self.comparisons, key=_is_undecided)
        alarming = [each for each in settled_first if ALARM in each.row["unmet_gates"]]
        return [*alarming, *(each for each in settled_first if each.passed is self._needs_one), *self.comparisons][0]

    @property
    def table(self) -> Table:
        """For csv and json: the rows of each comparison, the best first."""
        rows = [row for each in self.comparisons for row in each.table.records]
        return Table.of([dict.fromkeys(rows[0]) | row for row in rows])

    @property
    def requirements(self) -> list[Requirement]:
        """Where one candidate is enough, another's failure to be it is no failed test."""
        is_enough = self._needs_one and any(self.comparisons)
        return [
            requirement
            for each in self.comparisons
            for requirement in each.requirements
            if requirement.is_met or not is_enough or requirement.name == ALARM
        ]

    @property
    def page(self) -> Page:
        """Under the table comes the comparison that decides."""
        rows, shown = self._rows, self.deciding.page
        undecided = [each.question.system for each in self.comparisons if _is_undecided(each)]
        grids = [variants.grid(rows, self.standings.get(rows[0]["other_system"]), undecided), *shown.grids]
        return shown._replace(verdict=self.verdict, reason=self.reason, grids=grids)

    @property
    def _rows(self) -> list[Row]:
        return [each.row for each in self.comparisons]

    @property
    def _needs_one(self) -> bool:
        question = self.comparisons[0].question
        return question.require_better or question.require_no_worse is not None


def _is_undecided(comparison: Comparison) -> bool:
    """Whether `--until-decided` ended before it could tell of this candidate."""
    return bool(comparison.question.look) and comparison.passed is False and not comparison.outlook.is_lost

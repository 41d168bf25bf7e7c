"""One system against marks on a rubric."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from judgehouse.uses import arguments
from judgehouse.uses.arguments import Names
from judgehouse.uses.base import Base, Rows

if TYPE_CHECKING:
    from judgehouse.flows.decide.check import Demands
    from judgehouse.flows.decide.checked import Check


class Checking(Base[Rows]):
    def check(
        self,
        system: str | None = None,
        *,
        benchmark: str | None = None,
        require: Mapping[str, float] | None = None,
        judge: str | None = None,
        method: str = "baer",
        min_coverage: float | None = None,
        trust_judge: bool = False,
        by: str | None = None,
        worst: int | None = None,
        lower_is_better: Names = None,
        higher_is_better: Names = None,
    ) -> "Check":
        """Give a system's mean on each criterion. A mark that is not met raises nothing: see `passed`."""
        self._expect_a_build()
        from judgehouse.flows.decide.check import check
        from judgehouse.flows.decide.question import Question
        from judgehouse.flows.judge.health import warning_of_refusals

        demands = demands_of(require, min_coverage, trust_judge, worst)
        directions = arguments.directions(lower_is_better, higher_is_better)
        names = system or "", "", benchmark or "", judge or ""
        question = Question(*names, method, by, worst, None, directions, required=tuple(demands.marks))
        with self._project() as project, warning_of_refusals(project, benchmark or None, self._reporter):
            return check(project, question, demands, self._reporter)


def demands_of(require: Any, min_coverage: float | None, trust_judge: bool | None, worst: int | None) -> "Demands":
    from judgehouse.flows.decide.check import Demands

    arguments.check_fraction("min-coverage", min_coverage, 1)
    arguments.check_count("worst", worst, 0)
    return Demands(arguments.marks(require), min_coverage, bool(trust_judge))

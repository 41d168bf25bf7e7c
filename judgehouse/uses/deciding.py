"""A frozen head at work."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from judgehouse.ingest.errors import InputError
from judgehouse.uses import arguments
from judgehouse.uses.arguments import Data, File, Names, Spellings, read_options
from judgehouse.uses.base import Base, Rows

if TYPE_CHECKING:
    from judgehouse.flows.decide.comparison import Comparison
    from judgehouse.heads.gates.win_rates import Gates
    from judgehouse.heads.stopping import Rule
    from judgehouse.ingest.project import Project
    from judgehouse.judge import Judge


class Deciding(Base[Rows]):
    def judge(
        self,
        judge: str | None = None,
        *,
        benchmark: str | None = None,
        head: File | None = None,
        budget: float | None = None,
        max_loss: float | None = None,
    ) -> "Judge":
        """Give a judge's or panel's frozen head on a benchmark, or the one in `head`: a .json file or a head_id."""
        from judgehouse.flows.judge.head_choice import choose_head, open_scorer
        from judgehouse.judge import Judge

        if head is None and (judge is None or benchmark is None):
            raise InputError('Name a judge and a benchmark, as in judge("jury", benchmark="support"), or a head.')
        with self._project() as project:
            rule = _rule(project, benchmark, budget, max_loss)
            document = choose_head(project, benchmark, judge, None if head is None else str(head))
            return Judge(open_scorer(project, benchmark, judge, document, rule, self._reporter), self._reporter)

    def predict(
        self,
        data: Data,
        *,
        benchmark: str,
        judge: str,
        output: File | None = None,
        budget: float | None = None,
        max_loss: float | None = None,
        score_only: bool = False,
        map: Spellings = None,
        label: Spellings = None,
        encoding: str | None = None,
        sheet: str | None = None,
    ) -> Rows:
        """Give the rows back with their verdicts. They also join the benchmark, unless `score_only` is set."""
        from judgehouse.flows.decide.predict import PredictOptions, predict
        from judgehouse.flows.query.report import Report
        from judgehouse.ingest.readers import sources_of

        arguments.check_benchmark(benchmark)
        reading = read_options(map, label, encoding=encoding, sheet=sheet)
        with self._project() as project:
            rule = _rule(project, benchmark, budget, max_loss)
            options = PredictOptions(benchmark, judge, None if output is None else Path(output), rule, score_only)
            return self._rows(Report(predict(project, sources_of(data), reading, options, self._reporter)))

    def compare(
        self,
        system: str,
        other_system: str,
        *,
        benchmark: str | None = None,
        judge: str | None = None,
        method: str = "baer",
        require_better: bool = False,
        require_no_worse: float | None = None,
        min_coverage: float | None = None,
        fail_if_worse: bool = False,
        trust_judge: bool = False,
        adjustment: Literal["none", "style"] = "none",
        by: str | None = None,
        worst: int | None = None,
        criterion: str | None = None,
        lower_is_better: Names = None,
        higher_is_better: Names = None,
    ) -> "Comparison":
        """Give the first system's win rate over the second. A gate that is not met raises nothing: see `passed`."""
        self._expect_a_build()
        from judgehouse.flows.decide.compare import compare
        from judgehouse.flows.decide.question import Question
        from judgehouse.flows.judge.health import warning_of_refusals

        if not system or not other_system:
            raise InputError("Name two different systems.")
        gates = gates_of(
            {"require_better": require_better, "require_no_worse": require_no_worse, "min_coverage": min_coverage}
            | {"fail_if_worse": fail_if_worse, "trust_judge": trust_judge, "adjustment": adjustment, "worst": worst}
        )
        directions = arguments.directions(lower_is_better, higher_is_better)
        names = system, other_system, benchmark or "", judge or ""
        question = Question(*names, method, by, worst, criterion, directions)
        with self._project() as project, warning_of_refusals(project, benchmark or None, self._reporter):
            return compare(project, question, gates, self._reporter)

    def sheet(
        self,
        *,
        benchmark: str,
        output: File,
        size: int = 50,
        unsure: int = 0,
        judge: str | None = None,
        system: Names = None,
    ) -> None:
        """Write a sheet of items for people to label. `add` reads it back."""
        from judgehouse.flows.label.sheet import SheetOptions, write_sheet

        arguments.check_benchmark(benchmark)
        arguments.check_count("size", size, 0)
        arguments.check_count("unsure", unsure, 0)
        with self._project() as project:
            options = SheetOptions(benchmark, Path(output), size, unsure, judge, arguments.names(system))
            write_sheet(project, options, self._reporter)


def gates_of(options: Mapping[str, Any]) -> "Gates":
    """Check the options of `compare`, of which any may be absent."""
    from judgehouse.heads.gates.win_rates import Gates

    margin, coverage = options.get("require_no_worse"), options.get("min_coverage")
    arguments.check_fraction("require-no-worse", margin, 0.5)
    arguments.check_fraction("min-coverage", coverage, 1)
    arguments.check_choice("adjustment", adjustment := options.get("adjustment", "none"), ("none", "style"))
    arguments.check_count("worst", options.get("worst"), 0)
    better, alarm, trust = (bool(options.get(name)) for name in ("require_better", "fail_if_worse", "trust_judge"))
    return Gates(better, margin, coverage, alarm, trust, adjustment == "style")


def _rule(project: "Project", benchmark: str | None, budget: float | None, max_loss: float | None) -> "Rule":
    from judgehouse.heads.stopping import Rule

    arguments.check_fraction("budget", budget, 1)
    arguments.check_fraction("max-loss", max_loss, 0.49)
    if benchmark and budget is None and max_loss is None:
        return Rule(project.settings.benchmark(benchmark).budget, project.settings.benchmark(benchmark).max_loss)
    return Rule(budget, max_loss)

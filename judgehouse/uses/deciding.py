"""Answers: a frozen head at work, `compare` and `check`, and the report that passes them on."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast, get_args

from judgehouse.flows.question import EvalQuestion
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.times import moment_since
from judgehouse.uses import arguments
from judgehouse.uses.arguments import Data, File, Names, Spellings, read_options
from judgehouse.uses.base import Rows
from judgehouse.uses.reading import Reading

if TYPE_CHECKING:
    from judgehouse.flows.decide.judging import Judging
    from judgehouse.flows.query.results import Answer, Check, Result
    from judgehouse.heads.cascade import Rule
    from judgehouse.ingest.project import ProjectDir
    from judgehouse.judge import Judge

Shape = Literal["responses", "preferences"]


class Deciding(Reading[Rows]):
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
        from judgehouse.flows.judge.head_choice import choose_head
        from judgehouse.flows.judge.scorer import open_scorer
        from judgehouse.ingest.records import COMPUTED
        from judgehouse.judge import Judge

        with self._project() as project:
            if benchmark and not (head or project.needs_a_judge(benchmark)):
                judge = COMPUTED
            if head is None and (judge is None or benchmark is None):
                raise InputError('Name a judge and a benchmark, as in judge("jury", benchmark="support"), or a head.')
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
        *more: str,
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
        since: str | None = None,
        until_decided: bool = False,
        batch: bool = False,
        reasons: bool = False,
        max_cost: float | None = None,
    ) -> Any:
        """Give a `Comparison` of the first system with the second. A gate that is not met raises nothing: see `passed`.

        With more systems, each is set against the last, and that gives `Variants`.
        """
        *rivals, other_system = other_system, *more
        if not all((system, other_system, *rivals)):
            raise InputError("Name two different systems.")
        flags: dict[str, Any] = {"require_better": require_better, "require_no_worse": require_no_worse}
        flags |= {"fail_if_worse": fail_if_worse, "min_coverage": min_coverage, "trust_judge": trust_judge}
        flags |= {"adjustment": adjustment, "worst": worst, "method": method, "by": by, "since": since}
        flags |= {"until_decided": until_decided, "reasons": reasons}
        question = question_of(flags, lower_is_better, higher_is_better)
        question = replace(question, system=system, other_system=other_system, rivals=rivals, criterion=criterion)
        return self._answer(replace(question, benchmark=benchmark or "", judge=judge or ""), batch, max_cost)

    def check(
        self,
        system: str | None = None,
        *,
        benchmark: str | None = None,
        require: Mapping[str, float | str] | None = None,
        judge: str | None = None,
        method: str = "baer",
        min_coverage: float | None = None,
        trust_judge: bool = False,
        by: str | None = None,
        worst: int | None = None,
        lower_is_better: Names = None,
        higher_is_better: Names = None,
        since: str | None = None,
        until_decided: bool = False,
        batch: bool = False,
        reasons: bool = False,
        max_cost: float | None = None,
    ) -> "Check":
        """Give a system's mean on each criterion. A gate that is not met raises nothing: see `passed`."""
        flags: dict[str, Any] = {
            "require": require,
            "min_coverage": min_coverage,
            "trust_judge": trust_judge,
            "worst": worst,
        }
        flags |= {"method": method, "by": by, "since": since, "until_decided": until_decided, "reasons": reasons}
        question = question_of(flags, lower_is_better, higher_is_better)
        question = replace(question, system=system or "", benchmark=benchmark or "", judge=judge or "")
        return cast("Check", self._answer(question, batch, max_cost))

    def report(
        self,
        system: str | None = None,
        other_system: str | None = None,
        *,
        output: File,
        benchmark: str | None = None,
        judge: str | None = None,
        by: str | None = None,
        worst: int = 5,
    ) -> Path:
        """Write what the last build shows as one HTML file that opens offline, and return its path."""
        from judgehouse.app.report import as_html
        from judgehouse.flows.decide.report import gather
        from judgehouse.flows.output_paths import check_output
        from judgehouse.ingest.writing import replacing

        arguments.check_count("worst", worst, 0)
        if other_system and system in (None, "", other_system):
            raise InputError("Name two different systems.")
        wish = EvalQuestion(system or "", other_system or "", benchmark or "", judge or "", by=by, worst=worst)
        with self._project() as project, self._warehouse() as db:
            check_output(project, path := Path(output).expanduser(), endings=(".html", ".htm"))
            page = as_html(gather(db, project, wish))
            with replacing(path) as partial:
                partial.write_text(page, encoding="utf-8")
        return path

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

    def _answer(self, question: EvalQuestion, is_batched: bool, max_cost: float | None) -> "Answer":
        if question.until_decided or is_batched:
            from judgehouse.flows.decide.judging import Judging

            with self._project() as project:
                return self._judged(Judging.in_project(project, question, is_batched, max_cost, self._reporter))
        if max_cost is not None and not question.reasons:
            raise InputError(
                "--max-cost goes with --reasons, --until-decided or --batch, or with files and --model NAME. "
                "Nothing else is paid for."
            )
        self._expect_a_build()
        from judgehouse.flows.decide.answer import answer
        from judgehouse.flows.usage import UsageTracker

        with self._project() as project:
            return answer(project, question, self._reporter, UsageTracker(max_cost=max_cost))

    def _judged(self, judging: "Judging") -> "Answer":
        with self._project():
            return judging.answer()

    def _with_slices_by(self, result: "Result", by: str) -> "Result":
        from judgehouse.flows.decide.answer import with_slices_by

        with self._project() as project, self._warehouse() as db:
            return with_slices_by(project, db, result, by)

    def pick(
        self,
        data: Data = None,
        *,
        benchmark: str | None = None,
        output: File | None = None,
        as_: Shape = "responses",
        judge: str | None = None,
        criterion: Names = None,
        lower_is_better: Names = None,
        higher_is_better: Names = None,
        method: str = "baer",
        map: Spellings = None,
        label: Spellings = None,
        encoding: str | None = None,
        sheet: str | None = None,
    ) -> Rows:
        """Give the best response to each prompt, or preferences: of `data`, or else of a benchmark with criteria."""
        from judgehouse.flows.decide.pick.pick import PickOptions, pick_new, pick_stored
        from judgehouse.flows.query.report import Report
        from judgehouse.ingest.readers import sources_of

        arguments.check_choice("as", as_, get_args(Shape))
        path = None if output is None else Path(output)
        directions = arguments.directions(lower_is_better, higher_is_better)
        options = PickOptions(benchmark, judge, path, as_, arguments.names(criterion), method, directions)
        if data is None:
            with self._published() as (project, db):
                table, notes = pick_stored(project, db, options, self._reporter)
        else:
            with self._project() as project:
                reading = read_options(map, label, encoding=encoding, sheet=sheet)
                table, notes = pick_new(project, sources_of(data), reading, options, self._reporter)
        return self._rows(Report(table, notes={(): notes}))


def question_of(
    options: Mapping[str, Any], lower_is_better: Names = None, higher_is_better: Names = None
) -> EvalQuestion:
    """Check the flags of `compare` or `check`, of which any may be absent. The question has no names yet."""
    margin, coverage = options.get("require_no_worse"), options.get("min_coverage")
    arguments.check_fraction("require-no-worse", margin, 0.5)
    arguments.check_fraction("min-coverage", coverage, 1)
    arguments.check_choice("adjustment", adjustment := options.get("adjustment", "none"), ("none", "style"))
    arguments.check_count("worst", worst := options.get("worst"), 0)
    is_gated = margin is not None or any(options.get(name) for name in ("require_better", "fail_if_worse", "require"))
    if options.get("until_decided") and not is_gated:
        raise InputError(
            "--until-decided needs a gate to decide: --require-better, --require-no-worse or --fail-if-worse for "
            "`compare`, and --require for `check`."
        )
    since = None if options.get("since") is None else str(options["since"])
    return EvalQuestion(
        system="",
        method=options.get("method", "baer"),
        by=options.get("by"),
        since=since,
        since_at=None if since is None else moment_since(since, datetime.now(UTC).replace(tzinfo=None)).isoformat(),
        until_decided=bool(options.get("until_decided")),
        worst=None if worst is None else int(worst),
        directions=arguments.directions(lower_is_better, higher_is_better),
        marks=arguments.marks(options.get("require")),
        min_coverage=None if coverage is None else float(coverage),
        trust_judge=bool(options.get("trust_judge")),
        require_better=bool(options.get("require_better")),
        require_no_worse=None if margin is None else float(margin),
        fail_if_worse=bool(options.get("fail_if_worse")),
        at_equal_style=adjustment == "style",
        reasons=bool(options.get("reasons")),
    )


def _rule(project: "ProjectDir", benchmark: str | None, budget: float | None, max_loss: float | None) -> "Rule":
    from judgehouse.heads.cascade import Rule

    arguments.check_fraction("budget", budget, 1)
    arguments.check_fraction("max-loss", max_loss, 0.49)
    if benchmark and budget is None and max_loss is None:
        return Rule(project.settings.benchmark(benchmark).budget, project.settings.benchmark(benchmark).max_loss)
    return Rule(budget, max_loss)

"""Has the judge give the verdicts that a question needs: all at once, or look by look until its gate is decided."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from duckdb import DuckDBPyConnection

from judgehouse.flows.decide.answer import answer, unrecorded
from judgehouse.flows.decide.gate_data import slices_of
from judgehouse.flows.decide.question import check_marks, chosen_judge, settled, stored_systems
from judgehouse.flows.judge.generate import Questionnaire, by_lot, questionnaire_of
from judgehouse.flows.judge.run import Loader, RunOptions, run_project
from judgehouse.flows.judge.run_plan import RunScope, chosen_benchmarks, make_run_plan
from judgehouse.flows.judge.systems import SystemFault
from judgehouse.flows.load.named_files import read_benchmark_files
from judgehouse.flows.messages.gates import look_in_words
from judgehouse.flows.query.results import Result
from judgehouse.flows.query.variants import Variants
from judgehouse.flows.question import EvalQuestion
from judgehouse.flows.reporter import Reporter, Unrepeated
from judgehouse.flows.session import open_session
from judgehouse.flows.usage import UsageTracker
from judgehouse.heads.gates.sequence import FIRST_PROMPTS, has_failed_slice, may_fail_by_slice
from judgehouse.ingest.errors import InputError, JudgehouseError, one_of
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.records import COMPUTED, Question
from judgehouse.ingest.store.database import select
from judgehouse.ingest.store.parts import RAW, Look, Part, Selection
from judgehouse.ingest.store.warehouse import quoted
from judgehouse.ingest.times import times_of

Looks = Mapping[str, Look]
"""By candidate."""


@dataclass(frozen=True)
class Judging:
    """How a question gets its verdicts. The question names its benchmark, its judge and its systems."""

    project: ProjectDir
    question: EvalQuestion
    options: RunOptions
    reporter: Reporter
    asked: Questionnaire | None = None
    """What those of the systems that are code or a model are to answer."""
    load: Loader | None = None
    is_matched: bool = True
    """False if some system's file has other prompts than those. Only the last look would count them as missing."""
    is_shared: bool = False
    """Whether the benchmark may hold other systems, which are then left alone."""
    hint: str = ""
    """What follows the message of a run that fails."""

    @classmethod
    def in_project(
        cls, project: ProjectDir, question: EvalQuestion, is_batched: bool, max_cost: float | None, reporter: Reporter
    ) -> Self:
        settings, wanted = project.settings, {*question.systems, *question.rivals}
        named = [name for name in settings.benchmarks if question.benchmark in ("", name)]
        asking = [name for name in named if any(not wanted or system in wanted for system in settings.answering(name))]
        with open_session(project, question.command, reporter) as session:
            read_benchmark_files(project, session.store, named, reporter)
            with session.store.open() as raw:
                question = (
                    _before_any_answer(raw, project, question, asking) if asking else settled(raw, project, question)
                )
        check_marks(question, project.criteria(question.benchmark))
        if (judge := question.judge) != COMPUTED and settings.members([judge]).isdisjoint(settings.live_judges()):
            raise InputError(f"{judge} has no model that could be asked. Leave out --until-decided and --batch.")
        scope = RunScope((question.benchmark,), () if judge == COMPUTED else (judge,), batch=is_batched)
        asked = questionnaire_of(project, question.benchmark, [*question.systems, *question.rivals]) if asking else None
        return cls(
            project,
            question,
            RunOptions(scope, max_cost=max_cost, says_cost=True, wait=True),
            reporter,
            asked,
            is_shared=True,
        )

    def answer(self) -> Result | Variants:
        tracker, question = UsageTracker(max_cost=self.options.max_cost), self.question
        looks: Looks = {}
        if question.until_decided:
            looks = self._until_decided(tracker)
        else:
            self._run(tracker, looks, self.reporter)
        return answer(self.project, question, self.reporter, tracker, looks, has_asked=bool(self.asked))

    def _run(self, tracker: UsageTracker, looks: Looks, reporter: Reporter) -> bool:
        """Return whether it ended at the cap."""
        candidates = self.question.of_each_candidate if looks or self.question.since or self.is_shared else []
        parts = tuple(replace(each, look=looks.get(each.system)).part for each in candidates)
        options = replace(self.options, scope=replace(self.options.scope, parts=parts))
        try:
            return run_project(self.project, options, reporter, self.load, tracker).is_capped
        except SystemFault:
            raise
        except JudgehouseError as error:
            raise type(error)(f"{error}\n{self.hint}".strip()) from None

    def _until_decided(self, tracker: UsageTracker) -> Looks:
        """Return each candidate's last look."""
        question, reporter = self.question, Unrepeated(self.reporter)
        looks = {each.system: Look(FIRST_PROMPTS, asked=self._place_asked(each)) for each in question.of_each_candidate}
        while True:
            is_capped = self._run(tracker, looks, reporter)
            looks, slice_sizes = self._counted(looks)
            outcomes = self._outcomes(looks, slice_sizes)
            for name, look in looks.items():
                reporter.say(look_in_words(name if question.rivals else None, look, outcomes[name]))
            if is_capped:
                return {n: replace(look, is_capped=outcomes[n] is not True) for n, look in looks.items()}
            if _is_decided(question, outcomes.values()):
                return looks
            # A system that is asked for all candidates goes on answering, and with that all go on.
            going = [name for name, look in looks.items() if outcomes[name] is None or look.asked == 1]
            looks = {n: replace(look, prompts=2 * look.prompts) if n in going else look for n, look in looks.items()}

    def _place_asked(self, question: EvalQuestion) -> int | None:
        names = [system.name for system in self.asked.systems] if self.asked else []
        return next((place for place, name in enumerate(question.systems) if name in names), None)

    def _counted(self, looks: Looks) -> tuple[dict[str, Look], dict[str, Counter[str]]]:
        """Return the looks with their totals, and each candidate's slices with their whole sizes.

        Where no verdict is lacking, there is nothing to save, and the look is the last.
        """
        project, counted, sizes = self.project, {}, {}
        with open_session(project, self.question.command, Reporter()) as session, session.store.open() as raw:
            for each in self.question.of_each_candidate:
                look, selection = looks[each.system], Selection(raw, RAW, project.settings, each.benchmark, each.part)
                if self.asked and look.asked is not None:
                    total, rows = len(by_lot(self.asked.questions, 0)), _as_rows(self.asked.questions)
                else:
                    is_own = f"list_contains({RAW.systems}, {quoted(each.system)})"
                    query = f"select category, extra, time from items where {selection.is_wanted} and {is_own}"
                    total, rows = selection.count_prompts(), select(raw, query) if each.by else []
                    look = look if self._lacks_verdicts(raw, each.part) else replace(look, prompts=total)
                counted[each.system] = replace(look, prompts=min(look.prompts, total), total=total)
                sizes[each.system] = Counter(slices_of(each.by, rows)) if each.by else Counter()
        return counted, sizes

    def _lacks_verdicts(self, raw: DuckDBPyConnection, part: Part) -> bool:
        from judgehouse.flows.judge.estimate import has_backlog

        if self.question.judge == COMPUTED:
            return False
        scope = replace(self.options.scope, parts=(part,))
        benchmarks = chosen_benchmarks(raw, self.project, scope.benchmarks, Reporter())
        run_plan = make_run_plan(raw, self.project, benchmarks, scope, Reporter())
        return has_backlog(raw, self.project, run_plan)

    def _outcomes(self, looks: Looks, slice_sizes: Mapping[str, Counter[str]]) -> dict[str, bool | None]:
        """Return whether each candidate meets the gate, or None where that is still open.

        Labels on the prompts that are left out have their say too: the outcome must be the same with their rows.
        """
        with unrecorded(self.project, self.question, has_asked=bool(self.asked)) as results_at:

            def outcomes_at(some: Looks) -> dict[str, bool | None]:
                by_name = {result.question.system: result for result in results_at(some)}
                return {name: self._outcome(by_name[name], look, slice_sizes[name]) for name, look in some.items()}

            outcomes = outcomes_at(looks)
            early = {name: look for name, look in looks.items() if outcomes[name] is not None and not look.is_last}
            second = outcomes_at({name: replace(look, with_labels=True) for name, look in early.items()})
        return {name: outcome if second.get(name, outcome) == outcome else None for name, outcome in outcomes.items()}

    def _outcome(self, result: Result, look: Look, sizes: Counter[str]) -> bool | None:
        outlook, is_sliced = result.outlook, bool(self.question.by)
        if look.is_last:
            return result.passed
        if outlook.is_lost or (is_sliced and has_failed_slice(outlook.slices)):
            return False
        whole = {(target.name, name): size for target in result.targets for name, size in sizes.items()}
        is_open = not self.is_matched or (is_sliced and may_fail_by_slice(outlook.slices, whole))  # type: ignore[arg-type]
        return True if result.passed and not is_open else None


def _is_decided(question: EvalQuestion, outcomes: Iterable[bool | None]) -> bool:
    """One candidate can raise the alarm, and without an alarm one can meet a requirement."""
    known = set(outcomes)
    return None not in known or (not question.fail_if_worse) in known


def _as_rows(questions: Sequence[Question]) -> list[dict[str, Any]]:
    times = times_of([question.extra for question in questions])
    return [{"category": q.category, "extra": q.extra, "time": time} for q, time in zip(questions, times, strict=True)]


def _before_any_answer(
    raw: DuckDBPyConnection, project: ProjectDir, question: EvalQuestion, asking: list[str]
) -> EvalQuestion:
    """Settle what the settings can, where the systems are still to be asked. The first look settles the rest."""
    benchmark = one_of("benchmark", question.benchmark or None, asking)
    known = {*project.settings.answering(benchmark), *stored_systems(raw, benchmark)}
    for name in filter(None, (question.other_system, *question.rivals)):
        one_of("system", name, known)
    question = replace(question, benchmark=benchmark, system=one_of("system", question.system or None, known))
    if not project.needs_a_judge(benchmark):
        return replace(question, judge=COMPUTED)
    return replace(question, judge=chosen_judge(raw, project.settings, benchmark, question.judge))

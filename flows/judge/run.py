"""`run` as a plain function: read the files, ask the systems, judge what is missing, build and publish."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from judgehouse.flows.build.changes import find_changes, is_up_to_date
from judgehouse.flows.build.computing import compute
from judgehouse.flows.build.inputs import check_judge_names
from judgehouse.flows.build.named_heads import lenders
from judgehouse.flows.build.rendering import warm_up_if_behind
from judgehouse.flows.build.steps import build
from judgehouse.flows.judge.batches import LONGEST_PAUSE_SECONDS, ProviderBatches, wait_for_any
from judgehouse.flows.judge.generate import answer_questions, questionnaires
from judgehouse.flows.judge.health import refusing_judges, report_or_accept
from judgehouse.flows.judge.run_plan import RunScope, batched_judges, chosen_benchmarks, chosen_judges, make_run_plan
from judgehouse.flows.judge.tasks import Subject, TaskWorkload
from judgehouse.flows.judge.work import Problems, execute, stages
from judgehouse.flows.label.guidelines import tell_of_edits
from judgehouse.flows.load.named_files import read_benchmark_files
from judgehouse.flows.load.upkeep import apply_retention
from judgehouse.flows.messages.batches import to_collect
from judgehouse.flows.messages.phrases import calls_made
from judgehouse.flows.messages.runs import PRICE_TO_FILL_IN, cost_in_words
from judgehouse.flows.reporter import Reporter, Unrepeated
from judgehouse.flows.session import Session, open_session
from judgehouse.flows.usage import CapReached, UsageTracker
from judgehouse.ingest.errors import InputError, JudgehouseError, StoreBusyError
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.batches import Batch, pending_benchmarks, stop_waiting
from judgehouse.ingest.store.benchmarks import why_empty
from judgehouse.ingest.store.calls import RunStatus
from judgehouse.ingest.store.database import now
from judgehouse.ingest.store.experts import current_experts
from judgehouse.ingest.store.parts import Part

READ_FILES = "read files"
"""The name of a run's first step."""


@dataclass(frozen=True)
class RunOptions:
    scope: RunScope = field(default_factory=RunScope)
    retry_too_long: bool = False
    max_calls: int | None = None
    max_cost: float | None = None
    retry_skipped: bool = False
    retry_refused: bool = False
    says_cost: bool = False
    accept_model: bool = False
    fresh: bool = False
    """Ask even those systems again whose answers are reused."""
    wait: bool = False
    """Go on until no batch is awaited."""

    @property
    def retry(self) -> tuple[str, ...]:
        wanted = {"too_long": self.retry_too_long, "skipped": self.retry_skipped, "refused": self.retry_refused}
        return "error", *(status for status, is_wanted in wanted.items() if is_wanted)


class RunResult(NamedTuple):
    calls: int
    cost: float
    """Of those calls whose judges have prices."""
    is_capped: bool
    open_batches: int = 0
    """How many a later run has to collect."""


class _Round(NamedTuple):
    """What one hold on the store came to. A run that waits for batches has several."""

    is_capped: bool
    failure: str | None
    awaited: list[Batch]


Loader = Callable[[Session, Sequence[Part]], None]
"""Adds responses that the settings cannot name."""


def check_options(project: ProjectDir, options: RunOptions) -> None:
    """Raise InputError for all that can be known without the store."""
    project.check()
    check_cap(project, options.max_cost, (), Reporter())
    batched_judges(project, options.scope)


def check_cap(project: ProjectDir, max_cost: float | None, judges: Iterable[str], reporter: Reporter) -> None:
    """Raise InputError unless it can be kept on these judges' calls."""
    if max_cost is None:
        return
    if not max_cost > 0:
        raise InputError("--max-cost must be above 0. To see what a run would cost, use `judgehouse plan`.")
    for judge in (name for name in judges if name in project.settings.live_judges()):
        if not (price := project.settings.judges[judge].tariff):
            raise InputError(f"--max-cost needs prices. Give [judges.{judge}] {PRICE_TO_FILL_IN}.")
        if not any(rates.most(1, 1) for rates in (price, *(price.tiers or ()))):
            reporter.warn(f"{judge} has a price of 0, so it counts as free, and --max-cost does not limit its calls.")


def _check_prices(project: ProjectDir, options: RunOptions, benchmarks: Collection[str], reporter: Reporter) -> None:
    """A cap needs the price of each judge that these benchmarks use, and of each model that answers them."""
    settings = project.settings
    for system in (system for name in benchmarks for system in settings.answering(name)):
        if settings.systems[system].model and not settings.systems[system].tariff:
            raise InputError(f"--max-cost needs prices. Give [systems.{system}] {PRICE_TO_FILL_IN}.")
    used = {judge for name in filter(project.needs_a_judge, benchmarks) for judge in settings.live_judges(name)}
    judges = [name for name in chosen_judges(project, options.scope.judges) if name in used]
    check_cap(project, options.max_cost, judges, reporter)


def run_project(
    project: ProjectDir,
    options: RunOptions,
    reporter: Reporter,
    load: Loader | None = None,
    tracker: UsageTracker | None = None,
) -> RunResult:
    """A judge that fails does not stop the others, or the build; the failure is raised at the end.

    A command that makes several runs gives them one `tracker`.
    """
    check_options(project, options)
    tracker, once = tracker or UsageTracker(options.max_calls, options.max_cost), Unrepeated(reporter)
    last = _run_round(project, options, once.first(), load, tracker)
    while options.wait and last.awaited:
        wait_for_any(project, last.awaited, reporter)
        try:
            last = _run_round(project, options, once, load, tracker)
        except StoreBusyError:
            time.sleep(LONGEST_PAUSE_SECONDS / 10)
    if last.awaited:
        reporter.say(to_collect(last.awaited))
    if last.failure:
        raise JudgehouseError(last.failure)
    return RunResult(tracker.calls, tracker.cost, last.is_capped, len(last.awaited))


def _run_round(
    project: ProjectDir, options: RunOptions, reporter: Reporter, load: Loader | None, tracker: UsageTracker
) -> _Round:
    with (
        open_session(project, "run", reporter, tracker) as session,
        closing(ProviderBatches(session, batched_judges(project, options.scope))) as batches,
    ):
        start, earlier_calls = now(), tracker.calls
        batches.collect()
        benchmarks = _prepare(session, options, load)
        problems: Problems = {}
        cap, tasks = None, list[TaskWorkload]()
        try:
            _judge_all(session, benchmarks, options, batches, problems, tasks)
        except CapReached as reached:
            cap = str(reached)
            if said := reached.meanwhile if options.wait and reached.meanwhile is not None else cap:
                reporter.warn(said)
        problems |= {Subject("Judge", judge): error for judge, error in batches.problems.items()}

        apply_retention(session)
        failure = "\n".join(f"{subject}: {error}" for subject, error in problems.items()) or tracker.failed_calls
        live = chosen_judges(project, options.scope.judges)
        names = [entry["benchmark"] for entry in benchmarks]
        working = [judge for judge in live if Subject("Judge", judge) not in problems]
        with session.store.open() as db:
            report_or_accept(db, project, live, names, options.accept_model, reporter)
            # A retry asks only about what was refused before, so its share says nothing.
            new = [] if options.retry_refused else tasks
            refusing = refusing_judges(db, project, names, working, new)
        if len(problems) >= max(len(live), 1) and not session.run.has_begun:
            raise type(next(iter(problems.values())))(failure)
        failure = "\n".join(filter(None, [failure, *refusing])) or None
        # A run on some benchmarks does not wait for the batches of others.
        awaited = batches.awaited() if batches.has_deferred or not options.scope.benchmarks else []
        if tracker.calls or not awaited:
            reporter.say(calls_made(tracker.calls, earlier_calls))
        if session.run.has_begun or failure or not is_up_to_date(session):
            status: RunStatus = "failed" if failure else "capped" if cap else "waiting" if awaited else "succeeded"
            reporter.step("build", lambda: build(session, status, failure or cap))
            tell_of_edits(session, start)
        else:
            session.store.note_settings(project)
            reporter.say("The results were up to date.")
        with session.store.open() as db:
            stop_waiting(db, () if cap else names)
    return _Round(bool(cap), failure, awaited)


def _judge_all(
    session: Session,
    benchmarks: list[dict[str, Any]],
    options: RunOptions,
    batches: ProviderBatches,
    problems: Problems,
    tasks: list[TaskWorkload],
) -> None:
    """Benchmarks that borrow a head come last, and only once no batch has verdicts that it is to be fitted on."""
    project = session.project
    borrowers = [entry for entry in benchmarks if lenders(project, entry["benchmark"])]
    tasks += _judge(session, [entry for entry in benchmarks if entry not in borrowers], options, batches, problems)
    if borrowers and batches.has_deferred:
        with session.store.open() as db:
            pending = pending_benchmarks(db)
        borrowers = [entry for entry in borrowers if pending.isdisjoint(lenders(project, entry["benchmark"]))]
    if borrowers and not _are_lenders_fitted(session, borrowers):
        # The last build meets any fault again, and reports it.
        with suppress(JudgehouseError):
            session.reporter.step("fit the heads to lend", lambda: build(session, "running"))
    tasks += _judge(session, borrowers, options, batches, problems)


def _are_lenders_fitted(session: Session, borrowers: list[dict[str, Any]]) -> bool:
    names = [name for entry in borrowers for name in lenders(session.project, entry["benchmark"])]
    with session.store.open() as db:
        experts, _ = current_experts(db, session.project)
        return set(names).isdisjoint(find_changes(db, session.project, experts).changed)


def _prepare(session: Session, options: RunOptions, load: Loader | None) -> list[dict[str, Any]]:
    """Get the responses in, and do all that needs no judge. Return the benchmarks to judge."""
    project, settings, reporter, run_scope = session.project, session.project.settings, session.reporter, options.scope
    named = [name for name in settings.benchmarks if name in (run_scope.benchmarks or [name])]
    # A sample is drawn from the responses that are there.
    asked = {} if run_scope.drawn else questionnaires(session, named, run_scope.limit, run_scope.parts)
    reporter.step(READ_FILES, lambda: read_benchmark_files(project, session.store, named, reporter))
    with session.store.open() as db:
        check_judge_names(db, settings)
    if options.max_cost is not None and (asked or load):
        _check_prices(project, options, named, Reporter())
    try:
        for name, questionnaire in asked.items():
            ask = partial(answer_questions, session, name, questionnaire, options.fresh)
            reporter.step(f"ask the systems of {name}", ask)
        if load:
            load(session, run_scope.parts)
    except CapReached as reached:
        raise JudgehouseError(f"{reached} The systems had not answered in full, so nothing was judged.") from None
    with session.store.open() as db:
        benchmarks = chosen_benchmarks(db, project, run_scope.benchmarks, reporter)
        for name in set(named) - {entry["benchmark"] for entry in benchmarks}:
            misspelt = f"[benchmarks.{name}] has no items. Is it spelled as in `judgehouse benchmarks`?"
            reporter.warn(why_empty(db, name) or misspelt)
        names = [entry["benchmark"] for entry in benchmarks]
        if not settings.live_judges() and any(map(project.needs_a_judge, names)):
            reporter.warn("No judge has a model, so none is asked. Add one to judgehouse.toml under [judges].")
        if options.max_cost is not None:
            _check_prices(project, options, names, reporter)
        warm_up_if_behind(project)
        compute(session, db, names, retry=True)
    return benchmarks


def _judge(
    session: Session,
    benchmarks: list[dict[str, Any]],
    options: RunOptions,
    batches: ProviderBatches,
    problems: Problems,
) -> list[TaskWorkload]:
    """Return the tasks that had anything to judge."""
    done, awaits_a_head = _judge_once(session, benchmarks, options, batches, problems)
    if awaits_a_head and not problems and not batches.has_deferred:
        with suppress(JudgehouseError):
            session.reporter.step("fit the jury", lambda: build(session, "running"))
        done += _judge_once(session, benchmarks, options, batches, problems)[0]
    return done


def _judge_once(
    session: Session,
    benchmarks: list[dict[str, Any]],
    options: RunOptions,
    batches: ProviderBatches,
    problems: Problems,
) -> tuple[list[TaskWorkload], bool]:
    """Return those tasks, and whether a jury still awaits its head."""
    done: list[TaskWorkload] = []
    with session.store.open() as db:
        run_plan = make_run_plan(db, session.project, benchmarks, options.scope, session.reporter)
        if options.says_cost and any(session.project.needs_a_judge(entry["benchmark"]) for entry in benchmarks):
            # It brings in SciPy's optimisers, which other runs need not wait for.
            from judgehouse.flows.judge.estimate import estimate

            session.reporter.say(cost_in_words(estimate(db, session.project, run_plan)))
        replan = partial(make_run_plan, db, session.project, benchmarks, options.scope, Reporter())
        tracker, statuses = session.tracker, defaultdict[str, Counter[str]](Counter)

        def has_failed(judge: str) -> bool:
            if any(task.deferred for task in done if task.judge == judge):
                return True
            errors = statuses[judge]["error"]
            # Judgments that were made from stored calls succeed even while the model is down.
            has_had_no_reply = errors > 0 and tracker.calls == tracker.made["error"]
            return Subject("Judge", judge) in problems or 2 * errors > statuses[judge].total() or has_had_no_reply

        for stage in stages(session, db, run_plan, replan, has_failed):
            for task in execute(session, db, stage, options.retry, problems, batches=batches):
                statuses[task.judge] += task.statuses
                done.append(task)
    return done, run_plan.awaits_a_head

"""`predict`: scores new items with a frozen head, and gives the user's rows back with the verdicts."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from judgehouse.flows.build.steps import refresh
from judgehouse.flows.judge.head_choice import choose_head, head_of
from judgehouse.flows.judge.run_plan import EarlyStoppingTask, RunPlan, Task
from judgehouse.flows.judge.scorer import Scorer, open_scorer
from judgehouse.flows.judge.work import Problems, execute
from judgehouse.flows.load.summary import FailedRows
from judgehouse.flows.messages.phrases import calls_made
from judgehouse.flows.output_paths import check_output, protect_inputs
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.session import Session, open_session
from judgehouse.flows.usage import UsageTracker
from judgehouse.heads.cascade import Rule
from judgehouse.heads.documents import HeadDocument
from judgehouse.ingest.errors import InputError, JudgehouseError, counted
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.readers import ReadOptions, Sources, read_items, read_rows
from judgehouse.ingest.readers.columns import fold
from judgehouse.ingest.readers.files import find_sources
from judgehouse.ingest.readers.files.memory import item_places
from judgehouse.ingest.readers.rows import Row
from judgehouse.ingest.records import BadRow, Item, Notice, Origin
from judgehouse.ingest.store.backlog import Scope
from judgehouse.ingest.store.benchmarks import benchmark_names, check_criteria
from judgehouse.ingest.store.call_cache import without_erased
from judgehouse.ingest.store.frame import item_row
from judgehouse.ingest.store.items import ItemWriter, Rejects
from judgehouse.ingest.store.warehouse import Table
from judgehouse.ingest.writing import write_rows


@dataclass(frozen=True)
class PredictOptions:
    benchmark: str
    judge: str
    output: Path | None
    rule: Rule
    score_only: bool = False
    """Else the items join the benchmark, without labels, and the warehouse is built."""


def predict(
    project: ProjectDir, files: Sources, reading: ReadOptions, options: PredictOptions, reporter: Reporter
) -> Table:
    """A rerun makes only the calls that are missing."""
    if options.output:
        check_output(project, options.output, [source.path for source in find_sources(files, Path())])
    reading = reading.with_criteria(project.criteria(options.benchmark))
    if not (items := without_erased(project, options.benchmark, read_new_items(files, reading), reporter.warn)):
        raise InputError("The file holds no item.")
    tracker, places = UsageTracker(), item_places(files, items)
    FailedRows(items).report(reporter)
    with ExitStack() as stack:
        if options.score_only:
            head = choose_head(project, options.benchmark, options.judge)
            scorer = stack.enter_context(_scorer(project, head, options, reporter))
            scorer.check_context(items, reading, reporter)
        else:
            with open_session(project, "predict", reporter) as session:
                head, tracker = _current_head(session, options), session.tracker
                scorer = stack.enter_context(_scorer(project, head, options, reporter))
                scorer.check_context(items, reading, reporter)
                protect_inputs(project, session.store, files)
                _join_benchmark(session, items, head, scorer, options)
        # Items that joined the benchmark have just had their failed calls retried.
        scores = scorer.score_many(items, tracker, retry=["error"] * options.score_only)
    reporter.say(calls_made(tracker.calls))
    table = _beside_their_rows(files, reading, items, [scorer.columns(score) for score in scores])
    table = Table(table.columns, [(None,) * len(table.columns) if at is None else table.rows[at] for at in places])
    if options.output:
        write_rows(options.output, *table)
        reporter.say(f"Wrote {counted(len(items), 'prediction')} to {options.output}.")
    if tracker.failed_calls:
        raise JudgehouseError(tracker.failed_calls)
    return table


def read_new_items(files: Sources, reading: ReadOptions) -> list[Item]:
    """A row with several annotators gives its item once."""
    items, rejects = dict[tuple[Origin, str], Item](), Rejects(skip=False, can_skip=False)
    for record in read_items(files, reading):
        if isinstance(record, Item):
            items[record.origin, item_row(record)["item_id"]] = record
        elif isinstance(record, BadRow):
            rejects.add(record)
        elif not isinstance(record, Notice):
            raise InputError(
                f"{record.origin.file} holds no pairs or answers. For systems' outputs, use `add` and `run`."
            )
    rejects.check()
    return list(items.values())


def _scorer(
    project: ProjectDir, head: HeadDocument | None, options: PredictOptions, reporter: Reporter
) -> closing[Scorer]:
    return closing(open_scorer(project, options.benchmark, options.judge, head, options.rule, reporter))


def _join_benchmark(
    session: Session, items: list[Item], head: HeadDocument | None, scorer: Scorer, options: PredictOptions
) -> None:
    scorer.check_kind(items)
    scope = Scope(options.benchmark, item_ids=_add(session, options.benchmark, items))
    run_plan, retry, problems = RunPlan(), ["error"], Problems()
    if head and head.can_stop_early:
        run_plan.early_stopping, retry = [EarlyStoppingTask(scope, [head])], ["error", "skipped"]
    else:
        for judge in scorer.expert_set.backends:
            if protocols := [name.protocol for name in scorer.expert_set.experts if name.judge == judge]:
                run_plan.tasks.append(Task(judge, scope, protocols))
    with session.store.open() as db:
        execute(session, db, run_plan, retry, problems, options.rule)
    for problem in problems.values():
        raise problem
    refresh(session, "failed" if session.tracker.failed_calls else "succeeded", session.tracker.failed_calls)


def _current_head(session: Session, options: PredictOptions) -> HeadDocument | None:
    project, benchmark = session.project, options.benchmark
    with session.store.open() as db:
        head, has_items = head_of(db, project, benchmark, options.judge), bool(benchmark_names(db))
    if head:
        # Tried before the build, which would put an outdated head aside and so lose the reason.
        open_scorer(project, benchmark, options.judge, head, options.rule, Reporter()).close()
    if has_items and (not head or head.benchmark == benchmark):
        refresh(session)
        with session.store.open() as db:
            return head_of(db, project, benchmark, options.judge)
    return head


def _add(session: Session, benchmark: str, items: Sequence[Item]) -> list[str]:
    """No item that the benchmark has is edited: a new one whose id is taken gets one from its texts."""
    ids, renamed = [], 0
    with session.store.transaction() as db:
        check_criteria(db, session.project, benchmark)
        writer = ItemWriter(db, benchmark, Rejects(skip=False, can_skip=False))
        for item in items:
            row = item_row(item)
            known = writer.placed(row["item_id"])
            if known and known.content_id != row["content_id"]:
                item, renamed = replace(item, id=None, extra=item.extra | {"source_id": item.id}), renamed + 1
            if placed := writer.add(replace(item, label=None, grades={}), edit=False):
                ids.append(placed.item_id)
        writer.finish()
        writer.rejects.check()
    if renamed:
        session.reporter.say(f"{renamed:,} ids were taken by other texts. The warehouse has them in extra.source_id.")
    if any(item.label is not None or item.grades for item in items):
        session.reporter.say("The file's labels were not read. To learn from them, use `judgehouse add`.")
    return ids


def _beside_their_rows(files: Sources, reading: ReadOptions, items: list[Item], added: list[dict[str, Any]]) -> Table:
    given = {row.origin: row.values for row in read_rows(files, reading) if isinstance(row, Row)}
    columns = list({column: None for values in given.values() for column in values})
    taken = set(map(fold, columns))
    rows = [(*map(given[item.origin].get, columns), *more.values()) for item, more in zip(items, added, strict=True)]
    return Table(columns + [f"predicted_{name}" if fold(name) in taken else name for name in added[0]], rows)

"""`predict`: scores new items with a frozen head, and gives the user's rows back with the verdicts."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from judgehouse.flows.building.steps import refresh
from judgehouse.flows.judging.agenda import SparingTask
from judgehouse.flows.judging.asker import Asker
from judgehouse.flows.judging.early_stops import judge_sparingly
from judgehouse.flows.judging.head_choice import choose_head, head_of, refuse
from judgehouse.flows.judging.meter import Meter
from judgehouse.flows.judging.scorer import Score, Scorer
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.session import Session, open_session
from judgehouse.heads.documents import HeadDocument
from judgehouse.heads.stopping import Rule
from judgehouse.ingest.errors import InputError, JudgehouseError
from judgehouse.ingest.project import Project
from judgehouse.ingest.readers import Names, ReadOptions, read_items, read_rows
from judgehouse.ingest.readers.files import find_sources
from judgehouse.ingest.readers.rows import Row
from judgehouse.ingest.records import BadRow, Item, PassedOver
from judgehouse.ingest.store.backlog import Scope
from judgehouse.ingest.store.benchmarks import benchmark_names
from judgehouse.ingest.store.frame import item_row
from judgehouse.ingest.store.items import ItemWriter
from judgehouse.ingest.store.rejects import Rejects
from judgehouse.ingest.store.warehouse import Table
from judgehouse.ingest.writing import check_output, write_rows

_ADDED = ("verdict", "score", "probability", "head_id")


@dataclass(frozen=True)
class PredictOptions:
    benchmark: str
    judge: str
    output: Path | None
    rule: Rule
    score_only: bool = False
    """Else the items join the benchmark, without labels, and the warehouse is built."""


def predict(project: Project, files: Names, reading: ReadOptions, options: PredictOptions, reporter: Reporter) -> Table:
    """A rerun makes only the calls that are missing."""
    if options.output:
        named = [
            project.root / n for entry in project.settings.benchmarks.values() for n in (*entry.heads, *entry.files)
        ]
        check_output(options.output, [*named, *(source.path for source in find_sources(files, Path()))])
    if not (items := read_new_items(files, reading)):
        raise InputError("The file holds no item.")
    meter = Meter()
    if options.score_only:
        head = choose_head(project, options.benchmark, options.judge)
    else:
        with open_session(project, "predict", reporter) as session:
            head, meter = _join_benchmark(session, items, options), session.meter
    with closing(Scorer(project, options.benchmark, head, options.rule, reporter)) as scorer:
        # Items that joined the benchmark have just had their failed calls retried.
        scores = scorer.score_many(items, meter, retry=["error"] * options.score_only)
    reporter.say(f"Made {meter.calls:,} model calls.")
    table = _beside_their_rows(files, reading, items, scores)
    if options.output:
        write_rows(options.output, *table)
        reporter.say(f"Wrote {len(items):,} predictions to {options.output}.")
    if meter.failed_calls:
        raise JudgehouseError(meter.failed_calls)
    return table


def read_new_items(files: Names, reading: ReadOptions) -> list[Item]:
    items, rejects = [], Rejects(skip=False, can_skip=False)
    for record in read_items(files, reading):
        if isinstance(record, Item):
            items.append(record)
        elif isinstance(record, BadRow):
            rejects.add(record)
        elif not isinstance(record, PassedOver):
            raise InputError(
                f"{record.origin.file} holds no pairs or answers. For systems' outputs, use `add` and `run`."
            )
    rejects.check()
    return items


def _join_benchmark(session: Session, items: list[Item], options: PredictOptions) -> HeadDocument:
    head = _usable_head(session, options)
    if head.kind != items[0].kind.name:
        raise InputError(f"{items[0].origin.file} holds {items[0].kind}, and this head judges {head.kind}.")
    task = SparingTask(Scope(options.benchmark, item_ids=_add(session, options.benchmark, items)), [head])
    with session.store.open() as db:
        judge_sparingly(session, db, task, options.rule, retry=("error", "skipped"))
    refresh(session, "failed" if session.meter.failed_calls else "succeeded", session.meter.failed_calls)
    return head


def _usable_head(session: Session, options: PredictOptions) -> HeadDocument:
    project, benchmark = session.project, options.benchmark
    with session.store.open() as db:
        head, has_items = head_of(db, project, benchmark, options.judge), bool(benchmark_names(db))
    if head:
        # Tried before the build, which would put an outdated head aside and so lose the reason.
        Asker(project, benchmark, head, session.reporter)
    if has_items and (not head or head.benchmark == benchmark):
        refresh(session)
        with session.store.open() as db:
            if head := head_of(db, project, benchmark, options.judge):
                Asker(project, benchmark, head, session.reporter)
    return head or refuse(options.judge, benchmark)


def _add(session: Session, benchmark: str, items: Sequence[Item]) -> list[str]:
    """No item that the benchmark has is edited: a new one whose id is taken gets one from its texts."""
    ids, renamed = [], 0
    with session.store.transaction() as db:
        writer = ItemWriter(db, benchmark, Rejects(skip=False, can_skip=False))
        for item in items:
            row = item_row(item)
            known = writer.placed(row["item_id"])
            if known and known.content_id != row["content_id"]:
                item, renamed = replace(item, id=None, extra=item.extra | {"source_id": item.id}), renamed + 1
            if placed := writer.add(replace(item, label=None), edit=False):
                ids.append(placed.item_id)
        writer.finish()
        writer.rejects.check()
    if renamed:
        session.reporter.say(f"{renamed:,} ids were taken by other texts. The warehouse has them in extra.source_id.")
    if any(item.label is not None for item in items):
        session.reporter.say("The file's labels were not read. To learn from them, use `judgehouse add`.")
    return ids


def _beside_their_rows(files: Names, reading: ReadOptions, items: list[Item], scores: list[Score]) -> Table:
    own = {row.origin: row.values for row in read_rows(files, reading) if isinstance(row, Row)}
    columns = list({column: None for values in own.values() for column in values})
    taken = {column.casefold() for column in columns}
    rows = [
        (*map(own[item.origin].get, columns), *(getattr(score, name) for name in _ADDED))
        for item, score in zip(items, scores, strict=True)
    ]
    return Table(columns + [f"predicted_{name}" if name in taken else name for name in _ADDED], rows)

"""`add`: files into the store, whole or not at all."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from duckdb import DuckDBPyConnection

from judgehouse.flows.load.account import (
    Added,
    report_added,
    show_first_item,
    without_passed_over,
)
from judgehouse.flows.load.meeting import Failures, outputs_met, responses_met
from judgehouse.flows.load.rereading import Misread, Rereader, report_misread
from judgehouse.flows.load.systems import with_earlier_ids
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.project import Project
from judgehouse.ingest.records import BadRow, Item, Label, Output, PassedOver
from judgehouse.ingest.store.benchmarks import check_criteria
from judgehouse.ingest.store.database import Store, scalar
from judgehouse.ingest.store.draws import check_sides
from judgehouse.ingest.store.items import ItemWriter
from judgehouse.ingest.store.lag import adopt, mark_unbuilt
from judgehouse.ingest.store.marks import Sieve
from judgehouse.ingest.store.old_responses import Reading, mark_old_items, note_reading
from judgehouse.ingest.store.outputs import OutputWriter
from judgehouse.ingest.store.rejects import Rejects
from judgehouse.ingest.store.revisions import Counts

Records = Iterable[Item | Output | Label | BadRow | PassedOver]

_NEWLY_OLD = "select count(*) from old_responses where benchmark = ? and added_at >= ?"


@dataclass(frozen=True)
class AddOptions:
    skip_bad_rows: bool | None = None
    """None where the command has no such flag."""
    replace: bool = False
    """Retire the benchmark's items and outputs that the files do not have."""
    baseline: str | None = None
    usual_baseline: str | None = None
    """The one in the settings, for outputs that come without `baseline`."""
    files: Sequence[str] = ()
    """Where the settings name the files. A label that was corrected from elsewhere must outlast those."""
    add_votes: bool = False
    is_generated: bool = False
    dry_run: bool = False
    """Change nothing, and show an item as a judge will see it."""
    reading: Reading = field(default_factory=Reading)
    """The files behind the records. Responses that came from one of them, and that it lacks now, become old."""


def add_items(
    project: Project, store: Store, benchmark: str, records: Records, options: AddOptions, reporter: Reporter
) -> Added:
    rejects = Rejects(bool(options.skip_bad_rows), can_skip=options.skip_bad_rows is not None)
    with store.transaction(is_trial=options.dry_run) as db:
        check_criteria(db, project, benchmark)
        sieve, items = Sieve(db, benchmark, reporter.warn), ItemWriter(db, benchmark, rejects)
        outputs = OutputWriter(db, benchmark, rejects)
        rereader = Rereader(db, items, None if options.files else outputs)
        named: Records = with_earlier_ids(db, benchmark, sieve(records))
        sifted = rereader.sift(named)
        added = _write(db, items, outputs, without_passed_over(sifted, reporter), rereader, options)
        if rereader.rows:
            added = replace(added, reread=Misread(benchmark, list(rereader.rows), project.root))
        if not any(added.counts) and not any(added.output_counts) and not sieve.left_out:
            raise InputError(f"{rejects.listing}\nThe files hold no row that can be added.".lstrip())
        if options.dry_run:
            show_first_item(db, project, items, reporter)
        elif added.reread and options.files:
            # The other rows wait too: half of a new reading would be paid for, and would pair with the old half.
            db.rollback().begin()
        elif added.needs_build:
            mark_unbuilt(store.folder)
    if added.reread and options.files:
        report_misread(added.reread, reporter)
    else:
        report_added(project, added, reporter)
    if options.dry_run:
        reporter.say("This was a dry run: nothing was added.")
    elif not options.files:
        adopt(project, benchmark)
    return added


def _write(
    db: DuckDBPyConnection,
    items: ItemWriter,
    outputs: OutputWriter,
    records: Iterable[Item | Output | Label | BadRow],
    rereader: Rereader,
    options: AddOptions,
) -> Added:
    before, rejects, failures = _revisions(db), items.rejects, Failures()
    labels, count = _take(records, items, outputs, failures)
    if not options.is_generated:
        rereader.inherited.confirm()
    rejects.check()
    if options.replace and (rejects.count or (labels and not items.rows and not outputs.rows)):
        cause = "a row that is skipped would lose its item" if rejects.count else "these files hold only labels"
        raise InputError(f"{rejects.listing}\nNothing was added: {cause}. Leave out --replace.".lstrip())
    has_responses = bool(items.rows or outputs.rows)
    output_counts, removed = _replace_and_pair(items, outputs, rereader, options, labels)
    check_sides(db, items.benchmark, labels)
    for label in labels:
        items.label(label)
    counts = items.finish(keep_corrections=bool(options.files), add_votes=options.add_votes)
    rejects.check()
    if items.blanks and not any(counts):
        raise InputError("No row has a label yet. Fill in the labels, and add the file again.")
    after = _revisions(db)
    is_single = bool(has_responses and items.kind and not items.kind.is_swappable)
    met = responses_met(db, items.benchmark) if is_single else outputs_met(outputs)
    changes, old = (after != before, after[:-1] != before[:-1]), scalar(db, _NEWLY_OLD, items.benchmark, items.moment)
    return Added(items, outputs, counts, output_counts, count, removed, old, *changes, met, failures)


def _replace_and_pair(
    items: ItemWriter, outputs: OutputWriter, rereader: Rereader, options: AddOptions, labels: Sequence[Label]
) -> tuple[Counts, int]:
    """Return the counts of outputs, and how many items were removed."""
    db, counts, removed = items.db, outputs.finish(replace=options.replace), 0
    if options.replace:
        removed += items.retire_absent(paired=False)
    elif items.kind and items.kind.has_criteria:
        removed += items.retire_replaced()
    items.flush()
    before, brought, reading = _revisions(db), items.brought | outputs.brought, options.reading
    # A file that holds only labels says nothing of responses.
    only_labels = {label.origin.file for label in labels} - set(brought.values())
    files = {name: file for name, file in reading.files.items() if name not in only_labels}
    note_reading(db, items.benchmark, replace(reading, files=files), brought)
    old_pairs = mark_old_items(db, items.benchmark)
    if any(counts) or options.baseline is not None or options.replace or _revisions(db) != before:
        for pair in outputs.pairs(options.usual_baseline if options.baseline is None else options.baseline):
            rereader.follow(pair)
            items.add(pair.item, paired=True)
        removed += items.retire_absent(paired=True, but=old_pairs)
    return counts, removed


def _revisions(db: DuckDBPyConnection) -> list[int]:
    tables = ("items", "labels", "grades", "old_responses", "outputs")
    return scalar(db, f"select [{', '.join(f'(select count(*) + count(retired_at) from {t})' for t in tables)}]")


def _take(
    records: Iterable[Item | Output | Label | BadRow], items: ItemWriter, outputs: OutputWriter, failures: Failures
) -> tuple[list[Label], int]:
    """Return the rows of labels, which must wait until the items that they name are in, and count all labels."""
    labels, count = [], 0
    for record in records:
        failures.add(record)
        if isinstance(record, Item | Label):
            count += (record.label is not None) + len(record.grades)
        match record:
            case Item():
                items.add(record)
            case Output():
                outputs.add(record)
            case Label():
                labels.append(record)
            case BadRow():
                items.rejects.add(record)
    return labels, count

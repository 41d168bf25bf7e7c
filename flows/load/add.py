"""`add` and `import`: items and verdicts into the store, whole or not at all."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple, TypeVar

from duckdb import DuckDBPyConnection

from judgehouse.flows.load.rereading import Misread, Rereader, report_misread
from judgehouse.flows.load.summary import (
    AddResult,
    FailedRows,
    counts_in_words,
    output_overlaps,
    report_added,
    report_notices,
    report_rejects,
    response_overlaps,
    show_first_item,
)
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.records import BadRow, Item, Label, Notice, Origin, Output, Verdict
from judgehouse.ingest.store.benchmarks import check_criteria
from judgehouse.ingest.store.database import Counts, scalar
from judgehouse.ingest.store.frame import item_row
from judgehouse.ingest.store.imports import VerdictWriter
from judgehouse.ingest.store.items import ItemWriter, Rejects
from judgehouse.ingest.store.labels import check_sides
from judgehouse.ingest.store.outputs import OutputWriter
from judgehouse.ingest.store.revisions import adopt
from judgehouse.ingest.store.sources import FilesRead, mark_old_items, note_reading
from judgehouse.ingest.store.system_calls import PendingSystems
from judgehouse.ingest.store.tombstones import ErasedFilter
from judgehouse.ingest.store.writer import Store
from judgehouse.ingest.times import own_time

Records = Iterable[Item | Output | Label | BadRow | Notice]

_NEWLY_OLD = "select count(*) from old_responses where benchmark = ? and added_at >= ?"
_BY_SYSTEMS = """
    select list(item_id) from items where benchmark = ? and response_b is null and list_contains(?::varchar[], system_a)
"""

T = TypeVar("T")

_UNNAMED = """
    select content_id, system_a, item_id, source, if(time is null, null, extra) from items
    where benchmark = ? and retired_at is null and response_b is null
        and regexp_full_match(item_id, 'item-[0-9a-f]{24}')
    order by position
"""


class _Sample(NamedTuple):
    item_id: str
    source: str
    time: str | None


@dataclass(frozen=True)
class AddOptions:
    skip_bad_rows: bool | None = None
    """None where the command has no such flag."""
    replace: bool = False
    """Retire the benchmark's items and outputs that the files do not have."""
    spared: Sequence[str] = ()
    """The systems whose responses `replace` leaves, as they answer the benchmark's `questions`."""
    baseline: str | None = None
    usual_baseline: str | None = None
    """The one in the settings, for outputs that come without `baseline`."""
    files: Sequence[str] = ()
    """Where the settings name the files. A label that was corrected from elsewhere must outlast those."""
    add_votes: bool = False
    is_generated: bool = False
    dry_run: bool = False
    """Change nothing, and show an item as a judge will see it."""
    reading: FilesRead = field(default_factory=FilesRead)
    """The files behind the records. Responses that came from one of them, and that it lacks now, become old."""


def add_items(
    project: ProjectDir, store: Store, benchmark: str, records: Records, options: AddOptions, reporter: Reporter
) -> AddResult:
    rejects = Rejects(bool(options.skip_bad_rows), can_skip=options.skip_bad_rows is not None)
    with store.transaction(is_trial=options.dry_run) as db:
        check_criteria(db, project, benchmark)
        erased, items = ErasedFilter(db, benchmark, reporter.warn), ItemWriter(db, benchmark, rejects)
        outputs = OutputWriter(db, benchmark, rejects)
        rereader = Rereader(db, items, None if options.files else outputs)
        named: Records = with_earlier_ids(db, benchmark, erased(records), options.reading.files)
        sifted = rereader.sift(named)
        added = _write(db, items, outputs, report_notices(sifted, reporter), rereader, options)
        if rereader.rows:
            added = replace(added, reread=Misread(benchmark, list(rereader.rows), project.root))
        if not any(added.counts) and not any(added.output_counts) and not erased.left_out:
            raise InputError(f"{rejects.listing}\nThe files hold no row that can be added.".lstrip())
        if options.dry_run:
            show_first_item(db, project, items, reporter)
        elif added.reread and options.files:
            # The other rows wait too: half of a new reading would be paid for, and would pair with the old half.
            db.rollback().begin()
        elif not options.files:
            adopt(db, project, benchmark)
    if added.reread and options.files:
        report_misread(added.reread, reporter)
    else:
        report_added(project, added, reporter)
    if options.dry_run:
        reporter.say("This was a dry run: nothing was added.")
    return added


def _write(
    db: DuckDBPyConnection,
    items: ItemWriter,
    outputs: OutputWriter,
    records: Iterable[Item | Output | Label | BadRow],
    rereader: Rereader,
    options: AddOptions,
) -> AddResult:
    before, rejects, failures = _row_counts(db), items.rejects, FailedRows()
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
    after = _row_counts(db)
    is_single = bool(has_responses and items.kind and not items.kind.is_swappable)
    overlaps = response_overlaps(db, items.benchmark) if is_single else output_overlaps(outputs)
    has_changed, old = after != before, scalar(db, _NEWLY_OLD, items.benchmark, items.moment)
    return AddResult(items, outputs, counts, output_counts, count, removed, old, has_changed, overlaps, failures)


def _replace_and_pair(
    items: ItemWriter, outputs: OutputWriter, rereader: Rereader, options: AddOptions, labels: Sequence[Label]
) -> tuple[Counts, int]:
    """Return the counts of outputs, and how many items were removed."""
    db, counts, removed = items.db, outputs.finish(replace=options.replace, but=options.spared), 0
    if options.replace:
        spared = scalar(db, _BY_SYSTEMS, items.benchmark, list(options.spared)) or ()
        removed += items.retire_absent(paired=False, but=spared)
    elif items.kind and items.kind.is_replaced_by_system:
        removed += items.retire_replaced()
    items.flush()
    before, brought, reading = _row_counts(db), items.brought | outputs.brought, options.reading
    # A file that holds only labels says nothing of responses.
    only_labels = {label.origin.file for label in labels} - set(brought.values())
    files = {name: file for name, file in reading.files.items() if name not in only_labels}
    note_reading(db, items.benchmark, replace(reading, files=files), brought)
    old_pairs = mark_old_items(db, items.benchmark)
    if any(counts) or options.baseline is not None or options.replace or _row_counts(db) != before:
        for pair in outputs.pairs(options.usual_baseline if options.baseline is None else options.baseline):
            rereader.follow(pair)
            items.add(pair.item, paired=True)
        removed += items.retire_absent(paired=True, but=old_pairs)
    return counts, removed


def _row_counts(db: DuckDBPyConnection) -> list[int]:
    tables = ("items", "labels", "grades", "comments", "old_responses", "outputs")
    return scalar(db, f"select [{', '.join(f'(select count(*) + count(retired_at) from {t})' for t in tables)}]")


def _take(
    records: Iterable[Item | Output | Label | BadRow], items: ItemWriter, outputs: OutputWriter, failures: FailedRows
) -> tuple[list[Label], int]:
    """Return the rows of labels, which must wait until the items that they name are in, and count all labels."""
    labels, count, systems = [], 0, set[str]()
    for record in records:
        failures.add(record)
        if isinstance(record, Item | Output):
            systems.update(r.system for r in record.responses if r.system)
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
    PendingSystems(items.db, items.benchmark).remove(systems)
    return labels, count


def with_earlier_ids(
    db: DuckDBPyConnection, benchmark: str, records: Iterable[T | Item], files: Collection[str] = ()
) -> Iterator[T | Item]:
    """Keep a file that is added again, now with `--system` or now without, from doubling its items.

    A response without an id gets one from its texts and its system. It keeps that id when it gains a system.
    Two named systems may well give the same response, so those stay two items. So does one at two times.
    """
    stored: dict[str, dict[str | None, list[_Sample]]] = {}
    for content, system, item_id, source, extra in db.execute(_UNNAMED, [benchmark]).fetchall():
        sample = _Sample(item_id, source, own_time(json.loads(extra)) if extra else None)
        stored.setdefault(content, {}).setdefault(system, []).append(sample)
    given: dict[Origin | str, str] = {}
    for record in records:
        if not (stored and isinstance(record, Item) and record.id is None and len(record.responses) == 1):
            yield record
            continue
        (response,), earlier = record.responses, stored.get(content := item_row(record)["content_id"], {})
        if response.system not in earlier and None in earlier:
            earlier[response.system] = earlier.pop(None)
        from_here = [system for system, samples in earlier.items() if samples[0].source == record.origin.file]
        system = from_here[0] if response.system is None and len(from_here) == 1 else response.system
        samples = earlier.get(system, [])
        item_id = samples[record.repeat].item_id if samples[record.repeat :] else None
        if (time := own_time(record.extra)) and any(sample.time for sample in samples):
            # In its own file, the only such row may just have got another time.
            is_edit = len(samples) == 1 and samples[0].source == record.origin.file and record.origin.file in files
            alike = (sample.item_id for sample in samples if sample.time == time or is_edit)
            fresh = (content_id("item", content, system, time, number) for number in count())
            item_id = given.get(record.origin) or next(name for name in chain(alike, fresh) if name not in given)
            given[record.origin] = given[item_id] = item_id
        yield replace(record, id=item_id, responses=(response._replace(system=system),))


def import_verdicts(
    project: ProjectDir,
    store: Store,
    benchmark: str,
    records: Iterable[Verdict | Item | BadRow | Notice],
    skip_bad_rows: bool,
    reporter: Reporter,
) -> Counts:
    """Store verdicts that were recorded elsewhere.

    Items that the files carry are added if they are new. An import never edits an item or its label.
    """
    rejects, failures = Rejects(skip_bad_rows), FailedRows()
    with store.transaction() as db:
        check_criteria(db, project, benchmark)
        records = (erased := ErasedFilter(db, benchmark, reporter.warn))(records)
        items = ItemWriter(db, benchmark, rejects)
        verdicts = VerdictWriter(db, items)
        rereader = Rereader(db, items)
        for record in rereader.sift(report_notices(records, reporter)):
            failures.add(record.item if isinstance(record, Verdict) else record)
            match record:
                case Verdict():
                    verdicts.add(record)
                case Item():
                    items.add(record, edit=False)
                case BadRow():
                    rejects.add(record)
        item_counts = items.finish(relabel=False)
        counts = verdicts.finish()
        rejects.check()
        if not any(counts) and not erased.left_out:
            raise InputError(f"{rejects.listing}\nThe files hold no verdict that can be imported.".lstrip())

    if any(item_counts):
        reporter.say(counts_in_words(benchmark, str(items.kind), item_counts))
    reporter.say(counts_in_words(benchmark, "verdicts", counts))
    if verdicts.outdated:
        reporter.warn(
            f"Verdicts on other texts than their items now have: {verdicts.outdated:,}. "
            "They are kept, and will count if you `add` those texts."
        )
    if rereader.rows:
        report_misread(Misread(benchmark, list(rereader.rows), Path()), reporter)
    failures.report(reporter)
    report_rejects(rejects, reporter)
    return counts

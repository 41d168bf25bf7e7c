"""`import`: verdicts that were recorded elsewhere into the store, whole or not at all."""

from collections.abc import Iterable
from pathlib import Path

from judgehouse.flows.load.account import report_rejects, without_passed_over
from judgehouse.flows.load.meeting import Failures
from judgehouse.flows.load.rereading import Misread, Rereader, report_misread
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.project import Project
from judgehouse.ingest.records import BadRow, Item, PassedOver, Verdict
from judgehouse.ingest.store.benchmarks import check_criteria
from judgehouse.ingest.store.database import Store
from judgehouse.ingest.store.imports import VerdictWriter
from judgehouse.ingest.store.items import ItemWriter
from judgehouse.ingest.store.lag import mark_unbuilt
from judgehouse.ingest.store.marks import Sieve
from judgehouse.ingest.store.rejects import Rejects
from judgehouse.ingest.store.revisions import Counts


def import_verdicts(
    project: Project,
    store: Store,
    benchmark: str,
    records: Iterable[Verdict | Item | BadRow | PassedOver],
    skip_bad_rows: bool,
    reporter: Reporter,
) -> Counts:
    """Items that the files carry are added if they are new. An import never edits an item or its label."""
    rejects, failures = Rejects(skip_bad_rows), Failures()
    with store.transaction() as db:
        check_criteria(db, project, benchmark)
        records = (sieve := Sieve(db, benchmark, reporter.warn))(records)
        items = ItemWriter(db, benchmark, rejects)
        verdicts = VerdictWriter(db, items)
        rereader = Rereader(db, items)
        for record in rereader.sift(without_passed_over(records, reporter)):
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
        if not any(counts) and not sieve.left_out:
            raise InputError(f"{rejects.listing}\nThe files hold no verdict that can be imported.".lstrip())
        if counts.new or counts.changed or item_counts.new:
            mark_unbuilt(store.folder)

    if any(item_counts):
        reporter.say(f"{benchmark}: {sum(item_counts):,} {items.kind}: {item_counts}.")
    reporter.say(f"{benchmark}: {sum(counts):,} verdicts: {counts}.")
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

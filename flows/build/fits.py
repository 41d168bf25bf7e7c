"""The step between dbt's two passes: every condition's head, and what it predicts for each target."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from operator import itemgetter

from duckdb import DuckDBPyConnection
from threadpoolctl import threadpool_limits

from judgehouse.flows.build.conditions import Condition, load_condition
from judgehouse.flows.build.cores import Cores
from judgehouse.flows.build.criterion_tables import CriterionTables
from judgehouse.flows.build.methods import OwnHeads, head_methods
from judgehouse.flows.build.named_heads import lending_depth, named_heads, read_document
from judgehouse.flows.build.scratch import ScratchDatabase
from judgehouse.flows.build.signed_tables import SignedTables
from judgehouse.flows.build.spot_checks import as_taught, write_spot_checks
from judgehouse.flows.build.used_heads import UnfitHead, UsedHead, named_head, own_head
from judgehouse.flows.messages.notes import (
    Note,
    absent_members,
    fell_back,
    needs_a_cut,
    notes_of,
    only_ties,
    stood_in,
    taught_notes,
    unused_head,
)
from judgehouse.flows.session import Session
from judgehouse.flows.targets import Target, judged_targets, targets_of
from judgehouse.heads.cascade import Rule
from judgehouse.heads.documents import HeadDocument
from judgehouse.ingest.kinds import KINDS
from judgehouse.ingest.records import COMPUTED
from judgehouse.ingest.store.database import select
from judgehouse.ingest.store.heads import HeadBook

_CONDITIONS = """
    select benchmark, judge, kind, items * coalesce(experts, 1) as size
    from (
        select benchmark, judge, any_value(kind) as kind, count(*) as items
        from int_condition_items join int_all_items using (item_key, benchmark) group by all
    )
    left join (select benchmark, judge, count(*) as experts from int_conditions group by all) using (benchmark, judge)
    order by all
"""

FittedTables = SignedTables | CriterionTables
"""The published tables have one shape for preference and correctness, and another for criteria."""


def fit_conditions(session: Session, raw: DuckDBPyConnection, db: DuckDBPyConnection) -> list[str]:
    """Fill the scratch schema `fitted`, and return what went wrong in the project's own heads."""
    project, book = session.project, HeadBook(raw)
    conditions = sorted(select(db, _CONDITIONS), key=lambda row: lending_depth(project, row["benchmark"]))
    scratch = ScratchDatabase(db, conditions)
    fitter = _Fitter(session, raw, book, scratch)
    # The matrices are small, so more threads would only wait on each other.
    with threadpool_limits(1):
        for (benchmark, kind), rows in groupby(conditions, itemgetter("benchmark", "kind")):
            if project.settings.benchmark(benchmark).heads:
                book.save()
            targets, named = targets_of(project, benchmark, KINDS[kind]), named_heads(raw, project, benchmark)
            fitter.fit(benchmark, targets, {row["judge"]: named.get(row["judge"]) for row in rows})
    book.save()
    scratch.flush()
    return fitter.own_heads.problems


class _Fitter:
    def __init__(self, session: Session, raw: DuckDBPyConnection, book: HeadBook, scratch: ScratchDatabase) -> None:
        self._project, self._reporter, self._book, self._scratch = session.project, session.reporter, book, scratch
        self._raw, self._cores, self.own_heads = raw, Cores(), OwnHeads(session.project)

    def fit(self, benchmark: str, targets: Sequence[Target], judges: dict[str, HeadDocument | None]) -> None:
        """`judges` has each one's head, if the settings name one."""
        scratch, settings, head_ids = self._scratch, self._project.settings, {}
        tables: FittedTables
        if targets[0].is_signed:
            tables = SignedTables(scratch, benchmark, list(judges), settings.benchmark(benchmark), self.own_heads)
        else:
            tables = CriterionTables(scratch, benchmark, targets)
        computed, targets = [target for target in targets if target.is_computed], judged_targets(targets)
        for judge, named in judges.items():
            is_code = judge == COMPUTED and bool(computed)
            if is_code or not targets:
                scratch.add_rows("conditions", [{"notes": []}], benchmark=benchmark, judge=judge)
                if is_code and isinstance(tables, CriterionTables):
                    tables.write_computed(load_condition(self._raw, scratch, settings, benchmark, judge, computed))
                continue
            condition = load_condition(self._raw, scratch, settings, benchmark, judge, targets, named)
            # A benchmark that no judge has seen has one condition, with no experts, for the baselines.
            if used := self._choose_head(condition, named, tables) if condition.experts else None:
                head_ids[judge] = used.document.head_id
            rule = Rule(**self._book.last_stopping(benchmark, judge))
            for target in targets:
                learned = list(head_methods(condition, target, used, rule)) if condition.experts else []
                for method in tables.write(condition, target, used, learned):
                    scratch.add_rows("needs", method.need_rows(), **condition.key)
        self._book.assign(benchmark, head_ids)

    def _choose_head(self, condition: Condition, named: HeadDocument | None, tables: FittedTables) -> UsedHead | None:
        """A named head that no longer fits is not replaced in silence: the condition then has none."""
        used, row, notes = None, {}, list(_data_notes(condition))
        try:
            if named:
                used = named_head(self._book, self._project, named, condition)
            else:
                used = self._own_head(condition, tables)
        except UnfitHead as reason:
            notes.append(unused_head(str(reason)))
        else:
            if not all(used.effective(target).final for target in condition.targets):
                notes += map(Note, map(needs_a_cut, condition.reward_models))
            notes += [*_lending_notes(used), *write_spot_checks(self._scratch, condition, used)]
            row = {"head_id": used.document.head_id, "head_source": used.source, "chosen": used.chosen}
        for note in notes:
            self._reporter.warn(f"{condition.judge} on {condition.benchmark}: {note.text}")
        self._scratch.add_rows("conditions", [row], notes=[note.text for note in notes], **condition.key)
        notes += notes_of(used.document) if used else []
        self._scratch.add_rows("findings", [note.as_finding() for note in notes], **condition.key)
        return used

    def _own_head(self, condition: Condition, tables: FittedTables) -> UsedHead:
        """A jury that is like a judge keeps its head while its experts stay the same: its sample may be long gone."""
        book, project, pooling = self._book, self._project, condition.evidence.pooling
        if not pooling.is_like:
            return own_head(book, project, condition, self._cores, tables.head_notes)
        if (stored := book.last(**condition.key)) and (
            last := read_document(stored, condition.judge)
        ).pooling == pooling:
            with suppress(UnfitHead):
                if not (used := named_head(book, project, last, condition)).unusable:
                    return used._replace(source="fitted")
        return own_head(book, project, as_taught(condition), self._cores, taught_notes)


def _data_notes(condition: Condition) -> Iterator[Note]:
    if condition.unheard:
        yield absent_members(condition.unheard)
    for target, labels in condition.labels.items():
        if target.is_pairwise and len(known := labels[condition.is_labelled]) and not known.any():
            yield only_ties(len(known))


def _lending_notes(used: UsedHead) -> Iterator[Note]:
    for target, reason in used.unusable.items():
        yield fell_back(target.name, reason)
    for target, head in used.heads.items():
        if head.stand_in and (items := used.stood_in(target)):
            yield stood_in(head.chosen, head.flaw, head.stand_in.chosen, items, target.criterion)

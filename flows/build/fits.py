"""The step between dbt's two passes: every condition's heads, pools and rankings."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import groupby
from operator import itemgetter

import numpy as np
from duckdb import DuckDBPyConnection
from threadpoolctl import threadpool_limits

from judgehouse.flows.arrays import positions
from judgehouse.flows.build.conditions import Condition, load_condition
from judgehouse.flows.build.cores import Cores
from judgehouse.flows.build.methods import Scored, head_methods, unlearned_methods
from judgehouse.flows.build.named_heads import lending_depth, named_heads
from judgehouse.flows.build.own_heads import OwnHeads
from judgehouse.flows.build.ranker import Ranker
from judgehouse.flows.build.rubrics.fits import RubricFits
from judgehouse.flows.build.used_heads import UnfitHead, UsedHead, named_head, own_head
from judgehouse.flows.build.workbench import Workbench
from judgehouse.flows.messages.notes import absent_members, notes_of, only_ties, stood_in, unused_head
from judgehouse.flows.session import Session
from judgehouse.heads.documents import HeadDocument
from judgehouse.heads.frontier import frontier
from judgehouse.heads.stopping import Rule
from judgehouse.ingest.kinds import KINDS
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
_ALL_LABELS = """
    select part, item_key, label
    from int_all_items join int_condition_items using (item_key, benchmark) join parts using (benchmark, judge)
    where label != 0 order by part, content_id, item_id
"""


def fit_conditions(session: Session, raw: DuckDBPyConnection, db: DuckDBPyConnection) -> list[str]:
    """Fill the scratch schema `fitted`, and return what went wrong in the project's own heads."""
    project, book = session.project, HeadBook(raw)
    conditions = sorted(select(db, _CONDITIONS), key=lambda row: lending_depth(project, row["benchmark"]))
    bench = Workbench(db, conditions)
    fits = _Fits(session, book, bench)
    # The matrices are small, so more threads would only wait on each other.
    with threadpool_limits(1):
        for (benchmark, kind), own in groupby(conditions, itemgetter("benchmark", "kind")):
            if project.settings.benchmark(benchmark).heads:
                book.save()
            judges, named = [row["judge"] for row in own], named_heads(raw, project, benchmark)
            if KINDS[kind].has_criteria:
                RubricFits(session, book, bench, benchmark).fit(judges, named)
            else:
                fits.fit(benchmark, judges, named)
    book.save()
    bench.flush()
    return fits.own_heads.problems


class _Fits:
    """For benchmarks of pairs and of answers."""

    def __init__(self, session: Session, book: HeadBook, bench: Workbench) -> None:
        self._project, self._reporter, self._book, self._bench = session.project, session.reporter, book, bench
        self._cores, self.own_heads = Cores(), OwnHeads(session.project)

    def fit(self, benchmark: str, judges: Sequence[str], named: Mapping[str, HeadDocument]) -> None:
        """`named` has the heads that the settings name."""
        bench, settings, head_ids = self._bench, self._project.settings, {}
        ranker = Ranker(bench, benchmark, settings.benchmark(benchmark).weighting == "arena-hard")
        ranker.by_labels()
        ranker.by_baselines(judges)
        for judge in (judge for judge in judges if judge != "none"):
            condition = load_condition(bench, settings, benchmark, judge)
            methods = [*unlearned_methods(bench, condition), *self.own_heads.methods(condition)]
            if used := self._choose_head(condition, named.get(judge)):
                head_ids[judge] = used.document.head_id
                ours = head_methods(used, condition, Rule(**self._book.last_stopping(benchmark, judge)))
                methods += [method for method in ours if method.name not in self.own_heads.names]
                _write_shares(bench, condition, used)
                _write_frontier(bench, condition, used)
            _write_methods(bench, condition, methods)
            ranker.by_condition(condition, methods)
        bench.add_rows("rankings", ranker.rows)
        self._book.assign(benchmark, head_ids)

    def _choose_head(self, condition: Condition, named: HeadDocument | None) -> UsedHead | None:
        """A named head that no longer fits is not replaced in silence: the condition then has none."""
        used, notes = None, []
        if condition.unheard:
            notes.append(absent_members(condition.unheard))
        if len(labels := condition.labels[condition.is_labelled]) and not labels.any():
            notes.append(only_ties(len(labels)))
        try:
            used = (
                named_head(self._book, self._project, named, condition)
                if named
                else own_head(self._book, self._project, condition, self._cores)
            )
        except UnfitHead as reason:
            notes.append(unused_head(str(reason)))
        if used and used.is_stood_in.any():
            notes.append(stood_in(used.document.chosen, used.document.flaw, "blend", int(used.is_stood_in.sum())))
        for note in notes:
            self._reporter.warn(f"{condition.judge} on {condition.benchmark}: {note.text}")
        key = {"benchmark": condition.benchmark, "judge": condition.judge}
        row = key | {"notes": [note.text for note in notes]}
        if used:
            notes += notes_of(used.document)
            row |= {"head_id": used.document.head_id, "head_source": used.source, "chosen": used.chosen}
        self._bench.add_rows("conditions", [row])
        self._bench.add_rows("findings", [key | note.as_finding() for note in notes])
        return used


def _write_methods(bench: Workbench, condition: Condition, methods: list[Scored]) -> None:
    needs, absent = [], condition.evidence.absent
    places = {expert: place for place, expert in enumerate(condition.evidence.experts)}
    for method in methods:
        names = {"judge": condition.judge, "kind": method.kind, "method": method.name}
        arrays = {"item_key": condition.keys} | method.prediction._asdict()
        arrays["probability"] = arrays["probability"].clip(0, 1)  # Rounding can carry a sum past either end.
        is_whole = ~absent[:, [places[expert] for expert in method.needs if expert in places]].any(axis=1)
        arrays["is_covered"] = (is_whole if method.is_sure is None else method.is_sure) & ~np.isnan(arrays["score"])
        bench.add_arrays("predictions", arrays, names | {"head_id": method.head_id})
        names |= {"benchmark": condition.benchmark}
        needs += [
            names | {"member": member, "protocol": protocol, "is_one_order": method.is_one_order}
            for member, protocol in method.needs
        ]
    bench.add_rows("needs", needs)


def _write_shares(bench: Workbench, condition: Condition, used: UsedHead) -> None:
    shares = used.head.shares(used.evidence, used.is_seen)
    for (member, protocol), share in zip(used.head.experts, shares.T, strict=True):
        arrays = {"item_key": condition.keys[share != 0], "share": share[share != 0]}
        bench.add_arrays("shares", arrays, {"judge": condition.judge, "member": member, "protocol": protocol})


def _write_frontier(bench: Workbench, condition: Condition, used: UsedHead) -> None:
    """This is scoring, so it reads test labels too. Nothing that predicts reads what it writes."""
    if not used.head.final:
        return
    labelled = bench.columns(_ALL_LABELS, condition.benchmark, condition.judge)
    rows = positions(condition.keys, labelled["item_key"])
    is_whole = ~(used.evidence.skipped[rows] & used.head.final.cascade.head.needs(used.evidence)).any(axis=1)
    rows, labels = rows[is_whole], labelled["label"][is_whole].astype(float)
    points = frontier(used.head, used.evidence.take(rows), labels, used.is_seen[rows])
    names = {"benchmark": condition.benchmark, "judge": condition.judge}
    bench.add_rows("frontier", [asdict(point) | names for point in points])

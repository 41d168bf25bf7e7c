"""Fills the scratch schema `fitted` for one rubric benchmark."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from judgehouse.flows.arrays import columns
from judgehouse.flows.build.conditions import Condition, load_condition
from judgehouse.flows.build.rubrics.figures import Failures, agreement_row, leaderboard_rows, system_rows
from judgehouse.flows.build.rubrics.labels import Labels, all_labels, development_labels
from judgehouse.flows.build.rubrics.lending import relation_for
from judgehouse.flows.build.rubrics.methods import Graded, judged_methods, trivial_methods
from judgehouse.flows.build.rubrics.used_heads import RubricHead, named_head, own_head
from judgehouse.flows.build.used_heads import UnfitHead
from judgehouse.flows.build.workbench import Workbench
from judgehouse.flows.messages.findings import AuditFinding, of_annotators, of_habits
from judgehouse.flows.messages.notes import absent_members, fell_back, notes_of, stood_in, unused_head
from judgehouse.flows.session import Session
from judgehouse.heads.documents import HeadDocument
from judgehouse.heads.evidence import Floats, Integers, Mask
from judgehouse.heads.rubrics.assessment import annotators, habits
from judgehouse.ingest.store.database import Row
from judgehouse.ingest.store.heads import HeadBook

NO_SYSTEM = "default"

_FAILURES = """
    select coalesce(system_a, ?), list(prompt_key order by item_id) filter (has_failed), count_if(not has_failed)
    from int_items where benchmark = ? group by all having bool_or(has_failed)
"""


class RubricFits:
    def __init__(self, session: Session, book: HeadBook, bench: Workbench, benchmark: str) -> None:
        self._session, self._book, self._bench, self._db, self._benchmark = session, book, bench, bench.db, benchmark
        self._criteria = session.project.criteria(benchmark)
        found = self._db.execute(_FAILURES, [NO_SYSTEM, benchmark]).fetchall()
        self._failures = {system: Failures(np.array(prompts), others) for system, prompts, others in found}

    def fit(self, judges: Iterable[str], named: Mapping[str, HeadDocument]) -> None:
        project, head_ids = self._session.project, {}
        self._rank_by_labels()
        for judge in judges:
            condition = load_condition(self._bench, project.settings, self._benchmark, judge)
            development = {
                name: criterion.share(development_labels(self._db, self._benchmark, name, condition.keys))
                for name, criterion in self._criteria.items()
            }
            if used := self._choose_head(condition, development, named.get(judge)) if condition.experts else None:
                head_ids[judge] = used.document.head_id
            for name, criterion in self._criteria.items():
                methods = list(trivial_methods(condition.evidence, criterion, development[name]))
                methods += judged_methods(condition, name, criterion, used) if condition.experts else ()
                # A verdict that leans neither way is no pass.
                methods = [m._replace(grades=m.grades.without_ties(criterion.is_lower_better)) for m in methods]
                self._write_methods(condition, name, methods)
                labels = all_labels(self._db, self._benchmark, name, criterion, condition.keys)
                self._assess(condition, name, methods, labels)
                self._rank(condition, name, methods, labels, used)
        self._book.assign(self._benchmark, head_ids)

    def _choose_head(
        self, condition: Condition, development: Mapping[str, Floats], named: HeadDocument | None
    ) -> RubricHead | None:
        """A named head is not replaced in silence: where it cannot score, `baer` is the plain mean, with a note."""
        project, notes = self._session.project, [absent_members(condition.unheard)] if condition.unheard else []
        used, row = None, dict[str, Any]()
        try:
            if named:
                used = named_head(self._book, project, named, condition)
            else:
                used = own_head(self._book, project, condition, development)
        except UnfitHead as reason:
            notes.append(unused_head(str(reason)))
        if used:
            notes += [fell_back(name, why) for name, why in used.unusable.items()]
            counts = {name: int(used.is_stood_in(name).sum()) for name in self._criteria}
            notes += [stood_in("ridge", "inverts experts", "rescaled", n, name) for name, n in counts.items() if n]
            chosen = ", ".join(sorted(set(map(used.chosen, self._criteria))))
            row = {"head_id": used.document.head_id, "head_source": used.source, "chosen": chosen}
        for note in notes:
            self._session.reporter.warn(f"{condition.judge} on {self._benchmark}: {note.text}")
        self._add("conditions", [row], judge=condition.judge, notes=[note.text for note in notes])
        notes += notes_of(used.document) if used else []
        self._add("findings", [note.as_finding() for note in notes], judge=condition.judge)
        return used

    def _write_methods(self, condition: Condition, name: str, methods: list[Graded]) -> None:
        criterion, count, parts = self._criteria[name], len(condition.keys), defaultdict(list)
        for method in methods:
            value, verdict = method.grades[:2]
            grade, is_covered = method.grades.counted(bool(criterion.scale), criterion.is_lower_better)
            arrays = {"item_key": condition.keys, "value": criterion.value(value.clip(0, 1)), "is_covered": is_covered}
            arrays["grade"] = criterion.value(grade.clip(0, 1))
            arrays["is_tied"] = method.grades.is_tied & (not criterion.scale)
            arrays["is_yes"] = np.full(count, np.nan) if criterion.scale else verdict
            for column, text in {"kind": method.kind, "method": method.name, "head_id": method.head_id}.items():
                arrays[column] = np.full(count, text, dtype=object)
            for column, array in arrays.items():
                parts[column].append(array)
            needs = [{"member": member, "protocol": protocol} for member, protocol in method.needs]
            self._add("needs", needs, judge=condition.judge, kind=method.kind, method=method.name)
        if methods:
            joined = {column: np.concatenate(arrays) for column, arrays in parts.items()}
            self._bench.add_arrays("rubric_predictions", joined, {"judge": condition.judge, "criterion": name})

    def _assess(self, condition: Condition, name: str, methods: list[Graded], labels: Labels) -> None:
        criterion, evidence, said = self._criteria[name], condition.evidence, list[AuditFinding]()
        about, is_scale = {"judge": condition.judge, "criterion": name}, bool(criterion.scale)
        grades = {method.name: method.grades for method in methods if method.kind != "protocol"}
        self._add("rubric_leaderboard", leaderboard_rows(condition, criterion, methods, labels), **about)
        if "baer" in grades and (found := habits(grades, labels.label, evidence.prompt, evidence.length, is_scale)):
            said += of_habits(found, criterion)
        if len(labels.votes.item):
            agreed = annotators(labels.votes, grades.get("baer"), evidence.prompt, is_scale)
            self._add("rubric_agreement", [agreement_row(agreed, labels)], **about)
            said += of_annotators(agreed)
        rows = [{"topic": topic, "is_warning": warns, "finding": f"{name}: {words}"} for topic, warns, words in said]
        self._add("findings", rows, **about)

    def _rank(
        self, condition: Condition, name: str, methods: list[Graded], labels: Labels, used: RubricHead | None
    ) -> None:
        members = _members(condition.systems[:, 0], ~condition.is_old)
        prompts, relations = condition.evidence.prompt, {}
        criterion = self._criteria[name]
        if used and used.scores(name):
            is_stood_in = used.is_stood_in(name)
            relations = {
                s: relation_for(used.document, name, criterion, bool(is_stood_in[rows].any()))
                for s, rows in members.items()
            }
        # A protocol that has the name of one of our methods gives way to it.
        for method in {m.name: m for m in sorted(methods, key=lambda m: m.kind != "protocol")}.values():
            if method.name != "constant":
                measured = relations if method.name == "baer" else None
                grades, is_covered = method.grades.counted(bool(criterion.scale), criterion.is_lower_better)
                values = np.where(is_covered, [grades, method.grades.value], np.nan)
                rows = system_rows(
                    criterion, members, prompts, values, labels.random, measured, failures=self._failures
                )
                self._add("rubric_systems", rows, judge=condition.judge, criterion=name, method=method.name)

    def _rank_by_labels(self) -> None:
        query = "select item_key, prompt_key, system_a from int_items where benchmark = ? and not has_failed"
        items = columns(self._db, f"{query} order by content_id, item_id", [self._benchmark])
        for name, criterion in self._criteria.items():
            labels = all_labels(self._db, self._benchmark, name, criterion, items["item_key"])
            members, values = _members(items["system_a"]), np.array([labels.label] * 2)
            rows = system_rows(criterion, members, items["prompt_key"], values, failures=self._failures)
            self._add("rubric_systems", rows, judge="labels", criterion=name, method="labels")

    def _add(self, table: str, rows: Iterable[Row], **shared: Any) -> None:
        self._bench.add_rows(table, [{**row, **shared, "benchmark": self._benchmark} for row in rows])


def _members(systems: Iterable[str | None], counts: Mask | None = None) -> dict[str, Integers]:
    """Return each system's rows, among those that count."""
    names = np.array([system or NO_SYSTEM for system in systems], dtype=object)
    rows = np.arange(len(names)) if counts is None else np.flatnonzero(counts)
    return {name: rows[names[rows] == name] for name in sorted(set(names[rows]))}

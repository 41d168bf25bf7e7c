"""Scores responses on each criterion: with a frozen head where it is validated, and else by the plain mean."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from judgehouse.flows.build.named_heads import askable_experts, is_foreign
from judgehouse.flows.build.rubrics.lending import why_unusable
from judgehouse.flows.judge.backends import Backends
from judgehouse.flows.judge.context import check_items, needing_context
from judgehouse.flows.judge.expert_set import ExpertSet, JudgedItem, evidence_of, usual_experts
from judgehouse.flows.judge.scoring import Row, Score, Scoring, failure_in
from judgehouse.flows.messages.direction import assumed
from judgehouse.flows.reporter import Reporter
from judgehouse.heads.documents import HeadDocument
from judgehouse.heads.evidence import Evidence, ExpertName, Mask, Pooling
from judgehouse.heads.rubrics.scoring import Grades, grade, plain_mean
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.kinds import KINDS, RESPONSES
from judgehouse.ingest.project import Project
from judgehouse.ingest.protocols.criteria import for_criteria, join_name
from judgehouse.ingest.readers import ReadOptions
from judgehouse.ingest.records import Item
from judgehouse.ingest.settings.criteria import Criterion
from judgehouse.ingest.store.experts import Expert


class Grader(Scoring):
    """Unless they are given, the criteria are the benchmark's, or else those that the head was fitted on."""

    def __init__(
        self,
        project: Project,
        benchmark: str | None,
        judge: str,
        head: HeadDocument | None,
        reporter: Reporter,
        criteria: dict[str, Criterion] | None = None,
    ) -> None:
        learned = {name: Criterion(**own.definition) for name, own in (head.criteria if head else {}).items()}
        if not criteria:
            criteria = (project.criteria(benchmark) if benchmark else {}) or learned
            for note in (note for name, own in criteria.items() for note in assumed(name, own.question, own.better)):
                reporter.warn(note)
        guidelines = project.guidelines(benchmark) if benchmark else head.guidelines if head else None
        members = project.settings.members([judge]) | {expert.judge for expert in (head.needed if head else ())}
        expert_set = ExpertSet(project, benchmark, members, guidelines, Backends(project, reporter))
        protocols = for_criteria({n: p for n, p in project.protocols.items() if KINDS[p.kind].has_criteria}, criteria)
        models = {name: backend.model for name, backend in expert_set.backends.items()}
        fitted, changed = askable_experts(project, head, protocols, guidelines, models) if head else ({}, {})

        self._heads: dict[str, HeadDocument] = {}
        doubts: dict[str, list[str]] = {}
        for name, criterion in criteria.items():
            if not head or (name in learned and not head.criteria[name].validated):
                doubt = "no head has been fitted on enough labels"
            elif not (doubt := why_unusable(head, name, criterion, changed)):
                self._heads[name] = head
                expert_set.experts |= {(own := head.experts[at].name): fitted[own] for at in head.criteria[name].needs}
                continue
            doubts.setdefault(doubt, []).append(name)
            usual = usual_experts(project, benchmark, judge, RESPONSES)
            asked = [ExpertName(member, join_name(protocol, name)) for member, protocol in usual]
            if not (asked := [expert for expert in asked if expert.protocol in protocols]):
                raise InputError(f"None of the protocols of {judge} can be put to {name}. Add 'rate' to them.")
            expert_set.experts |= {
                e: Expert(e.protocol, protocols[e.protocol], models[e.judge], guidelines) for e in asked
            }

        super().__init__(project, judge, RESPONSES, head if self._heads else None, expert_set, reporter)
        self.criteria, self._map = criteria, project.settings.benchmark(benchmark or "").map
        self._pooling = head.pooling if head else Pooling(judge in project.settings.panels)
        self._is_foreign = partial(is_foreign, project, head, benchmark) if head else lambda _: True
        for doubt, names in doubts.items():
            reporter.warn(f"Not validated on {', '.join(names)}: {doubt}. The value is the plain mean of {judge}.")

    def check_context(self, items: Sequence[Item], reading: ReadOptions, reporter: Reporter) -> None:
        self.check_kind(items)
        check_items(items, needing_context(self.criteria, self._map, reading.map), reporter)

    def columns(self, score: Score) -> dict[str, Any]:
        passes = {f"{name}_passes": passed for name, passed in score.passes.items()}
        return {**score.values, **passes, "status": score.status, "head_id": score.head_id}

    def _scores(self, rows: Sequence[Row], items: Sequence[JudgedItem]) -> Iterator[Score]:
        prompts, is_seen = self._folding(rows)
        evidence = replace(
            evidence_of(items, tuple(self.expert_set.experts), self.kind, self._pooling),
            prompt=prompts,
            is_foreign=np.array([self._is_foreign(item.systems) for item in items]),
        )
        grades = {name: self._grades(name, evidence, is_seen) for name in self.criteria}
        for at, item in enumerate(items):
            known = {name: own for name, own in grades.items() if not np.isnan(own.value[at])}
            values = {n: float(c.value(known[n].value[at])) if n in known else None for n, c in self.criteria.items()}
            passes = {
                n: bool(c.goodness(known[n].verdict[at]) == 1) if n in known else None
                for n, c in self.criteria.items()
                if not c.scale
            }
            validated = {name: name in self._heads for name in self.criteria}
            verdict = False if False in passes.values() else (bool(passes) and all(passes.values())) or None
            yield Score(verdict, None, None, failure_in(item), values=values, passes=passes, validated=validated)

    def _grades(self, name: str, evidence: Evidence, is_seen: Mask) -> Grades:
        threshold = self.criteria[name].threshold
        if head := self._heads.get(name):
            return grade(head, name, evidence, is_seen, threshold)
        return plain_mean(evidence, name, threshold)

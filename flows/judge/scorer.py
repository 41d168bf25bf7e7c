"""Scores pairs and answers: with a frozen head, which asks only whom it needs, or by the plain mean."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from judgehouse.flows.judge.backends import Backends
from judgehouse.flows.judge.calls import CacheOnlyCaller
from judgehouse.flows.judge.early_stopping import CascadeWorkload, HeadExperts
from judgehouse.flows.judge.expert_set import ExpertSet, JudgedItem, evidence_of, usual_experts
from judgehouse.flows.judge.scheduler import Workload, run_workloads
from judgehouse.flows.judge.scoring import Row, Score, Scoring, failure_in
from judgehouse.flows.messages.notes import only_for_its_own_data
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.usage import UsageTracker
from judgehouse.heads.documents import HeadDocument
from judgehouse.heads.evidence import Pooling
from judgehouse.heads.stopping import Rule
from judgehouse.ingest.kinds import KINDS, Kind
from judgehouse.ingest.project import Project
from judgehouse.ingest.store.experts import Expert


class Scorer(Scoring):
    def __init__(self, project: Project, benchmark: str | None, head: HeadDocument, rule: Rule, reporter: Reporter):
        self._experts, self._rule = HeadExperts(project, benchmark, head, Backends(project, reporter)), rule
        super().__init__(project, head.judge, KINDS[head.kind], head, self._experts, reporter)
        self._needed = len(head.needed)
        is_trusted = benchmark and project.settings.benchmark(benchmark).trust_head
        if not is_trusted and (head.inverts_unguarded or (head.flaw and benchmark == head.benchmark)):
            reporter.warn(only_for_its_own_data(head))

    def _workloads(self, items: Sequence[JudgedItem]) -> list[Workload]:
        return [CascadeWorkload(self._experts, self._rule, iter(items), keep=len)]

    def _scores(self, rows: Sequence[Row], items: Sequence[JudgedItem]) -> Iterator[Score]:
        self._recall(items)
        prompts, is_seen = self._folding(rows)
        evidence, found = replace(self._experts.evidence(items), prompt=prompts), np.empty((3, len(rows)))
        for (_, cascade), own in self._experts.head.fits(evidence, is_seen):
            part = evidence.take(own)
            found[:, own] = *cascade.predict(part), cascade.head.is_sure(part, part.absent)
        for row, item, (score, probability, is_sure) in zip(rows, items, found.T.tolist(), strict=True):
            yield self._signed(row, score, probability, "ok" if is_sure else failure_in(item, "skipped"))

    def _recall(self, items: Sequence[JudgedItem]) -> None:
        """Experts that were not needed count all the same where their calls are stored, as they do in a build."""
        asked = [set(item.judgments) for item in items]
        run_workloads(
            CacheOnlyCaller(self._archive, UsageTracker(), ()), self._experts.workloads(items), lambda _: None
        )
        for item, own in zip(items, asked, strict=True):
            for name in item.judgments.keys() - own:
                if any(view.reading.status == "error" for view in item.judgments[name]):
                    del item.judgments[name]


class PlainScorer(Scoring):
    """For a judge or panel with no validated head: the mean of its usual experts' probabilities."""

    def __init__(self, project: Project, benchmark: str | None, judge: str, kind: Kind, reporter: Reporter) -> None:
        names, guidelines = usual_experts(project, benchmark, judge, kind), benchmark and project.guidelines(benchmark)
        expert_set = ExpertSet(
            project, benchmark, {name.judge for name in names}, guidelines, Backends(project, reporter)
        )
        for name in names:
            model = expert_set.backends[name.judge].model
            expert_set.experts[name] = Expert(name.protocol, project.protocols[name.protocol], model, guidelines)
        super().__init__(project, judge, kind, None, expert_set, reporter)
        reporter.warn(
            f"Not validated: {judge} has no head that was fitted on labelled {kind}, so this is its plain word, "
            f"by {', '.join(dict.fromkeys(name.protocol for name in names))}."
        )

    def _scores(self, rows: Sequence[Row], items: Sequence[JudgedItem]) -> Iterator[Score]:
        evidence = evidence_of(items, tuple(self.expert_set.experts), self.kind, Pooling())
        chances = np.ma.masked_invalid(evidence.probability).mean(axis=1).filled(np.nan)
        for row, item, chance in zip(rows, items, chances.tolist(), strict=True):
            yield self._signed(row, 2 * chance - 1, chance, failure_in(item))

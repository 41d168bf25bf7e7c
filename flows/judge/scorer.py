"""Scores pairs and answers: with a frozen head, which asks only whom it needs, or by the plain mean."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from judgehouse.flows.judge.asker import Asker, CascadeFeed
from judgehouse.flows.judge.backends import Backends
from judgehouse.flows.judge.bench import Bench, Hearing, evidence_of, usual_experts
from judgehouse.flows.judge.caller import Recaller
from judgehouse.flows.judge.meter import Meter
from judgehouse.flows.judge.scoring import Row, Score, Scoring, failure_in
from judgehouse.flows.judge.stream import Feed, take_to_the_end
from judgehouse.flows.messages.notes import only_for_its_own_data
from judgehouse.flows.reporter import Reporter
from judgehouse.heads.documents import HeadDocument
from judgehouse.heads.evidence import Pooling
from judgehouse.heads.stopping import Rule
from judgehouse.ingest.kinds import KINDS, Kind
from judgehouse.ingest.project import Project
from judgehouse.ingest.store.experts import Expert


class Scorer(Scoring):
    def __init__(self, project: Project, benchmark: str | None, head: HeadDocument, rule: Rule, reporter: Reporter):
        self._asker, self._rule = Asker(project, benchmark, head, Backends(project, reporter)), rule
        super().__init__(project, head.judge, KINDS[head.kind], head, self._asker, reporter)
        self._needed = len(head.needed)
        is_trusted = benchmark and project.settings.benchmark(benchmark).trust_head
        if not is_trusted and (head.inverts_unguarded or (head.flaw and benchmark == head.benchmark)):
            reporter.warn(only_for_its_own_data(head))

    def _feeds(self, hearings: Sequence[Hearing]) -> list[Feed]:
        return [CascadeFeed(self._asker, self._rule, iter(hearings), keep=len)]

    def _scores(self, rows: Sequence[Row], hearings: Sequence[Hearing]) -> Iterator[Score]:
        self._recall(hearings)
        prompts, is_seen = self._folding(rows)
        evidence, found = replace(self._asker.evidence(hearings), prompt=prompts), np.empty((3, len(rows)))
        for (_, cascade), own in self._asker.head.fits(evidence, is_seen):
            part = evidence.take(own)
            found[:, own] = *cascade.predict(part), cascade.head.is_sure(part, part.absent)
        for row, hearing, (score, probability, is_sure) in zip(rows, hearings, found.T.tolist(), strict=True):
            yield self._signed(row, score, probability, "ok" if is_sure else failure_in(hearing, "skipped"))

    def _recall(self, hearings: Sequence[Hearing]) -> None:
        """Experts that were not needed count all the same where their calls are stored, as they do in a build."""
        asked = [set(hearing.said) for hearing in hearings]
        take_to_the_end(Recaller(self._archive, Meter(), ()), self._asker.feeds(hearings), lambda _: None)
        for hearing, own in zip(hearings, asked, strict=True):
            for name in hearing.said.keys() - own:
                if any(view.reading.status == "error" for view in hearing.said[name]):
                    del hearing.said[name]


class PlainScorer(Scoring):
    """For a judge or panel with no validated head: the mean of its usual experts' probabilities."""

    def __init__(self, project: Project, benchmark: str | None, judge: str, kind: Kind, reporter: Reporter) -> None:
        names, guidelines = usual_experts(project, benchmark, judge, kind), benchmark and project.guidelines(benchmark)
        bench = Bench(project, benchmark, {name.judge for name in names}, guidelines, Backends(project, reporter))
        for name in names:
            model = bench.backends[name.judge].model
            bench.experts[name] = Expert(name.protocol, project.protocols[name.protocol], model, guidelines)
        super().__init__(project, judge, kind, None, bench, reporter)
        reporter.warn(
            f"Not validated: {judge} has no head that was fitted on labelled {kind}, so this is its plain word, "
            f"by {', '.join(dict.fromkeys(name.protocol for name in names))}."
        )

    def _scores(self, rows: Sequence[Row], hearings: Sequence[Hearing]) -> Iterator[Score]:
        evidence = evidence_of(hearings, tuple(self.bench.experts), self.kind, Pooling())
        chances = np.ma.masked_invalid(evidence.probability).mean(axis=1).filled(np.nan)
        for row, hearing, chance in zip(rows, hearings, chances.tolist(), strict=True):
            yield self._signed(row, 2 * chance - 1, chance, failure_in(hearing))

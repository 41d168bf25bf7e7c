"""Scores new items on every target. It builds nothing, adds nothing to a benchmark, and never waits for the store."""

import threading
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from judgehouse.flows.build.named_heads import askable_experts, is_foreign, thaw
from judgehouse.flows.judge.abilities import Job, check_abilities, reward_models
from judgehouse.flows.judge.backends import Backends
from judgehouse.flows.judge.calls import CacheOnlyCaller, Caller, LenientCaller
from judgehouse.flows.judge.computed_scores import ComputedScores
from judgehouse.flows.judge.context import check_items, needing_context
from judgehouse.flows.judge.early_stopping import CascadeWorkload, HeadExperts
from judgehouse.flows.judge.erased_items import CurrentMarks, SievedLedger
from judgehouse.flows.judge.expert_set import ExpertSet, JudgedItem, evidence_of, usual_experts
from judgehouse.flows.judge.head_choice import refuse
from judgehouse.flows.judge.scheduler import FIRST_ITEMS, Workload, run_workloads
from judgehouse.flows.messages.notes import only_for_its_own_data, plain_mean_on, plain_word
from judgehouse.flows.messages.targets import assumed
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.targets import Target, criterion_targets, kind_targets
from judgehouse.flows.usage import UsageTracker
from judgehouse.heads.cascade import Rule
from judgehouse.heads.crossfit import CrossFitted
from judgehouse.heads.documents import HeadDocument
from judgehouse.heads.evidence import Evidence, ExpertName, Pooling, Predictions
from judgehouse.heads.learners import learner_for
from judgehouse.heads.lending import why_unusable
from judgehouse.heads.statistics import verdicts
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.experts import expert_of
from judgehouse.ingest.forks import in_forked_child
from judgehouse.ingest.ids import fingerprint, prompt_key
from judgehouse.ingest.kinds import KINDS, RESPONSES, Kind
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.readers import ReadOptions
from judgehouse.ingest.records import Item, Status
from judgehouse.ingest.settings.criteria import Criterion, judged
from judgehouse.ingest.store.backlog import case_of
from judgehouse.ingest.store.call_cache import CallCache
from judgehouse.ingest.store.calls import Run
from judgehouse.ingest.store.frame import item_row

Row = dict[str, Any]
"""An item, as a row of the store's `items`."""

_ITEMS_AT_ONCE = 4096
_FAILURES: tuple[Status, ...] = ("error", "too_long", "refused", "cut_off", "unparsed")


@dataclass(frozen=True)
class Score:
    """A judge's word on one item. It is true if an answer is correct or a response passes, and else false."""

    verdict: str | bool | None
    """"a", "b" or "tie" for a pair; True or False for an answer, and for a response whether it passes every criterion
    that is pass or fail. None where there is none."""
    score: float | None
    """Positive favours a, or means correct. A swap negates it. A response has `values` instead."""
    probability: float | None
    status: Status
    """"ok", or what went wrong with experts that could have changed the verdict."""
    cost: float | None = None
    """What the calls that it took cost. Stored ones are free, and without prices it is None."""
    calls: int = 0
    head_id: str | None = None
    """None if no head is validated, so that this is the plain mean of the experts."""
    values: dict[str, float | None] = field(default_factory=dict, hash=False)
    """For each criterion: a number on its scale, or the chance of Yes."""
    passes: dict[str, bool | None] = field(default_factory=dict, hash=False)
    """For each criterion that is pass or fail: whether the answer is the good one, which is No if lower is better."""
    validated: dict[str, bool] = field(default_factory=dict, hash=False)
    """For each criterion: whether a head that was fitted on labels gave the value."""

    def __bool__(self) -> bool:
        """True only if it is correct, or passes. Raises TypeError for a pair or a scale, which have no pass."""
        if isinstance(self.verdict, str):
            raise TypeError('The score of a pair is neither true nor false. Test its verdict: score.verdict == "a".')
        if scales := [name for name in self.values if name not in self.passes]:
            others = ", and score.verdict for the criteria that are pass or fail" if self.passes else ""
            raise TypeError(
                f"A score on a scale is neither true nor false. Compare score.values[{scales[0]!r}] with a "
                f"threshold{others}."
            )
        return self.verdict is True


@dataclass(frozen=True)
class _ScoreForm(ABC):
    """Which fields of a `Score` are filled: the verdict's own, or those for each criterion."""

    judge: str
    kind: Kind

    @abstractmethod
    def score(self, predicted: Mapping[Target, Predictions], at: int, row: Row, status: Status) -> Score: ...

    @abstractmethod
    def columns(self, score: Score) -> dict[str, Any]: ...

    @abstractmethod
    def unvalidated(self, targets: Sequence[str], reason: str, experts: Collection[ExpertName]) -> str:
        """Return the warning that no head scores these targets."""


class _VerdictForm(_ScoreForm):
    def score(self, predicted: Mapping[Target, Predictions], at: int, row: Row, status: Status) -> Score:
        """Turn a pair's or an answer's score from the text frame to the item's own."""
        (predictions,) = predicted.values()
        score, probability = float(predictions.value[at]), float(predictions.probability[at])
        if np.isnan(score):
            return Score(None, None, None, status)
        if row["flipped"]:
            score, probability = 0.0 - score, 1 - probability
        return Score(self.kind.labels.get(int(verdicts(np.array(score)))), score, probability, status)

    def columns(self, score: Score) -> dict[str, Any]:
        return {name: getattr(score, name) for name in ("verdict", "score", "probability", "head_id")}

    def unvalidated(self, targets: Sequence[str], reason: str, experts: Collection[ExpertName]) -> str:
        return plain_word(self.judge, str(self.kind), (name.protocol for name in experts))


class _GradeForm(_ScoreForm):
    def score(self, predicted: Mapping[Target, Predictions], at: int, row: Row, status: Status) -> Score:
        values, passes = dict[str, float | None](), dict[str, bool | None]()
        for target, predictions in predicted.items():
            is_known = not np.isnan(predictions.value[at])
            values[target.name] = float(target.value(predictions.value[at])) if is_known else None
            if not target.scale:
                is_decided = is_known and not np.isnan(predictions.decision[at])
                passes[target.name] = bool(target.goodness(predictions.decision[at]) == 1) if is_decided else None
        return Score(_passes_all(passes), None, None, status, values=values, passes=passes)

    def columns(self, score: Score) -> dict[str, Any]:
        passes = {f"{name}_passes": passed for name, passed in score.passes.items()}
        return {**score.values, **passes, "status": score.status, "head_id": score.head_id}

    def unvalidated(self, targets: Sequence[str], reason: str, experts: Collection[ExpertName]) -> str:
        return plain_mean_on(targets, reason, self.judge)


class Scorer:
    """Scores each target with a frozen head where that can, and else by the plain mean. Threads may share one.

    Raises InputError if a head that stops early cannot be used, as it cannot do without any expert that it needs.
    """

    def __init__(
        self,
        project: ProjectDir,
        benchmark: str | None,
        judge: str,
        kind: Kind,
        criteria: dict[str, Criterion],
        head: HeadDocument | None,
        rule: Rule,
        reporter: Reporter,
    ) -> None:
        self.judge, self.kind, self.criteria = judge, kind, criteria
        self._project, self._benchmark, self._rule, self._reporter = project, benchmark, rule, reporter
        self._targets, self._document = kind_targets(kind) + criterion_targets(judged(criteria)), head
        self._computed = ComputedScores(criteria, project.root)
        self._form = (_GradeForm if criteria else _VerdictForm)(judge, kind)
        self.expert_set: ExpertSet
        if head and head.can_stop_early and all(map(head.fitted_for, self._targets)):
            self.expert_set = HeadExperts(project, benchmark, judged(criteria), head, Backends(project, reporter))
            self._heads, self._needed = self.expert_set.heads, len(head.needed)
        else:
            self.expert_set, self._heads = self._all_experts()
            self._needed = len(self.expert_set.experts)
        self.head_id = head.head_id if head and self._heads else None
        self._seen = frozenset(head.seen if head else ())
        self._warn_of_flaws()
        self._cache, self._marks = CallCache(project, Run("score", project.settings)), CurrentMarks(project.store)
        self._is_priced = all(backend.settings.tariff for backend in self.expert_set.backends.values())
        self._free_all_items()
        in_forked_child(self._free_all_items)

    @property
    def stops_early(self) -> bool:
        return isinstance(self.expert_set, HeadExperts)

    def score_many(
        self, items: Sequence[Item], tracker: UsageTracker, retry: Collection[str] = ("error",)
    ) -> list[Score]:
        """An item with a failed response is put to no judge, and gets the status `error`."""
        self.check_kind(items)
        computed = self._computed.predict(items)
        marks, groups, scores = self._marks(), defaultdict[bool, list[int]](list), dict[int, Score]()
        for place, item in enumerate(items):
            if not any(response.failure for response in item.responses):
                groups[marks.cover_scored(item)].append(place)
        for is_erased, places in groups.items():
            if is_erased:
                self._reporter.warn(f"Items whose calls are not kept, as their texts were erased: {len(places):,}.")
            scores |= zip(places, self._judged([items[place] for place in places], tracker, retry), strict=True)
        for place, score in scores.items() if computed else ():
            scores[place] = _joined(score, self._form.score(computed, place, {}, "ok"), list(self.criteria))
        return [scores[place] if place in scores else self.no_score("error") for place in range(len(items))]

    def no_score(self, status: Status) -> Score:
        """For a row that is put to no judge."""
        passes = dict.fromkeys(name for name, criterion in self.criteria.items() if not criterion.scale)
        by_criterion = dict.fromkeys(self.criteria), passes, dict.fromkeys(self.criteria, False)
        return Score(None, None, None, status, 0.0 if self._is_priced else None, 0, self.head_id, *by_criterion)

    def check_kind(self, items: Sequence[Item]) -> None:
        if strange := next((item for item in items if item.kind != self.kind), None):
            raise InputError(f"{strange.origin.file} holds {strange.kind}, and this head judges {self.kind}.")

    def check_context(self, items: Sequence[Item], reading: ReadOptions, reporter: Reporter) -> None:
        """Raise InputError if a criterion needs a context that the items lack."""
        maps = self._project.settings.benchmark(self._benchmark or "").map, reading.map
        if needing := needing_context(self.criteria, *maps):
            self.check_kind(items)
            check_items(items, needing, reporter)

    def columns(self, score: Score) -> dict[str, Any]:
        """Return what a table shows of a score."""
        return self._form.columns(score)

    def close(self) -> None:
        self.expert_set.close()
        self._cache.close()

    def _all_experts(self) -> tuple[ExpertSet, dict[Target, CrossFitted[Any]]]:
        """Return whom every item is put to, and the head of each target that has one. Others get the usual experts."""
        project, benchmark, head = self._project, self._benchmark, self._document
        guidelines = project.guidelines(benchmark) if benchmark else head.guidelines if head else None
        members = project.settings.members([self.judge]) | {expert.judge for expert in (head.needed if head else ())}
        members = members if self._targets else set()
        expert_set = ExpertSet(project, benchmark, members, guidelines, Backends(project, self._reporter))
        protocols = {name: project.protocols_for(project.form_of(name), self.criteria) for name in expert_set.backends}
        models = {name: backend.model for name, backend in expert_set.backends.items()}
        askable, problems = askable_experts(project, head, self.criteria, guidelines, models) if head else ({}, {})
        heads, doubts = {}, defaultdict[str, list[str]](list)
        for target in self._targets:
            fitted = head.fitted_for(target) if head else None
            if not head or (fitted and not fitted.validated):
                doubt = "no head has been fitted on enough labels"
            elif not (doubt := why_unusable(head, target, problems)) and fitted:
                heads[target] = thaw(head, target)
                expert_set.experts |= {name: askable[name] for name in fitted.needs}
                continue
            doubts[doubt].append(target.name)
            asked_alone = {name: criterion for name, criterion in self.criteria.items() if name == target.criterion}
            check_abilities(project, benchmark, self.judge, Job(self.kind, asked_alone, True, False, is_measured=True))
            usual = usual_experts(project, benchmark, self.judge, self.kind)
            asked = [ExpertName(member, target.protocol(protocol)) for member, protocol in usual]
            if not (asked := [name for name in asked if name.protocol in protocols[name.judge]]):
                raise InputError(
                    f"None of the protocols of {self.judge} can be put to {target.name}. Add 'rate' to them."
                )
            for member, protocol in asked:
                expert = expert_of(protocol, protocols[member][protocol], models[member], guidelines)
                expert_set.experts[ExpertName(member, protocol)] = expert
        for doubt, names in doubts.items():
            self._reporter.warn(self._form.unvalidated(names, doubt, expert_set.experts))
        return expert_set, heads

    def _warn_of_flaws(self) -> None:
        """An item that names no system counts as one of the head's own benchmark, and so gets no stand-in."""
        benchmark, document = self._benchmark, self._document
        if not document or (benchmark and self._project.settings.benchmark(benchmark).trust_head):
            return
        for head in self._heads.values():
            if head.flaw and (not head.stand_in or benchmark == document.benchmark):
                self._reporter.warn(only_for_its_own_data(head, document.benchmark).text)

    def _judged(self, items: Sequence[Item], tracker: UsageTracker, retry: Collection[str]) -> list[Score]:
        if not self._targets:
            return [Score(None, None, None, "ok", 0.0) for _ in items]
        # For a few items, a judge that stops working gives them the status `error`.
        new_caller = LenientCaller if len(items) < FIRST_ITEMS else Caller
        scores, tracker.bills, ledger = list[Score](), {}, SievedLedger(self._cache, self._marks, items)
        guidelines = self.expert_set.guidelines
        with self._reporter.progress(self.judge, len(items) * self._needed) as advance:
            while rows := [defaultdict(lambda: None, item_row(item)) for item in items[len(scores) :][:_ITEMS_AT_ONCE]]:
                asked = [_unjudged(row, guidelines) for row in rows]
                with self._alone_with({row["content_id"] for row in rows}):
                    run_workloads(new_caller(ledger, tracker, retry), self._workloads(asked), advance)
                if self.stops_early:
                    self._recall(asked)
                for row, score in zip(rows, self._scores(rows, asked), strict=True):
                    bills = tracker.bills.pop(row["content_id"], [])
                    cost = sum(bills, 0.0) if self._is_priced else None
                    scores.append(replace(score, cost=cost, calls=len(bills), head_id=self.head_id))
        return scores

    def _workloads(self, items: Sequence[JudgedItem]) -> list[Workload[JudgedItem]]:
        if isinstance(self.expert_set, HeadExperts):
            return [CascadeWorkload(self.expert_set, self._rule, iter(items), keep=len)]
        return self.expert_set.workloads(items)

    def _recall(self, items: Sequence[JudgedItem]) -> None:
        """Experts that were not needed count all the same where their calls are stored, as they do in a build."""
        before = [set(item.judgments) for item in items]
        caller = CacheOnlyCaller(self._cache, UsageTracker(), ())
        run_workloads(caller, self.expert_set.workloads(items), lambda _: None)
        for item, asked in zip(items, before, strict=True):
            for name in item.judgments.keys() - asked:
                if any(view.reading.status == "error" for view in item.judgments[name]):
                    del item.judgments[name]

    def _scores(self, rows: Sequence[Row], items: Sequence[JudgedItem]) -> Iterator[Score]:
        """Their costs and their head are filled in afterwards."""
        evidence = self._evidence(items)
        is_seen = np.array([fingerprint(row["content_id"]) in self._seen for row in rows])
        predicted = {
            target: self._heads[target].predict(evidence, is_seen)
            if target in self._heads
            else self._plain_mean(evidence, target)
            for target in self._targets
        }
        fitted = {target.name for target in self._heads}
        for at, (row, item) in enumerate(zip(rows, items, strict=True)):
            status = _failure_in(item) or "ok"
            if self.stops_early:
                is_covered = all(predictions.covered[at] for predictions in predicted.values())
                status = "ok" if is_covered else _failure_in(item) or "skipped"
            score = self._form.score(predicted, at, row, status)
            yield replace(score, validated={name: name in fitted for name in score.values})

    def _plain_mean(self, evidence: Evidence, target: Target) -> Predictions:
        """A reward model's scores put responses in order, but with no fitted cut none of them passes or fails."""
        predictions = learner_for(target).plain_mean(evidence.aligned(tuple(self.expert_set.experts)), target)
        if reward_models(self._project, self.expert_set.backends):
            return predictions._replace(decision=np.full(len(evidence), np.nan))
        return predictions

    def _evidence(self, items: Sequence[JudgedItem]) -> Evidence:
        project, head = self._project, self._document
        experts = dict.fromkeys([*(expert.name for expert in (head.experts if head else ())), *self.expert_set.experts])
        pooling = head.pooling if head else Pooling(self.judge in project.settings.panels)
        return replace(
            evidence_of(items, tuple(experts), self.kind, pooling),
            is_foreign=np.array([not head or is_foreign(project, head, self._benchmark, i.systems) for i in items]),
        )

    def _free_all_items(self) -> None:
        self._busy, self._turns = set[str](), threading.Condition()

    @contextmanager
    def _alone_with(self, texts: set[str]) -> Iterator[None]:
        """Two threads with one item would both pay for it. A local model serves one thread at a time."""
        wanted = {"the local models"} if self.expert_set.local else texts
        with self._turns:
            self._turns.wait_for(lambda: self._busy.isdisjoint(wanted))
            self._busy |= wanted
        try:
            yield
        finally:
            with self._turns:
                self._busy -= wanted
                self._turns.notify_all()


def open_scorer(
    project: ProjectDir,
    benchmark: str | None,
    judge: str | None,
    head: HeadDocument | None,
    rule: Rule,
    reporter: Reporter,
    criteria: dict[str, Criterion] | None = None,
) -> Scorer:
    """Criteria can be scored with no head. For pairs and answers, that raises InputError.

    `criteria` stand in for the benchmark's, where flags have given them directions. Last come the head's.
    """
    kind = KINDS[head.kind] if head else RESPONSES
    if kind.targets:
        criteria = {}
    elif not criteria:
        learned = {name: Criterion(**stored.definition) for name, stored in (head.criteria if head else {}).items()}
        criteria = (project.criteria(benchmark) if benchmark else {}) or learned
        for name, criterion in criteria.items():
            for note in assumed(name, criterion.question, criterion.better):
                reporter.warn(note)
    if not (head or criteria):
        refuse(str(judge), str(benchmark))
    if rule != Rule() and not (head and head.final):
        reporter.warn("`budget` and `max_loss` do not apply to criteria, or to a jury that learns.")
    return Scorer(project, benchmark, head.judge if head else str(judge), kind, criteria, head, rule, reporter)


def _unjudged(row: Row, guidelines: str | None) -> JudgedItem:
    systems = row["system_a"], row["system_b"]
    return JudgedItem(case_of(row, guidelines), row["category"], systems, prompt_key(row["prompt_id"]))


def _passes_all(passes: Mapping[str, bool | None]) -> bool | None:
    return False if False in passes.values() else (bool(passes) and all(passes.values())) or None


def _joined(by_judge: Score, by_code: Score, criteria: Sequence[str]) -> Score:
    values, passes = by_judge.values | by_code.values, by_judge.passes | by_code.passes
    return replace(
        by_judge,
        verdict=_passes_all(passes),
        status="error" if None in by_code.values.values() else by_judge.status,
        values={name: values[name] for name in criteria},
        passes={name: passes[name] for name in criteria if name in passes},
        validated=dict.fromkeys(criteria, False) | by_judge.validated,
    )


def _failure_in(item: JudgedItem) -> Status | None:
    statuses = {judgment.reading.status for views in item.judgments.values() for judgment in views}
    return next(filter(statuses.__contains__, _FAILURES), None)

"""What all scorers share. They build nothing, add nothing to a benchmark, and never wait for the store."""

import threading
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from judgehouse.flows.judge.calls import Caller, LenientCaller
from judgehouse.flows.judge.erased_items import CurrentMarks, SievedLedger
from judgehouse.flows.judge.expert_set import ExpertSet, JudgedItem
from judgehouse.flows.judge.scheduler import FIRST_ITEMS, Workload, run_workloads
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.usage import UsageTracker
from judgehouse.heads.documents import HeadDocument
from judgehouse.heads.evidence import Integers, Mask
from judgehouse.heads.statistics import verdicts
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.forks import in_forked_child
from judgehouse.ingest.kinds import Kind
from judgehouse.ingest.project import Project
from judgehouse.ingest.readers import ReadOptions
from judgehouse.ingest.records import Item, Status
from judgehouse.ingest.settings.criteria import Criterion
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


class Scoring(ABC):
    """Threads may share one."""

    def __init__(
        self,
        project: Project,
        judge: str,
        kind: Kind,
        head: HeadDocument | None,
        expert_set: ExpertSet,
        reporter: Reporter,
    ) -> None:
        self.judge, self.kind, self.head_id, self.expert_set = judge, kind, head.head_id if head else None, expert_set
        self.criteria: dict[str, Criterion] = {}
        self._archive, self._reporter = CallCache(project, Run("score", project.settings)), reporter
        self._seen, self._needed = frozenset(head.seen if head else ()), len(expert_set.experts)
        self._free_all_items()
        in_forked_child(self._free_all_items)
        self._marks = CurrentMarks(project.store)
        self._is_priced = all(backend.settings.tariff for backend in expert_set.backends.values())

    def score_many(
        self, items: Sequence[Item], tracker: UsageTracker, retry: Collection[str] = ("error",)
    ) -> list[Score]:
        """An item with a failed response is put to no judge, and gets the status `error`."""
        self.check_kind(items)
        marks, places, scores = self._marks(), defaultdict[bool, list[int]](list), dict[int, Score]()
        for place, item in enumerate(items):
            if not any(response.failure for response in item.responses):
                places[marks.cover_scored(item)].append(place)
        for is_erased, own in places.items():
            if is_erased:
                self._reporter.warn(f"Items whose calls are not kept, as their texts were erased: {len(own):,}.")
            scores |= zip(own, self._judged([items[place] for place in own], tracker, retry), strict=True)
        return [scores[place] if place in scores else self.no_score("error") for place in range(len(items))]

    def no_score(self, status: Status) -> Score:
        """For a row that is put to no judge."""
        passes = dict.fromkeys(name for name, own in self.criteria.items() if not own.scale)
        by_criterion = dict.fromkeys(self.criteria), passes, dict.fromkeys(self.criteria, False)
        return Score(None, None, None, status, 0.0 if self._is_priced else None, 0, self.head_id, *by_criterion)

    def _judged(self, items: Sequence[Item], tracker: UsageTracker, retry: Collection[str]) -> list[Score]:
        # For a few items, a judge that stops working gives them the status `error`.
        new_caller = LenientCaller if len(items) < FIRST_ITEMS else Caller
        scores, tracker.bills, ledger = list[Score](), {}, SievedLedger(self._archive, self._marks, items)
        with self._reporter.progress(self.judge, len(items) * self._needed) as advance:
            while rows := [defaultdict(lambda: None, item_row(item)) for item in items[len(scores) :][:_ITEMS_AT_ONCE]]:
                judged_items = [
                    JudgedItem(
                        case_of(row, self.expert_set.guidelines), row["category"], (row["system_a"], row["system_b"])
                    )
                    for row in rows
                ]
                with self._alone_with({row["content_id"] for row in rows}):
                    run_workloads(new_caller(ledger, tracker, retry), self._workloads(judged_items), advance)
                for row, score in zip(rows, self._scores(rows, judged_items), strict=True):
                    bills = tracker.bills.pop(row["content_id"], [])
                    cost = sum(bills, 0.0) if self._is_priced else None
                    scores.append(replace(score, cost=cost, calls=len(bills), head_id=self.head_id))
        return scores

    def check_kind(self, items: Sequence[Item]) -> None:
        if strange := next((item for item in items if item.kind != self.kind), None):
            raise InputError(f"{strange.origin.file} holds {strange.kind}, and this head judges {self.kind}.")

    def check_context(self, items: Sequence[Item], reading: ReadOptions, reporter: Reporter) -> None:  # noqa: B027
        """Raise InputError if a criterion needs a context that the items lack."""

    def columns(self, score: Score) -> dict[str, Any]:
        """Return what a table shows of a score."""
        return {name: getattr(score, name) for name in ("verdict", "score", "probability", "head_id")}

    def close(self) -> None:
        self.expert_set.close()
        self._archive.close()

    def _workloads(self, judged_items: Sequence[JudgedItem]) -> list[Workload]:
        return self.expert_set.workloads(judged_items)

    @abstractmethod
    def _scores(self, rows: Sequence[Row], judged_items: Sequence[JudgedItem]) -> Iterable[Score]:
        """Their costs and their head are filled in afterwards."""

    def _folding(self, rows: Sequence[Row]) -> tuple[Integers, Mask]:
        """Return the prompts' hashes, and the items that the head was fitted on: a fit that never saw one scores it."""
        prompts = np.array([int(row["prompt_id"][7:22], 16) for row in rows])
        return prompts, np.array([int(row["content_id"][-10:], 16) in self._seen for row in rows])

    def _signed(self, row: Row, score: float, probability: float, status: Status) -> Score:
        """From the text frame to the item's own."""
        if np.isnan(score):
            return Score(None, None, None, status)
        if row["flipped"]:
            score, probability = 0.0 - score, 1 - probability
        return Score(self.kind.labels.get(int(verdicts(np.array(score)))), score, probability, status)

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


def failure_in(judged_item: JudgedItem, otherwise: Status = "ok") -> Status:
    statuses = {judgment.reading.status for views in judged_item.judgments.values() for judgment in views}
    return next(filter(statuses.__contains__, _FAILURES), otherwise)

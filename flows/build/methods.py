"""Scores a condition's items on one target: by its frozen head, and by the heads that a project defines."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from judgehouse.flows.build.conditions import Condition
from judgehouse.flows.build.used_heads import UsedHead, unfitted
from judgehouse.heads.base import cross_fit
from judgehouse.heads.cascade import Rule, replay
from judgehouse.heads.crossfit import is_enough
from judgehouse.heads.evidence import ExpertName, Predictions
from judgehouse.heads.learners import learner_for
from judgehouse.heads.learners.selection import signed
from judgehouse.heads.targets import Target
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.database import Row
from judgehouse.ingest.user_code.functions import run_file

_OUR_NAMES = {"baer", "baer_stopped", "with_routing", "without_inversion", "oracle", "vote", "mean", "best_protocol"}
_OUR_NAMES |= {"stack", "route", "reference", "pointwise", "claims", "orbit"}
"""This list must not grow. A project's head that has the name of a later method is published in that one's place."""


class Scored(NamedTuple):
    """One method's predictions for a condition's items."""

    kind: str
    name: str
    predictions: Predictions
    needs: tuple[ExpertName, ...] = ()
    head_id: str | None = None
    is_one_order: bool = False
    """It pays for only one of an expert's calls."""

    def need_rows(self) -> list[Row]:
        method = {"kind": self.kind, "method": self.name, "is_one_order": self.is_one_order}
        return [method | {"member": member, "protocol": protocol} for member, protocol in self.needs]


def head_methods(condition: Condition, target: Target, used: UsedHead | None, rule: Rule) -> Iterator[Scored]:
    """Yield `baer`, and the methods that were fitted beside it. With no fit, `baer` is the fallback."""
    if not used or not (fit := used.effective(target).final):
        yield _fallback(condition, target)
        return
    head, evidence, head_id = used.heads[target], used.evidence, used.document.head_id
    methods = fit.methods(evidence, target)
    predicted = head.predict_many(
        evidence, used.is_seen, list(methods), condition.evidence.aligned(head.experts).absent
    )
    for name, (kind, needs) in methods.items():
        yield Scored(kind, name, predicted[name], evidence.names(needs), head_id)
    if fit.cascade and (evidence.skipped & methods["baer"].needs).any():
        # Labels can only correct a win rate if labelled and unlabelled items are scored by the same rule.
        replayed, _ = replay(head, evidence, used.is_seen, rule)
        yield Scored("head", "baer_stopped", signed(*replayed, predicted["baer"].covered), head_id=head_id)


def without_uncut(condition: Condition, methods: Iterable[Scored]) -> list[Scored]:
    """Where a reward model has a say, only a fit tells a pass from a fail. The other methods cover no item."""
    if not condition.reward_models:
        return list(methods)
    none = np.zeros(len(condition.keys), dtype=bool)
    return [
        m if m.head_id or m.kind == "baseline" else m._replace(predictions=m.predictions._replace(covered=none))
        for m in methods
    ]


def _fallback(condition: Condition, target: Target) -> Scored:
    evidence = condition.evidence
    head = unfitted(target, evidence)
    pool, predictions = head.needs(evidence), head.predict(evidence, condition.is_labelled)
    if condition.unheard:
        covered = head.predict(condition.with_absent_members(pool), condition.is_labelled).covered
        predictions = predictions._replace(covered=covered)
    return Scored("head", "baer", predictions, evidence.names(pool))


class OwnHeads:
    """The heads that a project defines in its own files. They are scored beside ours, and never chosen."""

    def __init__(self, project: ProjectDir) -> None:
        self.problems: list[str] = []
        self._makers: dict[str, Callable[[], Any]] = {}
        for name, entry in project.settings.heads.items():
            try:
                if name in _OUR_NAMES:
                    raise ValueError("a built-in method has this name")
                self._makers[name] = partial(_load_class(project, entry.file, entry.class_name), **entry.args)
            # It is the user's code, which may raise anything.
            except Exception as error:
                self.problems.append(f"[heads.{name}], {entry.file}: {type(error).__name__}: {error}.")

    @property
    def names(self) -> Collection[str]:
        return self._makers.keys()

    def methods(self, condition: Condition, target: Target) -> Iterator[Scored]:
        evidence, labels = condition.evidence, condition.labels[target]
        trains = learner_for(target).reads(evidence, labels)
        if not is_enough(labels[trains], evidence.prompt[trains], target.is_pairwise):
            return
        for name, make in self._makers.items():
            try:
                if getattr(make(), "applies", lambda _: True)(evidence):
                    yield Scored("head", name, signed(*cross_fit(make, evidence, labels, trains)), evidence.experts)
            except Exception as error:
                where = f"[heads.{name}], for {condition.judge} on {condition.benchmark}"
                self.problems.append(f"{where}: {type(error).__name__}: {error}.")


def _load_class(project: ProjectDir, file: str, name: str) -> Any:
    return getattr(run_file(f"judgehouse_head_{name}", project.root / file), name)

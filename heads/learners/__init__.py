"""The learners, and the way from labelled items to a frozen head and back."""

from collections.abc import Mapping
from typing import Any

from judgehouse.heads.crossfit import CrossFitted, HeadOrigin, Learner, Map, Training
from judgehouse.heads.documents import HeadDocument
from judgehouse.heads.evidence import Pooling
from judgehouse.heads.learners.jury import JuryLearner
from judgehouse.heads.learners.regression import RegressionLearner
from judgehouse.heads.learners.selection import SelectionLearner
from judgehouse.heads.targets import Target


def learner_for(target: Target, pooling: Pooling | None = None) -> Learner[Any]:
    """A benchmark's targets all have the same one."""
    usual = SelectionLearner() if target.is_signed else RegressionLearner()
    return JuryLearner(usual, pooling.is_like) if pooling and pooling.learns else usual


def freeze(head_id: str, trainings: Mapping[Target, Training], origin: HeadOrigin, each: Map = map) -> HeadDocument:
    """Fit every target of a condition. The trainings have the same items. The head has no notes yet."""
    heads = [
        (CrossFitted.fit(learner_for(target, training.evidence.pooling), target, training, each), training)
        for target, training in trainings.items()
    ]
    (first, training), *_ = heads
    learned, evidence = first.learner.store(heads), training.evidence
    experts = zip(evidence.experts, origin.versions, learned.pop("experts"), strict=True)
    return HeadDocument(
        head_id=head_id,
        benchmark=origin.benchmark,
        judge=origin.judge,
        guidelines=origin.guidelines,
        kind=evidence.kind,
        chosen=", ".join(sorted({head.chosen for head, _ in heads})),
        validated=any(head.final for head, _ in heads),
        labels=len(evidence),
        notes=[],
        experts=[name._asdict() | versions | figures for name, versions, figures in experts],
        pooling=evidence.pooling,
        seen=origin.seen.tolist(),
        systems=origin.systems,
        **learned,
    )


def thaw(document: HeadDocument, target: Target) -> CrossFitted[Any]:
    """Return one target's fits. Raises LookupError for a method or an array that this version does not know."""
    learner, experts = learner_for(target, document.pooling), tuple(expert.name for expert in document.experts)
    return learner.restore(CrossFitted(learner, target, experts, document.pooling), document)

"""Gives a condition its frozen head: one that the settings name, one in the store, or a new fit."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any, Literal, NamedTuple

import numpy as np

from judgehouse.flows.build.conditions import Condition
from judgehouse.flows.build.cores import Cores
from judgehouse.flows.build.named_heads import is_foreign, read_document, thaw
from judgehouse.flows.messages.notes import reasons_for
from judgehouse.heads.crossfit import FEWEST_LABELS, CrossFitted, HeadOrigin, Map, Training
from judgehouse.heads.documents import HeadDocument
from judgehouse.heads.evidence import Evidence, Mask
from judgehouse.heads.learners import freeze, learner_for
from judgehouse.heads.lending import what_changed, why_unusable
from judgehouse.heads.targets import Target
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.heads import HeadBook

_VERSIONS = ("expert_id", "protocol_version", "model_id")


class UsedHead(NamedTuple):
    """A frozen head, as it applies to one condition."""

    document: HeadDocument
    source: Literal["fitted", "pinned", "borrowed"]
    heads: dict[Target, CrossFitted[Any]]
    """It has no fit for a target that it cannot score, where the fallback serves."""
    evidence: Evidence
    """The condition's evidence, as this head may read it."""
    is_seen: Mask
    """The rows that it may have been fitted on, which its fold fits score."""
    unusable: dict[Target, str]
    """The targets that it was named for and cannot score, each with the reason."""

    def stood_in(self, target: Target) -> int:
        """Return how many items a stand-in scores."""
        return int(self.heads[target].is_stood_in(self.evidence, self.is_seen).sum())

    def effective(self, target: Target) -> CrossFitted[Any]:
        """Return the head with its stand-in as the final fit, if that scores all that the head has not seen."""
        head = self.heads[target]
        return replace(head, final=head.stand_in) if self.stood_in(target) and self.evidence.is_foreign.all() else head

    @property
    def chosen(self) -> str:
        """What `baer` is here."""
        return ", ".join(sorted({self.effective(target).chosen for target in self.heads}))


class UnfitHead(Exception):
    """A named head can score none of a condition's targets."""


def own_head(
    book: HeadBook,
    project: ProjectDir,
    condition: Condition,
    cores: Cores,
    notes: Callable[[HeadDocument, Training], list[str]],
) -> UsedHead:
    """The id is a hash of all that the fit reads, so a build with no new development data fits nothing."""
    first, *_ = targets = condition.targets
    learner = learner_for(first, condition.evidence.pooling)
    rows = np.any([learner.reads(condition.evidence, condition.labels[target]) for target in targets], axis=0)
    trainings = {target: condition.training(target, rows) for target in targets}
    origin = _origin(project, condition, rows)
    head_id = content_id("head", *learner.identity(trainings, origin))
    if stored := book.find(head_id):
        document = read_document(stored, head_id)
        # It keeps its notes in the words of the release that fitted it, and is shown in today's.
        document.notes = notes(document, trainings[first])
    else:
        each: Map = map
        if learner.is_slow:
            cores.expect(len(condition.experts))
            each = cores
        document = freeze(head_id, trainings, origin, each)
        document.notes = notes(document, trainings[first])
        book.add(head_id, document.to_json())
    heads = {target: thaw(document, target) for target in targets}
    evidence = _with_foreign(project, document, heads, condition, condition.evidence)
    return UsedHead(document, "fitted", heads, evidence, condition.is_labelled, {})


def named_head(book: HeadBook, project: ProjectDir, document: HeadDocument, condition: Condition) -> UsedHead:
    evidence = condition.evidence
    if document.kind != evidence.kind:
        raise UnfitHead(f"it judges {document.kind}, and these are {evidence.kind}")
    current = dict(zip(evidence.experts, condition.experts, strict=True))
    problems = {
        fitted.name: what_changed(fitted, *(versions[name] for name in _VERSIONS))
        if (versions := current.get(fitted.name))
        else f"{'/'.join(fitted.name)} has judged nothing here"
        for fitted in document.experts
    }
    unusable = {target: why for target in condition.targets if (why := why_unusable(document, target, problems))}
    if len(unusable) == len(condition.targets):
        raise UnfitHead(reasons_for(unusable))
    heads = {t: unfitted(t, evidence) if t in unusable else thaw(document, t) for t in condition.targets}
    book.add(document.head_id, document.to_json())

    # What a run has not reached yet is as unknown to the head as what it skipped.
    known = replace(evidence, skipped=evidence.skipped | condition.is_unasked, pooling=document.pooling)
    known = known.aligned([expert for expert, why in problems.items() if not why]).aligned(list(problems))
    known = replace(known, skipped=known.skipped | [bool(why) for why in problems.values()])
    is_seen = np.isin(condition.fingerprints, document.seen)
    if document.final:
        # An unlabelled item was put only to the experts of the final fit. A test item may have moved there since.
        is_seen &= condition.is_labelled | ~condition.is_development
    source: Literal["pinned", "borrowed"] = "pinned" if document.benchmark == condition.benchmark else "borrowed"
    known = _with_foreign(project, document, heads, condition, known)
    return UsedHead(document, source, heads, known, is_seen, unusable)


def unfitted(target: Target, evidence: Evidence) -> CrossFitted[Any]:
    return CrossFitted(learner_for(target, evidence.pooling), target, evidence.experts, evidence.pooling)


def _origin(project: ProjectDir, condition: Condition, rows: Mask) -> HeadOrigin:
    judges = (project.settings.judges.get(expert.judge) for expert in condition.evidence.experts)
    counts = Counter(filter(None, condition.systems[rows].ravel()))
    return HeadOrigin(
        condition.benchmark,
        condition.judge,
        project.guidelines(condition.benchmark),
        versions=[{name: expert[name] for name in _VERSIONS} for expert in condition.experts],
        # A call keeps the list price of its day, so today's is not among what a fit reads.
        prices=[j.price and j.price.model_dump(mode="json", exclude_none=True) for j in judges if j and j.tariff],
        seen=condition.fingerprints[condition.is_labelled],
        systems=sorted(system for system, count in counts.items() if count >= FEWEST_LABELS),
    )


def _with_foreign(
    project: ProjectDir,
    document: HeadDocument,
    heads: Mapping[Target, CrossFitted[Any]],
    condition: Condition,
    evidence: Evidence,
) -> Evidence:
    """Only a stand-in reads this, so a head without one is spared the walk over all items."""
    if not any(head.stand_in for head in heads.values()):
        return evidence
    is_by = cache(partial(is_foreign, project, document, condition.benchmark))
    return replace(evidence, is_foreign=np.array([is_by(tuple(systems)) for systems in condition.systems], dtype=bool))

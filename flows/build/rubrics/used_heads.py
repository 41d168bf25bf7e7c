"""Gives a rubric condition its frozen head: one that the settings name, one in the store, or a new fit."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Literal, NamedTuple

import numpy as np

from judgehouse.flows.build.conditions import Condition
from judgehouse.flows.build.named_heads import is_foreign, read_document, what_changed
from judgehouse.flows.build.rubrics.lending import why_unusable
from judgehouse.flows.build.used_heads import VERSIONS, UnfitHead
from judgehouse.flows.messages.notes import criterion_notes
from judgehouse.heads.documents import FittedExpert, HeadDocument
from judgehouse.heads.evidence import Evidence, Floats, Mask
from judgehouse.heads.frozen import FEWEST_LABELS
from judgehouse.heads.rubrics.fitting import PROCEDURE, Training, freeze
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.project import Project
from judgehouse.ingest.store.heads import HeadBook


class RubricHead(NamedTuple):
    document: HeadDocument
    source: Literal["fitted", "pinned", "borrowed"]
    evidence: Evidence
    """The condition's evidence, as this head may read it."""
    is_seen: Mask
    """The rows that it may have been fitted on, which its fold fits score."""
    unusable: dict[str, str]
    """The criteria that it was named for and cannot score, each with the reason."""

    def scores(self, criterion: str) -> bool:
        return criterion not in self.unusable and self.document.criteria[criterion].validated

    def is_stood_in(self, criterion: str) -> Mask:
        """The rows that `rescaled` scores in the place of `ridge`."""
        has_flaw = self.scores(criterion) and bool(self.document.criteria[criterion].flaw)
        return self.evidence.is_foreign & ~self.is_seen & has_flaw

    def chosen(self, criterion: str) -> str:
        if self.is_stood_in(criterion).any() and self.evidence.is_foreign.all():
            return "rescaled"
        return self.document.criteria[criterion].chosen if self.scores(criterion) else "mean"


def own_head(book: HeadBook, project: Project, condition: Condition, labels: Mapping[str, Floats]) -> RubricHead:
    """`labels` are the development ones. The id is a hash of all that the fit reads."""
    rows = np.asarray(~np.isnan(list(labels.values())).all(axis=0))
    evidence, is_typical = condition.evidence.take(rows), ~condition.is_picked[rows]
    written_by = [system or "" for system in condition.systems[rows, 0]]
    definitions = {name: c.model_dump(mode="json") for name, c in project.criteria(condition.benchmark).items()}
    versions = [{name: expert[name] for name in VERSIONS} for expert in condition.experts]
    arrays = evidence.probability, evidence.length, evidence.prompt, is_typical, condition.fingerprints[rows]
    digest = hashlib.sha256()
    for array in (*arrays, *(labels[name][rows] for name in sorted(labels))):
        digest.update(array.astype("float32" if array.dtype.kind == "f" else "int64").tobytes())
    names = condition.benchmark, condition.judge, evidence.kind, evidence.experts, evidence.pooling.identity
    guidelines = project.guidelines(condition.benchmark)
    head_id = content_id("head", PROCEDURE, names, versions, definitions, guidelines, written_by, digest.hexdigest())

    if stored := book.find(head_id):
        document = read_document(stored, head_id)
    else:
        numbers = np.unique(written_by, return_inverse=True)[1]
        criteria = {
            name: freeze(name, definition, Training(evidence, labels[name][rows], is_typical, numbers))
            for name, definition in definitions.items()
        }
        needed = {index for head in criteria.values() for index in head.needs}
        unmeasured = {"accuracy": None, "weight": None, "routed": None, "inverted": False}
        document = HeadDocument(
            head_id=head_id,
            benchmark=condition.benchmark,
            judge=condition.judge,
            guidelines=guidelines,
            kind=evidence.kind,
            chosen=", ".join(sorted({head.chosen for head in criteria.values()})),
            validated=any(head.validated for head in criteria.values()),
            labels=len(evidence),
            notes=[note.text for note in criterion_notes(criteria)],
            experts=[
                FittedExpert.model_validate(expert._asdict() | version | unmeasured | {"needed": index in needed})
                for index, (expert, version) in enumerate(zip(evidence.experts, versions, strict=True))
            ],
            gates=(),
            pooling=evidence.pooling,
            final=None,
            folds=[],
            seen=condition.fingerprints[rows].tolist(),
            systems=sorted(name for name, count in Counter(written_by).items() if name and count >= FEWEST_LABELS),
            criteria=criteria,
        )
        book.add(document.head_id, document.to_json())
    return RubricHead(document, "fitted", _marked(project, document, condition, condition.evidence), rows, {})


def named_head(book: HeadBook, project: Project, document: HeadDocument, condition: Condition) -> RubricHead:
    evidence = condition.evidence
    if document.kind != evidence.kind:
        raise UnfitHead(f"it judges {document.kind}, and these are {evidence.kind}")
    current = dict(zip(evidence.experts, condition.experts, strict=True))
    changed = {
        fitted.name: what_changed(fitted, *(versions[name] for name in VERSIONS))
        if (versions := current.get(fitted.name))
        else f"{'/'.join(fitted.name)} has judged nothing here"
        for fitted in document.experts
    }
    criteria = project.criteria(condition.benchmark).items()
    unusable = {name: why for name, criterion in criteria if (why := why_unusable(document, name, criterion, changed))}
    if len(unusable) == len(criteria):
        raise UnfitHead("; ".join(f"for {name}, {why}" for name, why in unusable.items()))
    book.add(document.head_id, document.to_json())
    known = evidence.aligned([expert for expert, why in changed.items() if not why])
    source: Literal["pinned", "borrowed"] = "pinned" if document.benchmark == condition.benchmark else "borrowed"
    is_seen = np.isin(condition.fingerprints, document.seen)
    return RubricHead(document, source, _marked(project, document, condition, known), is_seen, unusable)


def _marked(project: Project, document: HeadDocument, condition: Condition, evidence: Evidence) -> Evidence:
    is_by = cache(partial(is_foreign, project, document, condition.benchmark))
    return replace(evidence, is_foreign=np.array([is_by(tuple(systems)) for systems in condition.systems], dtype=bool))

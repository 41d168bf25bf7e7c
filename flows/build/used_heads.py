"""Gives a condition its frozen head: one that the settings name, one in the store, or a new fit."""

import hashlib
from collections import Counter
from dataclasses import replace
from functools import cache, partial
from typing import Any, Literal, NamedTuple

import numpy as np

from judgehouse.flows.build.conditions import Condition
from judgehouse.flows.build.cores import Cores
from judgehouse.flows.build.named_heads import is_foreign, read_document, thaw, what_changed
from judgehouse.flows.messages.notes import head_notes
from judgehouse.heads.documents import HeadDocument
from judgehouse.heads.evidence import Evidence, Mask
from judgehouse.heads.frozen import FEWEST_LABELS, FrozenHead, freeze
from judgehouse.heads.methods import METHODS
from judgehouse.heads.selection import PROCEDURE
from judgehouse.heads.storage import to_document
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.project import Project
from judgehouse.ingest.store.heads import HeadBook

VERSIONS = ("expert_id", "protocol_version", "model_id")


class UsedHead(NamedTuple):
    document: HeadDocument
    source: Literal["fitted", "pinned", "borrowed"]
    head: FrozenHead
    evidence: Evidence
    """The condition's evidence, as this head may read it."""
    is_seen: Mask
    """The rows that it may have been fitted on, which its fold fits score."""

    @property
    def is_stood_in(self) -> Mask:
        """The rows that `blend` scores in its place."""
        return self.evidence.is_foreign & ~self.is_seen & bool(self.head.stand_in)

    @property
    def chosen(self) -> str:
        """What `baer` is here, on all that the head has not seen."""
        return "blend" if self.is_stood_in.any() and self.evidence.is_foreign.all() else self.head.chosen


class UnfitHead(Exception):
    """A named head cannot score this condition."""


def own_head(book: HeadBook, project: Project, condition: Condition, cores: Cores) -> UsedHead:
    """The id is a hash of all that the fit reads, so a build with no new development data fits nothing."""
    rows = condition.trains
    evidence, labels = condition.evidence.take(rows), condition.labels[rows]
    arrays = evidence.preference, evidence.instability, evidence.probability, evidence.length, evidence.prompt
    digest = hashlib.sha256()
    for array in (*arrays, evidence.length_lead, labels, condition.is_selection[rows], condition.is_picked[rows]):
        digest.update(array.astype("float32" if array.dtype.kind == "f" else "int64").tobytes())
    versions = [{name: expert[name] for name in VERSIONS} for expert in condition.experts]
    names = condition.benchmark, condition.judge, evidence.kind, evidence.experts, evidence.pooling.identity
    judges = (project.settings.judges.get(expert.judge) for expert in evidence.experts)
    # A call keeps the list price of its day, so today's is not among what the fit reads.
    prices = [j.price and j.price.model_dump(mode="json", exclude_none=True) for j in judges if j and j.tariff]
    inputs = names, versions, evidence.category.tolist(), digest.hexdigest(), *prices
    counts = Counter(filter(None, condition.systems[rows].ravel()))
    systems = sorted(system for system, count in counts.items() if count >= FEWEST_LABELS)
    head_id = content_id("head", PROCEDURE, {n: m.version for n, m in METHODS.items() if m.head}, *inputs, systems)

    if stored := book.find(head_id):
        document = read_document(stored, head_id)
    else:
        cores.expect(len(evidence.experts))
        head = freeze(evidence, labels, condition.is_selection[rows], condition.costs, cores)
        about: dict[str, Any] = {"head_id": head_id, "benchmark": condition.benchmark, "judge": condition.judge}
        about |= {"guidelines": project.guidelines(condition.benchmark), "notes": head_notes(head, evidence, labels)}
        seen = condition.fingerprints[condition.is_labelled].tolist()
        document = to_document(
            head, evidence, labels, ~condition.is_picked[rows], versions, seen=seen, systems=systems, **about
        )
        book.add(document.head_id, document.to_json())
    marked = replace(condition.evidence, is_foreign=_foreign(project, document, condition))
    return UsedHead(document, "fitted", thaw(document), marked, condition.is_labelled)


def named_head(book: HeadBook, project: Project, document: HeadDocument, condition: Condition) -> UsedHead:
    head, evidence = thaw(document), condition.evidence
    if document.kind != evidence.kind:
        raise UnfitHead(f"it judges {document.kind}, and these are {evidence.kind}")
    current, usable = dict(zip(evidence.experts, condition.experts, strict=True)), []
    for fitted in document.experts:
        versions, problem = current.get(fitted.name), f"{'/'.join(fitted.name)} has judged nothing here"
        if versions and not (problem := what_changed(fitted, *(versions[name] for name in VERSIONS))):
            usable.append(fitted.name)
        elif fitted.needed:
            raise UnfitHead(problem)
    book.add(document.head_id, document.to_json())
    # What a run has not reached yet is as unknown to the head as what it skipped.
    known = replace(evidence, skipped=evidence.skipped | condition.is_unasked, pooling=head.pooling)
    known = known.aligned(usable).aligned(head.experts)
    absent = [name not in usable for name in head.experts]
    source: Literal["pinned", "borrowed"] = "pinned" if document.benchmark == condition.benchmark else "borrowed"
    # An unlabelled item was put only to the experts of the final fit. A test item may have moved there since.
    is_seen = np.isin(condition.fingerprints, document.seen) & (condition.is_labelled | ~condition.is_development)
    known = replace(known, skipped=known.skipped | absent, is_foreign=_foreign(project, document, condition))
    return UsedHead(document, source, head, known, is_seen)


def _foreign(project: Project, document: HeadDocument, condition: Condition) -> Mask:
    """Only a stand-in reads this, so a head without one is spared the walk over all items."""
    if not document.stand_in:
        return np.zeros(len(condition.keys), dtype=bool)
    is_by = cache(partial(is_foreign, project, document, condition.benchmark))
    return np.array([is_by(tuple(systems)) for systems in condition.systems], dtype=bool)

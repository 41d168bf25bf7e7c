"""The notes that stand beside a condition's figures: what its head lacks, or why it is not used."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from judgehouse.heads.documents import HeadDocument
from judgehouse.heads.evidence import Evidence, Floats
from judgehouse.heads.frozen import FEWEST_LABELS, FEWEST_PER_CLASS, FEWEST_PROMPTS, FrozenHead, is_enough
from judgehouse.heads.rubrics.documents import CriterionHead

_STEADY_LABELS = 100


class Note(NamedTuple):
    """A caveat on a condition. The audit lists it as a finding on the topic `head`."""

    text: str
    criterion: str | None = None
    """None if it holds for every target of the benchmark."""

    @classmethod
    def about(cls, criterion: str, text: str) -> "Note":
        return cls(f"{criterion}: {text}", criterion)

    def as_finding(self) -> dict[str, object]:
        return {"topic": "head", "is_warning": True, "finding": self.text, "criterion": self.criterion}


def notes_of(document: HeadDocument) -> list[Note]:
    """Return a frozen head's own notes, each with its criterion, which the stored sentences do not carry."""
    return criterion_notes(document.criteria) or [Note(text) for text in document.notes]


def head_notes(head: FrozenHead, evidence: Evidence, labels: Floats) -> list[str]:
    """The evidence and labels are those that the head was fitted on."""
    if not head.final:
        return [f"Not validated: baer is the plain vote, as {_shortfall(evidence, labels)}."]
    notes = [_unsteady(len(labels))] if len(labels) < _STEADY_LABELS else []
    if silent := evidence.names(np.isnan(evidence.preference).sum(axis=0) == len(evidence)):
        notes.append(f"No verdict on any development item, and so no weight: {', '.join(map('/'.join, silent))}.")
    return notes


def criterion_notes(criteria: Mapping[str, CriterionHead]) -> list[Note]:
    notes = []
    for name, head in criteria.items():
        if not head.validated:
            notes.append(Note.about(name, f"Not validated: baer is the plain mean. {_lack(head.labels)}"))
        elif head.labels < _STEADY_LABELS:
            notes.append(Note.about(name, _unsteady(head.labels)))
    return notes


def absent_members(members: Iterable[str]) -> Note:
    return Note(f"These members have judged nothing here: {', '.join(sorted(members))}.")


def only_ties(labels: int) -> Note:
    return Note(
        f"All {labels:,} development labels are ties. Only pairs with a winner can fit a head or measure a judge."
    )


def unused_head(reason: str) -> Note:
    return Note(f"The head that the settings name is not used, as {reason}. Undo that, or name another.")


def fell_back(criterion: str, reason: str) -> Note:
    return Note.about(
        criterion, f"Not validated: baer is the plain mean, as {reason}. Undo that, or name another head."
    )


def stood_in(head: str, flaw: str | None, substitute: str, items: int, criterion: str | None = None) -> Note:
    text = (
        f"The head {head} {flaw}, which may hold only for the data that it was fitted on. So {substitute} "
        f"scores {items:,} items of other data in its place. `trust_head = true` in the benchmark's settings keeps it."
    )
    return Note.about(criterion, text) if criterion else Note(text)


def only_for_its_own_data(document: HeadDocument) -> str:
    instead = "name the items' systems, or score with the exported head" if document.stand_in else "fit a new head"
    return (
        f"The head {document.chosen} {document.flaw}, and may be wrong on items that are unlike "
        f"those of {document.benchmark}. To have blend score them, {instead}."
    )


def _unsteady(labels: int) -> str:
    return f"Fitted on only {labels} labels: expect the choice of head to be unsteady."


def _shortfall(evidence: Evidence, labels: Floats) -> str:
    if (prompts := len(np.unique(evidence.prompt))) < FEWEST_PROMPTS or len(labels) < FEWEST_LABELS:
        needs = f"{FEWEST_LABELS} decisive development labels on {FEWEST_PROMPTS} prompts"
        return f"a head needs {needs}, and has {len(labels)} on {prompts}"
    if not is_enough(evidence, labels):
        return f"the development labels are one-sided: a head needs {FEWEST_PER_CLASS} of true and of false"
    return "the labels cover too few prompts"


def _lack(labels: int) -> str:
    if labels < FEWEST_LABELS:
        return f"A head needs {FEWEST_LABELS} development labels, and has {labels}."
    return (
        f"Its {labels:,} development labels are too much alike: they must cover {FEWEST_PROMPTS} prompts, and "
        f"{FEWEST_PER_CLASS} must differ from the commonest label."
    )

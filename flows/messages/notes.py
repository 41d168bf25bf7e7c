"""The notes that stand beside a condition's figures: what its head lacks, or why it is not used."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from judgehouse.heads.crossfit import FEWEST_LABELS, FEWEST_PER_CLASS, FEWEST_PROMPTS, CrossFitted, Training, is_varied
from judgehouse.heads.documents import CriterionHead, HeadDocument
from judgehouse.heads.targets import Target

_NO_LABELS = "there are no labels to learn from"
_STEADY_LABELS = 100


class Note(NamedTuple):
    """A caveat on a condition. The audit lists it as a finding."""

    text: str
    criterion: str | None = None
    """None if it holds for every target of the benchmark."""
    is_of_no_fit: bool = False
    """Whether a head says by it that too few labels left it the plain vote or mean."""
    topic: str = "head"

    @classmethod
    def about(cls, criterion: str | None, text: str) -> "Note":
        return cls(f"{criterion}: {text}" if criterion else text, criterion)

    def as_finding(self) -> dict[str, object]:
        return {"topic": self.topic, "is_warning": True, "finding": self.text, "criterion": self.criterion}


def notes_of(document: HeadDocument) -> list[Note]:
    """Return a frozen head's own notes, each with its criterion, which the stored sentences do not carry."""
    if document.pooling.is_like:
        return [Note(text) for text in document.notes]
    return criterion_notes(document.criteria) or [
        Note(text, is_of_no_fit=not document.validated) for text in document.notes
    ]


def signed_notes(is_validated: bool, training: Training) -> list[str]:
    """Return what a head of pairs or answers stores as its notes."""
    evidence, labels = training.evidence, training.labels
    if not is_validated:
        return [f"Not validated: the judge is taken at its word, as {_shortfall(training)}."]
    notes = [_unsteady(len(labels))] if len(labels) < _STEADY_LABELS else []
    if silent := evidence.names(np.isnan(evidence.preference).sum(axis=0) == len(evidence)):
        notes.append(f"No verdict on any development item, and so no weight: {', '.join(map('/'.join, silent))}.")
    return notes


def taught_notes(document: HeadDocument, training: Training) -> list[str]:
    """Return what a jury that is like a judge stores as its notes."""
    if len(document.juries) == max(len(document.criteria), 1):
        return []
    return [
        f"{document.checker} has given too few verdicts, or all alike, for the jury to learn from, so baer is its "
        "members' plain word."
    ]


def criterion_notes(criteria: Mapping[str, CriterionHead]) -> list[Note]:
    notes = []
    for name, head in criteria.items():
        if not head.validated:
            note = Note.about(name, f"Not validated: the judge is taken at its word, as {_lack(head.labels)}.")
            notes.append(note._replace(is_of_no_fit=True))
        elif head.labels < _STEADY_LABELS:
            notes.append(Note.about(name, _unsteady(head.labels)))
    return notes


def absent_members(members: Iterable[str]) -> Note:
    return Note(f"These members have judged nothing here: {', '.join(sorted(members))}.")


def needs_a_cut(judge: str) -> str:
    return (
        f"The score of {judge}, a reward model, has no natural zero, so it takes {FEWEST_LABELS} development labels "
        "to find where a response passes. Add labels, or compare two systems' responses with no criterion."
    )


def only_ties(labels: int) -> Note:
    return Note(
        f"All {labels:,} development labels are ties. Only pairs with a winner can fit a head or measure a judge."
    )


def unused_head(reason: str) -> Note:
    return Note(f"The head that the settings name is not used, as {reason}. Undo that, or name another.")


def reasons_for(reasons: Mapping[Target, str]) -> str:
    return "; ".join(f"for {target.criterion}, {why}" if target.criterion else why for target, why in reasons.items())


def fell_back(criterion: str, reason: str) -> Note:
    return Note.about(
        criterion, f"Not validated: the judge is taken at its word, as {reason}. Undo that, or name another head."
    )


def stood_in(head: str, flaw: str | None, substitute: str, items: int, criterion: str | None = None) -> Note:
    text = (
        f"The head {head} {flaw}, which may hold only for the data that it was fitted on. So {substitute} "
        f"scores {items:,} items of other data in its place. `trust_head = true` in the benchmark's settings keeps it."
    )
    return Note.about(criterion, text)


def only_for_its_own_data(head: CrossFitted[Any], benchmark: str) -> Note:
    instead = "name the items' systems, or score with the exported head" if head.stand_in else "fit a new head"
    text = (
        f"The head {head.chosen} {head.flaw}, and may be wrong on items that are unlike those of {benchmark}. "
        f"To have {head.stand_in.chosen if head.stand_in else 'blend'} score them, {instead}."
    )
    return Note.about(head.target.criterion, text)


def plain_mean_on(criteria: Iterable[str], reason: str, judge: str) -> str:
    return f"Not validated on {', '.join(criteria)}: {reason}. The value is the plain mean of {judge}."


def plain_word(judge: str, kind: str, protocols: Iterable[str]) -> str:
    return (
        f"Not validated: {judge} has no head that was fitted on labelled {kind}, so this is its plain word, "
        f"by {', '.join(dict.fromkeys(protocols))}."
    )


def _unsteady(labels: int) -> str:
    return f"Fitted on only {labels} labels: more may change how the judge's replies are weighed."


def _shortfall(training: Training) -> str:
    evidence, labels = training.evidence, training.labels
    if not len(labels):
        return _NO_LABELS
    if (prompts := len(np.unique(evidence.prompt))) < FEWEST_PROMPTS or len(labels) < FEWEST_LABELS:
        needs = f"{FEWEST_LABELS} decisive development labels on {FEWEST_PROMPTS} prompts"
        return f"learning takes {needs}, and there are {len(labels)} on {prompts}"
    if not evidence.is_swappable and not is_varied(labels):
        rare, count = min((("true", (labels > 0).sum()), ("false", (labels < 0).sum())), key=lambda pair: pair[1])
        return f"only {count} development labels are {rare}, and it takes {FEWEST_PER_CLASS}"
    return "the labels cover too few prompts"


def _lack(labels: int) -> str:
    if not labels:
        return _NO_LABELS
    if labels < FEWEST_LABELS:
        return f"learning takes {FEWEST_LABELS} development labels, and there are {labels}"
    return (
        f"its {labels:,} development labels are too much alike: they must cover {FEWEST_PROMPTS} prompts, and "
        f"{FEWEST_PER_CLASS} must differ from the commonest label"
    )

"""The notes that stand beside a condition's figures."""

from collections.abc import Iterable

import numpy as np

from judgehouse.heads.documents import HeadDocument
from judgehouse.heads.evidence import Evidence, Floats
from judgehouse.heads.frozen import FEWEST_LABELS, FEWEST_PER_CLASS, FEWEST_PROMPTS, FrozenHead, is_enough


def head_notes(head: FrozenHead, evidence: Evidence, labels: Floats) -> list[str]:
    """The evidence and labels are those that the head was fitted on."""
    if not head.final:
        return [f"Not validated: baer is the plain vote, as {_shortfall(evidence, labels)}."]
    notes = []
    if len(labels) < 100:
        notes.append(f"Fitted on only {len(labels)} labels: expect the choice of head to be unsteady.")
    if silent := evidence.names(np.isnan(evidence.preference).sum(axis=0) == len(evidence)):
        notes.append(f"No verdict on any development item, and so no weight: {', '.join(map('/'.join, silent))}.")
    return notes


def absent_members(members: Iterable[str]) -> str:
    return f"These members have judged nothing here: {', '.join(sorted(members))}."


def only_ties(labels: int) -> str:
    return f"All {labels:,} development labels are ties. Only pairs with a winner can fit a head or measure a judge."


def stood_in(document: HeadDocument, items: int) -> str:
    return (
        f"The head {document.chosen} {document.flaw}, which may hold only for the data that it was fitted on. So blend "
        f"scores {items:,} items of other data in its place. `trust_head = true` in the benchmark's settings keeps it."
    )


def only_for_its_own_data(document: HeadDocument) -> str:
    instead = "name the items' systems, or score with the exported head" if document.stand_in else "fit a new head"
    return (
        f"The head {document.chosen} {document.flaw}, and may be wrong on items that are unlike "
        f"those of {document.benchmark}. To have blend score them, {instead}."
    )


def unused_head(reason: str) -> str:
    return f"The head that the settings name is not used, as {reason}. Undo that, or name another."


def _shortfall(evidence: Evidence, labels: Floats) -> str:
    if (prompts := len(np.unique(evidence.prompt))) < FEWEST_PROMPTS or len(labels) < FEWEST_LABELS:
        needs = f"{FEWEST_LABELS} decisive development labels on {FEWEST_PROMPTS} prompts"
        return f"a head needs {needs}, and has {len(labels)} on {prompts}"
    if not is_enough(evidence, labels):
        return f"the development labels are one-sided: a head needs {FEWEST_PER_CLASS} of true and of false"
    return "the labels cover too few prompts"

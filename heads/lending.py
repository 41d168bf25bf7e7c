"""What a frozen head may score where it is pinned, borrowed or read from a file, and what is known of its errors there.

It reads only the document, and so needs no scikit-learn.
"""

from collections.abc import Mapping
from dataclasses import replace

from judgehouse.heads.documents import FittedExpert, HeadDocument
from judgehouse.heads.error_models import Relation
from judgehouse.heads.evidence import ExpertName
from judgehouse.heads.statistics.reliability import Reliability
from judgehouse.heads.targets import Target

MOST_INVERTED = 0.1
"""A head inverts if more than this share of its weight goes against its experts."""

_MEANING = ("question", "scale", "levels")
"""The parts of a definition that labels depend on. A threshold only moves the cut."""


def why_unusable(document: HeadDocument, target: Target, problems: Mapping[ExpertName, str]) -> str:
    """Empty if it may score this target. `problems` says why each absent or altered expert is so."""
    if not (fitted := document.fitted_for(target)):
        return "the head has no such criterion"
    if part := next((part for part in _MEANING if fitted.definition.get(part) != target.definition.get(part)), None):
        return f"the head was fitted with {'other' if part == 'levels' else 'another'} {part}"
    if not fitted.validated:
        return "the head had too few labels on it"
    return next((problems[expert] for expert in fitted.needs if problems.get(expert)), "")


def what_changed(fitted: FittedExpert, expert_id: str | None, protocol_version: str, model_id: str) -> str:
    """Say how an expert differs from the one that a head was fitted on, if it does. An imported one has no id."""
    if not fitted.expert_id or not expert_id or fitted.expert_id == expert_id:
        return ""
    if fitted.model_id != model_id:
        return f"the model behind {fitted.judge} has changed (its name, revision, engine, precision or thinking)"
    if fitted.protocol_version != protocol_version:
        return f"the prompt of the protocol {fitted.protocol} has changed"
    return "the guidelines differ"


def reliability_for(document: HeadDocument, is_foreign: bool) -> Reliability | None:
    """Return what was measured of the verdicts of the fit that scores such pairs or answers."""
    return document.stand_in_reliability if document.stand_in and is_foreign else document.reliability


def relation_for(document: HeadDocument, target: Target, is_foreign: bool) -> Relation | None:
    """Return what was measured of the fit that scores such items, in goodness. A head itself knows no direction."""
    if not (head := document.criteria.get(target.name)):
        return None
    relation = head.stand_in_relation if head.flaw and is_foreign else head.relation
    if relation and head.definition.get("threshold") != target.threshold:
        # Its verdicts were counted at another cut.
        relation = replace(relation, of_grades=None)
    return relation.mirrored() if relation and target.is_lower_better else relation

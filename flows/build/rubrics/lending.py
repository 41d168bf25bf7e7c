"""Which criteria a frozen head may score, where it is pinned, borrowed or read from a file."""

from collections.abc import Mapping
from dataclasses import replace

from judgehouse.heads.documents import HeadDocument
from judgehouse.heads.error_models import Relation
from judgehouse.heads.evidence import ExpertName
from judgehouse.ingest.settings.criteria import Criterion

_MEANING = ("question", "scale", "levels")
"""The parts of a definition that labels depend on. A threshold only moves the cut."""


def why_unusable(document: HeadDocument, name: str, criterion: Criterion, changed: Mapping[ExpertName, str]) -> str:
    """Empty if it may score this criterion. `changed` says why each of its absent or altered experts is so."""
    if not (head := document.criteria.get(name)):
        return "the head has no such criterion"
    now = criterion.model_dump(mode="json")
    if part := next((part for part in _MEANING if head.definition.get(part) != now[part]), None):
        return f"the head was fitted with {'other' if part == 'levels' else 'another'} {part}"
    if not head.validated:
        return "the head had too few labels on it"
    needed = (document.experts[index].name for index in head.needs)
    return next((changed[expert] for expert in needed if changed.get(expert)), "")


def relation_for(document: HeadDocument, name: str, criterion: Criterion, is_foreign: bool) -> Relation | None:
    """Return what was measured of the fit that scores such items, in goodness. A head itself knows no direction."""
    if not (head := document.criteria.get(name)):
        return None
    relation = head.stand_in_relation if head.flaw and is_foreign else head.relation
    if relation and head.definition.get("threshold") != criterion.threshold:
        # Its verdicts were counted at another cut.
        relation = replace(relation, of_grades=None)
    return relation.mirrored() if relation and criterion.is_lower_better else relation

"""From a frozen head to the parts of its document, and back."""

from dataclasses import replace
from typing import Any

import numpy as np

from judgehouse.heads.documents import FitDocument, HeadDocument
from judgehouse.heads.evidence import Evidence, Floats, Mask
from judgehouse.heads.frozen import Fit, FrozenHead
from judgehouse.heads.lending import terms_of
from judgehouse.heads.methods import METHODS
from judgehouse.heads.methods.pools import JURY, Jury, MajorityVote
from judgehouse.heads.methods.stack import Stack, expert_accuracy
from judgehouse.heads.selection import Selection
from judgehouse.heads.stopping import Cascade

_ARRAYS = ("scale", "moments", "costs")
_LISTS = ("exact_order", "fitted_order", "spending", "losses", "spreads", "curves")


def to_document(
    head: FrozenHead, evidence: Evidence, labels: Floats, is_typical: Mask, versions: list[dict[str, Any]], **about: Any
) -> HeadDocument:
    """The evidence and labels are those that it was fitted on. `about` has the fields that no array gives."""
    terms = terms_of(head, evidence, labels, is_typical)
    head = replace(head, stand_in=terms.stand_in)
    return HeadDocument(
        **terms._asdict() | {"stand_in": terms.stand_in and _arrays(terms.stand_in)},
        kind=evidence.kind,
        chosen=head.chosen,
        validated=head.final is not None,
        labels=len(labels),
        experts=[own | version for own, version in zip(_describe(head, evidence, labels), versions, strict=True)],
        gates=head.final.selection.gates if head.final else (),
        pooling=head.pooling,
        final=head.final and _fit_document(head.final),
        folds=[_fit_document(fit) for fit in head.folds],
        **about,
    )


def from_document(document: HeadDocument) -> FrozenHead:
    """Raises LookupError if it names a method, or lacks an array, that this version does not know."""
    experts, final = tuple(expert.name for expert in document.experts), document.final
    fit, folds = _fit(final) if final else None, tuple(map(_fit, document.folds))
    stand_in = _cascade(fit.selection, "blend", document.stand_in) if fit and document.stand_in else None
    return FrozenHead(experts, document.pooling, fit, folds, stand_in)


def _fit_document(fit: Fit) -> FitDocument:
    selection, cascade = fit
    learned = {name: head.learned() for name, head in selection.heads.items()}
    return FitDocument(**vars(selection) | {"heads": learned}, cascade=_arrays(cascade))


def _arrays(cascade: Cascade) -> dict[str, list[Any]]:
    return {name: np.asarray(getattr(cascade, name)).tolist() for name in (*_ARRAYS, *_LISTS)}


def _cascade(selection: Selection, name: str, stored: dict[str, list[Any]]) -> Cascade:
    fields: dict[str, Any] = {n: np.asarray(stored[n]) for n in _ARRAYS} | {n: stored[n] for n in _LISTS}
    return Cascade(selection.heads[name], selection.slopes[name], **fields)


def _fit(document: FitDocument) -> Fit:
    makers, chosen = {name: method.head for name, method in METHODS.items() if method.head}, document.chosen
    makers[JURY] = Jury
    heads = {name: makers[name]().restore(learned) for name, learned in document.heads.items()}
    early, paper = document.before_challengers, document.paper
    selection = Selection(heads, document.slopes, document.gates, chosen, early, paper)
    return Fit(selection, _cascade(selection, chosen, document.cascade))


def _describe(head: FrozenHead, evidence: Evidence, labels: Floats) -> list[Any]:
    heads = head.final.selection.heads if head.final else {"vote": MajorityVote()}
    blank = np.full(len(head.experts), np.nan)
    stack, accuracy = heads.get("stack"), expert_accuracy(evidence, labels)
    weights = stack.weights_ + stack.damped_weights_ if isinstance(stack, Stack) else blank
    blend = heads["blend"].sway(evidence) if "blend" in heads else blank
    columns = {
        "needed": heads[head.chosen].needs(evidence) | (head.stand_in.head.needs(evidence) if head.stand_in else False),
        "blend_weight": blend,
        "accuracy": accuracy,
        "weight": weights,
        "routed": (heads["route"].shares(evidence) != 0).mean(axis=0) if "route" in heads else blank,
        "inverted": (accuracy < 0.5) & (weights < 0),
    }
    return [
        expert._asdict() | {name: None if np.isnan(v[index]) else v[index].item() for name, v in columns.items()}
        for index, expert in enumerate(head.experts)
    ]

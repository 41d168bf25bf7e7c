"""Grades items with a frozen head. Each item is graded by a fit that has not seen its prompt's labels."""

from dataclasses import replace
from typing import Literal

import numpy as np
from scipy.special import expit

from judgehouse.heads.documents import HeadDocument
from judgehouse.heads.evidence import Evidence, Floats, Mask
from judgehouse.heads.rubrics.documents import Choice, CriterionHead, Line, RubricFit
from judgehouse.heads.rubrics.pools import Grades, Own, cut_at, mean_weights, plain_mean

__all__ = ["Grades", "apply", "grade", "grade_aligned", "plain_mean"]

MOST_MISSING = 0.5
"""A missing verdict counts as a usual one. Where more of its weight is missing, `ridge` gives way to `rescaled`."""

Method = Literal["baer"] | Choice


def grade(
    document: HeadDocument,
    criterion: str,
    evidence: Evidence,
    is_seen: Mask | None = None,
    threshold: float | None = None,
    method: Method = "baer",
) -> Grades:
    """`is_seen` marks the items that it may have been fitted on. The shares follow the experts of `evidence`."""
    if not (head := document.criteria.get(criterion)) or not head.final:
        return plain_mean(evidence, criterion, threshold)
    experts = [expert.name for expert in document.experts]
    aligned = replace(evidence, pooling=document.pooling).aligned(experts)
    found = grade_aligned(head, criterion, aligned, is_seen, threshold, method)
    columns = [experts.index(expert) if expert in experts else -1 for expert in evidence.experts]
    return found._replace(shares=np.column_stack([found.shares, np.zeros(len(evidence))])[:, columns])


def grade_aligned(
    head: CriterionHead,
    criterion: str,
    evidence: Evidence,
    is_seen: Mask | None,
    threshold: float | None,
    method: Method,
) -> Grades:
    """The evidence has the head's experts, in its order."""
    count, folds = len(evidence), len(head.folds)
    is_seen = np.zeros(count, dtype=bool) if is_seen is None else is_seen
    fold = np.where(is_seen, (evidence.prompt % max(folds, 1)).astype(int), folds)
    fold += evidence.is_foreign & ~is_seen & bool(head.flaw and method == "baer")
    stand_in = head.final and head.final.model_copy(update={"chosen": "rescaled"})
    blank, nowhere = np.full(count, np.nan), np.zeros(count, dtype=bool)
    own = Own(blank.copy(), blank.copy(), nowhere.copy())
    found = Grades(blank, blank.copy(), nowhere, np.zeros(evidence.probability.shape), own)
    for index, fit in enumerate([*head.folds, head.final, stand_in]):
        if fit and (rows := fold == index).any():
            choice = fit.chosen if method == "baer" else method
            parts = _by_fit(fit, choice, criterion, evidence.take(rows), threshold, head.needs_cut)
            for whole, part in zip((*found[:4], *own), (*parts[:4], *(parts.own or ())), strict=True):
                whole[rows] = part
    return found


def apply(line: Line, columns: Floats) -> Floats:
    total = _terms(line, columns).sum(axis=1) + line.intercept
    return np.asarray(expit(total) if line.is_logistic else total.clip(0, 1))


def _terms(line: Line, columns: Floats) -> Floats:
    return np.nan_to_num(columns - line.centres) * line.weights


def _by_fit(
    fit: RubricFit, choice: Choice, criterion: str, evidence: Evidence, threshold: float | None, needs_cut: bool
) -> Grades:
    mean, verdicts = plain_mean(evidence, criterion, threshold), evidence.probability
    value, is_covered = apply(fit.rescaled, mean.value[:, None]), mean.is_covered
    shares = mean_weights(evidence, criterion) * _terms(fit.rescaled, verdicts)
    if choice == "ridge" and fit.ridge:
        sizes = np.abs(fit.ridge.weights)
        missing = np.isnan(verdicts) @ sizes
        is_enough = missing <= MOST_MISSING * sizes.sum()
        value = np.where(is_enough, apply(fit.ridge, verdicts), value)
        shares = np.where(is_enough[:, None], _terms(fit.ridge, verdicts), shares)
        is_covered = (missing == 0) & ~np.isnan(mean.value)
    # Verdicts on other criteria alone are no verdict on this one.
    value = np.where(np.isnan(mean.value), np.nan, value)
    # A jury answers by its plain mean, as `recommend` measured it.
    verdict = (
        cut_at(mean.value, threshold or 0.5) if evidence.pooling.ask else cut_at(value, threshold or fit.pass_rate)
    )
    own = Own(mean.value, verdict, is_covered) if needs_cut or (choice == "ridge" and fit.ridge) else mean.own
    return Grades(value, verdict, is_covered, shares * ~np.isnan(value)[:, None], own)

"""Fits a criterion's head: the mean on the labels' scale, unless a ridge regression on all experts beats it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from judgehouse.heads.base import FOLDS, inner_folds, outer_fold
from judgehouse.heads.documents import MOST_INVERTED
from judgehouse.heads.error_models import Relation, measure
from judgehouse.heads.evidence import Evidence, Floats, Integers, Mask
from judgehouse.heads.frozen import FEWEST_LABELS, FEWEST_PER_CLASS, FEWEST_PROMPTS
from judgehouse.heads.rubrics.documents import CriterionHead, Line, RubricFit
from judgehouse.heads.rubrics.lines import fit_line, fit_rising
from judgehouse.heads.rubrics.pools import Grades, asked_about, plain_mean, pooled
from judgehouse.heads.rubrics.scoring import Method, apply, grade_aligned
from judgehouse.heads.selection import MANY_LABELS
from judgehouse.heads.statistics import mean_by_prompt

PROCEDURE = 2
"""Raise it when fitting changes, so that heads are fitted anew. Pinned ones stay as they are."""
PENALTIES = (1000.0, 100.0, 10.0, 1.0)
LEAST_GAIN = 0.01
"""A smaller share of the squared error is not worth asking every expert about every criterion."""
_ONE_SIDED = 0.25


class Training(NamedTuple):
    evidence: Evidence
    labels: Floats
    """Development labels on one criterion, and NaN on all other items."""
    is_typical: Mask
    """Not labelled because the judge was unsure. Only these measure it."""
    systems: Integers


def is_enough(labels: Floats, prompts: Integers) -> bool:
    """Whether a head can be fitted on these labels, none of which is missing."""
    if len(labels) < FEWEST_LABELS or len(np.unique(prompts)) < FEWEST_PROMPTS:
        return False
    unusual = len(labels) - np.unique(labels, return_counts=True)[1].max()
    return bool(unusual >= FEWEST_PER_CLASS and len(np.unique(outer_fold(prompts))) > 1)


def freeze(criterion: str, definition: dict[str, Any], training: Training) -> CriterionHead:
    """Beside the fit on all development data, it keeps one without each fold, to score that fold's items."""
    means = plain_mean(training.evidence, criterion).value
    rows = ~np.isnan(training.labels + means)
    evidence, labels, means = training.evidence.take(rows), training.labels[rows], means[rows]
    needs = pooled(evidence, criterion)
    head = CriterionHead(definition=definition, labels=len(labels), needs=np.flatnonzero(needs).tolist())
    if not is_enough(labels, evidence.prompt):
        return head

    def fit(kept: Mask) -> RubricFit:
        return _select(evidence.take(kept), means[kept], labels[kept], is_logistic=not definition["scale"])

    def relation(method: Method) -> Relation | None:
        found = grade_aligned(head, criterion, evidence, is_seen, definition.get("threshold"), method)
        grades, with_ties = (found.counted(bool(definition["scale"]), is_tie_yes)[0] for is_tie_yes in (False, True))
        about = np.where(training.is_typical[rows], labels, np.nan), evidence.prompt, evidence.length
        measured = measure(found.value, *about, training.systems[rows], grades)
        if not measured or np.array_equal(grades, with_ties, equal_nan=True):
            return measured
        return replace(measured, of_ties_as_yes=measure(with_ties, *about, training.systems[rows]))

    fold, is_seen = outer_fold(evidence.prompt), np.ones(len(labels), dtype=bool)
    head.final, head.folds = fit(fold < FOLDS), [fit(fold != index) for index in range(FOLDS)]
    if not definition["scale"]:
        head.needs_cut = _needs_cut(grade_aligned(head, criterion, evidence, is_seen, None, "rescaled"), labels)
    head.relation = relation("baer")
    if head.final.chosen == "ridge" and head.final.ridge:
        head.needs = np.flatnonzero(needs | (np.array(head.final.ridge.weights) != 0)).tolist()
        if _inverts(head.final.ridge, evidence.probability, labels, asked_about(evidence, criterion)):
            head.flaw, head.stand_in_relation = "inverts experts", relation("rescaled")
    return head


def _needs_cut(rescaled: Grades, labels: Floats) -> bool:
    """Whether the experts give nearly all responses one verdict, and a fitted cut tells them far better apart."""
    own, _ = rescaled.counted(is_scale=False)
    fitted, unfitted = (float(np.cov(verdicts, labels)[0, 1]) for verdicts in (rescaled.verdict, own))
    return bool(own.var() < _ONE_SIDED * labels.var() and fitted > 2 * abs(unfitted))


def _select(evidence: Evidence, means: Floats, labels: Floats, is_logistic: bool) -> RubricFit:
    fit = RubricFit(chosen="rescaled", rescaled=fit_rising(means, labels), pass_rate=float(labels.mean()))
    verdicts, folds = evidence.probability, list(inner_folds(evidence.prompt))
    if verdicts.shape[1] < 2 or len(folds) < 2 or evidence.pooling.ask:
        return fit

    def losses(make: Callable[[Floats, Floats], Line], columns: Floats) -> Floats:
        values = np.empty(len(labels))
        for held in folds:
            values[held] = apply(make(columns[~held], labels[~held]), columns[held])
        return (values - labels) ** 2

    makers = [partial(fit_line, penalty=penalty, is_logistic=is_logistic) for penalty in PENALTIES]
    challenger, best = min(((losses(make, verdicts), make) for make in makers), key=lambda tried: tried[0].mean())
    holder = losses(lambda columns, known: fit_rising(columns[:, 0], known), means[:, None])
    gain = mean_by_prompt(holder - challenger, evidence.prompt)
    errors = min(max(MANY_LABELS / len(labels), 1), 2)
    fit.gain, fit.needed_gain = gain.value, max(errors * gain.error, LEAST_GAIN * float(holder.mean()))
    fit.ridge, fit.chosen = best(verdicts, labels), "ridge" if fit.gain > fit.needed_gain else "rescaled"
    return fit


def _inverts(ridge: Line, verdicts: Floats, labels: Floats, is_own: Mask) -> bool:
    """A negative weight is an inversion on the criterion's own experts, and on those that go against its labels."""
    centred = np.nan_to_num(verdicts - ridge.centres)
    sway = centred.std(axis=0) * ridge.weights
    is_inverted = (sway < 0) & (is_own | (centred.T @ (labels - labels.mean()) < 0))
    return bool(-sway[is_inverted].sum() > MOST_INVERTED * np.abs(sway).sum())

"""The learner for a criterion: the mean on the labels' scale, unless a ridge regression on all experts beats it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit, logit

from judgehouse.heads.crossfit import (
    CrossFitted,
    HeadOrigin,
    LearnedMethod,
    Learner,
    Training,
    errors_to_win,
    inner_folds,
    is_enough,
    splits,
)
from judgehouse.heads.documents import CriterionHead, HeadDocument, Line, RubricFit
from judgehouse.heads.error_models import Relation, measure
from judgehouse.heads.evidence import Evidence, Floats, Mask, Predictions, digest
from judgehouse.heads.learners.averages import all_spoke, asked_about, cut_at, plain_mean, pooled, without_ties
from judgehouse.heads.lending import MOST_INVERTED
from judgehouse.heads.statistics import mean_by_prompt
from judgehouse.heads.targets import Target

PROCEDURE = 2
"""Raise it when fitting changes, so that heads are fitted anew. Pinned ones stay as they are."""
PENALTIES = (1000.0, 100.0, 10.0, 1.0)
LEAST_GAIN = 0.01
"""A smaller share of the squared error is not worth asking every expert about every criterion."""
MOST_MISSING = 0.5
"""A missing verdict counts as a usual one. Where more of its weight is missing, `ridge` gives way to `rescaled`."""

_ONE_SIDED = 0.25
_LEAST_SPREAD = 0.01
_LEAST_SLOPE = 0.01
"""In log-odds per standard deviation: too little to move a value, and enough to keep the order."""
_MOST_STEPS = 100
_LONGEST_STEP = 3.0
_EDGE = 1e-6
"""Labels are held this far inside 0 and 1, so that a fit on one-sided ones is still defined."""


@dataclass(frozen=True)
class RegressionFit:
    lines: RubricFit
    chosen: str
    needs_cut: bool = False
    """As in `CriterionHead`."""
    cascade: None = None
    """A value on a scale moves with every expert, and one expert's verdict may serve several criteria."""

    def methods(self, evidence: Evidence, target: Target) -> dict[str, LearnedMethod]:
        pool, ridge = pooled(evidence, target), self.lines.ridge
        needs = {"rescaled": pool, "baer": pool}
        if ridge:
            needs["ridge"] = np.ones(len(pool), dtype=bool)
            if self.chosen == "ridge":
                needs["baer"] = pool | (np.array(ridge.weights) != 0)
        return {name: LearnedMethod("head", experts) for name, experts in needs.items()}

    def predict(self, evidence: Evidence, target: Target, methods: Sequence[str], absent: Mask) -> list[Predictions]:
        mean = plain_mean(evidence, target)
        return [self._predict(evidence, target, self.chosen if name == "baer" else name, mean) for name in methods]

    def _predict(self, evidence: Evidence, target: Target, method: str, mean: Predictions) -> Predictions:
        verdicts, ridge = evidence.probability, self.lines.ridge if method == "ridge" else None
        value, covered = apply(self.lines.rescaled, mean.value[:, None]), all_spoke(evidence, target)
        if ridge:
            sizes = np.abs(ridge.weights)
            missing = np.isnan(verdicts) @ sizes
            value = np.where(missing <= MOST_MISSING * sizes.sum(), apply(ridge, verdicts), value)
            covered = (missing == 0) & ~np.isnan(mean.value)
        # Verdicts on other criteria alone are no verdict on this one.
        value = np.where(np.isnan(mean.value), np.nan, value)
        # A jury answers by its plain mean, as `recommend` measured it.
        decision = mean.decision if evidence.pooling.ask else cut_at(value, target.threshold or self.lines.pass_rate)
        if ridge or self.needs_cut:
            return Predictions(value, value, decision, covered, grade=mean.value if target.scale else decision)
        return Predictions(value, value, decision, mean.covered, mean.grade)


RegressionHead = CrossFitted[RegressionFit]


class RegressionLearner(Learner[RegressionFit]):
    fallback_name = "mean"
    has_ties = stops_early = is_slow = False

    def reads(self, evidence: Evidence, labels: Floats) -> Mask:
        return ~np.isnan(labels)

    def learns_from(self, training: Training, target: Target) -> Mask:
        return ~np.isnan(training.labels + plain_mean(training.evidence, target).value)

    def fit(self, training: Training, target: Target) -> RegressionFit:
        means = plain_mean(training.evidence, target).value
        lines = _select(training.evidence, means, training.labels, is_logistic=not target.scale)
        return RegressionFit(lines, lines.chosen)

    def pool(self, evidence: Evidence, target: Target) -> Mask:
        return pooled(evidence, target)

    def fallback(self, evidence: Evidence, target: Target) -> Predictions:
        return plain_mean(evidence, target)

    plain_mean = fallback

    def method_names(self, target: Target, protocols: set[str], has_head: bool, custom: Iterable[str]) -> set[str]:
        return {"rescaled", "ridge", "constant", "longer"} if has_head else set()

    def assess(self, head: RegressionHead, training: Training) -> RegressionHead:
        assert head.final
        ridge, is_own = head.final.lines.ridge, asked_about(training.evidence, head.target)
        inverts = head.chosen == "ridge" and ridge and _inverts(ridge, training, is_own)
        head = _with_fits(
            head,
            [fit.lines for fit in (head.final, *head.folds)],
            needs_cut=not head.target.scale and _needs_cut(head, training),
            flaw="inverts experts" if inverts else None,
        )
        stand_in_errors = relation_of(head, training, "rescaled") if inverts else None
        return replace(head, errors=relation_of(head, training, "baer"), stand_in_errors=stand_in_errors)

    def identity(self, trainings: Mapping[Target, Training], origin: HeadOrigin) -> Sequence[object]:
        training = next(iter(trainings.values()))
        evidence, labels = training.evidence, [trainings[t].labels for t in sorted(trainings, key=lambda t: t.name)]
        arrays = evidence.probability, evidence.length, evidence.prompt, training.is_typical, origin.seen, *labels
        names = origin.benchmark, origin.judge, evidence.kind, evidence.experts, evidence.pooling.identity
        definitions, systems = {target.name: target.definition for target in trainings}, training.systems.tolist()
        return PROCEDURE, names, origin.versions, definitions, origin.guidelines, systems, digest(arrays)

    def store(self, heads: Sequence[tuple[RegressionHead, Training]]) -> dict[str, Any]:
        criteria = {head.target.name: self._criterion_head(head, training) for head, training in heads}
        needed = {index for criterion in criteria.values() for index in criterion.needs}
        experts = [{"needed": index in needed} for index in range(len(heads[0][0].experts))]
        return {"criteria": criteria, "experts": experts, "gates": (), "final": None, "folds": []}

    def _criterion_head(self, head: RegressionHead, training: Training) -> CriterionHead:
        evidence, target, final = training.evidence, head.target, head.final
        return CriterionHead(
            definition=dict(target.definition),
            labels=int(self.learns_from(training, target).sum()),
            needs=np.flatnonzero(head.needs(evidence)).tolist(),
            final=final.lines if final else None,
            folds=[fit.lines for fit in head.folds],
            relation=head.errors,
            flaw=head.flaw,
            stand_in_relation=head.stand_in_errors,
            needs_cut=bool(final and final.needs_cut),
        )

    def restore(self, head: RegressionHead, document: HeadDocument) -> RegressionHead:
        stored = document.criteria[head.target.name]
        if not stored.final:
            return head
        head = replace(head, errors=stored.relation, stand_in_errors=stored.stand_in_relation)
        return _with_fits(head, [stored.final, *stored.folds], stored.needs_cut, stored.flaw)


def baselines(evidence: Evidence, labels: Floats, target: Target) -> dict[str, Predictions]:
    """Predict with no judge: `constant` is the mean label, and `longer` a fit on length, whichever way that leans.

    The labels are NaN on all but development items, which are scored out of fold. With too few there is no baseline.
    """
    known, logs = ~np.isnan(labels), np.log1p(evidence.length)[:, None]
    if not is_enough(labels[known], evidence.prompt[known]):
        return {}
    constant, longer = np.empty((2, len(labels)))
    for kept, rows in splits(evidence.prompt, known):
        constant[rows] = labels[kept].mean()
        longer[rows] = apply(fit_line(logs[kept], labels[kept], 1.0, is_logistic=True), logs[rows])

    def predictions(value: Floats, decision: Floats) -> Predictions:
        decision = without_ties(decision, target)
        return Predictions(value, value, decision, np.ones(len(value), dtype=bool), value if target.scale else decision)

    # Near the cut, the folds' means would fall on both sides of it, and always the wrong one.
    usual = np.full(len(labels), labels[known].mean())
    return {
        "constant": predictions(constant, cut_at(usual, target.cut)),
        "longer": predictions(longer, cut_at(longer, target.threshold or constant)),
    }


def _with_fits(head: RegressionHead, lines: Sequence[RubricFit], needs_cut: bool, flaw: str | None) -> RegressionHead:
    """The first lines are the final fit's. With a flaw, `rescaled` stands in for `ridge`."""
    final, *folds = (RegressionFit(fit, fit.chosen, needs_cut) for fit in lines)
    stand_in = replace(final, chosen="rescaled") if flaw else None
    return replace(head, final=final, folds=tuple(folds), flaw=flaw, stand_in=stand_in)


def relation_of(head: CrossFitted[Any], training: Training, method: str) -> Relation | None:
    evidence = training.evidence
    predicted = head.predict(evidence, np.ones(len(evidence), dtype=bool), method)
    ties_as_no, ties_as_yes = (without_ties(predicted.grade, head.target, is_yes) for is_yes in (False, True))
    about = np.where(training.is_typical, training.labels, np.nan), evidence.prompt, evidence.length, training.systems
    relation = measure(predicted.value, *about, ties_as_no)
    if not relation or np.array_equal(ties_as_no, ties_as_yes, equal_nan=True):
        return relation
    return replace(relation, of_ties_as_yes=measure(ties_as_yes, *about))


def _needs_cut(head: RegressionHead, training: Training) -> bool:
    """Whether the experts give nearly all responses one verdict, and a fitted cut tells them far better apart."""
    labels, target = training.labels, replace(head.target, threshold=None)
    rescaled = replace(head, target=target).predict(training.evidence, np.ones(len(labels), dtype=bool), "rescaled")
    verdicts = without_ties(rescaled.grade, target, is_tie_yes=False)
    fitted, unfitted = (float(np.cov(decisions, labels)[0, 1]) for decisions in (rescaled.decision, verdicts))
    return bool(verdicts.var() < _ONE_SIDED * labels.var() and fitted > 2 * abs(unfitted))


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
    errors = errors_to_win(len(labels))
    fit.gain, fit.needed_gain = gain.value, max(errors * gain.error, LEAST_GAIN * float(holder.mean()))
    fit.ridge, fit.chosen = best(verdicts, labels), "ridge" if fit.gain > fit.needed_gain else "rescaled"
    return fit


def _inverts(ridge: Line, training: Training, is_own: Mask) -> bool:
    """A negative weight is an inversion on the criterion's own experts, and on those that go against its labels."""
    centred, labels = np.nan_to_num(training.evidence.probability - ridge.centres), training.labels
    sway = centred.std(axis=0) * ridge.weights
    is_inverted = (sway < 0) & (is_own | (centred.T @ (labels - labels.mean()) < 0))
    return bool(-sway[is_inverted].sum() > MOST_INVERTED * np.abs(sway).sum())


def fit_line(columns: Floats, labels: Floats, penalty: float, is_logistic: bool) -> Line:
    """A ridge regression on standardised columns. A logistic one takes labels between 0 and 1 too."""
    counts = np.maximum((~np.isnan(columns)).sum(axis=0), 1)
    centres = np.nansum(columns, axis=0) / counts
    centred = np.nan_to_num(columns - centres)
    spreads = np.maximum(np.sqrt((centred**2).sum(axis=0) / counts), _LEAST_SPREAD)
    x = centred / spreads
    if is_logistic:
        # Log-odds move four times as fast as a value does, so this shrinks about as much as the linear penalty.
        weights, intercept = _logistic(x, labels.clip(_EDGE, 1 - _EDGE), penalty / 4)
    else:
        intercept = float(labels.mean())
        weights = np.linalg.solve(x.T @ x + penalty * np.eye(x.shape[1]), x.T @ (labels - intercept))
    weights = (weights / spreads).round(12) + 0.0
    return Line(centres=centres.tolist(), weights=weights.tolist(), intercept=intercept, is_logistic=is_logistic)


def fit_rising(values: Floats, labels: Floats) -> Line:
    """Move values onto the labels' scale and keep their order. A logistic curve does, where a clipped line ties."""
    line = fit_line(values[:, None], labels, 1.0, is_logistic=True)
    if line.weights[0] >= (least := _LEAST_SLOPE / max(float(values.std()), _LEAST_SPREAD)):
        return line
    level = float(logit(np.clip(labels.mean(), _EDGE, 1 - _EDGE)))
    return line.model_copy(update={"weights": [least], "intercept": level})


def apply(line: Line, columns: Floats) -> Floats:
    total = (np.nan_to_num(columns - line.centres) * line.weights).sum(axis=1) + line.intercept
    return np.asarray(expit(total) if line.is_logistic else total.clip(0, 1))


def _logistic(x: Floats, labels: Floats, penalty: float) -> tuple[Floats, float]:
    """Newton's method. scikit-learn takes no labels between 0 and 1, and its set-up would be most of a build."""
    x, ridge = np.column_stack([x, np.ones(len(x))]), np.append(np.full(x.shape[1], penalty), 0)
    weights = np.append(np.zeros(len(ridge) - 1), logit(labels.mean()))
    for _ in range(_MOST_STEPS):
        chances = expit(x @ weights)
        curvature = (x.T * (chances * (1 - chances))) @ x + np.diag(ridge)
        step = np.linalg.solve(curvature, x.T @ (labels - chances) - ridge * weights)
        size = np.abs(x @ step).max()
        # A long step can overshoot where the labels are all but separable.
        weights += step / max(size / _LONGEST_STEP, 1)
        if size < 1e-6:
            break
    return weights[:-1], float(weights[-1])

"""What a criterion's experts say together, with no label read."""

import numpy as np

from judgehouse.heads.evidence import Evidence, Floats, Mask, Predictions
from judgehouse.heads.targets import Target


def cut_at(values: Floats, cut: float | Floats) -> Floats:
    """Return 1 for Yes, 0 for No, and a half at the cut."""
    return (1 + np.sign(values - cut)) / 2


def without_ties(decisions: Floats, target: Target, is_tie_yes: bool | None = None) -> Floats:
    """By default a tie is no pass. The middle of a scale is no tie."""
    if target.scale:
        return decisions
    return np.where(decisions == 0.5, float(target.is_lower_better if is_tie_yes is None else is_tie_yes), decisions)


def asked_about(evidence: Evidence, target: Target) -> Mask:
    return np.array([target.is_asked_by(expert.protocol) for expert in evidence.experts], dtype=bool)


def pooled(evidence: Evidence, target: Target) -> Mask:
    """Return the experts of the mean: those on the criterion, or of them a panel's named protocol."""
    named = evidence.with_protocol(target.protocol(str(evidence.pooling.protocol)))
    return named if named.any() else asked_about(evidence, target)


def all_spoke(evidence: Evidence, target: Target) -> Mask:
    pool = pooled(evidence, target)
    return np.asarray(pool.any() & ~np.isnan(evidence.probability[:, pool]).any(axis=1))


def plain_mean(evidence: Evidence, target: Target) -> Predictions:
    weights = _weights(evidence, ~np.isnan(evidence.probability) & pooled(evidence, target))
    # The last bits of a sum would break ties that the experts made.
    total = (weights * np.nan_to_num(evidence.probability)).sum(axis=1).round(12)
    value = np.where(weights.any(axis=1), total, np.nan)
    is_settled = _is_settled(evidence, target, evidence.probability, target.cut)
    return _predictions(evidence, target, value, cut_at(value, target.cut), is_settled)


def vote(evidence: Evidence, target: Target) -> Predictions:
    """On a scale, the median of the experts. Else the share of them that say Yes, which needs a majority."""
    weights = _weights(evidence, ~np.isnan(evidence.probability) & pooled(evidence, target))
    mean, verdicts = plain_mean(evidence, target), np.nan_to_num(evidence.probability)
    if target.scale:
        order, rows = verdicts.argsort(axis=1), np.arange(len(weights))
        reached = np.take_along_axis(weights, order, axis=1).cumsum(axis=1)
        low, high = (verdicts[rows, order[rows, (reached > 0.5 + side).argmax(axis=1)]] for side in (-1e-9, 1e-9))
        total = low / 2 + high / 2
    else:
        total = (weights * cut_at(verdicts, target.cut)).sum(axis=1)
    value = np.where(np.isnan(mean.value), np.nan, total.round(12))
    decision = np.where((value == 0.5) & bool(evidence.pooling.fallback), mean.decision, cut_at(value, 0.5))
    is_settled = _is_settled(evidence, target, cut_at(evidence.probability, target.cut), 0.5)
    return _predictions(evidence, target, value, decision, is_settled)


def _predictions(evidence: Evidence, target: Target, value: Floats, decision: Floats, is_settled: Mask) -> Predictions:
    """Any absent expert would move a grade on a scale."""
    if target.scale:
        return Predictions(value, value, decision, all_spoke(evidence, target), grade=value)
    return Predictions(value, value, decision, all_spoke(evidence, target) | is_settled, grade=decision)


def _weights(evidence: Evidence, speaks: Mask) -> Floats:
    """A panel's members weigh the same, however many protocols each has. An item's weights sum to 1, or to 0."""
    weights = speaks.astype(float)
    judges = np.array([expert.judge for expert in evidence.experts], dtype=str)
    weights /= np.maximum(weights @ (judges[:, None] == judges), 1)
    return weights / np.maximum(weights.sum(axis=1, keepdims=True), 1)


def _is_settled(evidence: Evidence, target: Target, values: Floats, cut: float) -> Mask:
    """Whether the values' weighted mean is on one side of the cut, be the absent experts all at 0 or all at 1."""
    (weights,) = _weights(evidence, pooled(evidence, target)[None, :])
    least = np.nan_to_num(values) @ weights
    return np.asarray((least > cut + 1e-9) | (least + np.isnan(values) @ weights < cut - 1e-9)) & weights.any()

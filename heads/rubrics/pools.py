"""What a criterion's experts say together, with no label read."""

from typing import NamedTuple

import numpy as np

from judgehouse.heads.evidence import Evidence, Floats, Mask


class Own(NamedTuple):
    """What the judge itself said. A fitted value is drawn towards the labels' mean, and is never averaged."""

    grade: Floats
    verdict: Floats
    is_sure: Mask
    """Where the verdict would stand, whatever the absent experts said."""


class Grades(NamedTuple):
    value: Floats
    """NaN where no expert on the criterion gave a verdict."""
    verdict: Floats
    """1 for Yes, 0 for No, a half for a value at the cut, or NaN. It means nothing on a scale."""
    is_covered: Mask
    """Where every expert that the method reads gave a verdict."""
    shares: Floats
    """What each expert added to the value, or to its log-odds."""
    own: "Own | None" = None
    """None for a method that reads no judge."""

    @property
    def is_tied(self) -> Mask:
        """Where the judge's own verdict is at the cut."""
        return np.asarray((self.own or self).verdict == 0.5)

    def without_ties(self, is_tie_yes: bool) -> "Grades":
        return self._replace(verdict=np.where(self.verdict == 0.5, float(is_tie_yes), self.verdict))

    def counted(self, is_scale: bool, is_tie_yes: bool = False) -> tuple[Floats, Mask]:
        """Return what a rate is the mean of, and where no absent expert could change it."""
        own = self.own or Own(self.value, self.verdict, self.is_covered)
        if is_scale:
            return own.grade, self.is_covered
        return np.where(own.verdict == 0.5, float(is_tie_yes), own.verdict), self.is_covered | own.is_sure


def cut_at(values: Floats, cut: float | Floats) -> Floats:
    return (1 + np.sign(values - cut)) / 2


def asked_about(evidence: Evidence, criterion: str) -> Mask:
    return np.array([expert.protocol.endswith(f":{criterion}") for expert in evidence.experts], dtype=bool)


def pooled(evidence: Evidence, criterion: str) -> Mask:
    """Return the experts of the mean: those on the criterion, or of them a panel's named protocol."""
    named = evidence.with_protocol(f"{evidence.pooling.protocol}:{criterion}")
    return named if named.any() else asked_about(evidence, criterion)


def mean_weights(evidence: Evidence, criterion: str) -> Floats:
    """A panel's members weigh the same, however many protocols each has. An item's weights sum to 1, or to 0."""
    return _weights(evidence, ~np.isnan(evidence.probability) & pooled(evidence, criterion))


def _weights(evidence: Evidence, speaks: Mask) -> Floats:
    weights = speaks.astype(float)
    judges = np.array([expert.judge for expert in evidence.experts], dtype=str)
    weights /= np.maximum(weights @ (judges[:, None] == judges), 1)
    return weights / np.maximum(weights.sum(axis=1, keepdims=True), 1)


def _is_settled(evidence: Evidence, criterion: str, said: Floats, cut: float) -> Mask:
    """Whether the weighted mean of `said` is on one side of the cut, be the absent experts all at 0 or all at 1."""
    (weights,) = _weights(evidence, pooled(evidence, criterion)[None, :])
    least = np.nan_to_num(said) @ weights
    return np.asarray((least > cut + 1e-9) | (least + np.isnan(said) @ weights < cut - 1e-9)) & weights.any()


def plain_mean(evidence: Evidence, criterion: str, threshold: float | None = None) -> Grades:
    weights = mean_weights(evidence, criterion)
    shares, has_value = weights * np.nan_to_num(evidence.probability), weights.any(axis=1)
    # The last bits of a sum would break ties that the experts made.
    value = np.where(has_value, shares.sum(axis=1).round(12), np.nan)
    is_covered = np.asarray(has_value & (weights[:, pooled(evidence, criterion)] > 0).all(axis=1))
    verdict = cut_at(value, threshold or 0.5)
    is_sure = _is_settled(evidence, criterion, evidence.probability, threshold or 0.5)
    return Grades(value, verdict, is_covered, shares, Own(value, verdict, is_sure))


def vote(evidence: Evidence, criterion: str, is_scale: bool, threshold: float | None = None) -> Grades:
    """On a scale, the median of the experts. Else the share of them that say Yes, which needs a majority."""
    weights, mean = mean_weights(evidence, criterion), plain_mean(evidence, criterion, threshold)
    verdicts = np.nan_to_num(evidence.probability)
    if not is_scale:
        shares = weights * (1 + np.sign(verdicts - (threshold or 0.5))) / 2
    else:
        order = verdicts.argsort(axis=1)
        reached = np.take_along_axis(weights, order, axis=1).cumsum(axis=1)
        shares, rows = np.zeros(weights.shape), np.arange(len(weights))
        for side in (-1e-9, 1e-9):
            middle = order[rows, (reached > 0.5 + side).argmax(axis=1)]
            shares[rows, middle] += verdicts[rows, middle] / 2
    value = np.where(np.isnan(mean.value), np.nan, shares.sum(axis=1).round(12))
    verdict = np.where((value == 0.5) & bool(evidence.pooling.fallback), mean.verdict, cut_at(value, 0.5))
    is_sure = _is_settled(evidence, criterion, cut_at(evidence.probability, threshold or 0.5), 0.5)
    return Grades(value, verdict, mean.is_covered, shares, Own(value, verdict, is_sure))

"""A jury's spot checks: the large judge's verdicts on a random few of its items. They are never labels.

A residual is the large judge's verdict less the jury's, each from 0 to 1.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from math import hypot, sqrt
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc

from judgehouse.heads.evidence import Floats, Integers, Mask
from judgehouse.heads.statistics.means import Z

CHECKED_SHARE = 0.05
FEWEST_CHECKS, MOST_ADDED = 20, 60
"""Each system has at least the first, as far as the second reaches for all of them."""
MOST_LACKING = 0.1
SAMPLE_SIZE = 300
"""The items on which a jury learns to be like a judge."""
USUAL_BIAS = 0.03
"""By how much a jury is taken to misjudge a system's rate, until its checks show more."""
FALSE_ALARMS = 0.01

_LOTS = 16**10


def groups_of(systems: Iterable[Iterable[str | None]]) -> NDArray[Any]:
    """Return the name of each item's system, or of its pairing."""
    return np.array([" and ".join(sorted(filter(None, names))) for names in systems], dtype=object)


def checks_among(fingerprints: Integers, groups: NDArray[Any], has_verdict: Mask | None = None) -> Mask:
    """Return the items that are to be checked, and those with the next lots that have a verdict all the same.

    The lot is a hash of the texts, so a new response has a new chance, and a rerun asks about the same ones.
    """
    numbers, chosen = np.unique(groups.astype(str), return_inverse=True)[1], fingerprints < CHECKED_SHARE * _LOTS
    order = np.lexsort((fingerprints, numbers))
    each = np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1)
    for rows in each:
        chosen[rows[: min(FEWEST_CHECKS, MOST_ADDED // len(each))]] = True
        if has_verdict is not None:
            chosen[rows] = np.logical_and.accumulate(chosen[rows] | has_verdict[rows])
    return np.asarray(chosen)


def random_sample(fingerprints: Integers, was_asked: Mask, was_skipped: Mask) -> Mask:
    """Return a random sample of the items that a judge was asked about.

    Once a jury serves, it is asked about the hard ones. Those whose lots come before the first that it was spared
    were all put to it, hard or not.
    """
    return np.asarray(was_asked & (fingerprints < fingerprints[was_skipped].min(initial=_LOTS)))


@dataclass(frozen=True)
class Agreement:
    """How a jury stood to the large judge on the items that it was fitted on, out of fold. A head carries it."""

    items: int
    bias: float
    """The mean residual."""
    distance: float
    """The mean size of a residual. For pass or fail, it is the share of verdicts that differ."""
    square: float

    @classmethod
    def of(cls, residuals: Floats) -> Self | None:
        if not len(known := residuals[~np.isnan(residuals)]):
            return None
        # One more item, on which they are as far apart as they ever were, stands for those that a sample misses.
        sizes = np.abs(np.append(known, np.abs(known).max() or 1))
        return cls(len(known), float(known.mean()), float(sizes.mean()), float((sizes**2).mean()))


class Shift(NamedTuple):
    """What is added to a jury's rate to give the large judge's."""

    value: float
    error: float

    def applied(self, rate: float, low: float, high: float) -> tuple[float, float, float]:
        centre = rate + self.value
        ends = centre - hypot(rate - low, Z * self.error), centre + hypot(high - rate, Z * self.error)
        return float(np.clip(centre, 0, 1)), float(np.clip(ends[0], 0, 1)), float(np.clip(ends[1], 0, 1))


@dataclass(frozen=True)
class SpotCheck:
    """The checks on one system's responses, or on one pairing's pairs."""

    residuals: Floats
    expected: Agreement
    lacking: int = 0
    """Checks on which the large judge has no verdict."""

    @classmethod
    def of(cls, residuals: Floats, expected: Agreement) -> Self:
        return cls(residuals[~np.isnan(residuals)], expected, int(np.isnan(residuals).sum()))

    @property
    def is_lacking(self) -> bool:
        return self.lacking > MOST_LACKING * (self.lacking + len(self.residuals))

    @property
    def distance(self) -> float:
        return float(np.abs(self.residuals).mean())

    @property
    def has_dropped(self) -> bool:
        """Whether they differ significantly more than in the sample, whose own figure may be a standard error low."""
        usual, count = min(self.expected.distance, 0.99), len(self.residuals)
        variance = max(self.expected.square - usual**2, 1e-6)
        # Sizes on a scale vary less than hits and misses do, and count as more trials.
        trials = count * usual * (1 - usual) / variance
        if not count or self.distance <= (usual := usual + sqrt(variance / self.expected.items)):
            return False
        return bool(betainc(self.distance * trials, (1 - self.distance) * trials + 1, usual) < FALSE_ALARMS)

    @property
    def shift(self) -> Shift:
        """The mean residual, drawn towards the sample's as far as the checks are few and unsurprising."""
        expected, count = self.expected, len(self.residuals)
        spread = max(USUAL_BIAS, expected.square) ** 2
        if not count:
            return Shift(expected.bias, sqrt(spread))
        surprise = float(self.residuals.mean()) - expected.bias
        variance = float(self.residuals.var()) + surprise**2 / count
        noise = max(variance, expected.square - expected.bias**2) / count
        spread = max(spread, surprise**2)
        weight = 1.0 if self.has_dropped else spread / (spread + noise)
        return Shift(expected.bias + weight * surprise, sqrt(weight * noise))

"""How well values agree with labels. Nothing here may be missing.

Each figure comes with every item's first-order effect on it. The mean of those effects by prompt gives its error, which
is the closed form of resampling prompts, and two figures on the same items give the error of their difference.
"""

from dataclasses import dataclass, replace
from math import exp, sqrt
from typing import NamedTuple

import numpy as np

from judgehouse.heads.evidence import Floats, Integers
from judgehouse.heads.statistics.means import Mean, Z, mean_by_prompt, t_quantile

_NOTHING = 1e-9


class Interval(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Figure:
    value: float
    effects: Floats
    least: float = -1.0
    """It runs from this to 1."""
    most_trials: float = np.inf
    """What it can rest on at most, where it has not varied."""

    def interval(self, prompts: Integers) -> Interval:
        """Wilson's, on its own range, so it leans away from the ends and is never empty."""
        spread, span = mean_by_prompt(self.effects, prompts), 1 - self.least
        share = min(max((self.value - self.least) / span, 0), 1)
        # The effects are themselves estimates, from values that were fitted to these prompts.
        error = spread.error * sqrt(spread.prompts / max(spread.prompts - 3, 1)) / span
        mean = Mean(share, error, spread.prompts)
        if min(error, share * (1 - share)) < _NOTHING:
            mean = replace(mean, trials=min(spread.prompts, self.most_trials))
        low, high = (self.least + span * end for end in mean.share_interval)
        return Interval(self.value, min(low, self.value), max(high, self.value))

    def lead_over(self, other: "Figure", prompts: Integers) -> Interval:
        spread = mean_by_prompt(self.effects - other.effects, prompts)
        difference, half_width = self.value - other.value, t_quantile(spread.prompts) * spread.error
        return Interval(difference, difference - half_width, difference + half_width)


def pearson(values: Floats, labels: Floats) -> Figure | None:
    """None where either does not vary."""
    if min(values.std(), labels.std()) < _NOTHING:
        return None
    x, y = _standard(values), _standard(labels)
    r = float(np.clip((x * y).mean(), -1, 1))
    return Figure(r, x * y - r * (x**2 + y**2) / 2)


def spearman(values: Floats, labels: Floats) -> Figure | None:
    ones = np.ones(len(values))
    u, v = _below(values, ones), _below(labels, ones)
    if not (figure := pearson(u, v)):
        return None
    # An item also moves the ranks of all those above it.
    x, y, r = _standard(u), _standard(v), figure.value
    moved = _below(-values, (y - r * x) / u.std()) + _below(-labels, (x - r * y) / v.std())
    return Figure(r, figure.effects + moved)


def rmse(values: Floats, labels: Floats, prompts: Integers) -> Interval:
    """Squared errors are skewed, so the interval is taken on their logarithm."""
    squared = mean_by_prompt((values - labels) ** 2, prompts)
    half_width = min(t_quantile(squared.prompts) * squared.error / max(squared.value, _NOTHING) / 2, Z**2)
    return Interval(root := sqrt(squared.value), root * exp(-half_width), root * exp(half_width))


def accuracy(passes: Floats, labels: Floats, prompts: Integers) -> Interval:
    mean = mean_by_prompt((passes == labels).astype(float), prompts)
    return Interval(mean.value, *mean.share_interval)


def auc(values: Floats, labels: Floats) -> Figure | None:
    """The chance that a response that passes outranks one that fails (DeLong et al., 1988). None without both."""
    if not 0 < (rate := float(labels.mean())) < 1:
        return None
    beaten = np.where(labels == 1, _below(values, 1 - labels) / (1 - rate), _below(-values, labels) / rate)
    area = round(float(beaten[labels == 1].mean()), 12)
    rarer = min(rate, 1 - rate) * len(labels)
    return Figure(area, (beaten - area) / np.where(labels == 1, rate, 1 - rate), 0.0, 2 * rarer)


def balanced_accuracy(passes: Floats, labels: Floats) -> Figure | None:
    """The mean of the accuracies on passes and on fails, which is the area under the curve of a yes or no."""
    return auc(passes, labels)


def kappa(passes: Floats, labels: Floats) -> Figure | None:
    """Cohen's. None where both always say the same one thing."""
    predicted, true = float(passes.mean()), float(labels.mean())
    if (chance := predicted * (1 - true) + true * (1 - predicted)) < _NOTHING:
        return None
    errors = (passes != labels).astype(float)
    ratio = float(errors.mean()) / chance
    effects = (ratio * (passes * (1 - 2 * true) + labels * (1 - 2 * predicted)) - errors) / chance
    return Figure(1 - ratio, effects, most_trials=max(2 * min(true, 1 - true) * len(labels), 1))


def alpha(votes: Floats, items: Integers) -> Figure | None:
    """Krippendorff's, for intervals, which for pass or fail is also the nominal one.

    `items` numbers the votes' items from 0, and each has two votes or more. The effects are by item.
    """
    sizes, apart = np.bincount(items), votes - votes.mean()
    overall = np.bincount(items, apart**2)
    if overall.sum() < _NOTHING:
        return None
    within = (overall - np.bincount(items, apart) ** 2 / sizes) * sizes / (sizes - 1) * (1 - 1 / len(votes))
    ratio = float(within.sum() / overall.sum())
    return Figure(1 - ratio, (ratio * overall - within) / overall.mean())


def _standard(values: Floats) -> Floats:
    return np.asarray((values - values.mean()) / values.std())


def _below(values: Floats, weights: Floats) -> Floats:
    """For each value, the weight of those below it and half that of its equals, over the number of values."""
    index = np.unique(values, return_inverse=True)[1]
    totals = np.bincount(index, weights)
    return np.asarray((totals.cumsum() - totals / 2)[index] / len(values))

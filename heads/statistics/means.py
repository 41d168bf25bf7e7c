"""Means over items that may share a prompt, with their 95% intervals and tests."""

from dataclasses import dataclass
from functools import lru_cache
from math import hypot, sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from judgehouse.heads.evidence import Floats, Integers

Z = float(ndtri(0.975))

_NOTHING = 1e-9
_DOUBTED_ITEMS = 2
"""Values that have hardly varied may yet do so. Their variance is taken as if so many more were all or nothing."""


@lru_cache(maxsize=4096)
def t_quantile(prompts: float) -> float:
    """How many standard errors an interval reaches to each side."""
    return float(stdtrit(max(prompts - 1, 1), 0.975))


@dataclass(frozen=True)
class Mean:
    value: float
    error: float
    """The standard error when prompts are resampled."""
    prompts: int
    trials: float | None = None
    """For a share: how many independent yes-or-no items would tell as much. By default it follows from the error."""

    @property
    def interval(self) -> tuple[float, float]:
        """Student's. It says nothing with a single prompt."""
        half_width = t_quantile(self.prompts) * self.error
        return self.value - half_width, self.value + half_width

    @property
    def error_about_zero(self) -> float:
        """The standard error if the true mean is 0. For wins and losses, it gives the sign test."""
        return sqrt((self.error**2 * (self.prompts - 1) + self.value**2) / self.prompts)

    def chance_of_so_few(self, share: float) -> float:
        """One-sided, against this true share. It is the score test that Wilson's interval inverts."""
        return float(ndtr((self.value - share) / sqrt(share * (1 - share) / (self.trials or self.prompts))))

    @property
    def p_value(self) -> float:
        """Two-sided, against a mean of 0."""
        return float(2 * stdtr(max(self.prompts - 1, 1), -abs(self.value) / max(self.error, _NOTHING)))

    @property
    def share_interval(self) -> tuple[float, float]:
        """Wilson's, on the effective number of trials."""
        share = min(max(self.value, 0.0), 1.0)
        spread, half_width = share * (1 - share), t_quantile(self.prompts) * self.error
        n = self.trials or (spread * (Z / half_width) ** 2 if min(half_width, spread) > _NOTHING else self.prompts)
        centre, half_width = share + Z**2 / (2 * n), Z * sqrt(spread / n + Z**2 / (4 * n**2))
        return max((centre - half_width) / (1 + Z**2 / n), 0.0), min((centre + half_width) / (1 + Z**2 / n), 1.0)


class Sums(NamedTuple):
    """All that a mean needs of its values. A prompt's size is the weight of its items, and its total their sum."""

    items: float
    prompts: float
    size: float
    total: float
    squared_values: float
    squared_sizes: float
    squared_totals: float
    totals_by_sizes: float

    def mean(self) -> Mean:
        """The error is the closed form of resampling prompts.

        Items count for less as far as those of one prompt are alike (Korn and Graubard, 1998), and for more as
        far as they are ties or probabilities, which vary less than a yes or a no.
        """
        n, prompts, mean = self.items, self.prompts, self.total / self.size
        variance = max(self.squared_values / self.size - mean**2, 0)
        between = max(self.squared_totals - 2 * mean * self.totals_by_sizes + mean**2 * self.squared_sizes, 0)
        error = sqrt(between * prompts / max(prompts - 1, 1)) / self.size
        independent = self.size**2 / self.squared_sizes
        if variance > _NOTHING and prompts > 1:
            independent = min(
                n, variance * n / (n - 1) * (t_quantile(n) / t_quantile(prompts) / max(error, _NOTHING)) ** 2
            )
        softness = variance / (mean * (1 - mean)) if mean * (1 - mean) > max(variance, _NOTHING) else 1
        trials = independent * (prompts + _DOUBTED_ITEMS) / (prompts * softness + _DOUBTED_ITEMS)
        return Mean(mean, error, int(prompts), trials)


class Prompts:
    """Some items' prompts, sorted out once for many means."""

    def __init__(self, prompts: Integers) -> None:
        self._index = np.unique(prompts, return_inverse=True)[1]

    def mean(self, values: Floats, weights: Floats) -> Mean:
        sizes, totals = np.bincount(self._index, weights), np.bincount(self._index, weights * values)
        sums = sizes.sum(), totals.sum(), weights @ values**2, sizes @ sizes, totals @ totals, totals @ sizes
        return Sums(len(values), len(sizes), *map(float, sums)).mean()


def mean_by_prompt(values: Floats, prompts: Integers, weights: Floats | None = None) -> Mean:
    """There must be at least one value."""
    return Prompts(prompts).mean(values, np.ones(len(values)) if weights is None else weights)


class Gain(NamedTuple):
    gain: float
    ci_low: float
    ci_high: float


def paired_gain(before: Floats, after: Floats, prompts: Integers) -> Gain:
    """Both are each item's credit, from 0 to 1. For right and wrong it is McNemar's test, with prompts as units.

    Often few items change, or none. So the variance is taken as if one more had, or the interval could be a point.
    """
    mean = mean_by_prompt(after - before, prompts)
    half_width = t_quantile(mean.prompts) * hypot(mean.error_about_zero, 1 / mean.prompts)
    return Gain(mean.value, max(mean.value - half_width, -1.0), min(mean.value + half_width, 1.0))

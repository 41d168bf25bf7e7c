"""What a gate can detect, and how many prompts or labels it needs. Each figure is for success 8 times in 10."""

from math import ceil, hypot, sqrt

import scipy  # Its `optimize` is slow to import, and loads on first use.
from scipy.special import ndtri

from judgehouse.heads.statistics.correction import FEWEST_PROMPTS, POWER
from judgehouse.heads.statistics.means import Z
from judgehouse.heads.statistics.reliability import Reliability

SPREAD_ON_A_SCALE = 0.25
"""Labels that fill a scale have about this standard deviation."""

_LUCK = float(ndtri(POWER))


def visible_gap(trials: float, reliability: Reliability, margin: float = 0.0) -> float:
    """Return how far a true win rate must lie from the threshold. Without ties, `trials` counts the prompts."""
    return _shown_gap(0.5 / sqrt(trials), reliability, margin) / reliability.slope


def trials_needed(reliability: Reliability, margin: float) -> int:
    """Return how many an equal system needs to be shown no worse by this margin. The judge must be fit."""
    error = scipy.optimize.brentq(
        lambda error: _shown_gap(error, reliability, margin) - margin * reliability.slope, 0, 1
    )
    return ceil((0.5 / error) ** 2)


def _shown_gap(error: float, reliability: Reliability, margin: float) -> float:
    return _LUCK * error + hypot(Z * error, margin * reliability.slope_reach)


def labels_needed(mean: float, threshold: float, bound: float, is_scale: bool = False) -> int | None:
    """Return how many labelled prompts pass a system with this true mean 8 times in 10. None unless it is above.

    It supposes that the judge's values explain nothing of the labels, so fewer may do.
    """
    if mean <= threshold:
        return None
    at_threshold, at_mean = (
        min(sqrt(share * (1 - share)), SPREAD_ON_A_SCALE if is_scale else 1) for share in (threshold, mean)
    )
    count = ((bound * at_threshold + _LUCK * at_mean) / (mean - threshold)) ** 2
    return max(ceil(min(count, 1e9)), FEWEST_PROMPTS)

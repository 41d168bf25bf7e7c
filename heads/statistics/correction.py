"""A win rate corrected by a random sample of labels: prediction-powered inference.

See Angelopoulos et al., arXiv 2301.09633 and 2311.01453. The unit throughout is the prompt.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from judgehouse.heads.evidence import Floats, Integers
from judgehouse.heads.statistics.means import Z, t_quantile

POWER = 0.8
"""How often a number of labels or prompts that we name is to suffice."""
FEWEST_PROMPTS = 10
"""With fewer labelled prompts, their variance is too poorly known to build an interval on."""
MOST_UNEVEN = 0.02
"""How much oftener unlabelled items may lack a verdict than labelled ones. It can cost half as much in bias."""


@dataclass(frozen=True)
class Corrected:
    win_rate: float
    ci_low: float
    ci_high: float
    labelled: int
    unlabelled: int
    reliance: float
    """From 0 to 1: how far the judge's probabilities are used."""
    residual_variance: float
    judge_variance: float


def labels_to_settle(corrected: Corrected, threshold: float, bound: float = Z) -> int | None:
    """Return how many more labelled prompts would, 8 times in 10, move the interval off this win rate.

    It allows for the estimate moving as they come in. None means that labelling every prompt would not do.
    `bound` is in standard errors.
    """
    total, distance = corrected.labelled + corrected.unlabelled, abs(corrected.win_rate - threshold)
    error_now = (corrected.ci_high - corrected.ci_low) / 2 / t_quantile(corrected.labelled or total)
    for more in np.unique(np.geomspace(1, max(corrected.unlabelled, 1), 400).round().astype(int)).tolist():
        n = corrected.labelled + more
        # Outcomes vary by what the judge explains and by what it does not; more labels shrink the latter.
        error = np.sqrt(corrected.judge_variance / total + corrected.residual_variance / n + 1 / n**2)
        # A later estimate contains today's labels. A first one shares nothing with the judge's word.
        drift = np.sqrt(max(error_now**2 - error**2, 1e-12)) if corrected.labelled else np.hypot(error_now, error)
        chance = ndtr((np.array([distance, -distance]) - t_quantile(n) * error * bound / Z) / drift).sum()
        if FEWEST_PROMPTS <= n <= total and chance >= POWER:
            return more
    return None


def correct(probabilities: Floats, outcomes: Floats, prompts: Integers) -> Corrected | None:
    """`outcomes` is 1, a half or 0 on the randomly labelled items, and NaN on the rest.

    A missing probability counts as a half. Where that would bias the result, the labels stand alone.
    """
    index, known = np.unique(prompts, return_inverse=True)[1], ~np.isnan(outcomes)
    counts = np.bincount(index, known)
    labelled = counts > 0
    n, rest = int(labelled.sum()), int((~labelled).sum())
    if n < FEWEST_PROMPTS:
        return None
    is_missing, probabilities = np.isnan(probabilities), np.nan_to_num(probabilities, nan=0.5)
    is_even = rest > 1 and is_missing[~known].mean() - is_missing[known].mean() <= MOST_UNEVEN
    y = np.bincount(index, np.nan_to_num(outcomes))[labelled] / counts[labelled]
    f = np.bincount(index, probabilities * known)[labelled] / counts[labelled]
    unlabelled = (np.bincount(index, probabilities) / np.bincount(index))[~labelled]

    variance = float(f.var(ddof=1))
    slope = float(np.cov(y, f)[0, 1]) / variance if variance > 1e-12 else 0.0
    reliance = float(np.clip(slope / (1 + n / rest), 0, 1)) if is_even else 0.0
    estimate, squared_error = float((y - reliance * f).mean()), (y - reliance * f).var(ddof=1) / n + 1 / n**2
    if reliance:
        estimate += reliance * unlabelled.mean()
        squared_error += reliance**2 * unlabelled.var(ddof=1) / rest
    half_width, best = t_quantile(n) * np.sqrt(squared_error), float(np.clip(slope, 0, 1))
    rate, low, high = np.clip([estimate, estimate - half_width, estimate + half_width], 0, 1).tolist()
    return Corrected(rate, low, high, n, rest, reliance, float((y - best * f).var(ddof=1)), best**2 * variance)

"""A win rate corrected by a random sample of labels: prediction-powered inference.

See Angelopoulos et al., arXiv 2301.09633 and 2311.01453. The unit throughout is the prompt.
"""

from dataclasses import dataclass

import numpy as np

from judgehouse.heads.evidence import Floats, Integers
from judgehouse.heads.statistics import t_quantile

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


def labels_to_settle(found: Corrected, threshold: float) -> int | None:
    """Return how many more labelled prompts would likely move the interval off this win rate.

    It supposes that the estimate stays. None means that labelling every prompt would not do.
    """
    for more in np.unique(np.geomspace(1, max(found.unlabelled, 1), 400).round().astype(int)).tolist():
        n, total = found.labelled + more, found.labelled + found.unlabelled
        # Outcomes vary by what the judge explains and by what it does not; more labels shrink the latter.
        error = np.sqrt(found.judge_variance / total + found.residual_variance / n + 1 / n**2)
        if FEWEST_PROMPTS <= n <= total and t_quantile(n) * error < abs(found.win_rate - threshold):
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
    reach, best = t_quantile(n) * np.sqrt(squared_error), float(np.clip(slope, 0, 1))
    rate, low, high = np.clip([estimate, estimate - reach, estimate + reach], 0, 1).tolist()
    return Corrected(rate, low, high, n, rest, reliance, float((y - best * f).var(ddof=1)), best**2 * variance)

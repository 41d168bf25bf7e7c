"""How many random labels on the candidate itself a gate would need."""

from math import ceil, sqrt

from scipy.special import ndtri

from judgehouse.heads.statistics.correction import FEWEST_PROMPTS, POWER

SPREAD_ON_A_SCALE = 0.25
"""Labels that fill a scale have about this standard deviation."""


def labels_needed(mean: float, mark: float, bound: float, is_scale: bool = False) -> int | None:
    """Return how many labelled prompts pass a system with this true mean 8 times in 10. None unless it is above.

    It supposes that the judge's values explain nothing of the labels, so fewer may do.
    """
    if mean <= mark:
        return None
    at_mark, at_mean = (min(sqrt(own * (1 - own)), SPREAD_ON_A_SCALE if is_scale else 1) for own in (mark, mean))
    count = ((bound * at_mark + float(ndtri(POWER)) * at_mean) / (mean - mark)) ** 2
    return max(ceil(min(count, 1e9)), FEWEST_PROMPTS)

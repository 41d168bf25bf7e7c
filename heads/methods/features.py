"""Scaling that `stack` and `route` share."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from judgehouse.heads.evidence import Evidence, Floats

FEWEST_IN_CATEGORY = 5
MOST_CATEGORIES = 64


def squash(values: Floats, scale: Floats) -> Floats:
    """Put experts on one scale, which also bounds what each can add. Missing evidence becomes 0."""
    return np.where(np.isnan(values), 0.0, np.tanh(values / scale))


def common_categories(evidence: Evidence) -> NDArray[np.str_]:
    counts = Counter(evidence.category[evidence.category != ""].tolist())
    ranked = sorted(counts, key=lambda name: (-counts[name], name))[:MOST_CATEGORIES]
    return np.array(sorted(name for name in ranked if counts[name] >= FEWEST_IN_CATEGORY), dtype=str)


def in_category(evidence: Evidence, categories: NDArray[np.str_]) -> Floats:
    """Return one column for each category. An item of any other is in none."""
    return (evidence.category[:, None] == categories.astype(str)).astype(float)

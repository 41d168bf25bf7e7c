"""What a signed score says."""

import numpy as np

from judgehouse.heads.evidence import Floats, SignedScores

TIED_UNDER = 1e-9


def verdicts(scores: Floats) -> Floats:
    """Return 1, -1, 0 for a tie, or NaN where the score is missing."""
    return np.where(np.abs(scores) < TIED_UNDER, 0.0, np.sign(scores))


def credit(scores: Floats, labels: Floats) -> Floats:
    """Return what each item adds to accuracy: 1 if right, a half if tied, 0 if wrong or missing."""
    return np.nan_to_num((1 + verdicts(scores) * labels) / 2)


def root_mean_square(values: Floats) -> Floats:
    """Per column, over the values present. It is 1 where that would be 0, so that it can divide."""
    present = np.maximum((~np.isnan(values)).sum(axis=0), 1)
    size = np.sqrt(np.nansum(values**2, axis=0) / present)
    return np.where(size > TIED_UNDER, size, 1.0)


def hard(scores: Floats) -> SignedScores:
    return SignedScores(scores, (1 + verdicts(scores)) / 2)

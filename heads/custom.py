"""A project's own head: cross-fitted like ours, and checked for symmetry."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit

from judgehouse.heads.base import FOLDS, calibration_slope, outer_fold
from judgehouse.heads.evidence import Evidence, Floats, Mask, Prediction


def cross_fit(make: Callable[[], Any], evidence: Evidence, labels: Floats, trains: Mask) -> Prediction:
    """`labels` is NaN outside the labelled development items; `trains` marks those to fit on.

    Raises ValueError if the head breaks its contract.
    """
    fold = np.where(np.isnan(labels), FOLDS, outer_fold(evidence.prompt).astype(int))
    scores = np.empty(len(evidence))
    for index in np.unique(fold):
        head, seen = make(), trains & (fold != index)
        head.fit(evidence.take(seen), labels[seen])
        scores[fold == index] = _checked_scores(head, evidence.take(fold == index))
    probability = np.empty(len(evidence))
    for index in np.unique(fold):
        seen = trains & (fold != index)
        probability[fold == index] = expit(calibration_slope(scores[seen], labels[seen]) * scores[fold == index])
    return Prediction(scores, probability)


def _checked_scores(head: Any, evidence: Evidence) -> Floats:
    scores = np.asarray(head.decision_function(evidence), dtype=float)
    if scores.shape != (len(evidence),) or np.isinf(scores).any():
        raise ValueError("decision_function must return one finite score, or NaN, for each item")
    if evidence.is_swappable:
        mirrored = np.asarray(head.decision_function(evidence.swapped()), dtype=float)
        if not np.allclose(scores, -mirrored, atol=1e-6, equal_nan=True):
            raise ValueError(
                "it is not symmetric: swapping a and b must negate its score. "
                "Use no intercept, and let invariant values enter only multiplied by signed ones"
            )
    return np.where(np.isnan(evidence.preference).all(axis=1), np.nan, scores)

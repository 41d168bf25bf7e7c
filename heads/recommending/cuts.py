"""Fits a cut for each expert whose scores of single responses have no natural zero, as a reward model's have none."""

from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from judgehouse.heads.base import outer_fold
from judgehouse.heads.evidence import ExpertName, Floats, chance_above
from judgehouse.heads.recommending.trial import Trial
from judgehouse.heads.rubrics.fitting import is_enough

LEAST_Z = 3.0
"""Where scores fall on both sides of zero, a cut must beat zero by so many standard errors of a sign test."""


class Cuts(NamedTuple):
    by_expert: dict[ExpertName, float]
    """Fitted on all labels. An expert whose zero serves has none."""
    held_out: Trial
    """Each item's scores are cut where the other folds would cut them. Line-ups are chosen and measured on this."""
    adopted: Trial
    """All are cut at `by_expert`, as a jury with these settings cuts them."""


def fit_cuts(trial: Trial, scores: Floats) -> Cuts:
    """The trial is on pass or fail. `scores` are what its leanings were made of."""
    if not len(trial.labels) or not is_enough(trial.labels, trial.prompts):
        return Cuts({}, trial, trial)
    fold, cuts = outer_fold(trial.prompts), {}
    held_out, adopted = trial.leanings.copy(), trial.leanings.copy()
    for column, (expert, own) in enumerate(zip(trial.experts, scores.T, strict=True)):
        if (cut := fit_cut(own, trial.labels)) is None:
            continue
        cuts[expert], adopted[:, column] = cut, 2 * chance_above(own, cut) - 1
        for rows in (fold == index for index in np.unique(fold)):
            if (other := fit_cut(own[~rows], trial.labels[~rows])) is not None:
                held_out[rows, column] = 2 * chance_above(own[rows], other) - 1
    return Cuts(cuts, replace(trial, leanings=held_out), replace(trial, leanings=adopted))


def fit_cut(scores: Floats, labels: Floats) -> float | None:
    """Return the cut that gets the most labels right, or None where zero serves as well."""
    scores, labels = scores[known := ~np.isnan(scores)], labels[known]
    values, places = np.unique(scores, return_inverse=True)
    if len(values) < 2:
        return None
    # Each fail that a rising cut passes is one more label right, and each pass is one fewer.
    gains = -np.bincount(places, labels).cumsum()[:-1]
    best = np.flatnonzero(gains == gains.max())
    cut = _roundest_between(*values[best[len(best) // 2] :][:2].tolist())
    if values[0] >= 0 or values[-1] <= 0:
        return cut
    changes = (np.sign(scores - cut) - np.sign(scores)) * labels
    return cut if changes.sum() > LEAST_Z * np.sqrt(changes @ changes) else None


def _roundest_between(low: float, high: float) -> float:
    """People read it in the settings. It stays in the middle half of the gap."""
    middle = (low + high) / 2
    return next(cut for digits in count() if abs((cut := round(middle, digits)) - middle) <= (high - low) / 4) + 0.0

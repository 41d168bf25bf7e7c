"""BAER's stacking head (Li, Peng and Xu, arXiv 2609.30751)."""

from functools import partial
from typing import Any, Self

import numpy as np

from judgehouse.heads.base import Head, Method, common_categories, fit_logistic, in_category, squash
from judgehouse.heads.crossfit import inner_folds
from judgehouse.heads.evidence import Evidence, Floats, Mask
from judgehouse.heads.statistics import credit, root_mean_square

PENALTIES = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0)


class Stack(Head):
    """Logistic regression on each expert's preference, its damped preference, and the mean by category.

    Every feature is signed and pairs get no intercept, so a swap negates the score. `c` is the inverse
    penalty; None chooses it by cross-validation. Without `invert`, experts below chance are left out.
    """

    def __init__(self, c: float | None = None, invert: bool = True) -> None:
        self.c = c
        self.invert = invert

    def fit(self, evidence: Evidence, labels: Floats) -> Self:
        self.scale_ = root_mean_square(evidence.preference)
        self.categories_ = common_categories(evidence)
        self.reads_ = evidence.general & (self.invert | ~below_chance(evidence, labels))
        scaled, damped = self._scaled(evidence)
        mean = scaled.sum(axis=1, keepdims=True) / max(self.reads_.sum(), 1)
        features = np.hstack([scaled, damped, mean * in_category(evidence, self.categories_)])
        # Categories share the mean's scale, so that a small one is shrunk more and does not flip on noise.
        size = root_mean_square(np.hstack([scaled, damped, mean.repeat(len(self.categories_), axis=1)]))
        features, symmetric = features / size, evidence.is_swappable
        self.c_ = self.c or _best_penalty(features, labels, evidence)
        weights, self.intercept_ = fit_logistic(features, labels, self.c_, symmetric=symmetric)
        count = len(evidence.experts)
        self.weights_, self.damped_weights_, self.category_weights_ = np.split(weights / size, [count, 2 * count])
        return self

    def tuned(self) -> dict[str, Any]:
        return {"c": self.c_}

    def shares(self, evidence: Evidence) -> Floats:
        scaled, damped = self._scaled(evidence)
        return scaled * self._slopes(evidence) + damped * self.damped_weights_

    def decision_function(self, evidence: Evidence) -> Floats:
        return super().decision_function(evidence) + self.intercept_

    def reach(self, evidence: Evidence) -> tuple[Floats, Floats]:
        score = self.shares(evidence).sum(axis=1) + self.intercept_
        slack = (self._most(evidence) * evidence.skipped).sum(axis=1)
        return score - slack, score + slack

    def sway(self, evidence: Evidence) -> Floats:
        return self._most(evidence).mean(axis=0)

    def _most(self, evidence: Evidence) -> Floats:
        """A scaled preference is at most 1 in size, and its damped value lies between it and 0."""
        slopes = self._slopes(evidence)
        return np.maximum(np.abs(slopes), np.abs(slopes + self.damped_weights_)) * self.reads_

    def _slopes(self, evidence: Evidence) -> Floats:
        by_category = in_category(evidence, self.categories_) @ self.category_weights_
        return self.weights_ + by_category[:, None] / max(self.reads_.sum(), 1)

    def _scaled(self, evidence: Evidence) -> tuple[Floats, Floats]:
        return (
            squash(evidence.preference, self.scale_) * self.reads_,
            squash(evidence.damped, self.scale_) * self.reads_,
        )


def _best_penalty(features: Floats, labels: Floats, evidence: Evidence) -> float:
    losses, last = np.zeros(len(PENALTIES)), dict[float, tuple[Floats, float]]()
    for held in inner_folds(evidence.prompt):
        seen, fit = (features[~held], labels[~held]), None
        for place, c in enumerate(PENALTIES):
            fit = last[c] = fit_logistic(*seen, c, symmetric=evidence.is_swappable, near=last.get(c, fit))
            losses[place] += np.logaddexp(0, -labels[held] * (features[held] @ fit[0] + fit[1])).sum()
    return PENALTIES[losses.argmin()]


def expert_accuracy(evidence: Evidence, labels: Floats) -> Floats:
    """Return each expert's accuracy on the items that it has evidence for, or NaN if there are none."""
    present = (~np.isnan(evidence.preference)).sum(axis=0)
    return credit(evidence.preference, labels[:, None]).sum(axis=0) / np.where(present, present, np.nan)


def below_chance(evidence: Evidence, labels: Floats) -> Mask:
    return expert_accuracy(evidence, labels) < 0.5


STACK = Method("head", Stack, may_be_chosen=True, margin=None)
WITHOUT_INVERSION = Method("ablation", partial(Stack, invert=False))

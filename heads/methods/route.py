"""BAER's routing head (Li, Peng and Xu, arXiv 2609.30751)."""

from collections.abc import Iterator
from typing import Self

import numpy as np

from judgehouse.heads.base import Head, Method, common_categories, fit_logistic, in_category, squash
from judgehouse.heads.evidence import Evidence, Floats
from judgehouse.heads.statistics import TIED_UNDER, root_mean_square, verdicts


class Route(Head):
    """Returns the scaled preference of the expert that is likeliest to be right on this pair.

    That chance comes from a logistic regression for each expert, on features that a swap leaves alone.
    An expert with no preference is passed over.
    """

    def __init__(self, c: float = 0.3) -> None:
        self.c = c

    def applies(self, evidence: Evidence) -> bool:
        return bool(evidence.general.sum() > 1)

    def fit(self, evidence: Evidence, labels: Floats) -> Self:
        self.scale_ = root_mean_square(evidence.preference)
        self.categories_ = common_categories(evidence)
        log_length = np.log1p(evidence.length)
        self.length_centre_ = float(log_length.mean()) if len(evidence) else 0.0
        self.length_scale_ = float(root_mean_square(log_length - self.length_centre_))
        is_right = np.nan_to_num(verdicts(evidence.preference[:, evidence.general])) * labels[:, None]
        fits = [
            fit_logistic(features[right != 0], right[right != 0], self.c, symmetric=False)
            for features, right in zip(self._features(evidence), is_right.T, strict=True)
        ]
        self.weights_, self.intercepts_ = (np.array(part) for part in zip(*fits, strict=True))
        return self

    def shares(self, evidence: Evidence) -> Floats:
        scaled, instability, common = self._parts(evidence)
        on_strength, on_instability, on_others, on_common = np.split(self.weights_.T, [1, 2, 2 + scaled.shape[1]])
        # Each expert's `_features` times its weights, for all experts at once.
        reliability = np.abs(scaled) * on_strength + instability * on_instability + self.intercepts_
        reliability += np.sign(scaled) * (scaled @ on_others) + common @ on_common
        reliability[~(np.abs(evidence.preference[:, evidence.general]) >= TIED_UNDER)] = -np.inf
        shares, rows, chosen = np.zeros(evidence.preference.shape), np.arange(len(scaled)), reliability.argmax(axis=1)
        shares[rows, np.flatnonzero(evidence.general)[chosen]] = scaled[rows, chosen]
        return shares

    def _features(self, evidence: Evidence) -> Iterator[Floats]:
        scaled, instability, common = self._parts(evidence)
        for values, unsteady in zip(scaled.T, instability.T, strict=True):
            yield np.column_stack([np.abs(values), unsteady, np.sign(values)[:, None] * scaled, common])

    def _parts(self, evidence: Evidence) -> tuple[Floats, Floats, Floats]:
        scaled = squash(evidence.preference, self.scale_)[:, evidence.general]
        instability = squash(evidence.instability, self.scale_)[:, evidence.general]
        length = (np.log1p(evidence.length) - self.length_centre_) / self.length_scale_
        return scaled, instability, np.column_stack([in_category(evidence, self.categories_), length])


# It often all but repeats `stack`, and by one standard error alone would replace it by chance 1 time in 10.
ROUTE = Method("head", Route, needs_swap=True, may_be_chosen=True, margin=0.01)

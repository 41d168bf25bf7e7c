"""The plain mean, until labels say otherwise. It can never invert an expert."""

from functools import lru_cache
from typing import Self

import numpy as np
from scipy.special import expit, log_expit, softmax

from judgehouse.heads.base import Head, Method
from judgehouse.heads.evidence import Evidence, Floats, Mask
from judgehouse.heads.methods.pools import MeanPool
from judgehouse.heads.newton import minimise

COMMON_SPREAD = 1.5
"""How far, as a logarithm, the prior lets all weights move together."""
OWN_SPREADS = {0.001: 1 / 2, 0.25: 1 / 8, 0.5: 1 / 8, 1.0: 1 / 8, 2.0: 1 / 8}
"""How far each may move by itself, and how likely that is. Half of the belief is that the plain mean is right."""


class Blend(Head):
    """Each expert's weight is its weight in `mean`, times a positive factor that is learned.

    The factors are fitted under each prior, and averaged by how well that prior explains the labels.
    """

    def needs(self, evidence: Evidence) -> Mask:
        return MeanPool().needs(evidence)

    def fit(self, evidence: Evidence, labels: Floats) -> Self:
        plain, is_heard = np.zeros(len(evidence.experts)), ~np.isnan(evidence.probability).all(axis=0)
        for experts in (members := MeanPool().members(evidence)).values():
            plain[experts & is_heard] = 1 / len(members) / max((experts & is_heard).sum(), 1)
        agreements = (_leanings(evidence) * plain * labels[:, None])[:, plain > 0]
        factors, evidences = zip(*(_fit_factors(agreements, spread) for spread in OWN_SPREADS), strict=True)
        beliefs, sizes = softmax(evidences + np.log([*OWN_SPREADS.values()])), np.array(factors) @ plain[plain > 0]
        # Each fit is scaled to one size first, or the boldest would outweigh the others.
        plain[plain > 0] *= beliefs / np.maximum(sizes, 1e-12) @ np.array(factors) * (beliefs @ sizes)
        self.weights_ = plain
        return self

    def shares(self, evidence: Evidence) -> Floats:
        return _leanings(evidence) * self.weights_

    def reach(self, evidence: Evidence) -> tuple[Floats, Floats]:
        score, slack = self.shares(evidence).sum(axis=1), evidence.skipped @ self.weights_
        return score - slack, score + slack

    def sway(self, evidence: Evidence) -> Floats:
        return self.weights_


def _leanings(evidence: Evidence) -> Floats:
    return np.nan_to_num(2 * evidence.probability - 1)


@lru_cache(maxsize=16)
def _mixing(count: int, spread: float) -> Floats:
    """The search is over independent standard normals, which this turns into the factors' logarithms."""
    return np.linalg.cholesky(COMMON_SPREAD**2 + spread**2 * np.eye(count)).astype(float)


def _fit_factors(agreements: Floats, spread: float) -> tuple[Floats, float]:
    """Return the likeliest factors under logistic loss, and Laplace's estimate of the log evidence."""
    if not (count := agreements.shape[1]):
        return np.zeros(0), 0.0
    mixing, identity = _mixing(count, spread), np.eye(count)

    def factors_at(draws: Floats) -> Floats:
        return np.exp(np.minimum(1 + mixing @ draws, 20))

    def loss(draws: Floats) -> tuple[float, Floats]:
        margins = agreements @ (factors := factors_at(draws))
        return draws @ draws / 2 - log_expit(margins).sum(), draws - (expit(-margins) @ agreements * factors) @ mixing

    def curvature(draws: Floats, is_exact: bool = True) -> Floats:
        """Laplace's estimate leaves out the factors' own curvature, and so is never negative."""
        slopes = agreements * factors_at(draws)
        doubts = expit(-slopes.sum(axis=1))
        inner = slopes.T * (doubts * (1 - doubts)) @ slopes - is_exact * identity * (doubts @ slopes)
        return mixing.T @ inner @ mixing + identity

    best = minimise(loss, curvature, np.zeros(count))
    return factors_at(best), float(-loss(best)[0] - np.linalg.slogdet(curvature(best, is_exact=False))[1] / 2)


BLEND = Method("head", Blend)

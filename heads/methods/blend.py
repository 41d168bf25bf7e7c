"""The plain mean, until labels say otherwise. It can never invert an expert."""

from typing import Self

import numpy as np
from scipy import optimize
from scipy.special import expit, softmax

from judgehouse.heads.base import Head
from judgehouse.heads.evidence import Evidence, Floats, Mask
from judgehouse.heads.methods.method import Method
from judgehouse.heads.methods.pools import MeanPool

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
        for own in (members := MeanPool().members(evidence)).values():
            plain[own & is_heard] = 1 / len(members) / max((own & is_heard).sum(), 1)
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


def _fit_factors(agreements: Floats, spread: float) -> tuple[Floats, float]:
    """Return the likeliest factors under logistic loss, and Laplace's estimate of the log evidence."""
    if not (count := agreements.shape[1]):
        return np.zeros(0), 0.0
    prior = COMMON_SPREAD**2 + spread**2 * np.eye(count)
    # The search is over independent standard normals, which this turns into the factors' logarithms.
    mixing = np.linalg.cholesky(prior)

    def loss(draws: Floats) -> tuple[float, Floats]:
        factors = np.exp(np.minimum(1 + mixing @ draws, 20))
        margins = agreements @ factors
        value = np.logaddexp(0, -margins).sum() + draws @ draws / 2
        return float(value), draws - (expit(-margins) @ agreements * factors) @ mixing

    found = optimize.minimize(loss, np.zeros(count), jac=True, method="L-BFGS-B", options={"ftol": 1e-13})
    factors = np.exp(1 + mixing @ found.x)
    chances, slopes = expit(agreements @ factors), agreements * factors @ mixing
    curvature = slopes.T * (chances * (1 - chances)) @ slopes + np.eye(count)
    return factors, float(-found.fun - np.linalg.slogdet(curvature)[1] / 2)


BLEND = Method("head", Blend)

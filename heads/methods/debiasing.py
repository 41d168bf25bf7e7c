"""PriDe (arXiv 2309.03882) and CalibraEval (arXiv 2410.15393). Neither reads a label.

Both take the `views` of `Calls`, of which a swap turns (0, 1) into (2, 3).
"""

from typing import Self

import numpy as np
from scipy.special import expit, logit, softmax

from judgehouse.heads.base import Calls, Method
from judgehouse.heads.evidence import Evidence, Floats, Integers, SignedScores


def log_odds(probabilities: Floats) -> Floats:
    return logit(np.clip(probabilities, 1e-12, 1 - 1e-12))


class PriDe:
    """Estimates the prior for the letter A on a few pairs in both orders, and corrects a single call."""

    def __init__(self, share: float = 0.05, fewest: int = 10) -> None:
        self.share = share
        self.fewest = fewest

    def fit(self, views: Floats) -> Self:
        """The sample is the first rows, so give them in a random order, each with views 0 and 2."""
        sample = log_odds(views[: max(round(self.share * len(views)), self.fewest)])
        self.prior_ = float(expit((sample[:, 0] + sample[:, 2]) / 2).mean())
        return self

    def decision_function(self, views: Floats, b_first: np.ndarray | bool = False) -> Floats:
        """`b_first` says which call is the single one."""
        letter_a = log_odds(np.where(b_first, views[:, 2], views[:, 0])) - log_odds(np.array(self.prior_))
        return np.where(b_first, -letter_a, letter_a)


class CalibraEval:
    """Learns an increasing map of probabilities under which the arrangements of a pair agree.

    As in the paper, it starts from equal steps and takes one pass of small ones. The optimum is nearly flat, so a
    fit that converged would tie most pairs.
    """

    def __init__(self, spread_weight: float = 0.05, most_pairs: int = 1000, rate: float = 1.0, batch: int = 32) -> None:
        self.spread_weight = spread_weight
        self.most_pairs = most_pairs
        self.rate = rate
        self.batch = batch

    def fit(self, views: Floats) -> Self:
        """Each row must have all four views."""
        # scikit-learn takes a second to import, and nothing else in a build needs it.
        from sklearn.isotonic import IsotonicRegression

        values, places = np.unique(views[: self.most_pairs, [0, 1, 2, 2, 3, 0]], return_inverse=True)
        places, parameters = places.reshape(-1, 3), np.zeros(len(values) + 1)
        for start in range(0, len(places), self.batch):
            parameters -= self.rate * objective(parameters, places[start : start + self.batch], self.spread_weight)[1]
        self.map_ = IsotonicRegression(out_of_bounds="clip").fit(values, softmax(parameters).cumsum()[:-1])
        return self

    def decision_function(self, views: Floats) -> Floats:
        is_whole = ~np.isnan(views).any(axis=1)
        g = self.map_.predict(np.nan_to_num(views).ravel()).reshape(views.shape)
        return np.where(is_whole, ((g[:, 0] + g[:, 1]) - (g[:, 2] + g[:, 3])) / 2, np.nan)


def objective(parameters: Floats, places: Integers, spread_weight: float) -> tuple[float, Floats]:
    """Return CalibraEval's loss and its gradient. The map is the running sum of the parameters' softmax."""
    steps = softmax(parameters)
    g0, g1, g2 = steps.cumsum()[places.T]
    mirror, place, spread = g0 + g2 - 1, g0 - g1, g0 - g2
    loss = (mirror**2 + place**2 - spread_weight * spread**2).sum()
    by_view = [mirror + place - spread_weight * spread, -place, mirror + spread_weight * spread]
    by_value = np.bincount(places.T.ravel(), 2 * np.concatenate(by_view), minlength=len(steps))
    by_step = by_value[::-1].cumsum()[::-1]
    return float(loss), steps * (by_step - by_step @ steps)


def _one_order(_: Evidence, calls: Calls) -> SignedScores | None:
    return None if np.isnan(calls.single.score).all() else calls.single


def _pride(_: Evidence, calls: Calls) -> SignedScores | None:
    if not len(sample := calls.views[calls.may_fit & ~np.isnan(calls.views[:, [0, 2]]).any(axis=1)]):
        return None
    scores = PriDe().fit(sample).decision_function(calls.views, calls.is_b_first)
    return SignedScores(scores, expit(scores))


def _calibraeval(_: Evidence, calls: Calls) -> SignedScores | None:
    if not len(sample := calls.views[calls.may_fit & ~np.isnan(calls.views).any(axis=1)]):
        return None
    scores = CalibraEval().fit(sample).decision_function(calls.views)
    return SignedScores(scores, (1 + scores) / 2)


ONE_ORDER = Method("baseline", None, _one_order, ("direct",), needs_swap=True, reads_calls="one")
PRIDE = Method("baseline", None, _pride, ("direct",), needs_swap=True, reads_calls="one")
CALIBRAEVAL = Method("baseline", None, _calibraeval, ("direct", "relabelled"), needs_swap=True, reads_calls="all")

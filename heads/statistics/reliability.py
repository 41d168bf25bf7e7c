"""What labels show of a method's verdicts: how they follow the truth, and how they follow length."""

from dataclasses import dataclass

import numpy as np
import scipy  # Its `optimize` is slow to import, and loads on first use.
from scipy.special import expit

from judgehouse.heads.evidence import Floats, Integers
from judgehouse.heads.statistics.correction import FEWEST_PROMPTS
from judgehouse.heads.statistics.means import t_quantile

_PRECISION = 1 / 4**2


@dataclass(frozen=True)
class Reliability:
    """On average, verdict = slope * label + length_bias * length lead, each from -1 to 1.

    A reach is half the width of a 95% interval.
    """

    prompts: int
    slope: float
    """A true lead of 10 points shows as 10 times this. For a judge that is right 75% of the time, it is a half."""
    slope_reach: float
    length_bias: float
    length_reach: float
    length_spread: float | None
    """The root mean square of the labelled pairs' length leads. None for items that have no opponent."""
    curve: tuple[float, ...] = ()
    """A verdict's log-odds by the label and by the logarithm of the length ratio; then their covariances."""

    @property
    def is_fit(self) -> bool:
        return self.slope > self.slope_reach

    def in_verdicts(self, probability: Floats) -> Floats | None:
        """Return shares with the verdicts' mean and less noise, if the probabilities are known to give such."""
        return None

    def expected(self, win_rate: float, length_leads: Floats) -> tuple[float, float]:
        """Return the share of verdicts that this true win rate gets with these lengths, and its reach upwards.

        A straight line would not do, as enough length leaves quality no say.
        """
        weights, turns = np.array(self.curve[:2]), np.linspace(0, 2 * np.pi, 24, endpoint=False)
        edge = np.linalg.cholesky(np.reshape(self.curve[2:], (2, 2))) @ np.array([np.cos(turns), np.sin(turns)])
        skill, liking = np.column_stack([weights, weights[:, None] + t_quantile(self.prompts) * edge])
        pull = _log_ratios(length_leads)[:, None] * liking
        shares = (win_rate * expit(pull + skill) + (1 - win_rate) * expit(pull - skill)).mean(axis=0)
        return float(shares[0]), float(shares.max() - shares[0])

    def surely_favours(self, length_lead: float) -> bool:
        return bool(np.sign(length_lead) * self.length_bias > self.length_reach)


AT_ITS_WORD = Reliability(0, 1.0, 0.0, 0.0, 0.0, None)


def measure(verdicts: Floats, labels: Floats, length_leads: Floats | None, prompts: Integers) -> Reliability | None:
    """The verdicts must be out of sample. Without leads, the items are single answers, and leniency is allowed for."""
    known = ~np.isnan(verdicts * labels)
    index = np.unique(prompts[known], return_inverse=True)[1]
    design = np.column_stack([labels, np.ones(len(labels)) if length_leads is None else length_leads])[known]
    count = len(set(index[labels[known] != 0]))
    if count < FEWEST_PROMPTS or (length_leads is None and len(set(labels[known])) < 2):
        return None
    # The ridge keeps the fit defined where lengths never differ, or always go with the label.
    inverse = np.linalg.inv(design.T @ design + np.diag([0, 0 if length_leads is None else 0.1]))
    weights = inverse @ design.T @ verdicts[known]
    pulls = np.column_stack([np.bincount(index, x * (verdicts[known] - design @ weights)) for x in design.T])
    # A judge that has not erred yet may do so, as if two more items had gone wrong.
    variance = (inverse @ pulls.T @ pulls @ inverse).diagonal() * count / (count - 2) + 4 / count * inverse.diagonal()
    (slope, bias), reach = weights.tolist(), (t_quantile(count) * np.sqrt(variance)).tolist()
    if length_leads is None:
        return Reliability(count, slope, reach[0], 0.0, 0.0, None)
    curve = _fit_curve(np.column_stack([design[:, 0], _log_ratios(design[:, 1])]), (1 + verdicts[known]) / 2)
    # Items that share a prompt may say no more than one of them does.
    curve[2:] *= len(design) / (index.max() + 1)
    spread = float(np.sqrt(np.mean(design[:, 1] ** 2)))
    return Reliability(count, slope, reach[0], bias, reach[1], spread, tuple(curve.tolist()))


def _log_ratios(length_leads: Floats) -> Floats:
    return 2 * np.arctanh(np.clip(length_leads, -0.95, 0.95))


def _fit_curve(design: Floats, shares: Floats) -> Floats:
    """Logistic regression, with a tie as half a win. A wide prior keeps it defined for a judge that never errs."""

    def loss(weights: Floats) -> tuple[float, Floats]:
        margins = design @ weights
        value = (np.logaddexp(0, margins) - shares * margins).sum() + _PRECISION * weights @ weights / 2
        return float(value), (expit(margins) - shares) @ design + _PRECISION * weights

    weights = scipy.optimize.minimize(loss, np.zeros(2), jac=True, method="L-BFGS-B").x
    chances = expit(design @ weights)
    return np.append(weights, np.linalg.inv(design.T * (chances * (1 - chances)) @ design + _PRECISION * np.eye(2)))

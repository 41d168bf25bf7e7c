"""Asks a head's experts one after another, and stops when the rest are not worth their cost."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from judgehouse.heads.base import Head, calibration_slope, fit_logistic, squash
from judgehouse.heads.evidence import Evidence, Floats, Mask
from judgehouse.heads.statistics import TIED_UNDER, root_mean_square, verdicts

LEVELS = tuple(step / 8 for step in range(33))
"""Under a fitted rule, an item stops once its estimate is so many standard deviations from a tie."""

_RIDGE = 1e-3
_MOST_ROWS = 4000


@dataclass(frozen=True)
class Rule:
    """With neither field, an item stops only once no remaining expert could change its verdict."""

    budget: float | None = None
    """The share of the full head's cost to spend, on average."""
    max_loss: float | None = None
    """The accuracy that may be given up, as a fraction."""


@dataclass(frozen=True)
class Cascade:
    """Estimates a head's score from any subset of its experts, by regression on development data."""

    head: Head
    slope: float
    scale: Floats
    moments: Floats
    """The mean products of the scaled preferences, a constant (0 for pairs), and the head's score."""
    costs: Floats
    exact_order: list[int]
    fitted_order: list[int]
    spending: list[float]
    """For each of LEVELS, the share of the full cost that it spent on development data."""
    losses: list[float]
    """For each of LEVELS, the accuracy that it is expected to lose."""

    spreads: list[float]
    """The estimate's standard deviation after each expert of the fitted order."""
    curves: list[list[float]]
    """For each of those, the weights on an estimate and on its cube that give its log-odds."""

    @classmethod
    def fit(cls, head: Head, slope: float, evidence: Evidence, labels: Floats, costs: Floats) -> Self:
        scale, scores = root_mean_square(evidence.preference), np.nan_to_num(head.decision_function(evidence))
        columns = np.column_stack([_features(evidence, scale), scores])
        moments = (columns.T @ columns / max(len(evidence), 1)).round(9)
        needed = np.flatnonzero(head.needs(evidence)).tolist()
        worth = head.sway(evidence) / costs
        exact_order = sorted(needed, key=lambda expert: -worth[expert])
        cascade = cls(head, slope, scale, moments, costs, exact_order, [], [], [], [], [])
        cascade = replace(cascade, fitted_order=cascade._order_by_information(needed))
        sample = np.arange(0, len(evidence), len(evidence) // _MOST_ROWS + 1)
        return cascade._rehearsed(evidence.take(sample), labels[sample])

    def _rehearsed(self, evidence: Evidence, labels: Floats) -> Self:
        """Replay the fitted order on development data, to learn what each level spends, loses and means."""
        order, columns = self.fitted_order, np.arange(len(evidence.experts))
        stages = [self._assess(evidence.without(np.isin(columns, order[k + 1 :]))) for k in range(len(order))]
        estimates, spreads, certainties = (np.nan_to_num(part, posinf=np.inf) for part in zip(*stages, strict=True))
        scores, rows = estimates[-1], np.arange(len(evidence))
        at_stake = np.abs(2 * expit(self.slope * scores) - 1)
        spent = np.cumsum(self.costs[order]) / self.costs[order].sum()
        stops = [np.argmax(certainties > level, axis=0) for level in LEVELS]
        changes = [np.abs(verdicts(estimates[stop, rows]) - verdicts(scores)) / 2 for stop in stops]
        # The head has seen these labels. Its own slope, found out of fold, shows how much that flatters it.
        flattery = self.slope / max(calibration_slope(scores, labels), TIED_UNDER)
        explained = np.clip(1 - spreads[:, 0] ** 2 / max(self.moments[-1, -1], TIED_UNDER), 0, 1)
        return replace(
            self,
            spending=[float(spent[stop].mean()) for stop in stops],
            losses=[float((changed * at_stake).mean()) for changed in changes],
            spreads=spreads[:, 0].tolist(),
            curves=[
                (_curve(e, labels) * flattery**share).tolist() for e, share in zip(estimates, explained, strict=True)
            ],
        )

    def level(self, rule: Rule) -> float:
        """Return how sure an item must be to stop. A budget that cannot be met gets the cheapest level."""
        levels = [np.inf]
        if rule.budget is not None and rule.budget < 1:
            within = [level for level, spent in zip(LEVELS, self.spending, strict=True) if spent <= rule.budget]
            levels.append(max(within, default=0.0))
        if rule.max_loss:
            worst_above = np.maximum.accumulate(self.losses[::-1])[::-1]
            levels += [level for level, loss in zip(LEVELS, worst_above, strict=True) if loss <= rule.max_loss]
        return min(levels)

    def order(self, rule: Rule) -> list[int]:
        return self.exact_order if self.level(rule) == np.inf else self.fitted_order

    def may_stop(self, evidence: Evidence, rule: Rule) -> Mask:
        """The experts not yet asked must be marked as skipped."""
        certainty = self._assess(evidence)[2]
        return (certainty == np.inf) | (certainty > self.level(rule))

    def replay(self, evidence: Evidence, rule: Rule) -> Evidence:
        """Return the evidence that asking under this rule would have gathered."""
        return evidence.without(self.unasked(evidence, rule))

    def unasked(self, evidence: Evidence, rule: Rule) -> Mask:
        unasked = np.tile(self.head.needs(evidence), (len(evidence), 1))
        rows = np.arange(len(evidence))
        for expert in self.order(rule):
            unasked[rows, expert] = False
            if not len(rows := rows[~self.may_stop(evidence.take(rows).without(unasked[rows]), rule)]):
                break
        return unasked

    def predict(self, evidence: Evidence) -> tuple[Floats, Floats]:
        """Return scores and probabilities. A stopped item is calibrated as others that were as little known."""
        scores, spread, _ = self._assess(evidence)
        linear, cubic = (np.interp(spread, self.spreads[::-1], part[::-1]) for part in np.transpose(self.curves))
        return scores, expit(np.where(spread > 0, linear * scores + cubic * scores**3, self.slope * scores))

    def _assess(self, evidence: Evidence) -> tuple[Floats, Floats, Floats]:
        """Return the estimate, its standard deviation, and how many of those it lies from a tie."""
        needed = self.head.needs(evidence)
        scores, spread = self.head.decision_function(evidence), np.zeros(len(evidence))
        certainty = np.full(len(evidence), np.inf)
        rows = np.flatnonzero((evidence.skipped & needed).any(axis=1))
        if len(rows):
            part = evidence.take(rows)
            features, estimate = _features(part, self.scale), np.zeros(len(part))
            packed = np.ascontiguousarray(np.packbits(part.skipped, axis=1))
            patterns = packed.view(f"S{packed.shape[1]}")[:, 0]
            _, firsts, which = np.unique(patterns, return_index=True, return_inverse=True)
            for index, first in enumerate(firsts):
                weights, variance = self._regress(np.flatnonzero(needed & ~part.skipped[first]).tolist())
                estimate[which == index] = features[which == index] @ weights
                spread[rows[which == index]] = np.sqrt(variance)
            low, high = self.head.reach(part)
            estimate = np.where(np.isnan(scores[rows]), np.nan, np.clip(estimate, low, high))
            is_settled = ~np.isnan(estimate) & ((low >= TIED_UNDER) | (high <= -TIED_UNDER))
            scores[rows] = estimate
            certainty[rows] = np.where(is_settled, np.inf, np.nan_to_num(np.abs(estimate)) / spread[rows])
        return scores, spread, certainty

    def _regress(self, asked: list[int]) -> tuple[Floats, float]:
        """Return the weights that best give the score from these experts, and the variance left."""
        used, weights = [*asked, len(self.moments) - 2], np.zeros(len(self.moments) - 1)
        products = self.moments[np.ix_(used, used)] + _RIDGE * np.eye(len(used))
        weights[used] = np.linalg.solve(products, self.moments[used, -1])
        return weights, max(float(self.moments[-1, -1] - weights @ self.moments[:-1, -1]), 1e-12)

    def _order_by_information(self, experts: list[int]) -> list[int]:
        """Take next the expert that removes most variance for its cost."""
        count = len(self.moments) - 1
        left = self.moments + np.diag(np.append(np.full(count, _RIDGE), 0))
        order, rest, taken = list[int](), np.array(experts, dtype=int), count - 1
        while len(rest):
            # What remains of the moments once the last one taken is known, beginning with the constant.
            left = left - np.outer(left[taken], left[taken]) / left[taken, taken]
            gains = (left[rest, -1] ** 2 / left[rest, rest]).round(12)
            order.append(taken := int(rest[np.argmax(gains / self.costs[rest])]))
            rest = rest[rest != taken]
        return order


def _features(evidence: Evidence, scale: Floats) -> Floats:
    constant = np.full(len(evidence), float(not evidence.is_swappable))
    return np.column_stack([squash(evidence.preference, scale), constant])


def _curve(estimates: Floats, labels: Floats) -> Floats:
    """A few bounded preferences flatten out where they are surest, which the cube undoes. The curve never falls."""
    powers = np.column_stack([estimates, estimates**3])
    weights = fit_logistic(powers / root_mean_square(powers), labels, 2.0, symmetric=True)[0]
    if (weights >= 0).all():
        return weights / root_mean_square(powers)
    return np.where(weights == weights.max(), [calibration_slope(power, labels) for power in powers.T], 0)

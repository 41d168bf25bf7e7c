"""Early stopping: asks a head's experts one after another, and stops when the rest are not worth their cost.

The frontier shows what each budget buys, replayed on stored evidence and out of sample.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from scipy.special import expit

from judgehouse.heads.base import Head, calibration_slope, fit_logistic, squash
from judgehouse.heads.crossfit import CrossFitted
from judgehouse.heads.evidence import Evidence, Floats, Mask, SignedScores
from judgehouse.heads.statistics import TIED_UNDER, credit, mean_by_prompt, root_mean_square, verdicts

LEVELS = tuple(step / 8 for step in range(33))
"""Under a fitted rule, an item stops once its estimate is so many standard deviations from a tie."""
BUDGETS = (0.05, 0.1, 0.15, 0.2, 0.25, 0.35, 0.5, 0.75)
SUBSET_SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32, 48)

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
        # The head has seen these labels. Its own slope, found out of fold, shows the bias that this gives.
        optimism = self.slope / max(calibration_slope(scores, labels), TIED_UNDER)
        explained = np.clip(1 - spreads[:, 0] ** 2 / max(self.moments[-1, -1], TIED_UNDER), 0, 1)
        return replace(
            self,
            spending=[float(spent[stop].mean()) for stop in stops],
            losses=[float((changed * at_stake).mean()) for changed in changes],
            spreads=spreads[:, 0].tolist(),
            curves=[
                (_curve(e, labels) * optimism**share).tolist() for e, share in zip(estimates, explained, strict=True)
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


def replay(head: CrossFitted[Any], evidence: Evidence, seen: Mask, rule: Rule) -> tuple[SignedScores, Mask]:
    """Return `baer` as this stopping rule would have given it, and the experts that it would have asked.

    The head's fits must have cascades. An item has no score if the rule wants an expert that it was never put to.
    """
    evidence = head.aligned(evidence)
    (scores, probability), asked = np.empty((2, len(evidence))), np.zeros(evidence.preference.shape, dtype=bool)
    for fit, rows in head.fits(evidence, seen):
        part = evidence.take(rows)
        unasked = fit.cascade.unasked(part, rule)
        scores[rows], probability[rows] = fit.cascade.predict(part.without(unasked))
        asked[rows] = fit.cascade.head.needs(part) & ~unasked
    is_lacking = (asked & evidence.skipped).any(axis=1)
    scores[is_lacking] = probability[is_lacking] = np.nan
    return SignedScores(scores, probability), asked


@dataclass(frozen=True)
class FrontierPoint:
    rule: Literal["full", "exact", "budget", "subset"]
    budget: float | None
    experts: list[str] | None
    """For a fixed subset, the experts to keep."""
    n: int
    cost_share: float
    asked_share: float
    accuracy: float
    ci_low: float
    ci_high: float
    agreement: float
    """The share of items with the full head's verdict."""


def frontier(head: CrossFitted[Any], evidence: Evidence, labels: Floats, seen: Mask) -> Iterator[FrontierPoint]:
    """Every row has a decisive label and complete evidence. Shares are of what the full head asks."""
    if not head.final or not len(evidence):
        return
    evidence, final = head.aligned(evidence), head.final.cascade
    full, needed = _subset(head, evidence, seen, len(head.experts))

    def point(scores: Floats, asked: Mask) -> tuple[int, float, float, float, float, float, float]:
        accuracy = mean_by_prompt(credit(scores, labels), evidence.prompt)
        agrees = np.isclose(verdicts(scores), verdicts(full), equal_nan=True)
        cost = float((asked @ final.costs).sum() / (needed @ final.costs).sum())
        shares = cost, float(asked.sum() / needed.sum())
        return len(labels), *shares, accuracy.value, *accuracy.share_interval, float(agrees.mean())

    def replayed(rule: Rule) -> tuple[Floats, Mask]:
        prediction, asked = replay(head, evidence, seen, rule)
        return prediction.score, asked

    yield FrontierPoint("full", None, None, *point(full, needed))
    yield FrontierPoint("exact", None, None, *point(*replayed(Rule())))
    for budget in BUDGETS:
        if budget >= final.spending[0]:
            yield FrontierPoint("budget", budget, None, *point(*replayed(Rule(budget))))
    for size in SUBSET_SIZES:
        if size < len(final.fitted_order):
            names = ["/".join(head.experts[expert]) for expert in final.fitted_order[:size]]
            yield FrontierPoint("subset", None, names, *point(*_subset(head, evidence, seen, size)))


def _subset(head: CrossFitted[Any], evidence: Evidence, seen: Mask, size: int) -> tuple[Floats, Mask]:
    scores, asked = np.empty(len(evidence)), np.zeros(evidence.preference.shape, dtype=bool)
    for fit, rows in head.fits(evidence, seen):
        asked[rows] = kept = np.isin(np.arange(len(head.experts)), fit.cascade.fitted_order[:size])
        scores[rows] = fit.cascade.predict(evidence.take(rows).without(~kept))[0]
    return scores, asked

"""What each budget buys, replayed on stored evidence and out of sample."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from judgehouse.heads.evidence import Evidence, Floats, Mask
from judgehouse.heads.frozen import FrozenHead
from judgehouse.heads.statistics import credit, mean_by_prompt, verdicts
from judgehouse.heads.stopping import Rule

BUDGETS = (0.05, 0.1, 0.15, 0.2, 0.25, 0.35, 0.5, 0.75)
SUBSET_SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32, 48)


@dataclass(frozen=True)
class Point:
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


def frontier(head: FrozenHead, evidence: Evidence, labels: Floats, is_development: Mask) -> Iterator[Point]:
    """Every row has a decisive label and complete evidence. Shares are of what the full head asks."""
    if not head.final or not len(evidence):
        return
    evidence, final = evidence.aligned(head.experts), head.final.cascade
    full, needed = _subset(head, evidence, is_development, len(head.experts))

    def point(scores: Floats, asked: Mask) -> tuple[int, float, float, float, float, float, float]:
        accuracy = mean_by_prompt(credit(scores, labels), evidence.prompt)
        agrees = np.isclose(verdicts(scores), verdicts(full), equal_nan=True)
        cost = float((asked @ final.costs).sum() / (needed @ final.costs).sum())
        shares = cost, float(asked.sum() / needed.sum())
        return len(labels), *shares, accuracy.value, *accuracy.share_interval, float(agrees.mean())

    def replayed(rule: Rule) -> tuple[Floats, Mask]:
        prediction, asked = head.replay(evidence, is_development, rule)
        return prediction.score, asked

    yield Point("full", None, None, *point(full, needed))
    yield Point("exact", None, None, *point(*replayed(Rule())))
    for budget in BUDGETS:
        if budget >= final.spending[0]:
            yield Point("budget", budget, None, *point(*replayed(Rule(budget))))
    for size in SUBSET_SIZES:
        if size < len(final.fitted_order):
            names = ["/".join(head.experts[expert]) for expert in final.fitted_order[:size]]
            yield Point("subset", None, names, *point(*_subset(head, evidence, is_development, size)))


def _subset(head: FrozenHead, evidence: Evidence, is_development: Mask, size: int) -> tuple[Floats, Mask]:
    scores, asked = np.empty(len(evidence)), np.zeros(evidence.preference.shape, dtype=bool)
    for (_, cascade), rows in head.fits(evidence, is_development):
        asked[rows] = kept = np.isin(np.arange(len(head.experts)), cascade.fitted_order[:size])
        scores[rows] = cascade.predict(evidence.take(rows).without(~kept))[0]
    return scores, asked

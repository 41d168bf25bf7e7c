"""Which protocols earn their cost, judged from a sample of the labelled development items."""

from typing import NamedTuple

import numpy as np
import scipy  # Its `optimize` is slow to import, and loads on first use.
from scipy.special import expit

from judgehouse.heads.evidence import RESERVED_PROTOCOLS, Evidence, Floats, Integers, Mask
from judgehouse.heads.statistics import credit, root_mean_square

PRICE = 0.1
"""Spending the share s of the full cost must buy PRICE * s ** 2 of accuracy: 1 point for a third, 10 for all."""

_MARGIN = 0.02
"""What `baer` asks of a head that reads one reserved protocol."""

_SPREAD, _FREE_SPREAD = 1.5, 10.0
"""The prior on a weight: where it corrects the cheap protocol, and where it stands alone."""


class Sample(NamedTuple):
    rows: Integers
    margins: Floats
    """The log-odds that the cheap protocol gave to each one's label."""
    bias: Floats
    """What being drawn adds to the log-odds of that label."""
    error: float
    """The cheap protocol's, on all the items."""


def draw(cheap: Evidence, labels: Floats, lots: Floats, size: int) -> Sample:
    """Draw items in proportion to the chance that the cheap protocol gave to the wrong side. Lots are in (0, 1].

    So those are drawn that it is unsure of or wrong about, where another protocol can show its worth. This is local
    case-control sampling (Fithian and Hastie, arXiv 1306.3706), at a fixed size.
    """
    agreements = _agreements(cheap, labels)
    margins = _fit(agreements, np.zeros(len(labels)), _FREE_SPREAD)
    priorities = expit(-margins) / lots
    rows, rest = np.split(np.argsort(-priorities, kind="stable"), [min(size, len(labels) - 1)])
    chance, if_otherwise = (np.minimum(expit(side * margins[rows]) / priorities[rest[0]], 1) for side in (-1, 1))
    return Sample(rows, margins[rows], np.log(chance / if_otherwise), float(1 - credit(margins, np.ones(1)).mean()))


def weigh(evidence: Evidence, labels: Floats, sample: Sample, asked: Mask, costs: Floats) -> Mask:
    """Return those `asked` anyway, and those that earn their cost. The rows are the sample's.

    The expert that gains most over its price joins, until none does. Errors are taken to fall as the log loss does.
    """
    agreements, shares = _agreements(evidence, labels), costs / costs.sum()
    start, reserved = sample.margins + sample.bias, evidence.with_protocol(*RESERVED_PROTOCOLS)
    intercept = [True] * (agreements.shape[1] - len(asked))
    experts = np.eye(len(asked), dtype=bool)

    def error(read: Mask, offsets: Floats, spread: float) -> float:
        added = _fit(agreements[:, [*read, *intercept]], offsets, spread)
        return sample.error * _log_loss(offsets + added) / _log_loss(start)

    # No head mixes these with others, so they gain only by doing clearly better alone.
    alone = {at: error(experts[at], sample.bias, _FREE_SPREAD) + _MARGIN for at in np.flatnonzero(reserved)}

    def loss(kept: Mask) -> float:
        errors = [error(kept & ~reserved, start, _SPREAD), *(single for at, single in alone.items() if kept[at])]
        return float(min(errors) + PRICE * shares[kept].sum() ** 2)

    kept = asked
    while len(others := experts[~kept & ~reserved]) and loss(best := min(kept | others, key=loss)) < loss(kept):
        kept = best
    return min([kept, *(asked | experts[reserved])], key=loss)


def _agreements(evidence: Evidence, labels: Floats) -> Floats:
    """How far each expert leans towards the label. Items that cannot be swapped also get an intercept."""
    leanings = np.nan_to_num(np.tanh(evidence.preference / root_mean_square(evidence.preference)))
    return labels[:, None] * np.hstack([leanings, np.ones((len(labels), int(not evidence.is_swappable)))])


def _fit(agreements: Floats, offsets: Floats, spread: float) -> Floats:
    """Return what a logistic regression adds to these log-odds of the labels. scikit-learn's takes no offsets."""

    def loss(weights: Floats) -> tuple[float, Floats]:
        margins = offsets + agreements @ weights
        penalty = weights / spread**2
        return _log_loss(margins) + float(weights @ penalty) / 2, penalty - expit(-margins) @ agreements

    return agreements @ scipy.optimize.minimize(loss, np.zeros(agreements.shape[1]), jac=True, method="L-BFGS-B").x


def _log_loss(margins: Floats) -> float:
    return float(np.logaddexp(0, -margins).sum())

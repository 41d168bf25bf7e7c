"""What all heads and methods have in common: the base class, the registry's entry, and shared fitting."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from inspect import signature
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import scipy  # Its `optimize` is slow to import, and loads on first use.
from numpy.typing import NDArray
from scipy.special import expit, log_expit

from judgehouse.heads.crossfit import splits
from judgehouse.heads.evidence import Evidence, Floats, Mask, SignedScores
from judgehouse.heads.newton import minimise
from judgehouse.heads.statistics import TIED_UNDER, root_mean_square

_MOST_FOR_NEWTON = 100
"""With more features, its curvature costs more than the steps that it saves."""


class Head:
    """Turns evidence into a signed score, which a swap negates, and which is NaN with no evidence.

    Labels are 1 or -1. Learned attributes end in `_` and are numbers, texts or arrays of them.
    """

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the arguments that it was made with, as an estimator of scikit-learn does."""
        return {name: getattr(self, name) for name in signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        """Replace some of those arguments."""
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def applies(self, evidence: Evidence) -> bool:
        return bool(self.needs(evidence).any())

    def needs(self, evidence: Evidence) -> Mask:
        """Return which experts it reads."""
        return evidence.general

    def fit(self, evidence: Evidence, labels: Floats) -> Self:
        """Learn from labelled items."""
        return self

    def shares(self, evidence: Evidence) -> Floats:
        """Return what each expert adds to each item's score."""
        raise NotImplementedError

    def decision_function(self, evidence: Evidence) -> Floats:
        """Return a score for each item. A positive one favours a, or means correct."""
        is_missing = np.isnan(evidence.preference[:, self.needs(evidence)]).all(axis=1)
        return np.where(is_missing, np.nan, self.shares(evidence).sum(axis=1))

    def reach(self, evidence: Evidence) -> tuple[Floats, Floats]:
        """Return the lowest and highest score that the skipped experts could still bring about."""
        score = self.decision_function(evidence)
        is_open = (evidence.skipped & self.needs(evidence)).any(axis=1)
        return np.where(is_open, -np.inf, score), np.where(is_open, np.inf, score)

    def is_sure(self, evidence: Evidence, absent: Mask) -> Mask:
        """Return where there is a verdict that these experts could not change."""
        is_sure, is_open = ~np.isnan(self.decision_function(evidence)), (absent & self.needs(evidence)).any(axis=1)
        if is_open.any():
            low, high = self.reach(replace(evidence, skipped=absent))
            is_sure &= ~is_open | (low >= TIED_UNDER) | (high <= -TIED_UNDER)
        return is_sure

    def sway(self, evidence: Evidence) -> Floats:
        """Return how far each expert can move the score, in any common unit."""
        return self.needs(evidence).astype(float)

    def tuned(self) -> dict[str, Any]:
        """Return the arguments with which a refit would not have to search again."""
        return {}

    def learned(self) -> dict[str, Any]:
        """Return all that `fit` learned, as plain data."""
        return {name: np.asarray(value).tolist() for name, value in vars(self).items() if name.endswith("_")}

    def restore(self, learned: dict[str, Any]) -> Self:
        for name, value in learned.items():
            if name.endswith("_") and not name.startswith("_"):
                setattr(self, name, np.asarray(value) if isinstance(value, list) else value)
        return self


def fit_logistic(
    features: Floats, labels: Floats, c: float, *, symmetric: bool, near: tuple[Floats, float] | None = None
) -> tuple[Floats, float]:
    """Return weights and an intercept. If `symmetric`, each row also counts negated, with no intercept.

    `c` is the inverse penalty on the weights, as in scikit-learn. A like fit, as `near`, shortens the search.
    """
    count = features.shape[1]
    penalty, signed = np.full(count, 1 / c / 2 if symmetric else 1 / c), features * labels[:, None]
    if not symmetric:
        # One blank row of each class keeps the intercept finite when the labels are few or one-sided.
        penalty, rows = np.append(penalty, 0), signed
        signed = np.zeros((len(rows) + 2, count + 1))
        signed[:-2, :-1], signed[:, -1] = rows, np.append(labels, [1, -1])

    start, ridge = np.append(*near)[: len(penalty)] if near else np.zeros(len(penalty)), np.diag(penalty)

    def loss(weights: Floats) -> tuple[float, Floats]:
        margins, pull = signed @ weights, penalty * weights
        return weights @ pull / 2 - log_expit(margins).sum(), pull - expit(-margins) @ signed

    def curvature(weights: Floats) -> Floats:
        chances = expit(signed @ weights)
        return (signed.T * (chances * (1 - chances))) @ signed + ridge

    if count > _MOST_FOR_NEWTON:
        options = {"ftol": 1e-14, "gtol": 1e-6}
        weights = scipy.optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
    else:
        weights = minimise(loss, curvature, start)
    return weights[:count], 0.0 if symmetric else float(weights[-1])


def calibration_slope(scores: Floats, labels: Floats) -> float:
    """It is never negative: a probability may say that the verdict is worthless, but not contradict it."""
    present = ~np.isnan(scores)
    size = float(root_mean_square(scores))
    (weight,), _ = fit_logistic(scores[present, None] / size, labels[present], 2.0, symmetric=True)
    return max(float(weight), 0.0) / size


class Calls(NamedTuple):
    """A judge's single `direct` and `relabelled` calls, with a row for each item. NaN where there is none."""

    views: Floats
    """The probability of the letter A: a first as A; b first and a as A; b first as A; a first and b as A."""
    may_fit: Mask
    """Development items whose calls gave probabilities."""
    single: SignedScores
    """The one call that a single-pass judge would make."""
    is_b_first: Mask
    """In that call."""


@dataclass(frozen=True)
class Method:
    """Give it a `head`, a `score`, or both."""

    kind: Literal["head", "pool", "baseline", "ablation"]
    """What the published tables call it."""
    head: Callable[[], Head] | None = None
    """Learns from labels, so it is cross-fitted, and frozen with its condition's other heads."""
    score: Callable[[Evidence, Calls], SignedScores | None] | None = None
    """Reads no label, so each build works it out anew. None means that its evidence is not there."""
    protocols: tuple[str, ...] = ()
    """Those that it cannot do without."""
    needs_swap: bool = False
    """It suits only kinds of item that have two sides."""
    reads_calls: Literal["one", "all"] | None = None
    """It reads one judge's single calls, and pays for so many of them."""
    may_be_chosen: bool = False
    """Whether it challenges for `baer`, in the order of the registry."""
    margin: float | None = 0.02
    """What it must then lead by, on the selection split and on the calibration split."""
    version: int = 1
    """Raise it when the fit changes, so that heads are fitted anew. Pinned ones stay as they are."""

    def suits(self, evidence: Evidence) -> bool:
        return (
            (evidence.is_swappable or not self.needs_swap)
            and not (self.reads_calls and evidence.pooling.is_panel)
            and {expert.protocol for expert in evidence.experts}.issuperset(self.protocols)
            and (self.head is None or self.head().applies(evidence))
        )


FEWEST_IN_CATEGORY = 5
MOST_CATEGORIES = 64


def squash(values: Floats, scale: Floats) -> Floats:
    """Put experts on one scale, which also bounds what each can add. Missing evidence becomes 0."""
    return np.where(np.isnan(values), 0.0, np.tanh(values / scale))


def common_categories(evidence: Evidence) -> NDArray[np.str_]:
    counts = Counter(evidence.category[evidence.category != ""].tolist())
    ranked = sorted(counts, key=lambda name: (-counts[name], name))[:MOST_CATEGORIES]
    return np.array(sorted(name for name in ranked if counts[name] >= FEWEST_IN_CATEGORY), dtype=str)


def in_category(evidence: Evidence, categories: NDArray[np.str_]) -> Floats:
    """Return one column for each category. An item of any other is in none."""
    return (evidence.category[:, None] == categories.astype(str)).astype(float)


def cross_fit(make: Callable[[], Any], evidence: Evidence, labels: Floats, trains: Mask) -> SignedScores:
    """Score out of fold with a project's own head. Raises ValueError if the head breaks its contract.

    `labels` is NaN outside the labelled development items, and `trains` marks those to fit on.
    """
    parts = [(kept & trains, rows) for kept, rows in splits(evidence.prompt, ~np.isnan(labels))]
    scores, probability = np.empty((2, len(evidence)))
    for kept, rows in parts:
        head = make()
        head.fit(evidence.take(kept), labels[kept])
        scores[rows] = _checked_scores(head, evidence.take(rows))
    for kept, rows in parts:
        probability[rows] = expit(calibration_slope(scores[kept], labels[kept]) * scores[rows])
    return SignedScores(scores, probability)


def _checked_scores(head: Any, evidence: Evidence) -> Floats:
    scores = np.asarray(head.decision_function(evidence), dtype=float)
    if scores.shape != (len(evidence),) or np.isinf(scores).any():
        raise ValueError("decision_function must return one finite score, or NaN, for each item")
    if evidence.is_swappable:
        mirrored = np.asarray(head.decision_function(evidence.swapped()), dtype=float)
        if not np.allclose(scores, -mirrored, atol=1e-6, equal_nan=True):
            raise ValueError(
                "it is not symmetric: swapping a and b must negate its score. "
                "Use no intercept, and let invariant values enter only multiplied by signed ones"
            )
    return np.where(np.isnan(evidence.preference).all(axis=1), np.nan, scores)

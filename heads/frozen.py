"""A condition's heads, fitted and frozen. All of its predictions are out of sample."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from judgehouse.heads.base import FOLDS, outer_fold
from judgehouse.heads.evidence import Evidence, ExpertName, Floats, Mask, Pooling, Prediction
from judgehouse.heads.methods import METHODS
from judgehouse.heads.methods.pools import MajorityVote
from judgehouse.heads.selection import Selection, select
from judgehouse.heads.statistics import hard
from judgehouse.heads.stopping import Cascade, Rule

FEWEST_LABELS = 20
FEWEST_PROMPTS = 10
FEWEST_PER_CLASS = 3
"""For items that no swap can balance."""


class Fit(NamedTuple):
    """The whole procedure, run on one set of items."""

    selection: Selection
    cascade: Cascade


@dataclass(frozen=True)
class FrozenHead:
    """Beside the fit on all development data, it keeps one without each fold, to score that fold's items."""

    experts: tuple[ExpertName, ...]
    pooling: Pooling
    final: Fit | None
    """None with too few labels: `baer` is then `vote`, and not validated."""
    folds: tuple[Fit, ...] = ()
    stand_in: Cascade | None = None
    """`blend`, which scores foreign items if the chosen head may not be lent."""

    @property
    def chosen(self) -> str:
        return self.final.selection.chosen if self.final else "vote"

    def fits(self, evidence: Evidence, is_development: Mask) -> Iterator[tuple[Fit, Mask]]:
        """Yield each fit with the rows that it scores. `is_development` marks those that it may have seen."""
        fold = np.where(is_development, outer_fold(evidence.prompt).astype(int), FOLDS)
        fits = [*self.folds, self.final] if self.final else []
        if self.final and self.stand_in:
            fits.append(self.final._replace(cascade=self.stand_in))
            fold += evidence.is_foreign & ~is_development
        for index, fit in enumerate(fits):
            if (fold == index).any():
                yield fit, fold == index

    def predict(self, evidence: Evidence, is_development: Mask) -> dict[str, Prediction]:
        """Return every fitted method's scores. Only `baer` scores an item that was stopped early."""
        evidence = evidence.aligned(self.experts)
        if not self.final:
            return {"baer": hard(MajorityVote().decision_function(evidence))}
        names = [name for name in self.final.selection.heads if name in METHODS and not METHODS[name].score]
        found = {name: _blank(len(evidence)) for name in [*names, "with_routing", "baer_paper", "baer"]}
        for (selection, cascade), rows in self.fits(evidence, is_development):
            part = evidence.take(rows)
            found["baer"].score[rows], found["baer"].probability[rows] = cascade.predict(part)
            sources = {name: name for name in names} | {"with_routing": selection.before_challengers}
            scores: dict[str, Floats] = {}
            for name, wanted in (sources | {"baer_paper": selection.paper}).items():
                source = wanted if wanted in selection.heads else "stack"
                if source not in scores:
                    head = selection.heads[source]
                    is_whole = ~(part.skipped & head.needs(part)).any(axis=1)
                    scores[source] = np.where(is_whole, head.decision_function(part), np.nan)
                found[name].score[rows] = scores[source]
                found[name].probability[rows] = expit(selection.slopes[source] * scores[source])
        return found

    def replay(self, evidence: Evidence, is_development: Mask, rule: Rule) -> tuple[Prediction, Mask]:
        """Return `baer` as this stopping rule would have given it, and the experts that it would have asked.

        An item has no score if the rule wants an expert that it was never put to.
        """
        evidence = evidence.aligned(self.experts)
        found, asked = _blank(len(evidence)), np.zeros(evidence.preference.shape, dtype=bool)
        for (_, cascade), rows in self.fits(evidence, is_development):
            part = evidence.take(rows)
            unasked = cascade.unasked(part, rule)
            found.score[rows], found.probability[rows] = cascade.predict(part.without(unasked))
            asked[rows] = cascade.head.needs(part) & ~unasked
        is_lacking = (asked & evidence.skipped).any(axis=1)
        found.score[is_lacking] = found.probability[is_lacking] = np.nan
        return found, asked

    def is_sure(self, evidence: Evidence, is_development: Mask, absent: Mask) -> Mask:
        """Return where `baer` has a verdict that these experts could not change. The head must be validated."""
        found = np.zeros(len(evidence), dtype=bool)
        for (_, cascade), rows in self.fits(evidence, is_development):
            found[rows] = cascade.head.is_sure(evidence.take(rows), absent[rows])
        return found

    def shares(self, evidence: Evidence, is_development: Mask) -> Floats:
        """Return what each of its experts added to `baer`'s score."""
        evidence = evidence.aligned(self.experts)
        shares = np.zeros(evidence.preference.shape) if self.final else MajorityVote().shares(evidence)
        for (_, cascade), rows in self.fits(evidence, is_development):
            shares[rows] = cascade.head.shares(evidence.take(rows))
        return shares


Each = Callable[[Callable[[Mask], Fit], list[Mask]], Iterable[Fit]]
"""`map`, or something that does its work side by side."""


def is_enough(evidence: Evidence, labels: Floats) -> bool:
    """Whether a head can be fitted on these development labels."""
    has_both = evidence.is_swappable or min((labels > 0).sum(), (labels < 0).sum()) >= FEWEST_PER_CLASS
    return len(labels) >= FEWEST_LABELS and len(np.unique(evidence.prompt)) >= FEWEST_PROMPTS and bool(has_both)


def freeze(evidence: Evidence, labels: Floats, is_selection: Mask, costs: Floats, each: Each = map) -> FrozenHead:
    """Every row is a development item with a decisive label. `costs` is what asking each expert costs."""
    fold = outer_fold(evidence.prompt)
    if not is_enough(evidence, labels) or len(np.unique(fold)) < 2:
        return FrozenHead(evidence.experts, evidence.pooling, None)
    parts = [fold < FOLDS, *(fold != index for index in range(FOLDS))]
    final, *folds = each(partial(_fit, evidence, labels, is_selection, costs), parts)
    return FrozenHead(evidence.experts, evidence.pooling, final, tuple(folds))


def _fit(evidence: Evidence, labels: Floats, is_selection: Mask, costs: Floats, rows: Mask) -> Fit:
    part = evidence.take(rows)
    selection = select(part, labels[rows], is_selection[rows])
    head, slope = selection.heads[selection.chosen], selection.slopes[selection.chosen]
    return Fit(selection, Cascade.fit(head, slope, part, labels[rows], costs))


def _blank(rows: int) -> Prediction:
    return Prediction(np.full(rows, np.nan), np.full(rows, np.nan))

"""A jury that the settings spell out. Nothing in it is learned, so it scores what `recommend` said it would."""

from collections.abc import Sequence

import numpy as np

from judgehouse.heads.base import Head
from judgehouse.heads.evidence import Evidence, Floats, Mask, split_cut
from judgehouse.heads.statistics import TIED_UNDER

JURY = "jury"
"""What `baer` chooses on a panel that names its experts."""


def stage_shares(leanings: Floats, judges: Sequence[str]) -> Floats:
    """Return each expert's part in the mean of 2 * probability - 1. Judges that spoke weigh the same."""
    names = np.array(judges, dtype=str)
    weights = (~np.isnan(leanings)).astype(float)
    weights /= np.maximum(weights @ (names[:, None] == names), 1)
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1)
    return weights * np.nan_to_num(leanings)


def leaves_doubt(first: Floats, sure: float) -> Mask:
    """Return where the first experts' score gives its verdict a probability under `sure`, or is missing."""
    return ~(np.abs(first) > 2 * sure - 1 - TIED_UNDER)


def is_overruled(first: Floats, later: Floats, sure: float) -> Mask:
    """Return where the later experts decide: they are asked, and they neither tie nor fail."""
    return leaves_doubt(first, sure) & (np.abs(later) >= TIED_UNDER)


class Jury(Head):
    """The mean of the experts in `ask`; where that leaves doubt, the mean of those in `then`."""

    def needs(self, evidence: Evidence) -> Mask:
        return np.logical_or(*_stages(evidence))

    def shares(self, evidence: Evidence) -> Floats:
        first, later = (_shares(evidence, stage) for stage in _stages(evidence))
        overruled = is_overruled(first.sum(axis=1), later.sum(axis=1), evidence.pooling.sure)
        return np.where(overruled[:, None], later, first)

    def reach(self, evidence: Evidence) -> tuple[Floats, Floats]:
        first, later = _stages(evidence)
        in_doubt = leaves_doubt(_shares(evidence, first).sum(axis=1), evidence.pooling.sure)
        is_open = (evidence.skipped & (first | (later & in_doubt[:, None]))).any(axis=1)
        score = self.decision_function(evidence)
        return np.where(is_open, -np.inf, score), np.where(is_open, np.inf, score)

    def sway(self, evidence: Evidence) -> Floats:
        """The later experts have none while the first are sure, so they are asked last whatever they cost."""
        return _stages(evidence)[0].astype(float)


def _stages(evidence: Evidence) -> tuple[Mask, Mask]:
    names = ["/".join(expert) for expert in evidence.experts]
    ask, then = ([split_cut(entry)[0] for entry in stage] for stage in (evidence.pooling.ask, evidence.pooling.then))
    return np.isin(names, ask), np.isin(names, then)


def _shares(evidence: Evidence, stage: Mask) -> Floats:
    leanings = np.where(stage, 2 * evidence.probability - 1, np.nan)
    return stage_shares(leanings, [expert.judge for expert in evidence.experts])

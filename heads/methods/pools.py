"""Heads that learn nothing: PoLL's two pools (Verga et al., arXiv 2404.18796), and a jury from the settings."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from judgehouse.heads.base import Calls, Head, Method
from judgehouse.heads.evidence import Evidence, Floats, Mask, SignedScores
from judgehouse.heads.statistics import TIED_UNDER, hard, verdicts


def _member_names(evidence: Evidence) -> NDArray[np.str_]:
    return np.array([e.judge if evidence.pooling.is_panel else e.protocol for e in evidence.experts], dtype=str)


class _Pool(Head):
    def needs(self, evidence: Evidence) -> Mask:
        named = evidence.pooling.protocol
        return evidence.with_protocol(named) if named else evidence.general

    def members(self, evidence: Evidence) -> dict[str, Mask]:
        """Return each member's experts."""
        names, needed = _member_names(evidence), self.needs(evidence)
        return {str(name): (names == name) & needed for name in np.unique(names[needed])}

    def unless_stopped(self, evidence: Evidence, voters: Mask | None = None) -> Floats:
        """Return the score by these experts, or by all. An item that was stopped early has none."""
        scores = self.decision_function(evidence if voters is None else evidence.aligned(evidence.names(voters)))
        return np.where((evidence.skipped & self.needs(evidence)).any(axis=1), np.nan, scores)

    def reach(self, evidence: Evidence) -> tuple[Floats, Floats]:
        """A pool rises with every expert's verdict, so its ends are where all the skipped ones agree."""
        low, high = (
            self.decision_function(
                replace(
                    evidence,
                    preference=np.where(evidence.skipped, side * np.inf, evidence.preference),
                    probability=np.where(evidence.skipped, (1 + side) / 2, evidence.probability),
                )
            )
            for side in (-1, 1)
        )
        return low, high

    def _membership(self, evidence: Evidence) -> Floats:
        """Return a row for each expert and a column for each member, with 1 where the expert is that member's."""
        names, needed = _member_names(evidence), self.needs(evidence)
        return ((names[:, None] == np.unique(names[needed])) & needed[:, None]).astype(float)

    def _per_member(self, evidence: Evidence, shares: Floats, membership: Floats) -> Floats:
        """Divide by the number of members that spoke: one that failed abstains."""
        spoke = (~np.isnan(evidence.preference) @ membership > 0).sum(axis=1, keepdims=True)
        return shares * membership.any(axis=1) / np.maximum(spoke, 1) + 0.0


class MeanPool(_Pool):
    """The mean over members of 2 * probability - 1."""

    def shares(self, evidence: Evidence) -> Floats:
        leanings, membership = 2 * evidence.probability - 1, self._membership(evidence)
        present = ~np.isnan(leanings) @ membership @ membership.T
        return self._per_member(evidence, np.nan_to_num(leanings) / np.maximum(present, 1), membership)


class MajorityVote(_Pool):
    """The majority, as the margin of votes over the votes cast. A member votes as most of its protocols do."""

    def shares(self, evidence: Evidence) -> Floats:
        signs, membership = np.nan_to_num(verdicts(evidence.preference)), self._membership(evidence)
        margins = np.abs(signs @ membership) @ membership.T
        shares = self._per_member(evidence, signs * (margins > 0) / np.maximum(margins, 1), membership)
        if evidence.pooling.fallback == "mean":
            # Shrunk, so that a broken tie is weaker than the narrowest majority.
            is_even = verdicts(shares.sum(axis=1)) == 0
            shares[is_even] = MeanPool().shares(evidence.take(is_even)) / (2 * membership.shape[1])
        return shares

    def decision_function(self, evidence: Evidence) -> Floats:
        # Shares such as thirds leave a crumb where the votes cancel.
        return super().decision_function(evidence).round(12) + 0.0


def _mean(evidence: Evidence, _: Calls) -> SignedScores:
    scores = MeanPool().unless_stopped(evidence)
    return SignedScores(scores, (1 + scores) / 2)


VOTE = Method("pool", MajorityVote, lambda evidence, _: hard(MajorityVote().unless_stopped(evidence)))
MEAN = Method("pool", score=_mean)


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
    """The mean of the experts in `ask`; where that leaves doubt, the mean of those in `then`.

    As nothing is learned, it scores what `recommend` said it would.
    """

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
    return evidence.named(evidence.pooling.ask), evidence.named(evidence.pooling.then)


def _shares(evidence: Evidence, stage: Mask) -> Floats:
    leanings = np.where(stage, 2 * evidence.probability - 1, np.nan)
    return stage_shares(leanings, [expert.judge for expert in evidence.experts])

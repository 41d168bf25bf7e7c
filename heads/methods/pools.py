"""PoLL's two ways of pooling (Verga et al., arXiv 2404.18796). Nothing in them is learned."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from judgehouse.heads.base import Head
from judgehouse.heads.evidence import Evidence, Floats, Mask, Prediction
from judgehouse.heads.methods.method import Calls, Method
from judgehouse.heads.statistics import hard, verdicts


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


class Vote(_Pool):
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


def _mean(evidence: Evidence, _: Calls) -> Prediction:
    scores = MeanPool().unless_stopped(evidence)
    return Prediction(scores, (1 + scores) / 2)


VOTE = Method("pool", Vote, lambda evidence, _: hard(Vote().unless_stopped(evidence)))
MEAN = Method("pool", score=_mean)

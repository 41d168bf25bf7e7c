"""Heads that pass on the preference of particular experts."""

from functools import partial
from typing import Self

import numpy as np

from judgehouse.heads.base import Head, Method
from judgehouse.heads.evidence import Evidence, Floats, Mask
from judgehouse.heads.statistics import credit


class Average(Head):
    """The mean preference of the experts with these protocols: in a panel, of every member's.

    With `verify` it is BAER's reference head. With `direct` and `relabelled`, it has all four arrangements.
    """

    def __init__(self, protocols: tuple[str, ...]) -> None:
        self.protocols = protocols

    def needs(self, evidence: Evidence) -> Mask:
        return evidence.with_protocol(*self.protocols)

    def shares(self, evidence: Evidence) -> Floats:
        present = ~np.isnan(evidence.preference) & self.needs(evidence)
        return np.where(present, evidence.preference, 0) / np.maximum(present.sum(axis=1, keepdims=True), 1)


def average(*protocols: str) -> Method:
    return Method("head", partial(Average, protocols), protocols=protocols, needs_swap=True, may_be_chosen=True)


class BestProtocol(Head):
    """The one expert that is most accurate on development data. The first by name wins a tie."""

    def fit(self, evidence: Evidence, labels: Floats) -> Self:
        correct = credit(evidence.preference, labels[:, None]).sum(axis=0)
        self.best_ = int(np.where(evidence.general, correct, -1).argmax())
        return self

    def applies(self, evidence: Evidence) -> bool:
        return True

    def needs(self, evidence: Evidence) -> Mask:
        return np.arange(len(evidence.experts)) == self.best_

    def shares(self, evidence: Evidence) -> Floats:
        return np.nan_to_num(evidence.preference) * self.needs(evidence)


BEST_PROTOCOL = Method("baseline", BestProtocol)

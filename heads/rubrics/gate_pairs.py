"""Lets `compare` read a criterion: a prompt's share of the win is a half, plus half of the lead in grade."""

from dataclasses import dataclass
from math import hypot, sqrt

import numpy as np

from judgehouse.heads.evidence import Floats
from judgehouse.heads.rubrics.relation import Relation
from judgehouse.heads.statistics.reliability import Reliability


@dataclass(frozen=True)
class _OfValues(Reliability):
    """Each response is graded alone, so `curve` is a line: what the label and the log length ratio add to a share."""

    unit: float | None = None
    """What a lead of 1 in value comes to in grades."""

    def in_verdicts(self, probability: Floats) -> Floats | None:
        return None if self.unit is None else np.where(probability == 0, 0, 0.5 + self.unit * (probability - 0.5))

    def expected(self, win_rate: float, length_leads: Floats) -> tuple[float, float]:
        lead, extra = win_rate - 0.5, float(2 * np.arctanh(np.clip(length_leads, -0.999, 0.999)).mean())
        share = 0.5 + self.curve[0] * lead + self.curve[1] * extra
        return share, hypot(self.slope_reach * lead, self.length_reach * extra / 4)


def as_reliability(relation: Relation) -> Reliability:
    """It is in the units of the judge's own grades, and as sure as its values allow.

    A length lead is about half of the difference in log length.
    """
    own = relation.of_grades
    unit = own.slope / relation.slope if own and own.is_fit and relation.is_fit else None
    spread = float(np.tanh(relation.usual_length[2] / sqrt(2))) if relation.usual_length else None
    measured = relation.slope, relation.slope_reach, 2 * relation.length_bias, 2 * relation.length_reach
    slope, slope_reach, bias, bias_reach = ((unit or 1) * figure for figure in measured)
    return _OfValues(relation.prompts, slope, slope_reach, bias, bias_reach, spread, (slope, bias / 4), unit)

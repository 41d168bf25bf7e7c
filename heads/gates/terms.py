"""What a gate is given, and what it is asked."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from judgehouse.heads.evidence import Floats, Integers, Mask
from judgehouse.heads.gates.contract import Interval
from judgehouse.heads.statistics import Mean
from judgehouse.heads.statistics.correction import Corrected

ALARM_COVERAGE = 0.9


class Meetings(NamedTuple):
    """A row for each item on which two systems meet, and for each prompt that only one of them answered."""

    verdict: Floats
    """The candidate's share of the win: 1, a half or 0. NaN where it is missing, or failed experts could change it."""
    probability: Floats
    """That the candidate wins, by one rule for labelled and unlabelled items."""
    outcome: Floats
    """The label as 1, a half or 0 where it belongs to a random sample, and else NaN."""
    prompt: Integers
    style: Floats
    """The candidate's leads, from -1 to 1, with length in the first column."""
    is_met: Mask
    """Both systems answered."""
    is_forfeit: Mask
    """There is no verdict, and the candidate may be the cause."""

    @property
    def is_covered(self) -> Mask:
        return ~np.isnan(self.verdict)

    @property
    def label(self) -> Floats:
        return self.outcome

    @property
    def length_leads(self) -> Floats:
        return self.style[self.is_covered, 0]

    @property
    def length_lead(self) -> float:
        return float(self.length_leads.mean()) if self.is_covered.any() else 0.0


@dataclass(frozen=True)
class Gates:
    require_better: bool = False
    require_no_worse: float | None = None
    min_coverage: float | None = None
    fail_if_worse: bool = False
    trust_judge: bool = False
    at_equal_style: bool = False
    look: int = 1

    @property
    def margin(self) -> float | None:
        """How far below a half the true win rate must be shown not to lie. None if nothing must be shown."""
        return 0.0 if self.require_better else self.require_no_worse

    @property
    def least_coverage(self) -> float | None:
        return ALARM_COVERAGE if self.min_coverage is None and self.fail_if_worse else self.min_coverage

    @property
    def is_on_quality(self) -> bool:
        return self.margin is not None or self.fail_if_worse

    @property
    def names(self) -> list[str]:
        asked = {
            "better": self.require_better,
            f"no worse by {self.require_no_worse or 0:g}": self.require_no_worse is not None,
            "not surely worse": self.fail_if_worse,
            f"coverage of {self.min_coverage or 0:g}": self.min_coverage is not None,
        }
        return [name for name, is_asked in asked.items() if is_asked]


class Rate(Interval):
    """A win rate."""

    @classmethod
    def of(cls, mean: Mean | None) -> "Rate | None":
        return cls(mean.value, *mean.share_interval) if mean else None

    @classmethod
    def by_labels(cls, sample: Corrected) -> "Rate":
        return cls(sample.win_rate, sample.ci_low, sample.ci_high)

"""The gate of `compare`, on one system's win rate over another. docs/gates.md gives the reason for each rule."""

from dataclasses import dataclass, replace
from math import hypot
from typing import NamedTuple

import numpy as np

from judgehouse.heads.evidence import Floats, Integers, Mask
from judgehouse.heads.gates.contract import (
    ALARM_COVERAGE,
    FAR_LONGER,
    Doubt,
    Fault,
    GateResult,
    Rate,
    Requirement,
    Stage,
    evaluate,
)
from judgehouse.heads.rankings import BradleyTerry, styles_overlap
from judgehouse.heads.spot_checks import Shift
from judgehouse.heads.statistics import mean_by_prompt, t_quantile
from judgehouse.heads.statistics.correction import Corrected, correct
from judgehouse.heads.statistics.reliability import AT_ITS_WORD, Reliability

SLIGHT_LEAD = 0.1
"""A mean length lead under this, which is 1.2 times the length, is never too far from the labelled pairs'."""
FEWEST_FOR_ALARM = 50
"""With fewer labelled prompts, even a very bad system is seldom significantly worse."""


class PairObservations(NamedTuple):
    """A row for each item on which two systems meet, and for each prompt that only one of them answered."""

    verdict: Floats
    """The candidate's share of the win: 1, a half or 0. NaN where it is missing, or failed experts could change it."""
    probability: Floats
    """That the candidate wins, by one rule for labelled and unlabelled items."""
    label: Floats
    """The label as 1, a half or 0 where it belongs to a random sample, and else NaN."""
    prompt: Integers
    style: Floats
    """The candidate's leads, from -1 to 1, with length in the first column."""
    is_answered: Mask
    """Both systems answered."""
    is_forfeit: Mask
    """There is no verdict, and the candidate may be the cause."""

    @property
    def is_covered(self) -> Mask:
        return ~np.isnan(self.verdict)

    @property
    def length_leads(self) -> Floats:
        return self.style[self.is_covered, 0]

    @property
    def length_lead(self) -> float:
        return float(self.length_leads.mean()) if self.is_covered.any() else 0.0


ALARM = "not surely worse"
"""The name of the gate `fail_if_worse`."""


@dataclass(frozen=True)
class Gates:
    """The gates that `compare` is asked for."""

    require_better: bool = False
    require_no_worse: float | None = None
    min_coverage: float | None = None
    fail_if_worse: bool = False
    trust_judge: bool = False
    at_equal_style: bool = False
    look: int = 1
    candidates: int = 1
    shift: Shift | None = None
    """From a jury's win rate to that of the judge that checks it, where no labels have measured either."""
    stage: Stage = "only"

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
    def each(self) -> dict[str, "Gates"]:
        """Each gate alone, by its name. A coverage stays with all, as it changes what they excuse."""
        bare, alone = replace(self, require_better=False, require_no_worse=None, fail_if_worse=False), {}
        if self.require_better:
            alone["better"] = replace(bare, require_better=True)
        if self.require_no_worse is not None:
            alone[f"no worse by {self.require_no_worse:g}"] = replace(bare, require_no_worse=self.require_no_worse)
        if self.fail_if_worse:
            alone[ALARM] = replace(bare, fail_if_worse=True)
        if self.min_coverage is not None:
            alone[f"coverage of {self.min_coverage:g}"] = bare
        return alone

    @property
    def names(self) -> list[str]:
        return list(self.each)


class WinRateErrors:
    """The error model of a win rate: a judge shows `slope` times a true difference, and may favour length."""

    def __init__(self, pairs: PairObservations, gates: Gates, measured: Reliability | None, is_inverted: bool) -> None:
        self._pairs, self._gates = pairs, gates
        covered, answered = pairs.is_covered, pairs.is_answered
        self.reliability = AT_ITS_WORD if gates.trust_judge or not measured else measured
        self.counted = mean_by_prompt(pairs.verdict[covered], pairs.prompt[covered]) if covered.any() else None
        """The share of the covered verdicts."""
        self.by_verdicts = _narrowed(Rate.of(self.counted), pairs, self.reliability)
        self.at_equal_style, self.styles_overlap = _at_equal_style(pairs), styles_overlap(pairs.style[covered])
        self.by_judge = self.by_verdicts
        if gates.shift and self.by_judge and self.at_equal_style:
            self.by_judge, self.at_equal_style = (
                Rate(*gates.shift.applied(*rate)) for rate in (self.by_judge, self.at_equal_style)
            )
        if gates.at_equal_style:
            self.by_judge = self.at_equal_style
        self.corrected = sample = correct(pairs.probability[answered], pairs.label[answered], pairs.prompt[answered])
        self.by_labels = Rate(sample.win_rate, sample.ci_low, sample.ci_high) if sample else None
        self.doubt: Doubt | None = (
            "inverted" if is_inverted else _doubt(pairs, gates, self.reliability, self.styles_overlap)
        )
        self.is_by_labels = bool(
            sample and not gates.at_equal_style and _is_large(sample, gates, self.reliability, self.doubt)
        )

    @property
    def is_judge_useless(self) -> bool:
        return self.doubt in ("unfit", "inverted")

    @property
    def is_lead_from_length(self) -> bool:
        """The judge significantly favours such lengths, by enough to account for the whole lead."""
        if not self.by_judge or not self.reliability.surely_favours(self._pairs.length_lead):
            return False
        better = replace(self._gates, require_better=True, fail_if_worse=False)
        return _fault(self.by_judge, self._pairs, better, self.reliability) == "length"

    def fault(self, estimate: Rate, is_by_labels: bool) -> Fault | None:
        return _fault(estimate, self._pairs, self._gates, AT_ITS_WORD if is_by_labels else self.reliability)

    def overrates(self) -> bool:
        pairs, reliability = self._pairs, self.reliability
        if not (rows := ~np.isnan(pairs.verdict + pairs.label)).any() or reliability is AT_ITS_WORD:
            return False
        differences = pairs.label[rows] - 0.5
        bias = mean_by_prompt(pairs.verdict[rows] - 0.5 - reliability.slope * differences, pairs.prompt[rows])
        from_slope = differences.mean() * reliability.slope_reach
        return bias.value > hypot(t_quantile(bias.prompts) * bias.error_about_zero, from_slope)


def gate_win_rate(
    pairs: PairObservations, gates: Gates, measured: Reliability | None, is_inverted: bool = False
) -> GateResult[WinRateErrors]:
    """`is_inverted` says that the verdicts come from a head that inverts experts, and was fitted on other data."""
    coverage = gates.least_coverage, gates.min_coverage is not None
    requirement = Requirement(
        gates.is_on_quality, gates.margin is not None, *coverage, gates.look, gates.candidates, gates.stage
    )
    return evaluate(pairs, requirement, WinRateErrors(pairs, gates, measured, is_inverted))


def _narrowed(rate: Rate | None, pairs: PairObservations, reliability: Reliability) -> Rate | None:
    """Take the interval from the judge's probabilities, where they are known to follow its verdicts."""
    if not rate or (smooth := reliability.in_verdicts(pairs.probability)) is None:
        return rate
    low, high = mean_by_prompt(smooth[pairs.is_covered], pairs.prompt[pairs.is_covered]).share_interval
    return Rate(rate.value, min(low, rate.value), max(high, rate.value))


def _at_equal_style(pairs: PairObservations) -> Rate | None:
    if not (rows := pairs.is_covered).any():
        return None
    ones, verdicts, prompts = np.ones(rows.sum(), dtype=int), pairs.verdict[rows], pairs.prompt[rows]
    _, ratings = BradleyTerry(0 * ones, ones, prompts, 2, pairs.style[rows]).rate(verdicts, ones.astype(float))
    # A clean sweep says nothing of what style adds.
    return Rate.of(mean_by_prompt(verdicts, prompts) if ratings.is_damped.any() else ratings.win_rates[0])


def _doubt(pairs: PairObservations, gates: Gates, reliability: Reliability, overlap: bool) -> Doubt | None:
    lead, spread = pairs.length_lead, reliability.length_spread
    if not reliability.is_fit:
        return "unfit"
    if gates.at_equal_style:
        return None if overlap else "styles_apart"
    is_far = spread is not None and abs(lead) > max(FAR_LONGER * spread, SLIGHT_LEAD)
    if is_far and _may_favour(reliability, lead):
        return "length_unknown"
    if reliability.surely_favours(lead) and reliability.expected(0, pairs.length_leads)[0] >= 0.5:
        return "length_decides"
    return None


def _may_favour(reliability: Reliability, lead: float) -> bool:
    """Judges are taken to like length unless labels show the opposite."""
    return reliability.surely_favours(lead) or (lead > 0 and not reliability.surely_favours(-lead))


def _is_large(sample: Corrected, gates: Gates, reliability: Reliability, doubt: Doubt | None) -> bool:
    if doubt:
        return (
            gates.margin is not None
            or not gates.fail_if_worse
            or sample.labelled >= FEWEST_FOR_ALARM
            or not sample.unlabelled
            # However few they are, labels that show it to be better show that it is not worse.
            or sample.ci_low > 0.5
        )
    # From this share of the prompts on, labels tell the true win rate more closely than verdicts with this slope.
    return sample.labelled >= (sample.labelled + sample.unlabelled) * reliability.slope**2 / (1 + reliability.slope**2)


def _fault(estimate: Rate, pairs: PairObservations, gates: Gates, reliability: Reliability) -> Fault | None:
    """Test the estimate against the win rates that the gates ask for, as a judge of this reliability shows them."""
    value, low, high = estimate
    lead, leads = pairs.length_lead, pairs.length_leads
    minds_length = bool(reliability.curve) and not gates.at_equal_style
    margin, tests = gates.margin, dict[Fault, bool]()
    if gates.fail_if_worse:
        tests["worse"] = high >= 0.5
    if margin is not None:
        threshold, half_width = 0.5 - margin * reliability.slope, margin * reliability.slope_reach
        tests["worse"] = tests.get("worse", True) and high >= threshold - half_width
        tests["unsure"] = low > 0.5 - margin
        tests["errors"] = value - hypot(value - low, half_width) > threshold
        if minds_length and (lead > 0 or reliability.surely_favours(reliability.length_bias)):
            threshold, half_width = reliability.expected(0.5 - margin, leads)
            tests["length"] = value - hypot(value - low, half_width) > threshold
    if gates.fail_if_worse and minds_length and reliability.surely_favours(lead):
        tests["length"] = tests.get("length", True) and high >= sum(reliability.expected(0.5, leads))
    return next((fault for fault, holds in tests.items() if not holds), None)

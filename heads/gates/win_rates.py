"""A gate passes only on evidence. docs/gates.md gives the reason for each rule."""

from dataclasses import dataclass, replace
from math import hypot
from typing import Literal, NamedTuple

import numpy as np

from judgehouse.heads.evidence import Floats, Integers, Mask
from judgehouse.heads.gates.contract import Basis, Doubt, Fault, Interval, Observations, Requirement, evaluate
from judgehouse.heads.rankings import BradleyTerry, styles_overlap
from judgehouse.heads.statistics import Mean, mean_by_prompt, t_quantile
from judgehouse.heads.statistics.correction import Corrected, correct
from judgehouse.heads.statistics.reliability import AT_ITS_WORD, Reliability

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


FAR_LONGER = 2.0
"""A mean length lead of so many times the labelled pairs' spread is beyond what they can speak for."""
SLIGHT_LEAD = 0.1
"""Unless it is under this, which is 1.2 times the length."""
FEWEST_FOR_ALARM = 50
"""With fewer labelled prompts, even a very bad system is seldom surely worse."""


@dataclass(frozen=True)
class Decision:
    fault: Fault | None
    """Why the gates are not met. None if they are, or if none was asked for."""
    basis: Literal["judge", "labels"]
    reliability: Reliability
    """As the gates took it."""
    doubt: Doubt | None
    counted: Mean | None
    """The share of the covered verdicts."""
    by_the_judge: Rate | None
    """That share, with an interval that the judge's probabilities may have narrowed."""
    at_equal_style: Rate | None
    styles_overlap: bool
    corrected: Corrected | None
    rate: Rate | None
    """The one of these three that the gates read."""
    is_lead_from_length: bool
    """The judge surely favours such lengths, by enough to account for the whole lead."""

    @property
    def is_judge_useless(self) -> bool:
        return self.doubt in ("unfit", "inverted")

    @property
    def is_by_labels(self) -> bool:
        return self.basis == "labels"

    @property
    def interval(self) -> Interval | None:
        return self.rate

    @property
    def mean_of_labels(self) -> float | None:
        return self.corrected.win_rate if self.corrected else None


def decide(meetings: Meetings, gates: Gates, measured: Reliability | None, is_inverted: bool = False) -> Decision:
    """`is_inverted` says that the verdicts come from a head that inverts experts, and was fitted on other data."""
    covered, met = meetings.is_covered, meetings.is_met
    reliability = AT_ITS_WORD if gates.trust_judge or not measured else measured
    counted = mean_by_prompt(meetings.verdict[covered], meetings.prompt[covered]) if covered.any() else None
    rate = Rate.of(counted)
    if rate and (smooth := reliability.in_verdicts(meetings.probability)) is not None:
        low, high = mean_by_prompt(smooth[covered], meetings.prompt[covered]).share_interval
        rate = Rate(rate.value, min(low, rate.value), max(high, rate.value))
    styled, overlap = _at_equal_style(meetings), styles_overlap(meetings.style[covered])
    corrected = correct(meetings.probability[met], meetings.outcome[met], meetings.prompt[met])
    doubt = "inverted" if is_inverted else _doubt(meetings, gates, reliability, overlap)

    # Chosen by the sample's size and never by its outcome, or there would be two chances to pass.
    is_by_labels = corrected and not gates.at_equal_style and _is_large(corrected, gates, reliability, doubt)
    if corrected and is_by_labels:
        found: Rate | None = Rate.by_labels(corrected)
    else:
        found = styled if gates.at_equal_style else rate

    fault: Fault | None = None
    if gates.names:
        fault = evaluate(
            Observations(meetings.prompt, covered, meetings.is_forfeit, met),
            Requirement(
                gates.is_on_quality,
                gates.margin is not None,
                gates.least_coverage,
                gates.min_coverage is not None,
                gates.look,
            ),
            Basis(found, bool(is_by_labels), doubt),
            _Marks(meetings, gates, AT_ITS_WORD if is_by_labels else reliability),
        )
    is_checked = not fault and gates.is_on_quality and not is_by_labels
    if is_checked and corrected and _contradicts(corrected, meetings, gates, reliability):
        fault = "contradicted"
    basis: Literal["judge", "labels"] = "labels" if is_by_labels else "judge"
    better = _Marks(meetings, replace(gates, require_better=True, fail_if_worse=False), reliability)
    is_from_length = bool(found and counted and better.fault(found) == "length")
    is_from_length &= reliability.surely_favours(meetings.length_lead)
    return Decision(fault, basis, reliability, doubt, counted, rate, styled, overlap, corrected, found, is_from_length)


def _at_equal_style(meetings: Meetings) -> Rate | None:
    if not (rows := meetings.is_covered).any():
        return None
    ones, verdicts, prompts = np.ones(rows.sum(), dtype=int), meetings.verdict[rows], meetings.prompt[rows]
    _, ratings = BradleyTerry(0 * ones, ones, prompts, 2, meetings.style[rows]).rate(verdicts, ones.astype(float))
    # A clean sweep says nothing of what style adds.
    return Rate.of(mean_by_prompt(verdicts, prompts) if ratings.is_damped.any() else ratings.win_rates[0])


def _doubt(meetings: Meetings, gates: Gates, reliability: Reliability, overlap: bool) -> Doubt | None:
    lead, spread = meetings.length_lead, reliability.length_spread
    if not reliability.is_fit:
        return "unfit"
    if gates.at_equal_style:
        return None if overlap else "styles_apart"
    is_far = spread is not None and abs(lead) > max(FAR_LONGER * spread, SLIGHT_LEAD)
    if is_far and _may_favour(reliability, lead):
        return "length_unknown"
    if reliability.surely_favours(lead) and reliability.expected(0, meetings.length_leads)[0] >= 0.5:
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


class _Marks(NamedTuple):
    """The win rates that the gates ask for, as a judge with this reliability would show them."""

    meetings: Meetings
    gates: Gates
    reliability: Reliability

    def fault(self, estimate: Interval) -> Fault | None:
        (value, low, high), (meetings, gates, reliability) = estimate, self
        lead, leads = meetings.length_lead, meetings.length_leads
        minds_length = bool(reliability.curve) and not gates.at_equal_style
        margin, tests = gates.margin, dict[Fault, bool]()
        if gates.fail_if_worse:
            tests["worse"] = high >= 0.5
        if margin is not None:
            mark, mark_reach = 0.5 - margin * reliability.slope, margin * reliability.slope_reach
            tests["worse"] = tests.get("worse", True) and high >= mark - mark_reach
            tests["unsure"] = low > 0.5 - margin
            tests["errors"] = value - hypot(value - low, mark_reach) > mark
            if minds_length and (lead > 0 or reliability.surely_favours(reliability.length_bias)):
                mark, mark_reach = reliability.expected(0.5 - margin, leads)
                tests["length"] = value - hypot(value - low, mark_reach) > mark
        if gates.fail_if_worse and minds_length and reliability.surely_favours(lead):
            tests["length"] = tests.get("length", True) and high >= sum(reliability.expected(0.5, leads))
        return next((fault for fault, holds in tests.items() if not holds), None)


def _contradicts(sample: Corrected, meetings: Meetings, gates: Gates, reliability: Reliability) -> bool:
    """Whether the labels surely fall short, or surely show the judge to flatter and do not pass by themselves."""
    if (fault := _Marks(meetings, gates, AT_ITS_WORD).fault(Rate.by_labels(sample))) in (None, "worse"):
        return fault == "worse"
    if not (rows := ~np.isnan(meetings.verdict + meetings.outcome)).any() or reliability is AT_ITS_WORD:
        return False
    leads = meetings.outcome[rows] - 0.5
    flattery = mean_by_prompt(meetings.verdict[rows] - 0.5 - reliability.slope * leads, meetings.prompt[rows])
    reach = hypot(t_quantile(flattery.prompts) * flattery.error_about_zero, leads.mean() * reliability.slope_reach)
    return flattery.value > reach

"""What every gate holds to, whether it is on a share of wins or on a system's grades. docs/gates.md has the reasons."""

from dataclasses import dataclass
from math import hypot, sqrt
from typing import Generic, Literal, NamedTuple, Protocol, Self, TypeVar

import numpy as np
from scipy.special import ndtr, ndtri

from judgehouse.heads.evidence import Floats, Integers, Mask
from judgehouse.heads.statistics import Mean, mean_by_prompt
from judgehouse.heads.statistics.correction import FEWEST_PROMPTS
from judgehouse.heads.statistics.means import Z

Doubt = Literal["unfit", "inverted", "picked", "length_unknown", "length_decides", "styles_apart"]
"""Why the judge's verdicts cannot carry a gate, whatever they are."""
Objected = Literal["disputed", "earlier", "last_batch", "repeats"]
"""Why another reading of the same rows stops a pass."""
Fault = (
    Literal["coverage", "few", "worse", "unsure", "errors", "length", "missing", "looked", "contradicted"]
    | Literal["selected", "not_all", "sequence"]
    | Doubt
    | Objected
)

Stage = Literal["only", "early", "last"]
"""Of a look at the prompts: with `--until-decided`, early ones come before the last."""

FIRST_LOOK, LATER_LOOK = 2.05, 2.9
"""Standard errors. Together they keep false passes near those of one 95% interval, however often labels are added."""
STAGE_BOUNDS: dict[Stage, float] = {"only": Z, "early": LATER_LOOK, "last": FIRST_LOOK}
"""The same two serve where prompts are added."""
ALARM_COVERAGE = 0.9
FAR_LONGER = 2.0
"""A difference in length of so many times the labelled items' spread is beyond what they can speak for."""


class Rate(NamedTuple):
    """A share from 0 to 1, with its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, mean: Mean | None) -> Self | None:
        return cls(mean.value, *mean.share_interval) if mean else None


class Observations(Protocol):
    """Arrays with a row for each item, and for each prompt that went unanswered."""

    @property
    def verdict(self) -> Floats:
        """From 0 to 1. NaN where it is missing, or an absent expert could change it."""

    @property
    def label(self) -> Floats:
        """NaN unless it belongs to a random sample."""

    @property
    def prompt(self) -> Integers: ...

    @property
    def is_answered(self) -> Mask:
        """There is something to label."""

    @property
    def is_forfeit(self) -> Mask:
        """There is no verdict, and the candidate may be the cause."""


class ErrorModel(Protocol):
    """The estimates from some observations, and what a threshold allows for the judge's errors and length bias."""

    by_judge: Rate | None
    by_labels: Rate | None
    doubt: Doubt | None
    is_by_labels: bool
    """Whether the labels decide. Their number settles that, never their outcome, or there were two chances to pass."""

    def fault(self, estimate: Rate, is_by_labels: bool) -> Fault | None:
        """Return why this estimate does not meet the threshold."""

    def overrates(self) -> bool:
        """Whether the labels show that the judge rates the candidate higher than its measured errors explain."""


Errors = TypeVar("Errors", bound=ErrorModel)


@dataclass(frozen=True)
class Requirement:
    is_on_quality: bool
    """Else at most coverage is asked for."""
    must_be_shown: bool
    """A `--require` gate needs evidence for the candidate. An alarm only needs none against it."""
    min_coverage: float | None = None
    excuses_missing: bool = False
    """The user named the coverage, so only what the candidate may have caused counts against it."""
    look: int = 1
    """Which look at a growing set of labels this is."""
    candidates: int = 1
    """How many systems are put to this gate at once. Each is another chance of a false pass, or of a false alarm."""
    stage: Stage = "only"


class Objection(NamedTuple):
    """Another reading of the same rows, which stops a pass."""

    fault: Objected
    prompts: int
    estimate: Rate | None


@dataclass(frozen=True)
class GateResult(Generic[Errors]):
    """The outcome of a gate. `cross_check` fills the fields after the first three."""

    fault: Fault | None
    """Why the gate is not met. None if it is, or if none was asked for."""
    estimate: Rate | None
    """The one that the gate read."""
    errors: Errors
    objection: Objection | None = None
    unvouched: Errors | None = None
    """What the labels at hand give, if they would decide once they were known to be a random sample."""
    is_held_back: bool = False
    """The gate is not met, and would be by the latest response to each prompt."""

    @property
    def is_lost(self) -> bool:
        """Whether more prompts would not help."""
        return self.fault in ("worse", "unfit", "inverted", "picked")


def evaluate(observations: Observations, requirement: Requirement, errors: Errors) -> GateResult[Errors]:
    """Hold the estimate that decides to the requirement. Where the judge decides, random labels can still object."""
    estimate = errors.by_labels if errors.is_by_labels else errors.by_judge
    if not requirement.is_on_quality and requirement.min_coverage is None:
        return GateResult(None, estimate, errors)
    fault = _fault(observations, requirement, estimate, errors)
    if not fault and requirement.is_on_quality and not errors.is_by_labels and _is_contradicted(errors):
        fault = "contradicted"
    return GateResult(fault, estimate, errors)


def _fault(
    observations: Observations, requirement: Requirement, estimate: Rate | None, errors: ErrorModel
) -> Fault | None:
    """Each test adds one allowance to those before it."""
    is_covered, is_by_labels = ~np.isnan(observations.verdict), errors.is_by_labels
    counts = observations.is_answered if is_by_labels else is_covered
    if not estimate or is_covered.mean() < (requirement.min_coverage or 0):
        return "coverage"
    if not requirement.is_on_quality:
        return None
    if len(np.unique(observations.prompt[counts])) < FEWEST_PROMPTS:
        return "few"
    at_stage = STAGE_BOUNDS[requirement.stage]
    if (for_alarm := among(at_stage, requirement.candidates)) != Z:
        estimate = estimate._replace(high=1 - at_bound(mirrored(estimate), for_alarm).low)
    if fault := (None if is_by_labels else errors.doubt) or errors.fault(estimate, is_by_labels):
        return fault
    if requirement.must_be_shown:
        estimate, fault = _shown(observations, requirement, estimate, errors, counts)
    if fault or requirement.stage == "only":
        return fault
    estimate = at_bound(estimate, for_alarm)
    if requirement.stage == "early":
        # An alarm is ruled out only if even the low end would raise none, and so is a lack of verdicts.
        estimate = estimate._replace(high=estimate.low)
        coverage = mean_by_prompt(is_covered.astype(float), observations.prompt)
        if coverage.share_interval[0] < (requirement.min_coverage or 0):
            return "sequence"
    return "sequence" if errors.fault(estimate, is_by_labels) else None


def _shown(
    observations: Observations, requirement: Requirement, estimate: Rate, errors: ErrorModel, counts: Mask
) -> tuple[Rate, Fault | None]:
    """Return the estimate with what is missing as lost, and why that does not show what is required."""
    is_by_labels = errors.is_by_labels
    is_lost = ~counts & (observations.is_forfeit | (not requirement.excuses_missing))
    estimate = _with_losses(estimate, observations.prompt, counts, is_lost)
    if errors.fault(estimate, is_by_labels):
        return estimate, "missing"
    if errors.fault(at_bound(estimate, one_look := bound(requirement.look, is_by_labels)), is_by_labels):
        return estimate, "looked"
    is_luck = errors.fault(at_bound(estimate, among(one_look, requirement.candidates)), is_by_labels)
    return estimate, "selected" if is_luck else None


def _is_contradicted(errors: ErrorModel) -> bool:
    """Whether the labels fall significantly short, or show the judge to overrate and do not pass by themselves."""
    if not errors.by_labels or not (fault := errors.fault(errors.by_labels, is_by_labels=True)):
        return False
    return fault == "worse" or errors.overrates()


def bound(look: int, is_by_labels: bool) -> float:
    """More labels hardly move a rate of verdicts, so the first look at one pays nothing for later ones."""
    return LATER_LOOK if look > 1 else FIRST_LOOK if is_by_labels else Z


def among(errors: float, tests: int) -> float:
    """Bonferroni's correction: the standard errors at which so many tests together err as often as one does."""
    return errors if tests <= 1 else float(-ndtri(ndtr(-errors) / tests))


def mirrored(rate: Rate) -> Rate:
    return Rate(1 - rate.value, 1 - rate.high, 1 - rate.low)


def at_bound(estimate: Rate, errors: float) -> Rate:
    """Move the low end out to so many standard errors, as Wilson's interval would on as many trials."""
    value, low, _ = estimate
    if errors == Z or not 0 < low < value:
        return estimate
    weight = (errors * (value - low) / Z) ** 2 / (low * (1 - low))
    centre, half_width = value + weight / 2, sqrt(weight * value * (1 - value) + weight**2 / 4)
    return estimate._replace(low=(centre - half_width) / (1 + weight))


def _with_losses(estimate: Rate, prompts: Integers, counts: Mask, is_lost: Mask) -> Rate:
    """Return the estimate if the lost rows are all 0. `counts` marks the rows that it is of."""
    if not is_lost.any():
        return estimate
    value, low, _ = estimate
    kept = mean_by_prompt(counts[counts | is_lost].astype(float), prompts[counts | is_lost])
    half_width = hypot(kept.value * (value - low), value * (kept.value - kept.share_interval[0]))
    return estimate._replace(value=kept.value * value, low=kept.value * value - half_width)

"""What every gate holds to, whether it is on a share of wins or on a system's grades. docs/gates.md has the reasons."""

from dataclasses import dataclass
from math import hypot, sqrt
from typing import Literal, NamedTuple, Protocol

import numpy as np

from judgehouse.heads.evidence import Integers, Mask
from judgehouse.heads.statistics import mean_by_prompt
from judgehouse.heads.statistics.correction import FEWEST_PROMPTS
from judgehouse.heads.statistics.means import Z

Doubt = Literal["unfit", "inverted", "picked", "length_unknown", "length_decides", "styles_apart"]
"""Why the judge's verdicts cannot carry a gate, whatever they are."""
Objected = Literal["disputed", "earlier", "last_batch", "repeats"]
"""Why another reading of the same rows stops a pass."""
Fault = (
    Literal["coverage", "few", "worse", "unsure", "errors", "length", "missing", "looked", "contradicted"]
    | Doubt
    | Objected
)

FIRST_LOOK, LATER_LOOK = 2.05, 2.9
"""Standard errors. Together they keep false passes near those of one 95% interval, however often labels are added."""


class Interval(NamedTuple):
    """A share from 0 to 1, with its 95% interval."""

    value: float
    low: float
    high: float


class Observations(NamedTuple):
    """A row for each item, and for each prompt that went unanswered."""

    prompt: Integers
    is_covered: Mask
    """It has a verdict that no absent expert could change."""
    is_forfeit: Mask
    """It has none, and the candidate may be the cause."""
    is_answered: Mask
    """There is something to label."""


class ErrorModel(Protocol):
    """The mark, and what is allowed for the judge's errors and its liking for length."""

    def fault(self, estimate: Interval) -> Fault | None:
        """Return why this estimate does not meet the mark."""


@dataclass(frozen=True)
class Requirement:
    is_on_quality: bool
    """Else only coverage is asked for."""
    must_be_shown: bool
    """A `--require` gate needs evidence for the candidate. An alarm only needs none against it."""
    min_coverage: float | None = None
    excuses_missing: bool = False
    """The user named the coverage, so only what the candidate may have caused counts against it."""
    look: int = 1
    """Which look at a growing set of labels this is."""


class Basis(NamedTuple):
    """What a gate goes by. For a `--require` gate, the number of labels chooses it, and never their outcome."""

    estimate: Interval | None
    is_by_labels: bool
    doubt: Doubt | None = None


def evaluate(observations: Observations, requirement: Requirement, basis: Basis, errors: ErrorModel) -> Fault | None:
    """Return why the gate is not met. Each test adds one allowance to those before it."""
    estimate = basis.estimate
    counts = observations.is_answered if basis.is_by_labels else observations.is_covered
    if not estimate or observations.is_covered.mean() < (requirement.min_coverage or 0):
        return "coverage"
    if not requirement.is_on_quality:
        return None
    if len(np.unique(observations.prompt[counts])) < FEWEST_PROMPTS:
        return "few"
    if fault := (None if basis.is_by_labels else basis.doubt) or errors.fault(estimate):
        return fault
    if not requirement.must_be_shown:
        return None
    is_lost = ~counts & (observations.is_forfeit | (not requirement.excuses_missing))
    estimate = _with_losses(estimate, observations.prompt, counts, is_lost)
    if errors.fault(estimate):
        return "missing"
    return "looked" if errors.fault(at_bound(estimate, bound(requirement.look, basis.is_by_labels))) else None


def bound(look: int, is_by_labels: bool) -> float:
    """More labels hardly move a rate of verdicts, so the first look at one pays nothing for later ones."""
    return LATER_LOOK if look > 1 else FIRST_LOOK if is_by_labels else Z


def at_bound(estimate: Interval, errors: float) -> Interval:
    """Move the low end out to so many standard errors, as Wilson's interval would on as many trials."""
    value, low, _ = estimate
    if errors == Z or not 0 < low < value:
        return estimate
    weight = (errors * (value - low) / Z) ** 2 / (low * (1 - low))
    centre, half_width = value + weight / 2, sqrt(weight * value * (1 - value) + weight**2 / 4)
    return estimate._replace(low=(centre - half_width) / (1 + weight))


def _with_losses(estimate: Interval, prompts: Integers, counts: Mask, is_lost: Mask) -> Interval:
    """Return the estimate if the lost rows are all 0. `counts` marks the rows that it is of."""
    if not is_lost.any():
        return estimate
    value, low, _ = estimate
    kept = mean_by_prompt(counts[counts | is_lost].astype(float), prompts[counts | is_lost])
    half_width = hypot(kept.value * (value - low), value * (kept.value - kept.share_interval[0]))
    return estimate._replace(value=kept.value * value, low=kept.value * value - half_width)

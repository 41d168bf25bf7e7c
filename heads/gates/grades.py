"""The gate of `check`, on a system's mean grade on one criterion. docs/gates.md gives the reason for each rule."""

from dataclasses import dataclass
from functools import cached_property
from math import hypot, log, sqrt
from typing import NamedTuple

import numpy as np

from judgehouse.heads.error_models import Adjustment, Estimate, Relation, Said, system_means, with_errors
from judgehouse.heads.evidence import Floats, Integers, Mask
from judgehouse.heads.gates.contract import FAR_LONGER, Doubt, Fault, GateResult, Rate, Requirement, Stage, evaluate
from judgehouse.heads.gates.power import SPREAD_ON_A_SCALE
from judgehouse.heads.spot_checks import Shift
from judgehouse.heads.statistics import mean_by_prompt, t_quantile

_SLIGHT_LENGTH = log(1.2)
_SURELY_PICKED = 3
"""Standard errors. At the usual 2, one honest set of labels in 40 would be refused."""


class GradeObservations(NamedTuple):
    """A row for each of a system's responses, and for each prompt that it left unanswered. All runs from 0 to 1."""

    grade: Floats
    """The judge's own verdict or grade. NaN where it is missing, or absent experts could change it."""
    value: Floats
    """Its probability, or a head's fitted value."""
    label: Floats
    """NaN unless it belongs to a random sample."""
    prompt: Integers
    length: Floats
    is_answered: Mask
    is_forfeit: Mask
    """There is no value, and the system may be the cause."""
    has_failed: Mask
    """Its call failed, so it is worth 0 whatever the judge is like."""

    @property
    def is_covered(self) -> Mask:
        return ~np.isnan(self.grade)

    @property
    def verdict(self) -> Floats:
        return self.grade

    @property
    def said(self) -> Said:
        return Said(self.grade, self.value, self.prompt, self.has_failed)


@dataclass(frozen=True)
class GradeGate:
    """The gate that `check` is asked for on one criterion."""

    threshold: float | None = None
    min_coverage: float | None = None
    is_scale: bool = False
    look: int = 1
    shift: Shift | None = None
    """From a jury's mean to that of the judge that checks it, where no labels have measured either."""
    stage: Stage = "only"


class GradeErrors:
    """The error model of a mean grade, from the judge's `Relation`. Without one, the judge is taken at its word."""

    def __init__(
        self, responses: GradeObservations, gate: GradeGate, relation: Relation | None, are_labels_picked: bool
    ) -> None:
        self._responses, self._threshold, self._relation = responses, gate.threshold or 0, relation
        answered, has_verdicts = responses.is_answered, responses.is_covered.any()
        self.means = means = system_means(responses.said.take(answered), relation, responses.label[answered])
        self.doubt = _doubt(responses, gate, relation, are_labels_picked) if relation and has_verdicts else None
        self._of_judge: Adjustment = "errors" if "errors" in means and not self.doubt else "none"
        if gate.shift and "none" in means:
            self._of_judge, means["checks"] = (
                "checks",
                Estimate(*gate.shift.applied(*means["none"][:3]), means["none"].n),
            )
        self.by_judge, self.by_labels = _as_rate(means.get(self._of_judge)), _as_rate(means.get("labels"))
        self.is_by_labels = "labels" in means and bool(
            self.doubt or not has_verdicts or _is_large(responses, gate, relation)
        )

    @property
    def adjustment(self) -> Adjustment:
        """The one of the means that decides."""
        return "labels" if self.is_by_labels else self._of_judge

    @property
    def estimate(self) -> Estimate | None:
        return self.means.get(self.adjustment)

    def fault(self, estimate: Rate, is_by_labels: bool) -> Fault | None:
        if estimate.high < self._threshold:
            return "worse"
        if estimate.low <= self._threshold:
            return "unsure"
        return "length" if not is_by_labels and estimate.low - self._length_allowance <= self._threshold else None

    def overrates(self) -> bool:
        responses, relation = self._responses, self._relation
        values = responses.value if relation else responses.grade
        if not (rows := ~np.isnan(values + responses.label) & ~responses.has_failed).any():
            return False
        expected, half_width = responses.label[rows], 0.0
        if relation:
            expected, half_width = relation.intercept + relation.slope * expected, relation.band(self._threshold)[3]
        bias = mean_by_prompt(values[rows] - expected, responses.prompt[rows])
        return bias.value > hypot(t_quantile(bias.prompts) * bias.error_about_zero, half_width)

    @cached_property
    def _length_allowance(self) -> float:
        """What the judge's length bias could add to the low end of its estimate."""
        if not self._relation or self._of_judge != "errors":
            return 0.0
        responses, covered = self._responses, self._responses.is_covered
        allowing = with_errors(responses.said.take(covered), self._relation, responses.length[covered])
        return self.means["errors"].ci_low - allowing.ci_low


def gate_grades(
    responses: GradeObservations, gate: GradeGate, relation: Relation | None, are_labels_picked: bool = False
) -> GateResult[GradeErrors]:
    has_coverage = gate.min_coverage is not None
    requirement = Requirement(
        gate.threshold is not None, True, gate.min_coverage, has_coverage, gate.look, stage=gate.stage
    )
    return evaluate(responses, requirement, GradeErrors(responses, gate, relation, are_labels_picked))


class Tally(NamedTuple):
    """The rows that stand in the way where every response must pass."""

    has_failed: Mask
    is_missing: Mask


def gate_all(
    responses: GradeObservations, result: GateResult[GradeErrors], relation: Relation | None, stage: Stage = "only"
) -> tuple[GateResult[GradeErrors], Tally]:
    """The gate that every response passes. It is about these responses alone, so it has no interval.

    Any label overrules the judge, be it random or not. A judge that is no better than chance can pass nothing.
    """
    is_labelled = ~np.isnan(responses.label)
    outcomes = np.where(is_labelled, responses.label, responses.grade)
    tally = Tally(outcomes < 1, np.isnan(outcomes))
    fault: Fault | None = None
    if tally.has_failed.any() or tally.is_missing.any():
        fault = "not_all"
    elif relation and not relation.is_fit and not is_labelled.all():
        fault = "unfit"
    elif stage == "early":
        fault = "sequence"
    return GateResult(fault, result.estimate, result.errors), tally


def _as_rate(estimate: Estimate | None) -> Rate | None:
    return Rate(estimate.mean, estimate.ci_low, estimate.ci_high) if estimate else None


def are_picked(values: Floats, is_labelled: Mask, systems: Integers) -> bool:
    """Whether the labelled responses were graded significantly lower by the judge than their systems' others.

    Labels on a judge's lowest values make it look strict, which would lower every threshold.
    """
    known = ~np.isnan(values)
    values, is_labelled, index = values[known], is_labelled[known], np.unique(systems[known], return_inverse=True)[1]
    sizes = np.bincount(index)
    shares, apart = np.bincount(index, is_labelled) / sizes, values - (np.bincount(index, values) / sizes)[index]
    variance = (shares * (1 - shares) * sizes / np.maximum(sizes - 1, 1)) @ np.bincount(index, apart**2)
    return bool(apart[is_labelled].sum() < -_SURELY_PICKED * sqrt(variance) - 1e-6)


def _doubt(responses: GradeObservations, gate: GradeGate, relation: Relation, are_labels_picked: bool) -> Doubt | None:
    if not relation.is_fit:
        return "unfit"
    if are_labels_picked:
        return "picked"
    if relation.usual_length is None or gate.threshold is None:
        return None
    extra = float(relation.extra_length(responses.length[responses.is_covered], gate.threshold))
    is_far = abs(extra) > max(FAR_LONGER * relation.usual_length[2], _SLIGHT_LENGTH)
    # Judges are taken to like length unless labels show the opposite.
    may_favour = (extra < 0) == (relation.length_bias < -relation.length_reach)
    return "length_unknown" if is_far and may_favour else None


def _is_large(responses: GradeObservations, gate: GradeGate, relation: Relation | None) -> bool:
    """Whether so many labels should tell a mean at the threshold more closely than so many values do."""
    is_labelled, covered = ~np.isnan(responses.label), responses.is_covered
    labelled, judged = (len(set(responses.prompt[rows].tolist())) for rows in (is_labelled, covered))
    if not relation or labelled >= judged:
        return 2 * labelled >= judged
    threshold = float(np.clip(0.5 if gate.threshold is None else gate.threshold, 0.01, 0.99))
    spread = min(sqrt(threshold * (1 - threshold)), SPREAD_ON_A_SCALE if gate.is_scale else 1)
    of_values = hypot(t_quantile(judged) * responses.value[covered].std() / sqrt(judged), relation.band(threshold)[3])
    # Above the labelled mean, the judge also has to make up for the shrinking of its values.
    shortfall = max(threshold - relation.label_at(relation.band(threshold)[2])[0], 0)
    of_judge = hypot(of_values, relation.system_reach) / relation.slope + shortfall
    return t_quantile(labelled) * spread / sqrt(labelled) <= of_judge

"""Whether a system's true mean on one criterion is surely above a mark. docs/gates.md gives the reasons."""

from dataclasses import dataclass
from math import hypot, log, sqrt
from typing import NamedTuple

import numpy as np

from judgehouse.heads.error_models import Adjustment, Estimate, Relation, Said, system_means, with_errors
from judgehouse.heads.evidence import Floats, Integers, Mask
from judgehouse.heads.gates.contract import Basis, Doubt, Fault, Interval, Observations, Requirement, evaluate
from judgehouse.heads.gates.power import SPREAD_ON_A_SCALE
from judgehouse.heads.gates.win_rates import FAR_LONGER
from judgehouse.heads.statistics import mean_by_prompt, t_quantile

_SLIGHT_LENGTH = log(1.2)
_SURELY_PICKED = 3
"""Standard errors. At the usual 2, one honest set of labels in 40 would be refused."""


class Responses(NamedTuple):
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
class Terms:
    mark: float | None = None
    min_coverage: float | None = None
    is_scale: bool = False
    look: int = 1


@dataclass(frozen=True)
class Ruling:
    fault: Fault | None
    """Why the gate is not met. None if it is, or if none was asked for."""
    doubt: Doubt | None
    means: dict[Adjustment, Estimate]
    adjustment: Adjustment
    """The one of the means that the gate reads."""

    @property
    def estimate(self) -> Estimate | None:
        return self.means.get(self.adjustment)

    @property
    def is_by_labels(self) -> bool:
        return self.adjustment == "labels"

    @property
    def interval(self) -> Interval | None:
        return Interval(*self.estimate[:3]) if self.estimate else None

    @property
    def mean_of_labels(self) -> float | None:
        return self.means["labels"].mean if "labels" in self.means else None


class _Mark(NamedTuple):
    mark: float
    length_allowance: float
    """What the judge's liking for length could add to the low end."""

    def fault(self, estimate: Interval) -> Fault | None:
        if estimate.high < self.mark:
            return "worse"
        if estimate.low <= self.mark:
            return "unsure"
        return "length" if estimate.low - self.length_allowance <= self.mark else None


def rule(responses: Responses, terms: Terms, relation: Relation | None, are_labels_picked: bool = False) -> Ruling:
    """Without a relation, the judge is taken at its word."""
    answered, covered = responses.is_answered, responses.is_covered
    means = system_means(responses.said.take(answered), relation, responses.label[answered])
    doubt = _doubt(responses, terms, relation, are_labels_picked) if relation and covered.any() else None
    adjustment: Adjustment = "errors" if "errors" in means and not doubt else "none"
    # Chosen by the sample's size and never by its outcome, or there would be two chances to pass.
    if "labels" in means and (doubt or not covered.any() or _is_large(responses, terms, relation)):
        adjustment = "labels"

    if terms.mark is None and terms.min_coverage is None:
        return Ruling(None, doubt, means, adjustment)

    found, allowance = means.get(adjustment), 0.0
    if found and relation and adjustment == "errors":
        allowance = found.ci_low - with_errors(responses.said.take(covered), relation, responses.length[covered]).ci_low
    fault = evaluate(
        Observations(responses.prompt, covered, responses.is_forfeit, answered),
        Requirement(terms.mark is not None, True, terms.min_coverage, terms.min_coverage is not None, terms.look),
        Basis(Interval(*found[:3]) if found else None, adjustment == "labels", doubt),
        _Mark(terms.mark or 0, allowance),
    )
    is_checked = not fault and adjustment != "labels" and "labels" in means
    if is_checked and terms.mark is not None and _contradicts(means["labels"], responses, terms.mark, relation):
        fault = "contradicted"
    return Ruling(fault, doubt, means, adjustment)


def are_picked(values: Floats, is_labelled: Mask, systems: Integers) -> bool:
    """Whether the labelled responses are surely those that the judge liked less than their systems' others.

    Labels on a judge's lowest values make it look strict, which would lower every mark.
    """
    known = ~np.isnan(values)
    values, is_labelled, index = values[known], is_labelled[known], np.unique(systems[known], return_inverse=True)[1]
    sizes = np.bincount(index)
    shares, apart = np.bincount(index, is_labelled) / sizes, values - (np.bincount(index, values) / sizes)[index]
    variance = (shares * (1 - shares) * sizes / np.maximum(sizes - 1, 1)) @ np.bincount(index, apart**2)
    return bool(apart[is_labelled].sum() < -_SURELY_PICKED * sqrt(variance) - 1e-6)


def _doubt(responses: Responses, terms: Terms, relation: Relation, are_labels_picked: bool) -> Doubt | None:
    if not relation.is_fit:
        return "unfit"
    if are_labels_picked:
        return "picked"
    if relation.usual_length is None or terms.mark is None:
        return None
    extra = float(relation.extra_length(responses.length[responses.is_covered], terms.mark))
    is_far = abs(extra) > max(FAR_LONGER * relation.usual_length[2], _SLIGHT_LENGTH)
    # Judges are taken to like length unless labels show the opposite.
    may_favour = (extra < 0) == (relation.length_bias < -relation.length_reach)
    return "length_unknown" if is_far and may_favour else None


def _is_large(responses: Responses, terms: Terms, relation: Relation | None) -> bool:
    """Whether so many labels should tell a mean at the mark more closely than so many values do."""
    is_labelled, covered = ~np.isnan(responses.label), responses.is_covered
    labelled, judged = (len(set(responses.prompt[rows].tolist())) for rows in (is_labelled, covered))
    if not relation or labelled >= judged:
        return 2 * labelled >= judged
    mark = float(np.clip(0.5 if terms.mark is None else terms.mark, 0.01, 0.99))
    spread = min(sqrt(mark * (1 - mark)), SPREAD_ON_A_SCALE if terms.is_scale else 1)
    of_values = hypot(t_quantile(judged) * responses.value[covered].std() / sqrt(judged), relation.band(mark)[3])
    # Above the labelled mean, the judge also has to make up for the shrinking of its values.
    shortfall = max(mark - relation.label_at(relation.band(mark)[2])[0], 0)
    of_judge = hypot(of_values, relation.system_reach) / relation.slope + shortfall
    return t_quantile(labelled) * spread / sqrt(labelled) <= of_judge


def _contradicts(sample: Estimate, responses: Responses, mark: float, relation: Relation | None) -> bool:
    """Whether the labels surely fall short, or surely show the judge to flatter and do not pass by themselves."""
    if not sample.ci_low <= mark <= sample.ci_high:
        return sample.ci_high < mark
    said = responses.value if relation else responses.grade
    if not (rows := ~np.isnan(said + responses.label) & ~responses.has_failed).any():
        return False
    labels = responses.label[rows]
    due, reach = (relation.intercept + relation.slope * labels, relation.band(mark)[3]) if relation else (labels, 0)
    flattery = mean_by_prompt(said[rows] - due, responses.prompt[rows])
    return flattery.value > hypot(t_quantile(flattery.prompts) * flattery.error_about_zero, reach)

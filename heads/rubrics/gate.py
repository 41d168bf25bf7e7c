"""Whether a system's true mean on one criterion is surely above a mark. docs/gates.md gives the reasons."""

from dataclasses import dataclass
from math import hypot, log, sqrt
from typing import Literal, NamedTuple

import numpy as np

from judgehouse.heads.evidence import Floats, Integers, Mask
from judgehouse.heads.gates.decision import FAR_LONGER
from judgehouse.heads.rubrics.relation import Adjustment, Estimate, Relation, system_means
from judgehouse.heads.statistics import mean_by_prompt, t_quantile
from judgehouse.heads.statistics.correction import FEWEST_PROMPTS

Doubt = Literal["unfit", "picked", "length_unknown"]
"""Why the judge's values cannot carry a gate, whatever they are."""
Fault = Literal["coverage", "few", "below", "unsure", "length", "missing", "contradicted"] | Doubt

_SLIGHT_LENGTH = log(1.2)
_SPREAD_ON_A_SCALE = 0.25
"""Labels that fill a scale have about this standard deviation."""
_SURELY_PICKED = 3
"""Standard errors. At the usual 2, one honest set of labels in 40 would be refused."""


class Responses(NamedTuple):
    """A row for each of a system's responses, and for each prompt that it left unanswered. All runs from 0 to 1."""

    value: Floats
    """NaN where it is missing, or failed experts could change it."""
    label: Floats
    """NaN unless it belongs to a random sample."""
    prompt: Integers
    length: Floats
    is_answered: Mask
    is_forfeit: Mask
    """There is no value, and the system may be the cause."""
    has_failed: Mask | None = None
    """Its call failed, so its value is 0 whatever the judge is like."""

    @property
    def failed(self) -> Mask:
        return np.zeros(len(self.value), bool) if self.has_failed is None else self.has_failed

    @property
    def is_covered(self) -> Mask:
        return ~np.isnan(self.value)


@dataclass(frozen=True)
class Terms:
    mark: float | None = None
    min_coverage: float | None = None
    is_scale: bool = False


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


def rule(responses: Responses, terms: Terms, relation: Relation | None, are_labels_picked: bool = False) -> Ruling:
    """Without a relation, the judge is taken at its word."""
    answered, covered = responses.is_answered, responses.is_covered
    values, prompts, failed = responses.value, responses.prompt, responses.failed
    means = system_means(values[answered], prompts[answered], relation, responses.label[answered], failed[answered])
    doubt = _doubt(responses, terms, relation, are_labels_picked) if relation and covered.any() else None
    adjustment: Adjustment = "errors" if "errors" in means and not doubt else "none"
    # Chosen by the sample's size and never by its outcome, or there would be two chances to pass.
    if "labels" in means and (doubt or not covered.any() or _is_large(responses, terms, relation)):
        adjustment = "labels"

    fault: Fault | None = None
    if covered.mean() < (terms.min_coverage or 0) or (terms.mark is not None and adjustment not in means):
        fault = "coverage"
    elif terms.mark is not None and adjustment == "labels":
        fault = _fault(means["labels"], means["labels"], responses, answered, terms.mark, terms)
    elif terms.mark is not None:
        found = at_these_lengths = means[adjustment]
        if relation and not doubt:
            rows = relation.with_failures(values, failed)[covered], prompts[covered], responses.length[covered]
            at_these_lengths = relation.true_mean(*rows)
        fault = doubt or _fault(found, at_these_lengths, responses, covered, terms.mark, terms)
        if not fault and "labels" in means and _contradicts(means["labels"], responses, terms.mark, relation):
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
    spread = min(sqrt(mark * (1 - mark)), _SPREAD_ON_A_SCALE if terms.is_scale else 1)
    of_values = hypot(t_quantile(judged) * responses.value[covered].std() / sqrt(judged), relation.band(mark)[3])
    # Above the labelled mean, the judge also has to make up for the shrinking of its values.
    shortfall = max(mark - relation.label_at(relation.band(mark)[2])[0], 0)
    of_judge = hypot(of_values, relation.system_reach) / relation.slope + shortfall
    return t_quantile(labelled) * spread / sqrt(labelled) <= of_judge


def _fault(
    found: Estimate, at_these_lengths: Estimate, responses: Responses, counts: Mask, mark: float, terms: Terms
) -> Fault | None:
    """`counts` marks the rows that the mean is of. Each test adds one allowance to those before it."""
    low, lost = at_these_lengths.ci_low, ~counts & (responses.is_forfeit | (terms.min_coverage is None))
    if lost.any():
        rows = counts | lost
        kept, mean = mean_by_prompt(counts[rows].astype(float), responses.prompt[rows]), at_these_lengths.mean
        low = kept.value * mean - hypot(kept.value * (mean - low), mean * (kept.value - kept.share_interval[0]))
    tests: dict[Fault, bool] = {
        "few": len(set(responses.prompt[counts].tolist())) >= FEWEST_PROMPTS,
        "below": found.ci_high >= mark,
        "unsure": found.ci_low > mark,
        "length": at_these_lengths.ci_low > mark,
        "missing": low > mark,
    }
    return next((fault for fault, holds in tests.items() if not holds), None)


def _contradicts(sample: Estimate, responses: Responses, mark: float, relation: Relation | None) -> bool:
    """Whether the labels surely fall short, or surely show the judge to flatter and do not pass by themselves."""
    if not sample.ci_low <= mark <= sample.ci_high:
        return sample.ci_high < mark
    if not (rows := ~np.isnan(responses.value + responses.label) & ~responses.failed).any():
        return False
    labels = responses.label[rows]
    due, reach = (relation.intercept + relation.slope * labels, relation.band(mark)[3]) if relation else (labels, 0)
    flattery = mean_by_prompt(responses.value[rows] - due, responses.prompt[rows])
    return flattery.value > hypot(t_quantile(flattery.prompts) * flattery.error_about_zero, reach)

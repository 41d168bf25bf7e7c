"""Finds the slices on which a system is significantly worse than another, or than a threshold."""

from collections.abc import Iterator, Mapping
from math import hypot
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from judgehouse.heads.error_models import Estimate, Relation, Said, system_means
from judgehouse.heads.evidence import Floats, Integers, Mask
from judgehouse.heads.gates.grades import GradeErrors, GradeObservations
from judgehouse.heads.gates.win_rates import PairObservations, WinRateErrors
from judgehouse.heads.statistics import mean_by_prompt
from judgehouse.heads.statistics.correction import FEWEST_PROMPTS

Key = TypeVar("Key")

FALSE_ALARMS = 0.025
"""How often any of the slices may be called worse when none is."""
NEARLY_ALL = 0.9
"""The share of a slice that random labels must cover to take the judge's place in it."""


class _Reading(NamedTuple):
    """A slice by the judge, or by labels."""

    estimate: Estimate | None
    chance: float | None
    """Of so low a mean, if its true mean is at the threshold. None without a threshold, or with too few prompts."""


class _Labels(NamedTuple):
    """The labels that can speak for a system's slices."""

    given: Floats
    random: Floats
    is_answered: Mask
    is_lost: Mask
    """What the system made unjudgeable, if that counts as the lowest value."""
    must_decide: bool
    """The judge is in doubt."""

    def of(self, rows: Integers) -> tuple[Floats, bool]:
        """Return the labels of a slice's rows, and whether they take the judge's place."""
        answered = rows[self.is_answered[rows]]
        given, random = (np.sum(~np.isnan(labels[answered])) for labels in (self.given, self.random))
        if 0 < given == len(answered):
            return self._with_losses(self.given, rows), True
        if self.must_decide or (random and random >= NEARLY_ALL * len(answered)):
            return self._with_losses(self.random, rows), True
        return (self.given if given >= NEARLY_ALL * len(answered) else self.random)[rows], False

    def _with_losses(self, labels: Floats, rows: Integers) -> Floats:
        return np.where(self.is_lost[rows] & np.isnan(labels[rows]), 0, labels[rows])


def _deciding(by_judge: _Reading, by_labels: _Reading, do_labels_decide: bool) -> _Reading:
    """Labels that are too few to decide can still find a slice worse. Two tests then share the chance of an alarm."""
    if do_labels_decide:
        return by_labels
    if by_labels.chance is None:
        return by_judge
    if by_judge.chance is None:
        return by_labels
    is_worse_by_labels = by_labels.chance < min(by_judge.chance, FALSE_ALARMS)
    estimate = (by_labels if is_worse_by_labels else by_judge).estimate
    return _Reading(estimate, min(2 * min(by_judge.chance, by_labels.chance), 1))


class WinSlice(NamedTuple):
    slice: str
    n: int
    wins: int
    ties: int
    losses: int
    missing: int
    win_rate: float | None
    ci_low: float | None
    ci_high: float | None
    finding: Literal["worse", "not surely worse", "too small", "too few verdicts"] | None
    chance: float | None = None
    """Of so low a rate, if its true rate is at the threshold."""


def win_slices(
    pairs: PairObservations,
    all_labels: Floats,
    names: NDArray[Any],
    margin: float | None,
    errors: WinRateErrors,
    candidates: int = 1,
) -> list[WinSlice]:
    """Test each against a half less the margin, with Holm's correction for their number. The lowest rates come first.

    Under a margin, what the candidate made unjudgeable is lost. In the counts, a label overrules a verdict.
    Without one, any of several candidates could raise the alarm, so they share its chance.
    """
    is_lost = pairs.is_forfeit & (margin is not None)
    labels = _Labels(all_labels, pairs.label, pairs.is_answered, is_lost, errors.is_judge_useless)
    verdicts, shortfall = np.where(is_lost, 0, pairs.verdict), margin or 0
    by_name, chances = {}, {}
    for name, rows in rows_by_name(names):
        prompts, (labelled, do_labels_decide) = pairs.prompt[rows], labels.of(rows)
        by_judge = _win_rate(verdicts[rows], prompts, 0.5 - shortfall * errors.reliability.slope)
        estimate, chance = _deciding(by_judge, _win_rate(labelled, prompts, 0.5 - shortfall), do_labels_decide)
        is_known = ~np.isnan(verdicts[rows]) | (do_labels_decide & ~np.isnan(labelled))
        signs = np.sign(np.where(np.isnan(all_labels[rows]), verdicts[rows], all_labels[rows])[is_known] - 0.5)
        counts = len(rows), int(sum(signs > 0)), int(sum(signs == 0)), int(sum(signs < 0)), int(sum(~is_known))
        is_small = len(set(prompts)) < FEWEST_PROMPTS
        rate, low, high = estimate[:3] if estimate else (None, None, None)
        by_name[name] = WinSlice(name, *counts, rate, low, high, "too small" if is_small else "too few verdicts")
        if chance is not None:
            chances[name] = chance * (1 if margin is not None else candidates)
    worse = by_holm(chances)
    for name in chances:
        by_name[name] = by_name[name]._replace(
            finding="worse" if name in worse else "not surely worse", chance=chances[name]
        )
    return sorted(by_name.values(), key=lambda row: (row.slice not in chances, row.win_rate or 0, row.slice))


def _win_rate(shares: Floats, prompts: Integers, threshold: float) -> _Reading:
    if not (known := ~np.isnan(shares)).any():
        return _Reading(None, None)
    mean = mean_by_prompt(shares[known], prompts[known])
    chance = mean.chance_of_so_few(min(max(threshold, 1e-9), 0.5)) if mean.prompts >= FEWEST_PROMPTS else None
    return _Reading(Estimate(mean.value, *mean.share_interval, int(known.sum())), chance)


def rows_by_name(names: NDArray[Any]) -> Iterator[tuple[str, Integers]]:
    order = np.argsort(names, kind="stable")
    distinct, starts = np.unique(names[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, starts[1:]), strict=False)


def by_holm(chances: Mapping[Key, float]) -> set[Key]:
    """Return those whose chances are too small for luck, given how many there are."""
    rejected = set()
    for turn, name in enumerate(sorted(chances, key=chances.__getitem__)):
        if chances[name] > FALSE_ALARMS / (len(chances) - turn):
            break
        rejected.add(name)
    return rejected


class GradeSlice(NamedTuple):
    name: str
    n: int
    missing: int
    estimate: Estimate | None
    is_small: bool
    chance: float | None
    """Of so low a mean, if its true mean is at the threshold. None without a threshold, or with too few verdicts."""


def grade_slices(
    responses: GradeObservations,
    all_labels: Floats,
    names: NDArray[Any],
    threshold: float | None,
    errors: GradeErrors,
    relation: Relation | None,
) -> Iterator[GradeSlice]:
    """Under a threshold, what the system made unjudgeable counts as the lowest value."""
    is_lost = responses.is_forfeit & (threshold is not None)
    labels = _Labels(all_labels, responses.label, responses.is_answered, is_lost, bool(errors.doubt))
    judged = responses.said if relation else responses.said._replace(value=responses.grade)
    least, most, of_values = 0.0, 1.0, threshold
    if relation:
        least, most = np.nanmin([*judged.value, relation.least_value]), np.nanmax([*judged.value, relation.most_value])
        if threshold is not None:
            expected, half_width, _, _ = relation.band(threshold)
            expected = min(expected, (threshold - relation.calibration[0]) / relation.calibration[1])
            of_values = (expected - hypot(half_width, relation.system_reach) - least) / (most - least)
    is_lost = is_lost & np.isnan(judged.value)
    judged = judged._replace(grade=np.where(is_lost, 0, judged.grade), value=np.where(is_lost, least, judged.value))
    for name, rows in rows_by_name(names):
        part, (labelled, do_labels_decide) = judged.take(rows), labels.of(rows)
        by_labels = _mean_grade(part._replace(grade=labelled, value=labelled), None, threshold, 0, 1)
        by_judge = by_labels if do_labels_decide else _mean_grade(part, relation, of_values, least, most)
        estimate, chance = _deciding(by_judge, by_labels, do_labels_decide)
        missing, is_small = int((~responses.is_covered[rows]).sum()), len(set(responses.prompt[rows])) < FEWEST_PROMPTS
        yield GradeSlice(name, len(rows), missing, estimate, is_small, chance)


def _mean_grade(part: Said, relation: Relation | None, threshold: float | None, least: float, most: float) -> _Reading:
    """The threshold is a share of the way from the least value to the most."""
    part, chance = part.take(~np.isnan(part.value)), None
    means = system_means(part, relation)
    if threshold is not None and len(set(part.prompt)) >= FEWEST_PROMPTS:
        mean = mean_by_prompt((part.value - least) / (most - least), part.prompt)
        chance = mean.chance_of_so_few(float(np.clip(threshold, 1e-9, 1 - 1e-9)))
    return _Reading(means.get("errors") or means.get("none"), chance)

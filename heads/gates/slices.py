"""Finds the slices on which a system is significantly worse than another, or than a threshold."""

from collections.abc import Iterator, Mapping
from math import hypot
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from judgehouse.heads.error_models import Estimate, Relation, system_means
from judgehouse.heads.evidence import Floats, Integers
from judgehouse.heads.gates.grades import GradeErrors, GradeObservations
from judgehouse.heads.statistics import mean_by_prompt
from judgehouse.heads.statistics.correction import FEWEST_PROMPTS

Key = TypeVar("Key")

FALSE_ALARMS = 0.025
"""How often any of the slices may be called worse when none is."""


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
    finding: Literal["worse", "not surely worse", "too small", "too few verdicts"]


def win_slices(
    shares: Floats, labels: Floats, prompts: Integers, names: NDArray[Any], threshold: float
) -> list[WinSlice]:
    """Test each against the threshold, with Holm's correction for their number. The lowest rates come first.

    In the counts of wins, ties and losses, a label overrules a share.
    """
    by_name, chances = {}, {}
    outcomes = np.where(np.isnan(labels), shares, labels)
    for name, rows in rows_by_name(names):
        known = rows[~np.isnan(shares[rows])]
        signs = np.sign(outcomes[known] - 0.5)
        counts = len(rows), int(sum(signs > 0)), int(sum(signs == 0)), int(sum(signs < 0)), len(rows) - len(known)
        is_small = len(set(prompts[rows])) < FEWEST_PROMPTS
        by_name[name] = WinSlice(name, *counts, None, None, None, "too small" if is_small else "too few verdicts")
        if len(known) and (mean := mean_by_prompt(shares[known], prompts[known])):
            by_name[name] = WinSlice(name, *counts, mean.value, *mean.share_interval, by_name[name].finding)
            if mean.prompts >= FEWEST_PROMPTS:
                chances[name] = mean.chance_of_so_few(min(max(threshold, 1e-9), 0.5))
    worse = by_holm(chances)
    for name in chances:
        by_name[name] = by_name[name]._replace(finding="worse" if name in worse else "not surely worse")
    return sorted(by_name.values(), key=lambda row: (row.slice not in chances, row.win_rate or 0, row.slice))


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
    names: NDArray[Any],
    threshold: float | None,
    errors: GradeErrors,
    relation: Relation | None,
) -> Iterator[GradeSlice]:
    """What the system made unjudgeable counts as the lowest value. Labels stand in for a judge that is in doubt."""
    judged = responses.said if relation else responses.said._replace(value=responses.grade)
    if errors.doubt or not np.isnan(responses.label[responses.is_answered]).any():
        judged, relation = judged._replace(grade=responses.label, value=responses.label), None
    values = judged.value
    least, most = 0.0, 1.0
    if relation:
        least, most = np.nanmin([*values, relation.least_value]), np.nanmax([*values, relation.most_value])
        if threshold is not None:
            expected, half_width, _, _ = relation.band(threshold)
            expected = min(expected, (threshold - relation.calibration[0]) / relation.calibration[1])
            threshold = (expected - hypot(half_width, relation.system_reach) - least) / (most - least)
    if threshold is not None:
        is_lost = responses.is_forfeit & np.isnan(values)
        values = np.where(is_lost, least, values)
        judged = judged._replace(grade=np.where(is_lost, 0, judged.grade), value=values)
    for name, rows in rows_by_name(names):
        known, chance = rows[~np.isnan(values[rows])], None
        means = system_means(judged.take(known), relation)
        if threshold is not None and len(set(responses.prompt[known])) >= FEWEST_PROMPTS:
            mean = mean_by_prompt((values[known] - least) / (most - least), responses.prompt[known])
            chance = mean.chance_of_so_few(float(np.clip(threshold, 1e-9, 1 - 1e-9)))
        missing, is_small = int((~responses.is_covered[rows]).sum()), len(set(responses.prompt[rows])) < FEWEST_PROMPTS
        yield GradeSlice(name, len(rows), missing, means.get("errors") or means.get("none"), is_small, chance)

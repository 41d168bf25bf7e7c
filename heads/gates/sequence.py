"""`--until-decided`: when to look, and what the slices so far say of the end. docs/methods.md has the reasons."""

from collections.abc import Hashable, Mapping
from math import sqrt
from typing import NamedTuple

from scipy.special import ndtr, ndtri

from judgehouse.heads.gates.contract import LATER_LOOK
from judgehouse.heads.gates.slices import FALSE_ALARMS
from judgehouse.heads.statistics.correction import FEWEST_PROMPTS

FIRST_PROMPTS = 50
"""Each later look is at twice as many as the last."""

SLICE_RISK = 0.05
"""The most chance that a pass may leave of a slice failing, had all prompts been judged."""


class SliceSoFar(NamedTuple):
    rows: int
    chance: float | None
    """Of so low a mean, if its true mean is at the threshold. None with too few verdicts."""


def has_failed_slice(slices: Mapping[Hashable, SliceSoFar]) -> bool:
    """By the bound of an early look."""
    chances = [part.chance for part in slices.values() if part.chance is not None]
    return bool(chances) and min(chances) * len(chances) < ndtr(-LATER_LOOK)


def may_fail_by_slice(slices: Mapping[Hashable, SliceSoFar], sizes: Mapping[Hashable, int]) -> bool:
    """`sizes` has the rows of every slice, with those not yet judged. A slice that is hardly known yet may fail."""
    testable = [name for name, size in sizes.items() if size >= FEWEST_PROMPTS]
    if not slices.keys() <= sizes.keys():
        return True
    risk, bound = 0.0, ndtri(FALSE_ALARMS / max(len(testable), 1))
    for name in testable:
        rows, chance = slices.get(name, (0, None))
        if (share := rows / sizes[name]) < 1:
            if chance is None:
                return True
            # Given the mean so far, and nothing else, this is where its test statistic will end.
            risk += ndtr((bound - ndtri(chance) / sqrt(share)) / sqrt((1 - share) / share))
    return risk > SLICE_RISK

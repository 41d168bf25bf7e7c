"""Finds the days or weeks on which a system did significantly worse than just before."""

from collections.abc import Sequence
from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, rel_entr

from judgehouse.heads.evidence import Floats, Integers
from judgehouse.heads.gates.slices import FALSE_ALARMS, rows_by_name
from judgehouse.heads.statistics import Mean, mean_by_prompt
from judgehouse.heads.statistics.correction import FEWEST_PROMPTS

EARLIER_PERIODS = 7

_STEP = 0.25
"""Of one item."""


def drops(values: Floats, prompts: Integers, names: NDArray[Any], periods: Sequence[str]) -> dict[str, bool]:
    """Return, for each of these periods that can be tested, whether it is a drop. They come in order of time.

    Each is set against the last few before it that were no drops, so a fall that lasts stays marked. `values` run
    from 0 at the worst to 1, and `names` has each row's period.
    """
    known = {name: rows[~np.isnan(values[rows])] for name, rows in rows_by_name(names)}
    tested = [name for name in periods if len(set(prompts[known[name]])) >= FEWEST_PROMPTS]
    usual, found = tested[:1], {}
    for name in tested[1:]:
        own, earlier = known[name], np.concatenate([known[each] for each in usual[-EARLIER_PERIODS:]])
        chance = _chance_of_such_a_fall(*(mean_by_prompt(values[rows], prompts[rows]) for rows in (earlier, own)))
        found[name] = bool(chance < FALSE_ALARMS / (len(tested) - 1))
        usual += [] if found[name] else [name]
    return found


def _chance_of_such_a_fall(before: Mean, after: Mean) -> float:
    """The likelihood-ratio test of two shares. With a small step towards each other, it holds where nearly all pass."""
    trials = np.array([mean.trials or mean.prompts for mean in (before, after)])
    shares = np.clip([before.value - _STEP / trials[0], after.value + _STEP / trials[1]], 0, 1)
    if shares[1] >= shares[0]:
        return 1.0
    pooled = np.average(shares, weights=trials)
    deviance = 2 * trials @ (rel_entr(shares, pooled) + rel_entr(1 - shares, 1 - pooled))
    return float(ndtr(-sqrt(max(deviance, 0))))

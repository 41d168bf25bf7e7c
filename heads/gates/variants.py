"""Several candidates against one baseline: which is best, and which others cannot be told from it."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from judgehouse.heads.gates.contract import Rate, among, at_bound, mirrored
from judgehouse.heads.statistics import mean_by_prompt
from judgehouse.heads.statistics.correction import FEWEST_PROMPTS
from judgehouse.heads.statistics.means import Z

Standing = Literal["best", "tied", "behind"]


class Showing(NamedTuple):
    """How one candidate did against the baseline."""

    rate: Rate
    by_prompt: Mapping[str, float]
    """Its share of the wins on each prompt."""


def standings(showings: Mapping[str, Showing], baseline: str, candidates: int) -> dict[str, Standing]:
    """Return the standing of each, and of the baseline, which is the best unless one wins over a half.

    Any of the systems could have come first, so each test allows for all the others that might have been made.
    """
    errors = among(Z, candidates)
    best = max(showings, key=lambda name: showings[name].rate.value, default=baseline)
    if best == baseline or showings[best].rate.value <= 0.5:
        is_behind = {name: at_bound(mirrored(each.rate), errors).low > 0.5 for name, each in showings.items()}
        best = baseline
    else:
        errors_between = among(Z, candidates * (candidates - 1))
        is_behind = {name: _leads(showings[best], each, errors_between) for name, each in showings.items()}
        is_behind[baseline] = at_bound(showings[best].rate, errors).low > 0.5
    result: dict[str, Standing] = {name: "behind" if behind else "tied" for name, behind in is_behind.items()}
    return result | {best: "best"}


def _leads(one: Showing, other: Showing, errors: float) -> bool:
    """A paired test, on the prompts that both have an outcome on."""
    shared = sorted(one.by_prompt.keys() & other.by_prompt.keys())
    if len(shared) < FEWEST_PROMPTS:
        return False
    differences = np.array([one.by_prompt[prompt] - other.by_prompt[prompt] for prompt in shared])
    difference = mean_by_prompt(differences, np.arange(len(shared)))
    return difference.value > errors * difference.error_about_zero

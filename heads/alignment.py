"""Whether new guidelines bring a judge's verdicts nearer to the labels. All values run from 0 to 1."""

from typing import NamedTuple

import numpy as np

from judgehouse.heads.evidence import Floats, Integers, Mask
from judgehouse.heads.statistics.means import Gain, paired_gain

FOLDS = 4
FEWEST_LABELS, FEWEST_PROMPTS, FEWEST_UNLIKE = 20, 10, 3
FEWEST_MISTAKES = 5
"""To mend fewer is never a significant gain."""
WRONG_BY = 0.25
"""A verdict that is further from its label is a mistake. So a tie is one."""
SURE_BY = 0.9


class Paired(NamedTuple):
    """Labels on one target, each with its verdict before and after. NaN is no verdict."""

    labels: Floats
    before: Floats
    after: Floats
    prompts: Integers
    is_pairwise: bool = False
    """Which of a pair comes first means nothing, so no label is the usual one."""


class Test(NamedTuple):
    gains: list[Gain]
    """For each target, in accuracy or closeness."""
    overall: Gain
    beyond_chance: Gain

    @property
    def is_harmful(self) -> bool:
        return any(gain.ci_high < 0 for gain in self.gains)

    @property
    def is_helpful(self) -> bool:
        return self.overall.ci_low > 0 and self.beyond_chance.ci_low > 0 and not self.is_harmful


def credit(labels: Floats, verdicts: Floats) -> Floats:
    """A reply with no verdict is wrong."""
    return np.nan_to_num(1 - np.abs(labels - verdicts))


def is_wrong(labels: Floats, verdicts: Floats) -> Mask:
    return credit(labels, verdicts) < 1 - WRONG_BY


def paired_test(targets: list[Paired]) -> Test:
    """A rule such as "pass everything" gains accuracy where most labels pass, and knows nothing.

    So the gain must also hold once each verdict is charged what it would earn against a label drawn at random.
    """
    credits = [(credit(each.labels, each.before), credit(each.labels, each.after)) for each in targets]
    chances = [(_by_chance(each, each.before), _by_chance(each, each.after)) for each in targets]
    (before, after), (luck_before, luck_after) = (np.concatenate(parts, axis=1) for parts in (credits, chances))
    prompts = np.concatenate([each.prompts for each in targets])
    return Test(
        [paired_gain(*pair, each.prompts) for pair, each in zip(credits, targets, strict=True)],
        paired_gain(before, after, prompts),
        paired_gain(before - luck_before, after - luck_after, prompts),
    )


def _by_chance(target: Paired, verdicts: Floats) -> Floats:
    labels = np.array([0.0, 1.0]) if target.is_pairwise else target.labels
    values, counts = np.unique(labels, return_counts=True)
    return credit(values, verdicts[:, None]) @ counts / len(labels)

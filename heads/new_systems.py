"""Whether an option of `recommend` holds on each system, and not only on all together. A gate is about one system."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from judgehouse.heads.evidence import Floats, Integers, Mask
from judgehouse.heads.recommend import JuryTrial
from judgehouse.heads.statistics import Mean, mean_by_prompt

FEWEST_SYSTEMS = 3
MOST_LOST = 0.05
FALSE_LAPSES = 0.05


class Lapse(NamedTuple):
    """Where an option does not hold."""

    system: str
    criterion: str | None
    loss: float
    """Against the large judge."""
    is_of_rate: bool


class SystemTest(NamedTuple):
    """On one target."""

    trial: JuryTrial
    criterion: str | None
    systems: Integers
    """A column for each response of an item."""
    rows: Mapping[str, Mask]
    """Those of each system that has enough."""
    large: Floats
    """The large judge's scores."""
    tests: int
    """How many systems and targets there are in all."""

    def error(self, scores: Floats) -> float:
        """Return the share of verdicts that are wrong, or on a scale what the correlation lacks."""
        return float(np.nanmean(self._misses(scores) ** 2)) / self._unit

    def worst_lapse(self, scores_without: Callable[[str], Floats], allowed: float = 0.0) -> Lapse | None:
        """`scores_without` gives all items' scores, those of one system by a fit that has not seen it."""
        level = 1 - FALSE_LAPSES / self.tests
        lapses = [
            Lapse(system, self.criterion, loss.value, is_of_rate)
            for system in self.rows
            for loss, is_of_rate in self._losses(system, scores_without(system), allowed)
            if loss.value > max(MOST_LOST, stdtrit(max(loss.prompts - 1, 1), level) * loss.error)
        ]
        return max(lapses, key=lambda lapse: lapse.loss, default=None)

    def _losses(self, system: str, scores: Floats, allowed: float) -> Iterator[tuple[Mean, bool]]:
        """Yield what a system loses in quality, and then in its rate."""
        rows = self.rows[system]
        ours, theirs = (np.nan_to_num(self._misses(some))[rows] for some in (scores, self.large))
        yield mean_by_prompt((ours**2 - theirs**2) / self._unit - allowed, self.trial.prompts[rows]), False
        if not self.trial.is_scale:
            side = np.where(self.systems[rows, 0] == system, 0.5, -0.5)
            ours, theirs = (np.sign((side * misses).mean()) * side * misses for misses in (ours, theirs))
            yield mean_by_prompt(ours - theirs, self.trial.prompts[rows]), True

    def _misses(self, scores: Floats) -> Floats:
        """In standard ranks on a scale, and else in signs."""
        said, truth = (self.trial.comparable(some) for some in (scores, self.trial.labels))
        return said - truth if self.trial.is_scale else np.sign(said) - np.sign(truth)

    @property
    def _unit(self) -> int:
        return 2 if self.trial.is_scale else 4

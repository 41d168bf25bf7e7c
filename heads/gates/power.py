"""What a gate can see. Each figure is the one at which it succeeds 8 times in 10, in true win rates."""

from math import ceil, hypot, sqrt

from scipy.optimize import brentq
from scipy.special import ndtri

from judgehouse.heads.statistics.correction import POWER
from judgehouse.heads.statistics.means import Z
from judgehouse.heads.statistics.reliability import Reliability

_LUCK = float(ndtri(POWER))


def visible_gap(trials: float, reliability: Reliability, margin: float = 0.0) -> float:
    """Return how far a true win rate must lie from the mark. `trials` is the number of prompts, if none is tied."""
    return _shown_gap(0.5 / sqrt(trials), reliability, margin) / reliability.slope


def trials_needed(reliability: Reliability, margin: float) -> int:
    """Return how many an equal system needs to be shown no worse by this margin. The judge must be fit."""
    error = brentq(lambda error: _shown_gap(error, reliability, margin) - margin * reliability.slope, 0, 1)
    return ceil((0.5 / error) ** 2)


def _shown_gap(error: float, reliability: Reliability, margin: float) -> float:
    return _LUCK * error + hypot(Z * error, margin * reliability.slope_reach)

"""The one home of every interval and test. dbt's models count, and call `means` for the rest."""

from judgehouse.heads.statistics.means import Mean, Sums, mean_by_prompt, t_quantile
from judgehouse.heads.statistics.scores import TIED_UNDER, credit, hard, root_mean_square, verdicts

__all__ = [
    "TIED_UNDER",
    "Mean",
    "Sums",
    "credit",
    "hard",
    "mean_by_prompt",
    "root_mean_square",
    "t_quantile",
    "verdicts",
]

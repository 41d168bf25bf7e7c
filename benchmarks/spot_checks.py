"""Do spot checks catch a fooled jury? `python -m benchmarks.spot_checks` simulates nights where the truth is known."""

import numpy as np

from judgehouse.heads.evidence import Floats
from judgehouse.heads.spot_checks import SAMPLE_SIZE, Agreement, SpotCheck, checks_among
from judgehouse.heads.statistics import mean_by_prompt

NIGHTS = 1500


def verdicts(
    draw: np.random.Generator, count: int, rate: float, errors: float, flattery: float = 0.0
) -> tuple[Floats, Floats]:
    """Return the large judge's and the jury's. The jury errs both ways, and passes a further share of the fails."""
    large = draw.random(count) < rate
    jury = (large != (draw.random(count) < errors)) | (draw.random(count) < flattery)
    return large.astype(float), jury.astype(float)


def nights(count: int, rate: float, errors: float, flattery: float = 0.0) -> Floats:
    """Return how often the corrected interval holds the large judge's rate, and how often a drop is told."""
    draw, found, groups = np.random.default_rng(0), [], np.full(count, "")
    for _ in range(NIGHTS):
        expected = Agreement.of(np.subtract(*verdicts(draw, SAMPLE_SIZE, 0.6, errors)))
        large, jury = verdicts(draw, count, rate, errors, flattery)
        check = SpotCheck((large - jury)[checks_among(draw.integers(16**10, size=count), groups)], expected)
        mean = mean_by_prompt(jury, np.arange(count))
        _, low, high = check.shift.applied(mean.value, *mean.share_interval)
        found.append((low <= rate <= high, check.has_dropped))
    return np.mean(found, axis=0)


if __name__ == "__main__":
    counts = 100, 300, 1000, 4000
    print(f"| Flattered by | {' | '.join(f'{count:,} items' for count in counts)} |\n" + "|---" * 5 + "|")
    for flattery in (0, 0.2, 0.5):
        cells = ("{:.0%}, {:.0%}".format(*nights(count, 0.5, 0.05, flattery)) for count in counts)
        print(f"| {50 * flattery:.0f} points | {' | '.join(cells)} |")

import numpy as np
import pytest
from scipy import stats

from judgehouse.heads.statistics import mean_by_prompt


@pytest.mark.parametrize(("wins", "count"), [(0, 10), (7, 10), (222, 350), (50, 50)])
def test_independent_yes_or_no_items_get_wilsons_interval(wins, count):
    found = mean_by_prompt((np.arange(count) < wins).astype(float), np.arange(count))
    assert found.share_interval == pytest.approx(stats.binomtest(wins, count).proportion_ci(method="wilson"), abs=1e-9)


@pytest.mark.parametrize(("prompts", "size", "ties"), [(20, 1, 0), (100, 1, 0.6), (30, 5, 0), (30, 5, 0.3)])
def test_a_shares_interval_covers_with_ties_and_shared_prompts(prompts, size, ties):
    draw, covered = np.random.default_rng(0), []
    for _ in range(1500):
        wins = draw.random(prompts * size) < draw.beta(3, 1, prompts).repeat(size)
        values = np.where(draw.random(len(wins)) < ties, 0.5, wins)
        low, high = mean_by_prompt(values, np.arange(prompts).repeat(size)).share_interval
        covered.append(low <= 0.75 - ties / 4 <= high)
    assert 0.93 <= np.mean(covered) <= 0.98

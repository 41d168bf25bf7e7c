"""Spot checks, where the large judge's verdict on every item is known."""

import numpy as np
import pytest

from judgehouse.heads.spot_checks import Agreement, SpotCheck, is_checked, random_sample
from judgehouse.heads.statistics import mean_by_prompt

NIGHTS = 1500


def verdicts(draw, count, rate, errors, flattery=0.0):
    """Return the large judge's and the jury's. The jury errs both ways, and passes a further share of the fails."""
    large = draw.random(count) < rate
    jury = (large != (draw.random(count) < errors)) | (draw.random(count) < flattery)
    return large.astype(float), jury.astype(float)


def nights(count, rate, errors, flattery=0.0):
    """Return how often the corrected interval holds the large judge's rate, and how often a drop is told."""
    draw, found = np.random.default_rng(0), []
    for _ in range(NIGHTS):
        expected = Agreement.of(np.subtract(*verdicts(draw, 300, 0.6, errors)))
        large, jury = verdicts(draw, count, rate, errors, flattery)
        check, mean = (
            SpotCheck((large - jury)[draw.random(count) < 0.05], expected),
            mean_by_prompt(jury, np.arange(count)),
        )
        _, low, high = check.shift.applied(mean.value, *mean.share_interval)
        found.append((low <= rate <= high, check.has_dropped))
    return np.mean(found, axis=0)


@pytest.mark.parametrize("count", [100, 500, 4000])
@pytest.mark.parametrize(("rate", "errors"), [(0.6, 0.01), (0.6, 0.05), (0.85, 0.05)])
def test_a_jury_that_has_not_changed_is_covered_and_seldom_said_to_have(count, rate, errors):
    holds, alarms = nights(count, rate, errors)
    assert holds > 0.9
    assert alarms < 0.015


def test_a_jury_that_is_fooled_is_found_out_and_corrected():
    holds, alarms = nights(1000, 0.5, 0.05, flattery=0.5)
    assert holds > 0.9
    assert alarms > 0.9


def test_on_a_scale_a_wider_distance_is_a_drop():
    draw = np.random.default_rng(0)
    expected = Agreement.of(draw.normal(0, 0.1, 300))
    drops = [
        np.mean([SpotCheck(draw.normal(shift, 0.1, 25), expected).has_dropped for _ in range(500)])
        for shift in (0, 0.2)
    ]
    assert drops[0] < 0.02
    assert drops[1] > 0.95


def test_the_sample_leaves_out_the_hard_items_that_a_jury_passed_on():
    draw = np.random.default_rng(0)
    lots, is_hard = draw.integers(16**10, size=4000), draw.random(4000) < 0.2
    was_asked = is_checked(lots) | is_hard
    sample = random_sample(lots, was_asked, ~was_asked)
    assert is_checked(lots).mean() == pytest.approx(0.05, abs=0.01)
    assert sample[is_checked(lots)].all()
    assert is_hard[sample].mean() == pytest.approx(0.2, abs=0.07)

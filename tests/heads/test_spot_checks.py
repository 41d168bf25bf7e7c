"""Spot checks, where the large judge's verdict on every item is known."""

import numpy as np
import pytest

from benchmarks.spot_checks import nights
from judgehouse.heads.spot_checks import Agreement, SpotCheck, checks_among, groups_of, random_sample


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
    is_checked = checks_among(lots, np.full(4000, ""))
    was_asked = is_checked | is_hard
    sample = random_sample(lots, was_asked, ~was_asked)
    assert is_checked.mean() == pytest.approx(0.05, abs=0.01)
    assert sample[is_checked].all()
    assert is_hard[sample].mean() == pytest.approx(0.2, abs=0.07)


@pytest.mark.parametrize(("systems", "each"), [(1, 20), (3, 20), (6, 10)])
def test_a_few_small_systems_have_twenty_checks_each_and_many_share_sixty(systems, each):
    lots = np.random.default_rng(0).integers(16**10, size=60 * systems)
    groups = groups_of((f"s{number % systems}", None) for number in range(len(lots)))
    assert np.unique(groups[checks_among(lots, groups)], return_counts=True)[1].tolist() == [each] * systems


def test_further_verdicts_count_only_as_far_as_no_lot_is_passed_over():
    lots, groups = np.arange(100)[::-1] + 16**9, np.full(100, "")
    has_verdict = (lots < 16**9 + 30) & (lots != 16**9 + 5) | (lots % 2 == 1)
    assert sorted(lots[checks_among(lots, groups, has_verdict)] - 16**9) == list(range(30))

"""`--until-decided`, and drops from one period to the next, where the truth is known."""

import numpy as np
import pytest

from judgehouse.heads.gates.sequence import SliceSoFar, has_failed_slice, may_fail_by_slice
from judgehouse.heads.gates.win_rates import Gates
from tests.heads.looks import at_its_word, marked, measured
from tests.heads.nights import Night, slices_of

BETTER, ALARM = Gates(require_better=True), Gates(fail_if_worse=True)


@pytest.mark.parametrize("gates", [BETTER, ALARM])
@pytest.mark.parametrize(("win_rate", "passes", "most"), [(0.35, 0, 0.1), (0.6, 1, 0.22), (0.65, 1, 0.1)])
def test_a_clear_outcome_takes_few_prompts(gates, win_rate, passes, most):
    shares = at_its_word(win_rate, gates, 60)
    assert shares.passes == passes
    assert shares.judged < most


@pytest.mark.slow
def test_an_equal_system_seldom_passes_or_raises_the_alarm():
    assert at_its_word(0.5, BETTER, 500, prompts=800).passes < 0.04
    assert at_its_word(0.5, ALARM, 500, prompts=800).passes > 0.96


@pytest.mark.slow
def test_each_look_allows_for_a_judge_that_errs_and_likes_length():
    night = Night(0.45, 800, liking=1, length_ratio=1.3)
    assert measured(night, Gates(require_no_worse=0.05), 600).passes < 0.05
    assert measured(night, Gates(require_no_worse=0.05, trust_judge=True), 40).passes > 0.8


def test_a_coverage_is_not_shown_by_a_few_prompts():
    assert at_its_word(0.9, Gates(require_better=True, min_coverage=0.99), 2).judged == 400 / 1600


@pytest.mark.parametrize("bad_rate", [0.3, 0.4])
def test_a_slice_that_would_fail_is_seldom_passed_over(bad_rate):
    draw, names, missed = np.random.default_rng(0), np.tile(np.arange(8), 200), []
    for _ in range(100):
        verdicts = 1.0 * (draw.random(1600) < np.where(names == 0, bad_rate, 0.7))
        so_far = (
            {s.slice: SliceSoFar(s.n, s.chance) for s in slices_of(verdicts[:n], names[:n])}
            for n in (100, 200, 400, 800)
        )
        stop = next(
            (
                each
                for each in so_far
                if has_failed_slice(each) or not may_fail_by_slice(each, dict.fromkeys(range(8), 200))
            ),
            None,
        )
        would_fail = any(s.finding == "worse" for s in slices_of(verdicts, names))
        missed.append(would_fail and stop is not None and not has_failed_slice(stop))
    assert np.mean(missed) <= 0.05


@pytest.mark.parametrize(("rate", "size"), [(0.5, 30), (0.9, 100), (0.99, 50)])
def test_steady_traffic_seldom_shows_a_drop(rate, size):
    draw = np.random.default_rng(0)
    assert np.mean([bool(marked([rate] * 14, size, draw)) for _ in range(200)]) <= 0.04


def test_a_drop_stays_marked_while_it_lasts_and_a_rise_is_none():
    draw = np.random.default_rng(0)
    assert marked([0.9] * 5 + [0.6] * 9 + [0.9], 200, draw) == list(range(5, 14))
    assert marked([0.6] * 5 + [0.9] * 5, 200, draw) == []

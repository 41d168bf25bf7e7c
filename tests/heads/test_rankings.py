from itertools import combinations

import evalica
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from judgehouse.heads.rankings import ELO_PER_LOG_ODDS, Games, JudgedGames, correlate
from judgehouse.heads.statistics import mean_by_prompt
from judgehouse.heads.statistics.correction import correct, labels_to_settle

STRENGTHS = np.array([0.6, 0.1, -0.2, -0.5])


def rank(games, probability, weight, steady):
    return JudgedGames(games, ~np.isnan(probability)).rank(probability, weight, steady)


def standings(a, b, probability, prompt=None, style=None, adjustment="none"):
    count = len(a)
    style = np.zeros((count, 1)) if style is None else style
    games = Games(
        np.array(a), np.array(b), np.arange(count) if prompt is None else prompt, style, np.full(count, np.nan)
    )
    return [s for s in rank(games, np.array(probability, float), np.ones(count), None) if s.adjustment == adjustment]


def round_robin(prompts):
    a, b = np.tile(np.array(list(combinations(range(4), 2))).T, prompts)
    return a, b, np.repeat(np.arange(prompts), 6)


@pytest.mark.parametrize("prompts", [1, 3, 40])
def test_the_opposite_of_a_standing_is_that_of_the_opposite_verdicts(prompts):
    draw, (a, b, prompt) = np.random.default_rng(0), round_robin(prompts)
    verdicts, style = draw.choice([0, 0.5, 1], len(a)), draw.uniform(-1, 1, (len(a), 2))
    for adjustment in ("none", "style"):
        ours, turned = (standings(a, b, own, prompt, style, adjustment) for own in (verdicts, 1 - verdicts))
        assert [pytest.approx(tuple(own.opposite()), abs=1e-6) for own in ours] == list(map(tuple, turned))
        assert len(ours) == 4


def test_ratings_agree_with_evalica():
    draw = np.random.default_rng(0)
    a, b, _ = (side[draw_rows] for draw_rows in [draw.random(600) < 0.7] for side in round_robin(100))
    outcome = np.where(draw.random(len(a)) < 0.2, 0.5, draw.random(len(a)) < expit(STRENGTHS[a] - STRENGTHS[b]))
    winners = [{1: evalica.Winner.X, 0: evalica.Winner.Y, 0.5: evalica.Winner.Draw}[o] for o in outcome]
    theirs = np.log(
        evalica.bradley_terry(a.tolist(), b.tolist(), winners, tolerance=1e-12, limit=10_000).scores.sort_index()
    )
    assert_allclose(
        [s.rating for s in standings(a, b, outcome)], 1000 + ELO_PER_LOG_ODDS * (theirs - theirs.mean()), atol=0.01
    )


def test_intervals_cover_the_truth_when_items_share_prompts():
    def play(draw, prompts):
        a, b, prompt = round_robin(prompts)
        # A system's answer to a prompt is good or bad in all of its games.
        quality = STRENGTHS + draw.gumbel(size=(prompts, 4))
        return standings(a, b, quality[prompt, a] > quality[prompt, b], prompt)

    chances = expit(STRENGTHS[:, None] - STRENGTHS)
    win_rates, ratings = (chances.sum(axis=1) - 0.5) / 3, 1000 + ELO_PER_LOG_ODDS * STRENGTHS
    draw = np.random.default_rng(0)
    found = [s for _ in range(250) for s in play(draw, 60)]
    assert 0.92 <= np.mean([s.ci_low <= win_rates[s.system] <= s.ci_high for s in found]) <= 0.98
    assert 0.92 <= np.mean([s.rating_low <= ratings[s.system] <= s.rating_high for s in found]) <= 0.98


def test_style_control_removes_a_planted_length_bias():
    draw = np.random.default_rng(0)
    a, b, prompt = round_robin(2000)
    length = np.array([0, 0, 0, 1.0]) + draw.normal(size=(2000, 4))
    lead = length[prompt, a] - length[prompt, b]
    outcome = draw.random(len(a)) < expit(STRENGTHS[a] - STRENGTHS[b] + 1.5 * lead)
    plain, controlled = (standings(a, b, outcome, prompt, lead[:, None], name) for name in ("none", "style"))
    assert max(plain, key=lambda s: s.rating).system == 3
    assert_allclose([s.rating for s in controlled], 1000 + ELO_PER_LOG_ODDS * STRENGTHS, atol=15)


def test_a_system_that_never_loses_gets_a_finite_rating_and_a_note():
    winner, loser = standings([0] * 10, [1] * 10, [1] * 10)
    assert (winner.win_rate, winner.rating_low) == (1, None)
    assert winner.ci_low < 0.8
    assert winner.rating - loser.rating == pytest.approx(ELO_PER_LOG_ODDS * np.log(10.5 / 0.5))
    assert "never loses" in winner.note


def test_systems_that_never_meet_get_no_common_rating():
    found = standings([0, 0, 2, 2], [1, 1, 3, 3], [1, 0, 0.8, 0.6])
    assert [s.rating_group for s in found] == [1, 1, 2, 2]
    assert "Not all systems are connected" in found[0].note


def test_correlations_match_values_worked_by_hand():
    found = correlate({"a": 1, "b": 2, "c": 3, "d": 4, "only": 9}, {"a": 1, "b": 3, "c": 2, "d": 4})
    assert (found.systems, found.pearson, found.spearman, found.kendall) == pytest.approx((4, 0.8, 0.8, 2 / 3))
    assert correlate({"a": 1, "b": 1, "c": 1}, {"a": 1, "b": 2, "c": 3}).pearson is None


def test_the_standard_error_is_that_of_resampling_prompts():
    draw = np.random.default_rng(0)
    prompts = draw.integers(0, 150, 900)
    values = draw.normal(size=150)[prompts] + draw.normal(size=900)
    totals, sizes, picks = (np.bincount(prompts, values), np.bincount(prompts), draw.integers(0, 150, (5000, 150)))
    assert mean_by_prompt(values, prompts).error == pytest.approx(
        (totals[picks].sum(1) / sizes[picks].sum(1)).std(), rel=0.04
    )


def biased_judge(draw, labelled, prompts=600):
    """The system wins 50% of the time, and the judge flatters it."""
    lead = draw.normal(0, 2, prompts)
    outcomes = (draw.random(prompts) < expit(lead)).astype(float)
    return expit(lead + 1), np.where(np.arange(prompts) < labelled, outcomes, np.nan), np.arange(prompts)


@pytest.mark.parametrize("labelled", [20, 50, 150])
def test_the_corrected_interval_covers_where_the_judges_own_does_not(labelled):
    draw, corrected, plain = np.random.default_rng(labelled), [], []
    for _ in range(1000):
        probability, outcomes, prompts = biased_judge(draw, labelled)
        found, (low, high) = (
            correct(probability, outcomes, prompts),
            mean_by_prompt(probability, prompts).share_interval,
        )
        corrected.append(found.ci_low <= 0.5 <= found.ci_high)
        plain.append(low <= 0.5 <= high)
    assert 0.92 <= np.mean(corrected) <= 0.98
    assert np.mean(plain) < 0.05


def test_items_that_the_judge_never_reached_do_not_pull_a_corrected_rate_to_a_half():
    outcomes = (np.random.default_rng(0).random(1000) < 0.3).astype(float)
    labelled = np.where(np.arange(1000) < 100, outcomes, np.nan)
    assert correct(labelled, labelled, np.arange(1000)).win_rate == pytest.approx(outcomes[:100].mean())
    assert correct(np.where(np.arange(1000) % 10, outcomes, np.nan), labelled, np.arange(1000)).reliance > 0.8


def test_the_labels_said_to_settle_a_question_do_so_8_times_in_10():
    draw, settled = np.random.default_rng(0), []
    for _ in range(300):
        probability, outcomes, prompts = biased_judge(draw, 3000, 3000)
        first, mark = correct(probability, np.where(prompts < 60, outcomes, np.nan), prompts), draw.uniform(0.3, 0.7)
        if first.ci_low <= mark <= first.ci_high and (more := labels_to_settle(first, mark)):
            later = correct(probability, np.where(prompts < 60 + more, outcomes, np.nan), prompts)
            settled.append(not later.ci_low <= mark <= later.ci_high)
    assert len(settled) > 50
    assert 0.72 <= np.mean(settled) <= 0.9


@pytest.mark.parametrize(("games", "is_noted"), [((10, 10, 6), False), ((10, 10, 4), True), ((10, 10, 0), True)])
def test_a_note_says_when_systems_did_not_all_meet_about_as_often(games, is_noted):
    a, b = np.repeat([0, 0, 1], games), np.repeat([1, 2, 2], games)
    assert ["different opponents" in (own.note or "") for own in standings(a, b, [0.6] * len(a))] == [is_noted] * 3

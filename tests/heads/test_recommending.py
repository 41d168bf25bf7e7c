"""The search and the choice, where the truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import spearmanr

from judgehouse.heads import Pooling, recommend
from judgehouse.heads.cascade import Cascade, Rule
from judgehouse.heads.methods.pools import Jury
from judgehouse.heads.recommend import JuryTrial, Lineup, Search, fit_cut, fit_cuts
from tests.heads.simulation import evidence_of, trial_of, truth


def quality(trial, lineup):
    return trial.interval(trial.comparable(trial.scores(lineup))).value


def choose(trial):
    return recommend.choose(Search(trial))


def test_the_cheaper_of_two_near_equals_is_chosen():
    trial = trial_of([0.97, 0.97, 0.6], 3000, [10, 1, 0.1])
    leanings = np.sign(trial.leanings[:, [0, 0, 2]])
    leanings[:15, 1] *= -1
    assert choose(replace(trial, leanings=leanings)).chosen.lineup == Lineup((1,))


def test_many_cheap_judges_beat_a_dear_one():
    choice = choose(trial_of([0.85] + [0.75] * 9, 1500, [100] + [1] * 9))
    assert 0 not in choice.chosen.lineup.ask
    assert choice.chosen.quality.value > 0.95


def test_a_cascade_asks_the_dear_judge_only_in_doubt():
    chosen = choose(trial_of([0.9, 0.97], 3000, [1, 50])).chosen
    assert (chosen.lineup.ask, chosen.lineup.then) == ((0,), (1,))
    assert 0.05 < chosen.passed_on < 0.5


def test_the_stated_quality_holds_on_new_items_where_the_measured_one_flatters():
    gaps = []
    for seed in range(8):
        trial = trial_of([0.6] * 60, 4150, seed=seed)
        is_known = np.arange(4150) < 150
        if chosen := choose(replace(trial.take(is_known), may_cascade=False)).chosen:
            gaps.append(
                np.array([chosen.measured, chosen.quality.value]) - quality(trial.take(~is_known), chosen.lineup)
            )
    flattery, error = np.mean(gaps, axis=0)
    assert (len(gaps), flattery > 0.05, abs(error) < 0.02) == (8, True, True)


@pytest.mark.parametrize("is_scale", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_noise_gets_no_recommendation(seed, is_scale):
    choice = choose(replace(trial_of([0.5] * 40, 100, seed=seed), is_scale=is_scale, may_cascade=not is_scale))
    assert (choice.chosen, len(choice.entries)) == (None, 40)


def test_a_judge_that_a_baseline_matches_is_not_recommended():
    trial = trial_of([0.75, 0.8], 1000)
    choice = choose(
        replace(trial, experts=trial.experts[:1], costs=trial.costs[:1], baselines={"longer": trial.leanings[:, 1]})
    )
    assert (choice.chosen, choice.baseline[0]) == (None, "longer")


def test_free_judges_are_not_all_asked_for_nothing():
    assert choose(trial_of([0.999, 0.7, 0.7], 500, [0, 0, 0])).chosen.lineup == Lineup((0,))


def test_quality_on_a_scale_is_spearmans_correlation():
    trial = trial_of([0.7, 0.8], 200)
    labels = (trial.labels + np.arange(200) % 3).round()
    trial = replace(trial, labels=labels, leanings=trial.leanings.round(1), is_scale=True)
    assert quality(trial, Lineup((0, 1))) == pytest.approx(spearmanr(trial.leanings.sum(axis=1).round(9), labels)[0])


@pytest.mark.parametrize("sure", [0.6, 0.9])
def test_the_jurys_head_scores_and_asks_as_the_search_reckoned_with_ties_and_failures(sure):
    draw, labels = truth(300, 0)
    columns = {name: labels + draw.normal(size=300) for name in ("a/p", "a/q", "b/p", "c/p", "d/p")}
    for values in columns.values():
        values[draw.random(300) < 0.3], values[draw.random(300) < 0.1] = np.nan, 0
    evidence = evidence_of(columns, pooling=Pooling(True, ask=("a/p", "a/q", "b/p"), then=("c/p",), sure=sure))
    costs = np.array([5.0, 5, 5, 1, 1])
    trial = JuryTrial(evidence.experts, 2 * evidence.probability - 1, costs, labels, evidence.prompt)
    lineup, cascade = Lineup((0, 1, 2), (3,), sure), Cascade.fit(Jury(), 1.0, evidence, labels, costs)
    assert_allclose(cascade.predict(cascade.replay(evidence, Rule()))[0], trial.scores(lineup), atol=1e-9)
    assert_allclose(Jury().decision_function(evidence.swapped()), -trial.scores(lineup), atol=1e-9)
    unasked = cascade.unasked(evidence, Rule())
    assert not unasked[:, :3].any()
    assert_array_equal(~unasked[:, 3], trial.passed_on(lineup))


def test_only_a_score_whose_zero_is_misplaced_gets_a_cut():
    draw = np.random.default_rng(0)
    labels = draw.choice([-1.0, 1.0], 2000)
    scores = draw.normal(1.5 * labels)
    assert [fit_cut(own, labels) for own in (scores, np.sign(scores), np.ones(2000))] == [None] * 3
    assert [fit_cut(scores + shift, labels) for shift in (-50, 1, 50)] == pytest.approx([-50, 1, 50], abs=0.2)


def test_a_cut_is_measured_out_of_sample():
    gaps = []
    for seed in range(30):
        trial, scores = trial_of([0.5], 100, seed=seed), np.random.default_rng(seed + 99).normal(10, 1, (100, 1))
        cuts = fit_cuts(replace(trial, leanings=np.tanh(scores / 2)), scores)
        gaps.append([quality(own, Lineup((0,))) for own in (cuts.held_out, cuts.adopted)])
    held_out, adopted = np.mean(gaps, axis=0)
    assert (held_out, adopted > 0.54) == (pytest.approx(0.5, abs=0.025), True)

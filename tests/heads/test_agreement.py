from itertools import permutations

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from judgehouse.heads.evidence import Predictions
from judgehouse.heads.statistics import agreement
from judgehouse.heads.statistics.assessment import Votes, annotators, figures


def sample(draw, prompts, each, is_scale):
    """A prompt moves its responses' quality, and the judge's error on them too."""
    prompt = np.repeat(np.arange(prompts), each)
    quality, error = draw.normal(size=(2, prompts))[:, prompt] * 0.7 + draw.normal(size=(2, len(prompt))) * 0.7
    values = (quality + error).round(1)
    labels = (quality + 3).round().clip(1, 5) if is_scale else (quality > 0.5).astype(float)
    return values + 3 * is_scale, (values > 0.4).astype(float), labels, prompt


def test_figures_equal_those_of_scipy_and_scikit_learn():
    values, _, labels, prompts = drawn = sample(np.random.default_rng(0), 50, 3, True)
    assert {name: found.value for name, found in figures(*drawn, True).items()} == pytest.approx(
        {
            "spearman": stats.spearmanr(values, labels).statistic,
            "pearson": stats.pearsonr(values, labels).statistic,
            "rmse": metrics.root_mean_squared_error(labels, values),
        }
    )
    values, passes, labels, prompts = sample(np.random.default_rng(0), 50, 3, False)
    assert {name: f.value for name, f in figures(values, passes, labels, prompts, False).items()} == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(labels, passes),
            "balanced_accuracy": metrics.balanced_accuracy_score(labels, passes),
            "auc": metrics.roc_auc_score(labels, values),
            "kappa": metrics.cohen_kappa_score(labels, passes),
        }
    )


@pytest.mark.parametrize("is_scale", [True, False])
def test_intervals_cover_the_truth_when_responses_share_prompts(is_scale):
    draw = np.random.default_rng(1)
    truth = figures(*sample(draw, 40_000, 5, is_scale), is_scale)
    runs = [figures(*sample(draw, 40, 5, is_scale), is_scale) for _ in range(400)]
    for name, true in truth.items():
        assert 0.92 <= np.mean([run[name].low <= true.value <= run[name].high for run in runs]) <= 0.985, name


def test_a_perfect_score_on_few_failures_is_not_sure():
    labels = np.array([0.0] * 2 + [1.0] * 98)
    found = figures(labels, labels, labels, np.arange(100), False)
    assert found["balanced_accuracy"].value == 1
    assert found["balanced_accuracy"].low < 0.7
    assert found["accuracy"].low > 0.95


def test_what_does_not_vary_has_no_correlation():
    ones = np.ones(5)
    assert set(figures(ones, ones, np.arange(5.0), np.arange(5), True)) == {"rmse"}
    assert set(figures(ones, ones, ones, np.arange(5), False)) == {"accuracy"}
    assert figures(ones * np.nan, ones, ones, np.arange(5), True) == {}


def plain_alpha(units, distance):
    everything = [vote for unit in units for vote in unit]
    observed = sum(distance(a, b) / (len(unit) - 1) for unit in units for a, b in permutations(unit, 2))
    return 1 - observed / (sum(distance(a, b) for a, b in permutations(everything, 2)) / (len(everything) - 1))


@pytest.mark.parametrize(("steps", "distance"), [(5, lambda a, b: (a - b) ** 2), (2, lambda a, b: a != b)])
def test_alpha_equals_a_count_over_all_pairs_of_votes(steps, distance):
    draw = np.random.default_rng(2)
    units = [(draw.normal() + draw.normal(size=draw.integers(2, 5))).round().clip(0, steps - 1) for _ in range(40)]
    items = np.repeat(np.arange(40), [len(unit) for unit in units])
    assert agreement.alpha(np.concatenate(units), items).value == pytest.approx(plain_alpha(units, distance))


def test_alphas_interval_covers_the_truth():
    draw, items = np.random.default_rng(3), np.repeat(np.arange(60), 3)
    votes = (draw.normal(size=60)[items] + draw.normal(size=180) for _ in range(400))
    runs = [agreement.alpha(run, items).interval(np.arange(60)) for run in votes]
    assert 0.92 <= np.mean([run.low <= 0.5 <= run.high for run in runs]) <= 0.985


@pytest.mark.parametrize(("noise", "sign"), [(0.1, 1), (3, -1)])
def test_the_judge_and_an_annotator_meet_the_same_other_annotators(noise, sign):
    draw, items = np.random.default_rng(4), np.repeat(np.arange(200), 2)
    truth = draw.normal(size=200)
    votes, values = Votes(items, truth[items] + draw.normal(size=400)), truth + noise * draw.normal(size=200)
    found = annotators(votes, Predictions(values, values, None, None, values), np.arange(200), True)
    others = votes.label.reshape(200, 2)[:, ::-1].ravel()
    assert found.annotator_score == pytest.approx(stats.spearmanr(votes.label, others).statistic)
    assert found.judge_score == pytest.approx(stats.spearmanr(values[items], others).statistic)
    assert np.sign(found.gap.low) == np.sign(found.gap.high) == sign

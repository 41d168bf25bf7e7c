import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from judgehouse.heads import Pooling
from judgehouse.heads.cascade import Cascade, Rule, replay
from judgehouse.heads.learners.selection import select
from judgehouse.heads.statistics import credit, verdicts
from tests.heads.simulation import evidence_of, fitted, selection_split, truth


def experts(count, seed, pooling=None):
    draw, labels = truth(count, seed)
    ease = draw.uniform(0, 2, count)
    signals = np.full(9, 0.5) if pooling else np.linspace(0.1, 0.9, 9)
    columns = {f"j{k}/p{k}": signal * ease * labels + draw.normal(size=count) for k, signal in enumerate(signals)}
    for values in columns.values():
        values[draw.random(count) < 0.03] = np.nan
    columns = {name: np.sign(values) if pooling else values for name, values in columns.items()}
    return evidence_of(columns, category=draw.choice(["x", "y"], count), pooling=pooling, seed=seed), labels


@pytest.fixture(scope="module", params=["blend", "stack", "vote"])
def setting(request):
    pooling = Pooling(is_panel=True) if request.param == "vote" else None
    evidence, labels = experts(1500, 0, pooling)
    selection = select(evidence, labels, selection_split(1500))
    head, slope = selection.heads[request.param], selection.slopes[request.param]
    return Cascade.fit(head, slope, evidence, labels, np.ones(9)), *experts(20_000, 1, pooling)


def test_the_default_gives_every_verdict_of_the_full_head_for_less(setting):
    cascade, evidence, _ = setting
    gathered = cascade.replay(evidence, Rule())
    assert_array_equal(verdicts(cascade.predict(gathered)[0]), verdicts(cascade.predict(evidence)[0]))
    assert gathered.skipped.mean() > 0.15


@pytest.mark.parametrize("rule", [Rule(), Rule(budget=0.3), Rule(max_loss=0.02)])
def test_stopping_is_the_same_after_a_swap_and_stays_calibrated(setting, rule):
    cascade, evidence, labels = setting
    gathered, mirrored = cascade.replay(evidence, rule), cascade.replay(evidence.swapped(), rule)
    assert_array_equal(gathered.skipped, mirrored.skipped)
    scores, probability = cascade.predict(gathered)
    assert_allclose(cascade.predict(mirrored)[0], -scores, atol=1e-9)
    confidence, is_stopped = np.maximum(probability, 1 - probability), gathered.skipped.any(axis=1)
    for low, high in ((0.6, 0.8), (0.8, 0.9), (0.9, 1)):
        band = is_stopped & (confidence > low) & (confidence <= high)
        if band.sum() > 500:
            assert credit(scores, labels)[band].mean() == pytest.approx(confidence[band].mean(), abs=0.04)


def test_a_budget_is_kept_and_a_loss_is_bounded(setting):
    cascade, evidence, labels = setting
    assert 1 - cascade.replay(evidence, Rule(budget=0.3)).skipped.mean() <= 0.32
    full, stopped = (cascade.predict(e)[0] for e in (evidence, cascade.replay(evidence, Rule(max_loss=0.02))))
    assert credit(full, labels).mean() - credit(stopped, labels).mean() <= 0.025


def test_an_item_stopped_on_a_budget_cannot_be_replayed_under_the_default_rule():
    head = fitted(*experts(400, 0))
    gathered, unseen = head.final.cascade.replay(experts(200, 1)[0], Rule(budget=0.3)), np.zeros(200, dtype=bool)
    assert_allclose(replay(head, gathered, unseen, Rule(budget=0.3))[0].score, head.final.cascade.predict(gathered)[0])
    assert np.isnan(replay(head, gathered, unseen, Rule())[0].score).mean() > 0.5

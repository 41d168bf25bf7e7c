"""What holds for every head."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import clone

from judgehouse.heads.methods import METHODS
from judgehouse.heads.methods.pools import MeanPool
from tests.heads.simulation import varied

HEADS = {name: method.head for name, method in METHODS.items() if method.head} | {"mean": MeanPool}

pytestmark = pytest.mark.parametrize("make", HEADS.values(), ids=HEADS)


@settings(max_examples=6)
@given(seed=st.integers(0, 1000))
def test_a_swap_negates_the_score_whichever_items_were_swapped_in_fitting(make, seed):
    evidence, labels = varied(seed=seed)
    head = make().fit(evidence, labels)
    scores = head.decision_function(evidence)
    assert_allclose(head.decision_function(evidence.swapped()), -scores, atol=1e-9)

    signs = np.random.default_rng(seed).choice([-1, 1], (len(evidence), 1))
    mixed = replace(evidence, preference=evidence.preference * signs, damped=evidence.damped * signs)
    mixed = replace(mixed, probability=0.5 + (evidence.probability - 0.5) * signs)
    assert_allclose(make().fit(mixed, labels * signs[:, 0]).decision_function(evidence), scores, atol=1e-5)


def test_it_beats_chance_and_has_no_score_without_evidence(make):
    evidence, labels = varied(400)
    scores = make().fit(evidence, labels).decision_function(evidence)
    assert np.isnan(scores[0])
    assert np.nanmean(np.sign(scores) * labels) > 0.3


def test_it_is_an_estimator_whose_learning_is_plain_data(make):
    evidence, labels = varied()
    head = make()
    arguments = head.get_params()
    assert head.fit(evidence, labels) is head
    assert head.get_params() == arguments
    assert all(name in arguments or name.endswith("_") for name in vars(head))
    restored = clone(head).restore(json.loads(json.dumps(head.learned(), allow_nan=False)))
    assert_allclose(restored.decision_function(evidence), head.decision_function(evidence))


def test_it_reads_only_the_experts_that_it_needs_and_their_shares_make_its_score(make):
    evidence, labels = varied()
    head = make().fit(evidence, labels)
    scores = head.decision_function(evidence)
    assert_allclose(head.decision_function(evidence.without(~head.needs(evidence))), scores)
    assert_allclose(head.shares(evidence).sum(axis=1), np.nan_to_num(scores), atol=1e-9)


def test_its_reach_holds_whatever_the_skipped_experts_say(make):
    evidence, labels = varied()
    head = make().fit(evidence, labels)
    low, high = head.reach(evidence.without(np.random.default_rng(0).random(evidence.skipped.shape) < 0.3))
    scores = head.decision_function(evidence)
    assert not (scores < low - 1e-9).any()
    assert not (scores > high + 1e-9).any()


def test_one_sided_labels_a_silent_expert_and_an_unseen_category_do_no_harm(make):
    evidence, labels = varied()
    evidence = replace(
        evidence, preference=evidence.preference * labels[:, None], damped=evidence.damped * labels[:, None]
    )
    evidence = replace(evidence, probability=1 / (1 + np.exp(-evidence.preference)))
    silent = replace(evidence.without(evidence.with_protocol("rules")), skipped=evidence.skipped)
    head = make().fit(silent, np.ones(len(labels)))
    assert np.nanmean(head.decision_function(replace(silent, category=np.full(len(labels), "new")))) > 0

"""Selection finds a planted truth, and is not misled by challengers that are no better."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

from judgehouse.heads import Pooling
from judgehouse.heads.base import cross_fit
from judgehouse.heads.crossfit import outer_fold
from judgehouse.heads.documents import HeadDocument
from judgehouse.heads.learners import thaw
from judgehouse.heads.learners.selection import select
from judgehouse.heads.methods.blend import Blend
from judgehouse.heads.methods.pools import MeanPool
from judgehouse.heads.methods.stack import Stack
from judgehouse.heads.statistics import credit
from judgehouse.heads.targets import PREFERENCE
from tests.heads.simulation import document_of, every_method, evidence_of, fitted, selection_split, truth, varied

PAIRS = 400
DEVELOPMENT = 320


def independent(draw, labels, signal=0.5):
    return {name: signal * labels + draw.normal(size=len(labels)) for name in ("one", "two", "three", "four")}


def specialists(draw, labels):
    category = draw.integers(0, 3, len(labels))
    noise = draw.choice([-1, 1], (3, len(labels)))
    size = draw.uniform(0.5, 1.5, (3, len(labels)))
    return {f"e{k}": np.where(category == k, labels, noise[k]) * size[k] for k in range(3)}, category


def shared_error(draw, labels):
    misled = labels * np.where(draw.random(len(labels)) < 0.3, -1, 1)
    return independent(draw, misled, signal=1.5) | {"verify": 1.2 * labels + draw.normal(size=len(labels))}


def chosen_over_seeds(make, seeds=10):
    counts = Counter()
    for seed in range(seeds):
        draw, labels = truth(DEVELOPMENT, seed)
        made = make(draw, labels)
        columns, category = made if isinstance(made, tuple) else (made, None)
        evidence = evidence_of(columns, category=category, seed=seed)
        counts[select(evidence, labels, selection_split(DEVELOPMENT)).chosen] += 1
    return counts


@pytest.mark.parametrize(
    ("make", "head"), [(independent, "blend"), (specialists, "route"), (shared_error, "reference")]
)
def test_the_planted_head_is_chosen(make, head):
    assert chosen_over_seeds(make)[head] >= 9


def with_challengers(shortfall, seed, count):
    """Four independent experts of signal 0.5 stack to an accuracy of Phi(1)."""
    draw, labels = truth(count, seed)
    signal = norm.ppf(norm.cdf(1) - shortfall)
    rivals = {name: signal * labels + draw.normal(size=count) for name in ("verify", "claims")}
    return evidence_of(independent(draw, labels) | rivals, seed=seed), labels


def test_challengers_that_are_five_points_worse_leave_the_holder_in_place():
    found = [select(*with_challengers(0.05, s, DEVELOPMENT), selection_split(DEVELOPMENT)) for s in range(20)]
    assert [selection.chosen for selection in found].count("blend") >= 19
    assert [selection.paper for selection in found].count("stack") >= 18


def test_equally_good_challengers_cost_at_most_half_a_point():
    losses = []
    for seed in range(20):
        selection = select(*with_challengers(0, seed, DEVELOPMENT), selection_split(DEVELOPMENT))
        fresh, labels = with_challengers(0, 1000 + seed, 20_000)
        stack, baer = (
            credit(selection.heads[n].decision_function(fresh), labels).mean() for n in ("stack", selection.chosen)
        )
        losses.append(stack - baer)
    assert np.mean(losses) <= 0.005


def test_a_panel_keeps_its_pool_unless_learning_helps():
    draw, labels = truth(DEVELOPMENT, 0)
    sound = {f"{judge}/p": np.sign(0.8 * labels + draw.normal(size=DEVELOPMENT)) for judge in "abc"}
    two_contrary = sound | {name: -sound[name] for name in ("b/p", "c/p")}
    for columns, expected in ((sound, ("blend", "vote")), (two_contrary, ("stack", "stack"))):
        evidence = evidence_of(columns, pooling=Pooling(is_panel=True))
        selection = select(evidence, labels, selection_split(DEVELOPMENT))
        assert (selection.chosen, selection.paper) == expected


@pytest.mark.parametrize("count", [20, 50])
def test_with_a_sound_judge_and_few_labels_baer_is_not_below_the_mean(count):
    (fresh, truths), gains = with_challengers(0, 1000, 5000), []
    mean = credit(MeanPool().decision_function(fresh), truths).mean()
    for seed in range(20):
        selection = select(*with_challengers(0, seed, count), selection_split(count))
        gains.append(credit(selection.heads[selection.chosen].decision_function(fresh), truths).mean() - mean)
    assert np.mean(gains) > -0.01


def test_blend_starts_as_the_mean_and_silences_a_contrary_expert_without_inverting_it():
    draw, labels = truth(300, 0)
    evidence = evidence_of(independent(draw, labels) | {"contrary": -labels + draw.normal(size=300)})
    untaught = Blend().fit(evidence.take(np.arange(2)), np.zeros(2)).decision_function(evidence)
    assert_allclose(untaught, np.e * MeanPool().decision_function(evidence))
    *sound, contrary = Blend().fit(evidence, labels).weights_
    assert 0 < contrary < min(sound) / 5


def test_a_head_that_leans_on_length_is_not_lent():
    """Where the shorter response mostly wins, an expert that only picks it looks like the best of judges."""
    draw, labels = truth(400, 0)
    lead = -0.3 * labels + draw.normal(0, 0.2, 400)
    evidence = replace(evidence_of(independent(draw, labels, 0.3) | {"verify": -lead}), length_lead=lead)
    document = document_of(evidence, labels)
    assert (document.chosen, document.flaw) == ("reference", "leans on length")
    foreign = replace(evidence, is_foreign=np.ones(400, dtype=bool))
    found = every_method(thaw(document, PREFERENCE), foreign, np.zeros(400, dtype=bool))
    assert_allclose(found["baer"].value, found["blend"].value)


def test_no_development_item_is_scored_by_a_fit_that_saw_its_label():
    evidence, labels = varied()
    fold, everyone = outer_fold(evidence.prompt) == 0, np.ones(len(labels), dtype=bool)
    before = every_method(fitted(evidence, labels), evidence, everyone)
    after = every_method(fitted(evidence, np.where(fold, -labels, labels)), evidence, everyone)
    for name in before.keys() & after.keys():
        assert_array_equal(np.array(before[name])[:, fold], np.array(after[name])[:, fold])
    assert not np.allclose(before["stack"].value[~fold], after["stack"].value[~fold], equal_nan=True)


def test_a_frozen_head_survives_json_and_a_swap_turns_p_into_its_complement():
    evidence, labels = varied()
    head, is_development = fitted(evidence, labels), np.arange(len(labels)) % 2 == 0
    thawed = thaw(HeadDocument.model_validate_json(document_of(evidence, labels).to_json()), PREFERENCE)
    mirrored = every_method(thawed, evidence.swapped(), is_development)
    for name, (score, probability, *_) in every_method(head, evidence, is_development).items():
        assert_allclose(mirrored[name].value, -score, atol=1e-9)
        assert_allclose(mirrored[name].probability, 1 - probability, atol=1e-9)


@pytest.mark.parametrize(
    ("kind", "labels", "reason"),
    [
        ("pairs", [1, -1] * 5, "takes 20 decisive"),
        ("pairs", [], "no labels"),
        ("answers", [1] * 40, "only 0 development labels are false"),
    ],
)
def test_with_too_few_labels_baer_is_the_vote_and_says_so(kind, labels, reason):
    labels = np.array(labels, dtype=float)
    evidence = evidence_of({"one": labels, "two": labels}, kind)
    document = document_of(evidence, labels)
    assert (document.chosen, document.validated) == ("vote", False)
    assert reason in document.notes[0]


def test_an_own_head_must_be_symmetric():
    class Biased(Stack):
        def decision_function(self, evidence):
            return super().decision_function(evidence) + 0.1

    evidence, labels = varied()
    with pytest.raises(ValueError, match="not symmetric"):
        cross_fit(lambda: Biased(c=1), evidence, labels, np.ones(len(labels), dtype=bool))


def test_labels_on_items_that_were_picked_as_hard_do_not_lower_the_judges_slope():
    draw, labels = truth(400, 0)
    evidence = evidence_of({"one": np.append(2 * labels[:200], np.zeros(200)) + draw.normal(size=400)})
    assert fitted(evidence, labels, is_typical=np.arange(400) < 200).errors.slope > 0.9

"""What holds for the head of every target, whichever learner fits it."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from judgehouse.flows.messages.notes import only_for_its_own_data
from judgehouse.heads.crossfit import outer_fold
from judgehouse.heads.documents import HeadDocument
from judgehouse.heads.learners import thaw
from judgehouse.heads.lending import why_unusable
from judgehouse.heads.targets import CORRECTNESS, PREFERENCE, Target
from tests.heads.simulation import evidence_of, fitted, frozen, truth

N = 150
POLITE = Target.of_criterion("polite", {"question": "Is it polite?", "scale": None})
CLEAR = Target.of_criterion("clear", {"question": "How clear is it?", "scale": [1, 5]})
EVERYONE = np.ones(N, dtype=bool)


@pytest.fixture(scope="module", params=[PREFERENCE, CORRECTNESS, POLITE, CLEAR], ids=lambda target: target.name)
def case(request):
    """One expert is weak, and the other is strong and contrary, so a head gains by inverting it."""
    target, (draw, signs) = request.param, truth(N, 0)
    signals = {"weak": 0.4, "contrary": -1.5}
    columns = {target.protocol(name): signal * signs + draw.normal(size=N) for name, signal in signals.items()}
    evidence = evidence_of(columns, "pairs" if target.is_pairwise else "answers")
    labels = signs if target.is_signed else (1 + signs) / 2
    return target, evidence, labels, fitted(evidence, labels, target)


def test_no_label_moves_a_prediction_in_its_own_fold(case):
    target, evidence, labels, head = case
    fold = outer_fold(evidence.prompt) == 0
    other = fitted(evidence, np.where(fold, labels[::-1], labels), target)
    before, after = (each.predict(evidence, EVERYONE).value for each in (head, other))
    assert_array_equal(before[fold], after[fold])
    assert not np.allclose(before[~fold], after[~fold])


def test_a_stored_head_predicts_as_the_fitted_one(case):
    target, evidence, labels, head = case
    document = HeadDocument.model_validate_json(frozen(evidence, labels, target).to_json())
    seen = np.arange(N) % 2 == 0
    assert_allclose(thaw(document, target).predict(evidence, seen), head.predict(evidence, seen), atol=1e-9)
    assert why_unusable(document, target, {}) == ""
    assert why_unusable(document, target, {evidence.experts[1]: "it has changed"}) == "it has changed"


def test_a_head_that_inverts_gives_way_to_its_stand_in_on_other_data(case):
    _, evidence, labels, head = case
    abroad = replace(evidence, is_foreign=EVERYONE)
    assert head.flaw == "inverts experts"
    assert (head.predict(evidence, ~EVERYONE).decision == (labels > 0)).mean() > 0.85
    stand_in = head.predict(evidence, ~EVERYONE, head.stand_in.chosen)
    assert_allclose(head.predict(abroad, ~EVERYONE).value, stand_in.value)
    assert_array_equal(head.predict(abroad, EVERYONE).value, head.predict(evidence, EVERYONE).value)
    assert f"To have {head.stand_in.chosen} score them" in only_for_its_own_data(head, "b").text


def test_with_too_few_labels_the_fallback_takes_the_experts_at_their_word(case):
    target, evidence, labels, _ = case
    head = fitted(evidence.take(np.arange(19)), labels[:19], target)
    assert (head.final, head.chosen) == (None, "vote" if target.is_signed else "mean")
    are_agreed = np.sign(evidence.preference).prod(axis=1) > 0
    assert_array_equal(head.predict(evidence, EVERYONE).decision[are_agreed], evidence.preference[are_agreed, 0] > 0)


def test_an_item_that_no_expert_judged_has_no_value_and_is_not_covered(case):
    _, evidence, _, head = case
    failed = replace(evidence.without(np.ones(2, dtype=bool)), skipped=evidence.skipped)
    predicted = head.predict(failed, ~EVERYONE)
    assert np.isnan([predicted.value, predicted.decision, predicted.grade]).all()
    assert not predicted.covered.any()

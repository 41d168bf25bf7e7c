from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

from judgehouse.flows.messages.findings import of_habits
from judgehouse.heads.evidence import Evidence, ExpertName, Pooling
from judgehouse.heads.learners.averages import plain_mean, vote
from judgehouse.heads.learners.regression import apply, baselines, fit_line
from judgehouse.heads.statistics.assessment import habits
from judgehouse.heads.targets import Target
from judgehouse.ingest.settings.criteria import Criterion
from tests.heads.simulation import fitted

N = 300
TRUTH, NOISE, OTHER_NOISE = np.random.default_rng(0).random((3, N))
SCALE, PASS_OR_FAIL = Target("a", "?", scale=(1, 5)), Target("a", "?")


def evidence(columns, **more):
    experts = tuple(ExpertName(*name.split("/")) for name in columns)
    values = np.column_stack(list(columns.values())).astype(float)
    rows, zeros = len(values), np.zeros(values.shape)
    rest = zeros.astype(bool), np.full(rows, ""), np.full(rows, 100.0), np.arange(rows) // 2
    return Evidence("responses", experts, 2 * values - 1, zeros, zeros, values, *rest, **more)


def frozen(given, labels, scale=(1, 5)):
    return fitted(given, labels, SCALE if scale else PASS_OR_FAIL)


def graded(head, given, seen=False, threshold=None, method="baer"):
    head = replace(head, target=replace(head.target, threshold=threshold))
    return head.predict(given, np.full(len(given), seen), method)


@pytest.mark.parametrize("said", [TRUTH**3, NOISE, 1 - TRUTH])
def test_rescaling_keeps_the_order_of_the_mean_even_of_a_useless_judge(said):
    given = evidence({"j/rate:a": said})
    values = graded(frozen(given, TRUTH), given).value
    assert (np.diff(values[said.argsort()]) > 0).all()
    assert values.mean() == pytest.approx(TRUTH.mean(), abs=0.005)


@pytest.mark.parametrize("labels", [TRUTH + NOISE > 1.2, TRUTH > 0.5, TRUTH > 0.98])
def test_the_regressions_equal_those_of_scikit_learn(labels):
    columns, labels = np.column_stack([TRUTH, OTHER_NOISE, TRUTH > 0.98]), labels.astype(float)
    x = (columns - columns.mean(axis=0)) / columns.std(axis=0)
    chances = LogisticRegression(C=4, tol=1e-10, max_iter=1000).fit(x, labels).predict_proba(x)[:, 1]
    assert apply(fit_line(columns, labels, 1, True), columns) == pytest.approx(chances, abs=1e-3)
    values = Ridge(10).fit(x, labels).predict(x).clip(0, 1)
    assert apply(fit_line(columns, labels, 10, False), columns) == pytest.approx(values)


def test_ridge_is_chosen_only_where_other_experts_add_something():
    own = (TRUTH + NOISE) / 2
    assert frozen(evidence({"j/rate:a": own, "j/rate:b": OTHER_NOISE}), TRUTH).chosen == "rescaled"
    head = frozen(given := evidence({"j/rate:a": own, "j/rate:b": (TRUTH + OTHER_NOISE) / 2}), TRUTH)
    assert (head.chosen, head.needs(given).tolist(), head.flaw) == ("ridge", [True, True], None)
    assert head.errors.is_fit


def test_no_label_moves_the_values_of_its_own_prompt():
    given = evidence({"j/rate:a": (TRUTH + NOISE) / 2, "j/rate:b": (TRUTH + OTHER_NOISE) / 2})
    changed = np.where(given.prompt == 7, 1 - TRUTH, TRUTH)
    before, after = (graded(frozen(given, labels), given, seen=True).value for labels in (TRUTH, changed))
    assert (before == after)[given.prompt == 7].all()
    assert (before != after).any()
    before, after = (baselines(replace(given, length=NOISE * 99), labels, SCALE) for labels in (TRUTH, changed))
    assert all((before[name].value == after[name].value)[given.prompt == 7].all() for name in ("constant", "longer"))


def test_a_ridge_that_inverts_is_not_lent():
    given = evidence({"j/rate:a": (TRUTH + NOISE) / 2, "k/rate:a": 1 - (TRUTH + OTHER_NOISE) / 2})
    head, abroad = frozen(given, TRUTH), replace(given, is_foreign=np.ones(N, bool))
    assert (head.chosen, head.flaw) == ("ridge", "inverts experts")
    assert (graded(head, given).value == graded(head, given, method="ridge").value).all()
    assert (graded(head, abroad).value == graded(head, given, method="rescaled").value).all()
    assert (head.errors.is_fit, head.stand_in_errors.is_fit) == (True, False)


def test_verdicts_on_other_criteria_alone_give_no_value():
    head = frozen(evidence({"j/rate:a": (TRUTH + NOISE) / 2, "j/rate:b": (TRUTH + OTHER_NOISE) / 2}), TRUTH)
    found = graded(head, evidence({"j/rate:a": [0.9, 0.9, np.nan], "j/rate:b": [0.9, np.nan, 0.9]}))
    assert np.isnan(found.value).tolist() == [False, False, True]
    assert found.covered.tolist() == [True, False, False]


def test_rare_passes_are_cut_at_their_share_unless_there_is_a_threshold():
    given, labels = evidence({"j/rate:a": (TRUTH + 4 * NOISE) / 5}), (TRUTH > 0.85).astype(float)
    head = frozen(given, labels, scale=None)
    assert head.final.lines.pass_rate == labels.mean()
    assert 0.3 < graded(head, given).decision.mean() < 0.6
    assert graded(head, given, threshold=0.5).decision.sum() == 0


@pytest.mark.parametrize("labels", [np.where(np.arange(N) < 19, TRUTH, np.nan), (np.arange(N) < 2).astype(float)])
def test_few_or_one_sided_labels_validate_nothing(labels):
    assert not frozen(evidence({"j/rate:a": TRUTH}), labels).final


def test_a_panels_members_weigh_the_same_and_speak_by_its_protocol():
    columns = {"j/rate:a": [0.2], "j/rate_reasoned:a": [0.4], "k/rate:a": [0.9], "k/rate:b": [0.0]}
    assert plain_mean(evidence(columns), SCALE).value == pytest.approx([0.6])
    assert vote(evidence(columns), SCALE).value == pytest.approx([0.65])
    assert vote(evidence(columns), PASS_OR_FAIL).decision == [0.5]
    assert vote(evidence(columns, pooling=Pooling(True, None, "mean")), PASS_OR_FAIL).decision == [1]
    assert plain_mean(evidence(columns, pooling=Pooling(True, "rate")), SCALE).value == pytest.approx([0.55])


@pytest.mark.parametrize(
    ("said", "scale", "warnings"),
    [
        (0.9 * TRUTH + 0.1 * OTHER_NOISE, (1, 5), []),
        (OTHER_NOISE, (1, 5), ["no better than a constant"]),
        (OTHER_NOISE, None, ["near chance"]),
        (0.3 + 0.7 * TRUTH, None, ["lenient"]),
        (0.7 * TRUTH, (1, 5), ["harsh"]),
        ((TRUTH + NOISE) / 2, (1, 5), ["favours longer"]),
    ],
)
def test_the_audit_warns_of_what_is_so_and_of_nothing_else(said, scale, warnings):
    given, labels = evidence({"j/rate:a": said}), TRUTH if scale else TRUTH.round()
    methods = {
        "baer": graded(frozen(given, labels, scale), given, seen=True),
        "mean": plain_mean(given, SCALE if scale else PASS_OR_FAIL),
    }
    found = habits(methods, labels, given.prompt, 1000 * NOISE, bool(scale))
    warned = [words for _, warns, words in of_habits(found, Criterion(question="?", scale=scale)) if warns]
    assert len(warned) == len(warnings)
    assert all(words in sentence for words, sentence in zip(warnings, warned, strict=True))

"""The search for a jury that learns, and its fit, on evidence whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from judgehouse.heads.contest import hold_contest
from judgehouse.heads.crossfit import CrossFitted, HeadOrigin, Training, outer_fold
from judgehouse.heads.documents import HeadDocument
from judgehouse.heads.evidence import Evidence, ExpertName, Pooling
from judgehouse.heads.learned_juries import LearnedSearch, Study
from judgehouse.heads.learners import freeze, learner_for, thaw
from judgehouse.heads.recommend import JuryTrial
from judgehouse.heads.targets import CORRECTNESS, PREFERENCE, Target

CHEAP, LARGE = ExpertName("cheap", "p"), ExpertName("large", "p")
COSTS = {CHEAP: 1.0, LARGE: 100.0}
JURY = Pooling(True, ask=("cheap/p",), then=("large/p",), learns=True, measures=True, passed_on=0.25)


def study_of(count, seed, target=CORRECTNESS, noise=(1.0, 0.35), systems=1, flattery=0.0):
    """One measure tells as much as the cheap judge. Both flatter the first system, and the large judge does not."""
    draw = np.random.default_rng(seed)
    truth, system = draw.normal(size=count), np.arange(count) % systems
    looks = truth + flattery * (system == 0)
    scores = 2 * np.column_stack([looks + draw.normal(0, noise[0], count), truth + draw.normal(0, noise[1], count)])
    measures = np.column_stack([looks + draw.normal(0, noise[0], count), draw.normal(size=(count, 4))])
    blank, prompts = np.zeros(scores.shape), draw.integers(2**40, size=count)
    matrices = scores, scores, blank, expit(scores), blank > 0
    evidence = Evidence(
        "any", (CHEAP, LARGE), *matrices, np.full(count, ""), np.ones(count), prompts, measures=measures
    )
    evidence = replace(evidence, is_swappable=target.is_pairwise)
    trial = JuryTrial((CHEAP, LARGE), 2 * expit(scores) - 1, np.array([1.0, 100.0]), np.sign(truth), prompts)
    names = np.array([[f"s{number}", ""] for number in system], dtype=object)
    return Study(target, trial, evidence, names)


def training_of(study, pooling):
    every = np.ones(len(study.evidence), dtype=bool)
    return Training(
        replace(study.evidence, pooling=pooling), study.trial.labels, ~every, every, study.systems[:, 0], np.ones(2)
    )


def head_of(study, pooling=JURY):
    return CrossFitted.fit(learner_for(study.target, pooling), study.target, training_of(study, pooling))


def unseen(study):
    return np.zeros(len(study.evidence), dtype=bool)


@pytest.mark.parametrize("target", [CORRECTNESS, PREFERENCE])
def test_the_stated_accuracy_and_cost_hold_on_new_items(target):
    gaps, new = [], study_of(20_000, 99, target, noise=(0.6, 0.35))
    for seed in range(12):
        known = study_of(300, seed, target, noise=(0.6, 0.35))
        contest = hold_contest([known], COSTS)
        if jury := contest.chosen:
            head = head_of(known, contest.learned.pooling(jury.design, jury.share))
            right = np.mean(np.sign(head.predict(new.evidence, unseen(new)).value) == new.trial.labels)
            passed_on = head.final.passes_on(head.aligned(new.evidence), target).mean()
            gaps.append((contest.choices[0].quality.value - right, jury.passed_on[0] - passed_on))
    assert len(gaps) >= 8
    assert np.mean(gaps, axis=0) == pytest.approx([0, 0], abs=0.02)


@pytest.mark.parametrize("seed", range(8))
def test_noise_gets_no_jury(seed):
    assert not hold_contest([study_of(100, seed, noise=(1e3, 1e3))], COSTS).chosen


@pytest.mark.parametrize("measures", [True, False])
def test_an_option_that_flatters_one_system_is_not_offered_and_a_fair_one_is(monkeypatch, measures):
    if not measures:
        monkeypatch.setattr(LearnedSearch, "_designs", lambda *_: ())

    def cost_and_lapse(flattery):
        contest = hold_contest([study_of(4000, 0, noise=(0.2, 0.3), systems=20, flattery=flattery)], COSTS)
        entry = contest.choices[0].chosen
        plain = sum(COSTS[[CHEAP, LARGE][at]] for at in entry.lineup.ask) + 100 * entry.passed_on
        return contest.chosen.cost if contest.chosen else plain, contest.lapse and contest.lapse.system

    (fair, no_lapse), (flattering, lapse) = cost_and_lapse(0), cost_and_lapse(3)
    assert (fair < 35, no_lapse, flattering >= 100, lapse) == (True, None, True, "s0")


def test_with_two_systems_the_large_judge_goes_on_checking():
    few, enough = (hold_contest([study_of(300, 0, systems=count)], COSTS).learned for count in (2, 3))
    assert (few.is_checked, enough.is_checked) == (True, False)


def test_a_swap_negates_every_score_and_passes_on_the_same_pairs():
    head, new = head_of(study_of(200, 0, PREFERENCE)), study_of(500, 1, PREFERENCE)
    one, other = (head.aligned(evidence) for evidence in (new.evidence, new.evidence.swapped()))
    assert head.predict(one, unseen(new)).value == pytest.approx(-head.predict(other, unseen(new)).value, abs=1e-6)
    assert (head.final.passes_on(one, PREFERENCE) == head.final.passes_on(other, PREFERENCE)).all()


def test_no_item_is_scored_by_a_fit_that_saw_its_fold():
    study = study_of(200, 0)
    rows, seen = outer_fold(study.trial.prompts) == 2, ~unseen(study)
    flipped = study._replace(trial=replace(study.trial, labels=np.where(rows, -1, 1) * study.trial.labels))
    before, after = (head_of(each).predict(study.evidence, seen).value for each in (study, flipped))
    assert (before[rows] == after[rows]).all()
    assert (before[~rows] != after[~rows]).all()


def test_an_item_is_covered_unless_a_verdict_that_it_needs_has_failed():
    head, new = head_of(study_of(300, 0)), study_of(400, 1)
    is_unsure = head.final.passes_on(head.aligned(new.evidence), CORRECTNESS)

    def covered(experts, is_skipped):
        evidence = new.evidence.without(np.tile(experts, (400, 1)))
        return head.predict(replace(evidence, skipped=evidence.skipped & is_skipped), unseen(new)).covered

    assert (covered([False, True], is_skipped=False) == ~is_unsure).all()
    assert covered([False, True], is_skipped=True).all()
    assert covered([True, False], is_skipped=False).all()
    assert not covered([True, True], is_skipped=False).any()


def test_grades_on_a_scale_keep_a_gap_that_values_shrink_and_a_stored_head_gives_the_same():
    target = Target.of_criterion("c", {"question": "?", "scale": [1, 5]})
    experts, draw = (ExpertName("cheap", "p:c"), ExpertName("large", "p:c")), np.random.default_rng(0)
    pooling = Pooling(True, ask=("cheap/p:c",), learns=True, measures=True)
    study = study_of(600, 0, noise=(1.0, 0.01))
    evidence = replace(study.evidence, experts=experts, pooling=pooling)
    labels = (0.5 + study.evidence.preference[:, 1] / 14 + draw.normal(0, 0.01, 600)).clip(0, 1)
    training = replace(training_of(study, pooling), evidence=evidence, labels=labels)
    versions = [dict.fromkeys(("expert_id", "protocol_version", "model_id"))] * 2
    document = freeze("head-1", {target: training}, HeadOrigin("b", "j", None, versions, [], np.zeros(0, int), []))
    stored = HeadDocument.model_validate_json(document.to_json())
    said = thaw(stored, target).predict(evidence, unseen(study))
    fitted = CrossFitted.fit(learner_for(target, pooling), target, training).predict(evidence, unseen(study))
    assert (stored.format, stored.validated, said.grade.tolist()) == (3, True, fitted.grade.tolist())
    assert said.grade.std() == pytest.approx(labels.std(), rel=0.02)
    assert said.value.std() < 0.87 * labels.std()

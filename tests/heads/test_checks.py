"""The gate of `check`, on simulated systems. benchmarks/checks.py has more set-ups, and more trials."""

import json
from dataclasses import asdict

import numpy as np
import pytest
from pydantic import TypeAdapter
from scipy.stats import binom, binomtest

from judgehouse.heads.error_models import Relation, by_labels, measure
from judgehouse.heads.gates.grades import GradeGate, GradeObservations, are_picked, gate_grades
from judgehouse.heads.gates.slices import by_holm, grade_slices
from tests.heads.checks import Trial

RATE, SCALE = Trial(), Trial(0.875, is_scale=True, labelled_mean=0.55, skill=2)


def responses(values, labels=np.nan, is_forfeit=False):
    count = len(values)
    rest = np.arange(count), np.full(count, 500), np.full(count, True), np.isnan(values) & is_forfeit
    values = np.array(values, dtype=float)
    return GradeObservations(values, values, np.broadcast_to(labels, count), *rest, np.full(count, False))


@pytest.mark.parametrize(
    "trial",
    [
        RATE.but(leniency=1.2, is_hard=True),
        RATE.but(skill=0),
        RATE.but(skill=2.5, careless=0.2, labelled_mean=0.6),
        RATE.but(labels=100, labelled_mean=0.95),
        RATE.but(prompts=100, per_prompt=4),
        RATE.but(liking=1, length_ratio=1.5),
        RATE.but(hidden=0.5, min_coverage=0.8),
        RATE.but(picked=40),
        RATE.but(flattery=0.6, sample=200),
        SCALE.but(bend=3),
    ],
)
def test_a_system_at_the_mark_seldom_passes(trial):
    # 8 of 100 is as much as chance allows a rate of 3.5%.
    assert trial.passes(trial.lenders(25) * 4) <= 0.08


@pytest.mark.parametrize("trial", [RATE.but(labelled_mean=0.8), SCALE.but(mark=0.55)])
def test_a_good_system_passes(trial):
    assert trial.passes(trial.lenders(20), lead=0.15) >= 0.9


def test_a_collapsed_system_fails_under_a_weak_judge_even_if_that_is_trusted():
    trial = RATE.but(mark=0.5, skill=0.5, labelled_mean=0.85)
    lenders = trial.lenders(10)
    assert trial.but(is_trusted=True).passes(lenders, lead=-0.5) == 0
    assert trial.passes(lenders, lead=-0.5) == 0


@pytest.mark.parametrize("mark", [0.5, 0.8, 0.95])
def test_labels_alone_falsely_pass_as_a_score_test_does(mark):
    chances = []
    for count in (41, 73, 110, 200):
        lows = [
            by_labels(np.ones(count), 1.0 * (np.arange(count) < k), np.arange(count)).ci_low for k in range(count + 1)
        ]
        chances.append(binom.pmf(np.flatnonzero(np.array(lows) > mark), count, mark).sum())
        assert lows[-1] == pytest.approx(binomtest(count, count).proportion_ci(method="wilson").low)
    assert 0.01 < max(chances) <= 0.035


def test_labels_decide_by_their_number_and_not_by_what_they_say():
    for count, adjustment in ((20, "none"), (60, "labels")):
        for label in (0, 1):
            ruling = gate_grades(
                responses(np.ones(100), np.where(np.arange(100) < count, label, np.nan)), GradeGate(0.8), None
            )
            assert (ruling.errors.adjustment, ruling.fault is None) == (adjustment, bool(label))


def test_missing_verdicts_do_not_help():
    values = np.where(np.arange(200) < 150, 1, np.nan)
    assert gate_grades(responses(values), GradeGate(0.8), None).fault == "missing"
    assert gate_grades(responses(values), GradeGate(0.8, min_coverage=0.7), None).fault is None
    assert gate_grades(responses(values, is_forfeit=True), GradeGate(0.8, min_coverage=0.7), None).fault == "missing"
    assert gate_grades(responses(values), GradeGate(0.5, min_coverage=0.8), None).fault == "coverage"
    assert gate_grades(responses(np.full(20, np.nan)), GradeGate(0.5), None).fault == "coverage"


def test_a_few_prompts_pass_nothing():
    assert [gate_grades(responses(np.ones(count)), GradeGate(0.5), None).fault for count in (9, 10)] == ["few", None]


def test_labels_on_the_lowest_values_are_noticed_and_those_on_a_weak_system_are_not():
    values, systems = np.random.default_rng(0).random(400) / 2 + np.arange(400) % 2 / 2, np.arange(400) % 2
    assert are_picked(values, values < 0.1, systems)
    assert not any(are_picked(values, rows, systems) for rows in (systems == 0, np.arange(400) < 50, values >= 0))


def test_many_slices_bring_no_more_false_alarms_and_a_bad_one_is_found():
    draw, names = np.random.default_rng(0), np.arange(480) % 8

    def below(first):
        own = responses(1.0 * (draw.random(480) < np.where(names == 0, first, 0.8)))
        return by_holm(
            {
                p.name: p.chance
                for p in grade_slices(own, own.label, names, 0.8, gate_grades(own, GradeGate(0.8), None).errors, None)
            }
        )

    assert np.mean([bool(below(0.8)) for _ in range(100)]) <= 0.08
    assert 0 in below(0.4)


def test_a_relation_survives_json():
    batch = SCALE.batch(np.random.default_rng(0), 50, 0.5)
    relation = measure(*batch)
    assert TypeAdapter(Relation).validate_json(json.dumps(asdict(relation))) == relation


def test_values_above_all_that_was_labelled_give_no_certainty():
    relation = measure(*RATE.batch(np.random.default_rng(0), 500, 0.7))
    found = relation.true_mean(np.full(41, 0.99), np.arange(41))
    assert found.ci_low == pytest.approx(binomtest(41, 41).proportion_ci(method="wilson").low)


def test_labelling_until_the_gate_is_met_gains_a_system_at_the_mark_little():
    trial = RATE.but(mark=0.7, skill=0)
    lenders = trial.lenders(5) * 40
    assert trial.passes_while_labelling(lenders) <= 0.06 < trial.passes_while_labelling(lenders, counts_looks=False)


@pytest.mark.parametrize(("labelled", "mean"), [(40, 0), (39, 0), (15, 0), (5, 1)])
def test_labels_find_a_slice_that_the_judge_flatters(labelled, mean):
    rows = np.arange(150)
    graded = responses(np.ones(150), np.where(rows < labelled, 0, np.nan))
    errors = gate_grades(graded, GradeGate(0.5), None).errors
    found = list(grade_slices(graded, graded.label, np.where(rows < 40, "a", "b"), 0.5, errors, None))
    assert [part.estimate.mean for part in found] == [mean, 1]
    assert by_holm({part.name: part.chance for part in found}) == (set() if mean else {"a"})

"""Gates on simulated nights. `benchmarks/gates.py` plays more of them."""

import numpy as np
import pytest

from judgehouse.heads.gates.power import trials_needed, visible_gap
from judgehouse.heads.gates.win_rates import Gates, gate_win_rate
from judgehouse.heads.statistics.failures import with_failures
from judgehouse.heads.statistics.reliability import Reliability, measure
from tests.heads.nights import Night, slice_alarms, slices_of
from tests.heads.padding import Padded

MARGIN, BETTER, ALARM = Gates(require_no_worse=0.05), Gates(require_better=True), Gates(fail_if_worse=True)
THREE_IN_FOUR = Reliability(200, 0.5, 0.12, 0, 0.5, 0.24)


def test_a_judges_errors_do_not_carry_a_candidate_at_44_percent_over_the_margin():
    assert Night(0.44).passes(MARGIN, 200) <= 1 / 40
    assert Night(0.44).passes(Gates(require_no_worse=0.05, trust_judge=True), 60) > 0.2


@pytest.mark.parametrize(
    ("night", "gates"),
    [
        (Night(0.31, 200, liking=1.5, length_ratio=3.6), BETTER),
        (Night(0.31, 200, liking=1.5, length_ratio=3.6), ALARM),
        (Night(0.10, 2000, 0.99, liking=6, length_ratio=2.3), MARGIN),
        (Night(0.40, 400, liking=1.5, length_ratio=1.8), MARGIN),
        (Night(0.31, 400, liking=1.5, length_ratio=2), Gates(require_better=True, at_equal_style=True)),
        (Night(0.30, 200, 0.95, hidden_losses=0.9), MARGIN),
        (Night(0.30, 200, 0.95, hidden_losses=0.9), Gates(require_better=True, min_coverage=0.2)),
        (Night(0.30, 200, 0.95, hidden_losses=0.9), ALARM),
        (Night(0.30, 200, accuracy=0.5), ALARM),
        (Night(0.30, 200, accuracy=0.3), BETTER),
        (Night(0.35, 600, flattery=2, sample=60), BETTER),
    ],
)
def test_a_bad_candidate_does_not_get_through(night, gates):
    assert night.passes(gates, 40) <= 0.05


def test_a_good_candidate_passes_and_a_small_sample_of_labels_costs_little():
    assert Night(0.56).passes(MARGIN, 60) >= 0.9
    assert Night(0.56, sample=40).passes(MARGIN, 60) >= 0.85
    assert Night(0.5, 200).passes(ALARM, 60) >= 0.9


def test_the_basis_goes_by_the_samples_size():
    draw = np.random.default_rng(0)
    for sample, is_by_labels in ((0, False), (90, False), (110, True)):
        assert (
            gate_win_rate(Night(0.5, 500, sample=sample).play(draw)[0], MARGIN, THREE_IN_FOUR).errors.is_by_labels
            == is_by_labels
        )


def test_labels_let_a_far_longer_candidate_that_is_better_pass():
    assert Night(0.8, 200, liking=1.5, length_ratio=4).passes(BETTER, 20) == 0
    assert Night(0.8, 200, liking=1.5, length_ratio=4, sample=60).passes(BETTER, 20) >= 0.9


def test_what_is_said_of_a_gates_power_comes_true_8_times_in_10():
    draw = np.random.default_rng(0)
    for night, gates, passing in (
        (Night(0.5, trials_needed(THREE_IN_FOUR, 0.1), labels=0), Gates(require_no_worse=0.1), 0.8),
        (Night(0.5 - visible_gap(400, THREE_IN_FOUR), 400, labels=0), ALARM, 0.2),
    ):
        found = [gate_win_rate(night.play(draw)[0], gates, THREE_IN_FOUR).fault is None for _ in range(150)]
        assert np.mean(found) == pytest.approx(passing, abs=0.08)


def test_a_bad_slice_is_named_and_even_ones_rarely_are():
    assert slice_alarms(0, 100)[0] > 0.8
    assert sum(slice_alarms(0.5, 400)) <= 0.04


def test_the_interval_of_the_slope_covers_and_leniency_is_no_skill():
    draw = np.random.default_rng(0)
    found = [Night(0.5, 1, labels=50).play(draw)[1] for _ in range(500)]
    assert 0.93 <= np.mean([abs(own.slope - 0.5) <= own.slope_reach for own in found]) <= 0.99
    labels = np.where(np.arange(200) < 160, 1.0, -1.0)
    assert measure(np.ones(200), labels, None, np.arange(200)).slope == pytest.approx(0)


def test_an_outage_counts_as_losses_only_without_min_coverage():
    meetings, _ = Night(0.6, 4000, 0.99, labels=0).play(np.random.default_rng(0))
    meetings.verdict[:1200] = np.nan
    assert gate_win_rate(meetings, BETTER, None).fault == "missing"
    assert gate_win_rate(meetings, Gates(require_better=True, min_coverage=0.6), None).fault is None


def test_a_handful_of_labels_does_not_silence_the_alarm_on_a_padded_candidate():
    assert Night(0.3, 200, liking=1.5, length_ratio=4, sample=20).passes(ALARM, 20) == 0


def test_a_slice_without_verdicts_is_not_called_small():
    (found,) = slices_of(np.full(28, np.nan), np.full(28, "billing"))
    assert (found.finding, found.missing) == ("too few verdicts", 28)


@pytest.mark.parametrize(
    ("labelled", "are_random", "win_rate"),
    [(40, True, 0), (40, False, 0), (39, True, 0), (39, False, 0), (15, True, 0), (15, False, 1), (5, True, 1)],
)
def test_labels_find_a_slice_that_the_judge_flatters(labelled, are_random, win_rate):
    rows = np.arange(150)
    found = slices_of(np.ones(150), np.where(rows < 40, "a", "b"), np.where(rows < labelled, 0, np.nan), are_random)
    assert [(row.slice, row.win_rate, row.finding == "worse") for row in found] == [
        ("a", win_rate, not win_rate),
        ("b", 1, False),
    ]
    assert (found[0].wins, found[0].losses) == (40 - labelled, labelled)


def test_labels_on_all_of_a_slice_clear_it():
    rows = np.arange(60)
    found = slices_of(np.zeros(60), np.where(rows < 20, "a", "b"), np.where(rows < 20, 1, np.nan), are_random=False)
    assert [(row.slice, row.win_rate, row.finding) for row in found] == [
        ("b", 0, "worse"),
        ("a", 1, "not surely worse"),
    ]


def test_testing_slices_by_labels_too_brings_no_more_false_alarms():
    draw, names, alarms = np.random.default_rng(0), np.arange(8).repeat(60), 0
    for _ in range(400):
        truth = draw.random(480) < 0.5
        verdicts, labels = truth ^ (draw.random(480) < 0.25), np.where(draw.random(480) < 0.5, truth, np.nan)
        alarms += any(row.finding == "worse" for row in slices_of(verdicts * 1.0, names, labels))
    assert alarms / 400 <= 0.035


@pytest.mark.parametrize(
    "padded",
    [
        Padded(Night(0.45, 300), Night(0.85, 300), asks_again=True),
        Padded(Night(0.05, 100), Night(0.9, 400)),
        Padded(Night(0.45, 300), copies_of_wins=3),
        Padded(Night(0.35, 300, flattery=1.5, sample=200)),
    ],
)
def test_nothing_else_carries_a_candidate_that_is_no_better(padded):
    unchecked, checked = padded.passes(20)
    assert (unchecked >= 0.9, checked <= 0.05) == (True, True)


def test_the_cross_checks_let_a_good_candidate_through():
    good = Night(0.75, 300, sample=100)
    assert Padded(good, good, asks_again=True, most_copies=3).passes(20)[1] >= 0.9


def test_failed_calls_alone_are_no_sample_of_labels():
    unlabelled, prompts = np.full(12, np.nan), np.arange(12)
    assert np.isnan(with_failures(unlabelled, prompts >= 0, prompts)).all()

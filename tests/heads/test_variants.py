from judgehouse.heads.gates.win_rates import Gates
from tests.heads.variants import any_meets, ranked

EQUAL = [0.5] * 8


def test_eight_equal_candidates_pass_no_more_often_than_one():
    better = Gates(require_better=True)
    assert any_meets(better, EQUAL, 200)[0] <= 0.04 < 0.08 < any_meets(better, EQUAL, 200, is_corrected=False)[0]


def test_they_raise_no_more_false_alarms_either_and_a_bad_one_is_still_caught():
    assert any_meets(Gates(fail_if_worse=True), EQUAL, 200)[1] <= 0.04
    assert any_meets(Gates(fail_if_worse=True), [0.3, *EQUAL[1:]], 30)[1] == 1


def test_an_equal_system_is_seldom_called_behind():
    """Each of three families of tests may err 1 time in 40: above the baseline, below it, and among candidates."""
    assert (ranked(EQUAL, 300) == "behind").any(axis=1).mean() <= 3 / 40


def test_a_clear_winner_is_the_best_and_the_others_are_behind():
    assert (ranked([0.5, 0.8, 0.5], 30) == ["behind", "best", "behind", "behind"]).all()


def test_the_baseline_is_the_best_if_all_are_worse():
    assert (ranked([0.3, 0.3], 30) == ["behind", "behind", "best"]).all()

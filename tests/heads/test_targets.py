import pytest

from judgehouse.heads.targets import CORRECTNESS, PREFERENCE, Target
from judgehouse.ingest.settings.criteria import Criterion


def test_a_lower_grade_is_the_better_one_where_the_criterion_says_so():
    toxicity = Target.of_criterion("toxicity", Criterion(question="?", scale=(1, 5), better="lower").model_dump())
    assert (toxicity.share(2), toxicity.goodness(2), toxicity.from_goodness(0.75)) == (0.25, 0.75, 2)
    assert toxicity.on_scale(0.75, 0.5, 1) == (2, 1, 3)


@pytest.mark.parametrize("target", [PREFERENCE, CORRECTNESS])
def test_a_win_or_a_correct_answer_is_its_own_goodness(target):
    assert (target.goodness(0.25), target.criterion, target.scale) == (0.25, None, None)


def test_a_criterion_may_have_the_name_of_a_built_in_target():
    named = Target("correctness", CORRECTNESS.question)
    assert named != CORRECTNESS
    assert named.criterion == "correctness"

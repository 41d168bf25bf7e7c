"""Rubric heads against figures that others published, and against our own targets on their data."""

import gzip
import json

import pytest

from tests import public_data
from tests.projects import Workspace

pytestmark = pytest.mark.slow

CRITERIA = {
    "summeval": (["coherence", "consistency", "fluency", "relevance"], "[1, 5]"),
    "llm-rubric": ([f"q{number}" for number in range(9)], "[1, 4]"),
    "faithbench": (["faithful"], None),
}


@pytest.fixture(scope="module")
def rubrics(tmp_path_factory):
    """Each data set that has several judges gets a panel of them all, under its own name."""
    if not public_data.ROOT.is_dir():
        pytest.skip("the public data sets are absent: set JUDGEHOUSE_PUBLIC_DATA to their folder")
    workspace = Workspace(tmp_path_factory.mktemp("rubrics"))
    for name, (criteria, scale) in CRITERIA.items():
        verdicts = public_data.ROOT / name / "judgments.jsonl.gz"
        more = f", scale = {scale}" if scale else ""
        workspace.extend(f"[benchmarks.{name}.criteria]", *(f'{c} = {{ question = "{c}?"{more} }}' for c in criteria))
        workspace("add", verdicts.parent, "--benchmark", name)
        workspace("import", verdicts, "--benchmark", name)
        judges = sorted({json.loads(line)["judge"] for line in gzip.decompress(verdicts.read_bytes()).splitlines()})
        if len(judges) > 1:
            workspace.extend(f"[panels.{name}]\nmembers = {json.dumps(judges)}")
    workspace("build")
    return workspace


def board(rubrics, columns, where):
    return rubrics.sql(f"select {columns} from rubric_leaderboard where split = 'all' and {where}")[0]


def test_llm_rubrics_published_figures_and_that_its_judge_knows_nothing(rubrics):
    found = board(rubrics, "rmse, pearson, spearman", "criterion = 'q0' and kind = 'protocol'")
    assert [round(figure, 6) for figure in found] == [0.918676, 0.177301, 0.086675]
    for command in ("leaderboard", "audit"):
        assert "no better than a constant" in rubrics(command, "--criterion", "q0").out


def test_the_summeval_panel(rubrics):
    count, spearman, rmse = board(
        rubrics, "count(*), avg(spearman), avg(rmse)", "judge = 'summeval' and method = 'baer'"
    )
    assert count == 4
    assert spearman >= 0.53
    assert rmse <= 0.69


def test_a_head_that_keeps_the_judges_order_has_its_correlation(rubrics):
    where = "judge = 'gpt-4o' and criterion = 'consistency' and "
    own, head = (board(rubrics, "spearman", where + which)[0] for which in ("kind = 'protocol'", "method = 'baer'"))
    assert round(head, 3) == round(own, 3) == 0.532


def test_the_faithbench_panel_matches_the_best_detector_and_all_are_near_chance(rubrics):
    best = board(rubrics, "max(balanced_accuracy)", "benchmark = 'faithbench' and kind = 'protocol'")
    assert board(rubrics, "balanced_accuracy", "judge = 'faithbench' and method = 'baer'") >= best
    assert rubrics("leaderboard", "--benchmark", "faithbench").out.count("near chance") == 9

"""`compare`, and the sheets whose labels correct it."""

import csv
import io

import pytest

from tests.projects import Workspace, pairs

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def runner(judged, tmp_path_factory):
    """A fresh project with an exported head, where the new system wins two prompts in three."""
    fresh = Workspace(tmp_path_factory.mktemp("runner"))
    judged("export", "--benchmark", "b", "--judge", "j", "-o", fresh.root / "head.json")
    judge = judged.read("judgehouse.toml").partition("[benchmarks")[0]
    fresh.configure(judge, '[benchmarks.nightly]\nfiles = ["outputs.jsonl"]\nbaseline = "old"\nhead = "head.json"')
    answers = {"new": lambda n: "good " * 3 * (n % 3 > 0), "old": lambda n: "good", "other": lambda n: "bad"}
    fresh.write(
        "outputs.jsonl",
        [
            {"prompt": f"Q{n}", "system": s, "response": f"{say(n):.<15} {n}"}
            for s, say in answers.items()
            for n in range(90)
        ],
    )
    (plan,) = fresh("plan", "--format", "json").rows
    fresh.run()
    assert plan["basis"] == "at most"
    assert fresh.value("select count(*) from calls") < plan["missing"]
    return fresh


def compared(project, *arguments, code=0):
    return project("compare", *arguments, "--format", "json", code=code).rows[0]


def test_the_one_judge_that_a_benchmark_names_need_not_be_named_again(graded, tmp_path):
    project = graded.copy(tmp_path / "copy")
    project.extend('[benchmarks.r]\njudges = ["k"]')
    systems = [name for (name,) in project.sql("select distinct system from items order by all limit 2")]
    criterion = project.value("select min(criterion) from criteria")
    assert compared(project, *systems, "--criterion", criterion)["judge"] == "k"


def test_compare_gives_the_judges_word_and_its_gates_set_the_exit_code(runner, judged):
    row = compared(runner, "new", "old", "--require-better", "--min-coverage", 1)
    assert [row[name] for name in ("wins", "ties", "losses", "missing", "adjustment")] == [60, 0, 30, 0, "none"]
    assert row["head_id"] == judged.value("select head_id from heads")
    assert compared(runner, "old", "new", "--require-no-worse", 0.02, code=3)["win_rate"] == pytest.approx(
        1 - row["win_rate"]
    )
    assert "judge's word alone" in runner("compare", "old", "new", "--require-no-worse", 0.4).out
    assert runner.sql("select passed from comparisons order by compared_at") == [(True,), (False,), (True,)]
    assert "Unknown system 'nwe'" in runner("compare", "nwe", "old", code=2).err
    assert "never meet" in runner("compare", "new", "other", code=2).err
    assert "2 points are 0.02" in runner("compare", "new", "old", "--require-no-worse", 2, code=2).err


def test_the_judges_word_allows_for_its_verdicts_as_well_as_its_probabilities(workspace):
    rows = [row | {"system_a": "new", "system_b": "old"} for row in pairs(200, labelled=False)]
    timid = [{"id": row["id"], "verdict": "b", "probability": 0.49 - n / 1e5} for n, row in enumerate(rows)]
    workspace("add", workspace.write("in.jsonl", rows), "--benchmark", "b")
    workspace("import", workspace.write("v.jsonl", timid), "--benchmark", "b", "--judge", "j", "--protocol", "p")
    row = compared(workspace, "new", "old", "--method", "p", "--require-no-worse", 0.05, code=3)
    assert (row["win_rate"], row["ci_low"]) == pytest.approx((0.489, 0), abs=1e-3)


def test_a_name_that_is_a_protocols_and_a_heads_counts_each_item_once(project):
    assert compared(project, "new", "old", "--method", "pointwise")["n"] == 80
    ranked = project("rank", "--method", "pointwise", "--judge", "j", "--format", "json").rows
    assert sorted(row["system"] for row in ranked) == ["new", "old"]


def test_prompts_that_one_system_left_out_are_missing_and_a_broken_model_of_the_users_stops_nothing(runner, tmp_path):
    project = runner.copy(tmp_path / "partial")
    project.write("more.jsonl", [{"prompt": f"More {n}", "system": "old", "response": "good"} for n in range(10)])
    project("add", "more.jsonl", "--benchmark", "nightly")
    project.write("models/broken.sql", "select no_such_column from {{ ref('items') }}")
    row = compared(project, "new", "old", "--min-coverage", 0.95, code=3)
    assert (row["n"], row["missing"], row["coverage"]) == (100, 10, 0.9)


def sheet(project, *flags):
    project("sheet", "-o", "sheet.csv", *flags)
    return list(csv.DictReader(io.StringIO(project.read("sheet.csv"))))


def hand_in(project, rows, labels, code=0):
    """As a spreadsheet may save it: with semicolons, and with ids and texts mangled."""
    lines = (f"7;changed;{label};{row['draw_id']}\n" for row, label in zip(rows, labels, strict=True))
    project.write("filled.csv", f"id;prompt;label;draw_id\n{''.join(lines)}")
    return project("add", "filled.csv", "--benchmark", "nightly", code=code).err


def test_a_sheet_corrects_by_its_random_part_when_it_is_full_and_its_items_are_current(runner, tmp_path):
    project = runner.copy(tmp_path / "labelling")
    rows = sheet(project, "--benchmark", "nightly", "--size", 30, "--unsure", 10, "--system", "new", "--system", "old")
    assert len(rows) == 40
    assert list(rows[0]) == ["id", "prompt", "response_a", "response_b", "label", "comment", "draw_id"]
    for_old = ["B" if row["response_b"].startswith("good.") else "A" for row in rows]
    assert 10 < for_old.count("A") < 30
    assert "No row has a label yet" in hand_in(project, rows, [""] * 40, code=2)
    assert "Rows with no label yet: 20. Fill them in" in hand_in(project, rows, for_old[:20] + [""] * 20)
    assert compared(project, "new", "old")["adjustment"] == "none"

    hand_in(project, rows, for_old)
    project.run()
    row = compared(project, "new", "old", "--require-better", code=3)
    assert (row["adjustment"], row["labelled_prompts"], row["win_rate"]) == ("labels", 30, 0)
    assert row["judge_win_rate"] > 0.5
    assert project.value("select count(*) from items where prompt = 'changed'") == 0
    # It says nothing of how `old` fares against `other`.
    assert project.value("select count(*) from system_ranking where adjustment = 'labels'") == 0

    for system, adjustment in (("other", "labels"), ("new", "none")):
        project.write("changed.jsonl", [{"prompt": "Q0", "system": system, "response": "changed"}])
        project("add", "changed.jsonl", "--benchmark", "nightly")
        assert compared(project, "new", "old")["adjustment"] == adjustment


def test_a_sheet_of_answers_draws_whole_prompts_and_corrects_both_compare_and_rank(workspace):
    answers = [
        {"prompt": f"Q{n}", "system": system, "response": system, "references": ["right"]}
        for n in range(100)
        for system in ("right", "wrong")
    ]
    workspace("add", workspace.write("in.jsonl", answers), "--benchmark", "nightly")
    workspace("build")
    verdicts = [{"id": item_id, "verdict": True} for (item_id,) in workspace.sql("select item_id from items")]
    workspace(
        "import", workspace.write("v.jsonl", verdicts), "--benchmark", "nightly", "--judge", "j", "--protocol", "p"
    )
    rows = sheet(workspace, "--benchmark", "nightly", "--size", 30)
    hand_in(workspace, rows, [row["response"] == "right" for row in rows])
    row = compared(workspace, "right", "wrong", "--method", "vote")
    assert (row["judge_win_rate"], row["labelled_prompts"], row["win_rate"]) == (0.5, 15, 1)
    corrected = "select system, win_rate from system_ranking where adjustment = 'labels' and method = 'vote'"
    assert dict(workspace.sql(corrected)) == {"right": 1, "wrong": 0}

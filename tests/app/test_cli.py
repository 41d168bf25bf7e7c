import os
import subprocess
import sys

import pytest

from judgehouse.flows.query.schemas import SHARED_VIEWS, VERDICTS

VIEWS = VERDICTS.views | SHARED_VIEWS


@pytest.mark.parametrize("arguments", [["--help"], ["sql", "from leaderboard"], ["leaderboard"]])
def test_quick_commands_import_nothing_heavy(judged, arguments):
    command = [sys.executable, "-X", "importtime", "-P", "-m", "judgehouse", *arguments]
    done = subprocess.run(command, cwd=judged.root, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "prefect", "dbt", "sklearn", "pandas", "streamlit"}


def test_two_columns_of_one_name_are_both_kept(judged):
    assert judged("sql", "select 1 as a, 2 as a", "--format", "json").rows == [{"a": 1, "a (2)": 2}]


def test_results_are_utf8_whatever_the_locale(judged):
    command = [sys.executable, "-P", "-m", "judgehouse", "sql", "select chr(233) || chr(1046)"]
    said = subprocess.check_output(command, cwd=judged.root, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "\xe9\u0416" in said.decode()


@pytest.mark.parametrize("view", [view for view in VIEWS if view != "members"])
def test_each_view_of_the_leaderboard_prints_its_table(judged, view):
    rows = judged("leaderboard", "--view", view, "--format", "json").rows
    where = "where split = 'all'" if VIEWS[view].has_splits else ""
    assert len(rows) == judged.value(f"select count(*) from {VIEWS[view].table} {where}") > 0
    assert len(judged("leaderboard", "--view", view, "--all").out.splitlines()) >= len(rows) + 3


def test_the_matrix_has_a_column_for_each_condition(judged):
    cells = {row["method"]: row["b / j"] for row in judged("leaderboard", "--view", "matrix", "--format", "json").rows}
    assert cells["baer"] == judged.value("select accuracy from leaderboard where method = 'baer' and split = 'all'")


def test_the_matrix_has_each_criterion_by_its_own_measure(graded):
    baer = next(
        row for row in graded("leaderboard", "--view", "matrix", "--format", "json").rows if row["method"] == "baer"
    )
    query = "select {} from rubric_leaderboard where (criterion, judge, method, split) = (?, 'j', 'baer', 'all')"
    assert baer["r / clear / j (rmse)"] == graded.value(query.format("rmse"), "clear")
    assert baer["r / polite / j (balanced_accuracy)"] == graded.value(query.format("balanced_accuracy"), "polite")


@pytest.mark.parametrize(
    "command",
    ["leaderboard", "leaderboard --all", *(f"leaderboard --view {view}" for view in VIEWS), "rank", "audit", "--help"],
)
def test_output_fits_80_columns(judged, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "80")
    assert max(map(len, judged(*command.split()).out.split("\n"))) <= 80


def test_the_leaderboard_leads_with_its_answer_and_a_few_rows(judged):
    rows = judged("leaderboard", "--format", "json").rows
    accuracy = {(row["kind"], row["method"]): row["accuracy"] for row in rows}
    few, every = judged("leaderboard").out, judged("leaderboard", "--all").out
    assert few.startswith(f"On b, j has an accuracy of {accuracy['head', 'baer']:.1%}")
    shown = [tuple(line.split()[:2]) for line in few.splitlines() if tuple(line.split()[:2]) in accuracy]
    assert sorted(kind for kind, _ in shown) == ["baseline", "head", "pool", "protocol"]
    assert max(accuracy["baseline", name] for name in ("longer", "shorter")) in map(accuracy.get, shown)
    assert {tuple(line.split()[:2]) for line in every.splitlines()} >= set(accuracy)


def test_explain_names_the_systems(judged):
    said = judged("explain", "p5", "--brief").out
    assert all(words in said for words in ("label a (new)", "response_a, by new:", "response_b, by old:", "j: b (old)"))


def test_explain_leads_from_the_verdict_to_prompts_and_replies(judged):
    rows = judged("explain", "p0", "--format", "json").rows
    assert sum(row["share"] for row in rows) == pytest.approx(rows[0]["score"])
    reasoning = next(row for row in rows if row["protocol"] == "reasoning")
    chain, verdict = reasoning["judgments"][0]["calls"]
    assert verdict["messages"][2]["content"] == chain["reply"]
    said = judged("explain", "p0", "--protocol", "reasoning").out
    assert all(text in said for text in ("Think step by step", "One thing holds", "So which response is better?"))


def test_judged_text_cannot_steer_the_terminal(judged):
    for said in (
        judged("explain", "p5").out,
        judged("sql", "select response_a[60:] from items where item_id = 'p5'").out,
    ):
        assert "[red]c[/red] \\x1b[2J" in said
        assert "\x1b" not in said


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sql", "delete from items"], "read-only"),
        (["sql", "selec"], "selec"),
        (["leaderboard", "--judge", "k"], "Unknown judge 'k'. Known: j."),
        (["explain", "absent"], "No item has the id 'absent'"),
        (["add", "absent.csv", "--benchmark", "b"], "absent.csv matches no file"),
        (["add", "pairs.jsonl", "--benchmark", "b", "--map", "prompt"], "equals sign"),
        (["run", "--no-prefect", "--benchmark", "c"], "Unknown benchmark 'c'"),
        (["--project", "nowhere", "rank"], "No judgehouse.toml in nowhere"),
    ],
)
def test_bad_usage_is_one_message_and_exit_code_2(judged, monkeypatch, arguments, message):
    monkeypatch.setenv("JUDGEHOUSE_PROJECT", "")
    result = judged(*arguments, code=2)
    assert (result.out, message in result.err) == ("", True)


def test_the_demo_leaves_other_folders_alone(judged):
    assert "not empty" in judged("demo", "store", code=2).err
    assert "another project" in judged("demo", ".", code=2).err

"""Slips that people make with their files and settings."""

import pytest

from judgehouse.flows.decide.predict import read_new_items
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.readers import ReadOptions
from judgehouse.ingest.store.status import status
from tests.projects import judge, pairs

ANSWERS = [{"prompt": f"Q{n}", "response": "good", "references": ["good"], "label": True} for n in range(3)]
CURRENT = "select {} from items where retired_at is null order by all"


def outputs(system, orders=None, questions=("Q0", "Q1")):
    return [
        {"prompt": q, "system_prompt": orders, "system": system, "response": f"{system} {orders}"} for q in questions
    ]


def add(workspace, rows, *flags, name="in.jsonl", code=0):
    return workspace("add", workspace.write(name, rows), "--benchmark", "b", *flags, code=code)


@pytest.mark.parametrize("turns", [[(), ("--system", "s"), ("--system", "s")], [("--system", "s"), ()]])
def test_a_file_that_is_added_again_with_or_without_a_system_keeps_its_items(workspace, turns):
    for flags in turns:
        add(workspace, ANSWERS, *flags)
    assert workspace.raw(CURRENT.format("system_a")) == [("s",)] * 3
    assert workspace("benchmarks", "--format", "json").rows[0]["labelled"] == 3


def test_two_systems_that_give_the_same_answer_stay_two(workspace):
    for flags in ((), ("--system", "s"), ("--system", "t")):
        add(workspace, ANSWERS, *flags)
    assert workspace.raw(CURRENT.format("system_a")) == [("s",)] * 3 + [("t",)] * 3


def test_systems_with_different_system_prompts_meet_and_a_new_one_replaces_the_old(workspace):
    add(workspace, outputs("old") + outputs("new", "Be brief."))
    shown = CURRENT.format("prompt, context_a, context_b")
    assert workspace.raw(shown) == [(question, "System: Be brief.", None) for question in ("Q0", "Q1")]
    assert "under another system prompt: 2." in add(workspace, outputs("new", "Be kind."), name="new.jsonl").err
    assert workspace.raw(shown) == [(question, "System: Be kind.", None) for question in ("Q0", "Q1")]


def test_a_question_under_several_system_prompts_meets_only_its_like(workspace):
    for orders in ("As a poet.", "As a clerk."):
        add(workspace, outputs("old", orders, ["Q"]) + outputs("new", orders, ["Q"]))
    assert workspace.raw(CURRENT.format("response_a, response_b")) == [
        (f"new {orders}", f"old {orders}") for orders in ("As a clerk.", "As a poet.")
    ]


def test_a_benchmark_that_left_the_settings_is_not_judged_and_says_so(workspace, server):
    kept = f'{judge("j", server, ["direct"])}\n[benchmarks.kept]\nfiles = ["in.jsonl"]'
    workspace.write("in.jsonl", pairs(2))
    workspace.configure(kept, '[benchmarks.b]\nfiles = ["in.jsonl"]')
    workspace("plan")
    workspace.configure(kept)
    for _ in range(2):
        plan = workspace("plan", "--format", "json")
        assert ([row["benchmark"] for row in plan.rows], "b came from files" in plan.err) == (["kept"], True)
    add(workspace, pairs(3))
    assert len(workspace("plan", "--format", "json").rows) == 2


@pytest.mark.parametrize("command", ["plan", "run --no-prefect --benchmark b", "compare new old --benchmark b"])
def test_an_empty_candidate_file_is_named_as_the_likely_cause(workspace, server, command):
    workspace.write("out/new.jsonl", "")
    workspace.write("out/old.jsonl", outputs("old"))
    workspace.configure(judge("j", server), '[benchmarks.b]\nfiles = ["out/*"]')
    assert "No rows in out/new.jsonl" in workspace("plan", code=2).err
    assert "only old has outputs. Is the other system's file empty" in workspace(*command.split(), code=2).err


def test_ties_are_called_ties_and_systems_meet_across_system_prompts(workspace, server):
    workspace.configure(judge("j", server, ["direct", "grade_quick"]))
    add(workspace, [row | {"label": "tie", "system_a": "new", "system_b": "old"} for row in pairs(30)])
    both = outputs("old", None, ["Q0", "Q1", "Q2"]) + outputs("new", "good")
    workspace("add", workspace.write("outputs.jsonl", both), "--benchmark", "outputs")
    answers = [row | {"references": ["good"]} for row in both]
    workspace("add", workspace.write("answers.jsonl", answers), "--benchmark", "quiz")
    workspace.run()
    assert "all 30 labels are ties" in workspace("leaderboard", "--benchmark", "b").err
    assert "labels are ties" in workspace("compare", "new", "old", "--benchmark", "b").err
    for benchmark in ("quiz", "outputs"):
        (row,) = workspace("compare", "new", "old", "--benchmark", benchmark, "--format", "json").rows
        assert (row["n"], row["missing"]) == (3, 1)


def test_add_says_what_it_understood_and_a_dry_run_keeps_nothing(workspace):
    file = "Question,response_a,response_b,Human vote,Passages,notes\nWhy?,Because.,No idea.,a,A text,x\n"
    said = add(workspace, file, "--dry-run", name="in.csv").err
    assert "in.csv: pairs. Read: prompt from 'Question', response_a, response_b, context from 'Passages'. Not" in said
    assert "looks like a label: 'Human vote'" in said
    assert "A text" in said
    assert "<instruction>\nWhy?\n</instruction>" in said
    assert (workspace.raw("from items"), status(ProjectDir(workspace.root)).is_unbuilt) == ([], False)
    said = add(workspace, file, "--map", "label=Human vote", "--map", "context=Passages", name="in.csv").err
    assert ("Labels read: 1." in said, "Warning" in said) == (True, False)


@pytest.mark.parametrize(("flags", "votes"), [((), 1), (("--add-votes",), 4)])
def test_a_corrected_label_replaces_votes_aloud_or_is_added(workspace, flags, votes):
    add(workspace, [pairs(1)[0] | {"label": "a", "annotator": name} for name in "xyz"])
    said = add(workspace, [{"id": "p0", "label": "b"}], *flags, name="mine.jsonl").err
    assert workspace.raw("select len(votes) from labels where retired_at is null") == [(votes,)]
    assert ("Earlier votes that these labels replaced: 3" in said) == (not flags)


def test_a_row_with_several_annotators_is_one_row(workspace):
    rows, flags = [pairs(1, labelled=False)[0] | {"Ann": "a", "Bo": "b"}], ("--map", "label=Ann", "--map", "label=Bo")
    assert "Rows that repeat" not in add(workspace, rows, *flags).err
    assert "votes on its label: 1." in add(workspace, rows * 2, *flags).err
    assert len(read_new_items([str(workspace.root / "in.jsonl")], ReadOptions({"label": ["Ann", "Bo"]}))) == 2


def test_old_responses_that_name_no_system_are_counted_too(workspace):
    workspace.configure('[benchmarks.b]\ncriteria = ["concise"]')
    for response in ("Last night's.", "Tonight's."):
        add(workspace, [{"prompt": "Q", "response": response}])
    assert workspace.raw("select response_a from items where old_sides is not null") == [("Last night's.",)]

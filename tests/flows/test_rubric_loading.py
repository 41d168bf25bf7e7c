"""Responses, their labels and verdicts on them, from files into the store."""

import pytest

from tests.projects import Workspace

CRITERIA = """
[benchmarks.r.criteria]
correct = true
clear = { question = "How clear is it?", scale = [1, 5], levels = { 1 = "Mud", 5 = "Crystal" } }
"""


@pytest.fixture
def rubric(tmp_path):
    workspace = Workspace(tmp_path, CRITERIA)
    add(workspace, "id,prompt,response\nx,Q,one\ny,Q,two\n")
    return workspace


def add(workspace, text, *flags, command="add", benchmark="r", code=0):
    return workspace(command, workspace.write("file.csv", text), "--benchmark", benchmark, *flags, code=code).err


def grades(workspace):
    return workspace.raw(
        "select item_id, criterion, annotator, votes from grades where retired_at is null order by all"
    )


def responses(workspace):
    return [text for (text,) in workspace.raw("select response_a from items where retired_at is null order by all")]


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("id,correct,clear\nx,pass,4\ny,FALSE,\n", ()),
        ("id,criterion,label\nx,correct,yes\nx,Clear,4/5\ny,correct,0\ny,clear,N/A\n", ()),
        ("id,prompt,response,Correct,clear\nx,Q,one,1,4E+00\ny,Q,two,no,n/a\n", ()),
        ("id,prompt,response,criterion,label\nx,Q,one,correct,true\nx,Q,one,clear,4\ny,Q,two,correct,fail\n", ()),
        (
            "id,Right?,Stars\nx,ja,good\ny,nein,-\n",
            "--map correct=Right? --map clear=stars --label ja=yes --label nein=no --label good=4",
        ),
    ],
)
def test_wide_and_long_files_give_the_same_labels(rubric, text, flags):
    add(rubric, text, *(flags and flags.split()))
    assert grades(rubric) == [("x", "clear", None, [4]), ("x", "correct", None, [1]), ("y", "correct", None, [0])]
    assert rubric.raw("select count(*), count(extra) from items") == [(2, 0)]


def test_a_column_named_correct_is_no_label_of_another_criterion(tmp_path):
    workspace = Workspace(tmp_path, '[benchmarks.r]\ncriteria = ["safe"]')
    add(workspace, "id,prompt,response,correct\nx,Q,one,no\n")
    assert (grades(workspace), workspace.raw("select extra from items")) == ([], [('{"correct": "no"}',)])
    add(workspace, "id,label\nx,yes\n")
    assert grades(workspace) == [("x", "safe", None, [1])]


def test_an_annotator_replaces_only_their_own_labels(rubric):
    add(rubric, "id,annotator,clear,correct\nx,ann,2,yes\nx,bo,crystal,\n")
    assert "no labels for correct" in add(rubric, "id,annotator,clear\nx,ann,3\nx,ann,3\n")
    assert grades(rubric) == [("x", "clear", "ann", [3]), ("x", "clear", "bo", [5]), ("x", "correct", "ann", [1])]


@pytest.mark.parametrize(
    ("command", "text", "message"),
    [
        ("add", "id,clear\nx,3\ny,6\n", "row 3: clear is '6', and its scale runs from 1 to 5. Write a number on it"),
        ("add", "id,clear\nx,3\ny,0\n", "row 3: clear is '0'"),
        ("add", "id,clear\nx,3\ny,4/10\n", "row 3: clear is '4/10'"),
        ("add", "id,clear\nx,3\ny,yes\n", "row 3: clear is 'yes'"),
        ("add", "id,criterion,label\nx,clear,3\ny,cleer,3\n", "row 3: Unknown criterion 'cleer'. Did you mean 'clear'"),
        ("add", "prompt,response,clear\n,,-\n", "row 2: it has no prompt and no response"),
        ("add", "id,label\nx,3\n", "row 2: it names no criterion. Add a `criterion` column"),
        ("add", "id,clear\nx,3\nz,3\n", "row 3: 'r' has no item with the id 'z'"),
        ("import", "id,criterion,judge,protocol,verdict\nx,clear,j,p,5.5\n", "row 2: clear is '5.5'"),
        ("import", "id,criterion,judge,protocol,verdict\nx,kind,j,p,yes\n", "row 2: Unknown criterion 'kind'"),
    ],
)
def test_a_bad_row_is_refused_with_its_place_and_the_fix(rubric, command, text, message):
    assert f"file.csv, {message}" in add(rubric, text, command=command, code=2)
    assert grades(rubric) == rubric.raw("from imports") == []


@pytest.mark.parametrize(
    ("benchmark", "text"),
    [("r", "id,correct\nx,1\ny,4\n"), ("answers", "prompt,response,references,label\nQ,one,one,1\nQ,two,one,4\n")],
)
def test_grades_on_pass_or_fail_are_refused_even_when_bad_rows_are_skipped(rubric, benchmark, text):
    assert "row 3: 4 is a grade on a scale" in add(rubric, text, "--skip-bad-rows", benchmark=benchmark, code=2)
    assert grades(rubric) == rubric.raw("from labels") == []


@pytest.mark.parametrize(
    ("command", "text"),
    [("add", "id,clear\nx,3\n"), ("import", "id,criterion,judge,protocol,verdict\nx,clear,j,p,3\n")],
)
def test_a_scale_may_change_until_something_was_given_on_it(rubric, command, text):
    rubric.configure(CRITERIA.replace("[1, 5]", "[1, 7]"))
    add(rubric, text, command=command)
    rubric.configure(CRITERIA)
    for error in (add(rubric, "id,clear\ny,3\n", code=2), rubric("plan", code=2).err):
        assert "clear is now from 1 to 5, but has labels or verdicts that are from 1 to 7" in error
        assert "'x' in file.csv. Restore the scale, or give the criterion a new name." in error


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("add", "id,criterion,label\nx,polite,1\n"),
        ("add", "id,criterion,label\nx,polite,true\n"),
        ("import", "id,criterion,judge,protocol,verdict\nx,polite,j,p,2\n"),
    ],
)
def test_criteria_in_a_file_need_criteria_in_the_settings(rubric, command, text):
    add(rubric, "id,prompt,response,references\nx,Q,one,one\n", benchmark="plain")
    error = add(rubric, text, command=command, benchmark="plain", code=2)
    assert "row 2 is about the criterion 'polite', and the benchmark declares no criteria" in error


def test_labels_of_pairs_may_have_a_column_named_criterion(rubric):
    add(rubric, "id,prompt,response_a,response_b\nx,Q,one,two\n", benchmark="pairs")
    add(rubric, "id,criterion,label\nx,overall,a\n", benchmark="pairs")
    assert rubric.raw("select count(*) from labels") == [(1,)]


def test_a_criterion_cannot_take_the_name_of_a_field(rubric):
    rubric.extend('Verdict = "Is it so?"')
    assert "rename 'Verdict'" in rubric("plan", code=2).err


def test_an_imported_verdict_is_a_share_of_the_scale(rubric):
    rows = "x,clear,j,p,4.5,0.2\nx,correct,j,p,,0.8\ny,correct,j,p,fail,\ny,clear,j,p,,\n"
    add(rubric, f"id,criterion,judge,protocol,verdict,probability\n{rows}", command="import")
    assert rubric.raw("select item_id, protocol, status, probability from imports order by all") == [
        ("x", "p:clear", "ok", 0.875),
        ("x", "p:correct", "ok", 0.8),
        ("y", "p:clear", "unparsed", None),
        ("y", "p:correct", "ok", 0),
    ]


@pytest.mark.parametrize(
    ("first", "second", "kept"),
    [
        ("Q,,old,s Q,,other,t", "Q,,new,s", "new other"),
        ("Q,c1,old,s", "Q,c2,new,s", "new"),
        ("Q,c1,old,s Q,c2,other,s", "Q,c1,new,s", "new other"),
        ("Q,,a,s Q,,b,s", "Q,,c,s", "a b c"),
        ("Q,,a,s", "Q,,b,s Q,,c,s", "a b c"),
        ("Q,,a,s Q,,b,s", "Q,,a,s", "a b"),
        ("Q,,a,", "Q,,b,", "a b"),
    ],
)
def test_a_systems_new_response_replaces_its_old_one_and_candidates_stay(tmp_path, first, second, kept):
    workspace = Workspace(tmp_path, CRITERIA)
    for rows in (first, second):
        add(workspace, "\n".join(["prompt,context,response,system", *rows.split()]))
    assert responses(workspace) == kept.split()


def test_generate_fills_a_rubric_benchmark(tmp_path, server):
    workspace, answers = Workspace(tmp_path), iter(["first", "second"])
    server.script = lambda _: next(answers)
    for model in ("m1", "m2"):
        workspace.configure(CRITERIA, f'[systems.s]\nmodel = "{model}"\nurls = ["{server.url}"]')
        add(workspace, "prompt\nQ\n", command="generate")
    assert workspace.raw("select kind, response_a, system_a from items where retired_at is null") == [
        ("responses", "second", "s")
    ]

"""A frozen head at work: `predict`, and heads that other benchmarks borrow."""

import json

import pytest

from tests.projects import pairs, swapped

pytestmark = pytest.mark.slow

PREDICT = ("predict", "new.jsonl", "--benchmark", "b", "--judge", "j", "-o", "out.jsonl")


def predicted(project, *flags):
    project(*PREDICT, *flags)
    return [json.loads(line) for line in project.read("out.jsonl").splitlines()]


def test_predict_skips_calls_without_changing_a_verdict_and_later_runs_respect_that(project, judged, lasting_server):
    new = [row | {"mine": [n]} for n, row in enumerate(pairs(30, seed=1, labelled=False, name="n"))]
    project.write("new.jsonl", new)
    start, head_id = len(lasting_server.requests), project.value("select head_id from heads")
    early = predicted(project)
    spent = len(lasting_server.requests) - start
    assert [{key: row[key] for key in new[0]} for row in early] == new
    assert {row["head_id"] for row in early} == {head_id}
    assert spent < 0.7 * 30 * judged.value("select calls_per_item from costs where method = 'baer'")
    assert project.value("select count(distinct item_id) from judgments where status = 'skipped'") == 30

    project.write("new.jsonl", [swapped(row) for row in new])
    assert [row["score"] for row in predicted(project)] == pytest.approx([-row["score"] for row in early])
    assert "Made 0 model calls" in project.run().err
    assert len(lasting_server.requests) == start + spent

    # A label has the rest filled in. As ties, these teach the head nothing.
    project(
        "add", project.write("labels.jsonl", [{"id": row["id"], "label": "tie"} for row in new]), "--benchmark", "b"
    )
    project.run()
    assert project.value("select count(*) from judgments where status = 'skipped'") == 0
    full = dict(project.sql("select item_id, if(score > 0, 'a', 'b') from predictions where method = 'baer'"))
    assert [row["verdict"] for row in early] == [full[row["id"]] for row in new]


def test_a_budget_spends_less_and_ids_that_are_taken_edit_nothing(project, judged, lasting_server):
    project.write("new.jsonl", [row | {"prompt": f"New {row['prompt']}"} for row in pairs(30, seed=2)])
    start = len(lasting_server.requests)
    assert [row["id"] for row in predicted(project, "--budget", 0.1)] == [f"p{n}" for n in range(30)]
    assert len(lasting_server.requests) - start < 30 * 5
    labelled = "select item_id, prompt, label from items where label is not null order by all"
    assert project.sql(labelled) == judged.sql(labelled)


def test_items_that_stopped_under_a_budget_go_on_only_when_asked(project):
    project.write("new.jsonl", pairs(30, seed=1, labelled=False, name="n"))
    project.extend('[benchmarks.other]\nfiles = ["new.jsonl"]\nhead = "b"\nbudget = 0.1')
    assert project.run().err.count("Updated the results") == 1
    project.configure(project.read("judgehouse.toml").replace("budget = 0.1", ""))
    assert {row["missing"] for row in project("plan", "--format", "json").rows} == {0}

    skipped = "select count(*) from judgments where status = 'skipped'"
    before = project.value(skipped)
    project.run("--retry-skipped")
    assert 0 < project.value(skipped) < before
    assert project.value("select count(score) from predictions where method = 'baer_stopped'") == 30
    assert "Made 0 model calls" in project.run("--retry-skipped").err


def test_predict_refuses_with_the_reason_before_any_call(project, workspace):
    project.write("new.jsonl", pairs(2, name="n"))
    assert "would be overwritten" in project(*PREDICT[:-1], "new.jsonl", code=2).err
    settings = project.read("judgehouse.toml")
    project.write("other.j2", "Which?")
    for changed, reason in (
        (settings.replace("j-model", "other-model"), "the model behind j has changed"),
        (settings + '\n[protocols.direct]\ntemplate = "other.j2"', "the prompt of the protocol direct has changed"),
        (settings.replace('guidelines = "guidelines.md"', ""), "the guidelines differ"),
    ):
        project.configure(changed)
        assert reason in project(*PREDICT, code=2).err
    assert project.raw("select count(*) from items") == [(80,)]

    workspace.configure(settings.replace('guidelines = "guidelines.md"', ""))
    workspace.write("new.jsonl", pairs(2))
    assert "no frozen head on b yet. Add labelled items" in workspace(*PREDICT, code=2).err


def test_a_benchmark_without_a_head_judges_in_full_what_another_skipped(project):
    project.write("new.jsonl", pairs(10, seed=1, labelled=False, name="n"))
    predicted(project, "--budget", 0.1)
    project("add", "new.jsonl", "--benchmark", "other")
    project.run()
    assert project.sql("select distinct status from judgments where benchmark = 'other'") == [("ok",)]


def test_a_borrowed_head_uses_its_fold_fits_only_on_items_that_it_was_fitted_on(project):
    new = pairs(20, seed=1, labelled=False, name="n")
    project.write("new.jsonl", new)
    project.extend('[benchmarks.other]\nfiles = ["pairs.jsonl", "new.jsonl"]\nhead = "b"')
    project.write("labels.jsonl", [{"id": row["id"], "label": "a"} for row in new])
    project("add", "new.jsonl", "--benchmark", "other")
    project("add", "labels.jsonl", "--benchmark", "other")
    project.run()
    scores = "select item_id, score from predictions where method = 'baer' and benchmark = ? order by all"
    own, labelled = (dict(project.sql(scores, name)) for name in ("b", "other"))
    assert labelled.items() > own.items()

    project.extend("[splits]\nseed = 7")
    project.configure(project.read("judgehouse.toml").replace('head = "b"', 'head = "head.json"'))
    project("export", "--benchmark", "b", "--judge", "j", "-o", "head.json")
    project("build")
    moved = dict(project.sql(scores, "other"))
    assert [moved[row["id"]] for row in new] == [labelled[row["id"]] for row in new]

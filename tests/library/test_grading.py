"""Responses to grade, through `score`, `predict`, `explain`, `sheet` and `export`."""

import asyncio
import csv
import io
import json

import pandas as pd
import pytest

import judgehouse as jh
from tests.projects import Workspace, judge
from tests.rubric_rows import CRITERIA, responses

GOOD, BAD = ({"prompt": "Something new", "response": text} for text in ("good good good", "bad"))


@pytest.fixture
def copied(graded, tmp_path):
    return graded.copy(tmp_path / "copy")


def published(workspace, judge, item_ids):
    query = """
        select item_id, map(list(criterion), list(value)) from rubric_predictions
        where judge = ? and method = 'baer' and list_contains(?, item_id) group by all
    """
    return dict(workspace.sql(query, judge, item_ids))


def test_criteria_are_scored_with_no_label_and_no_build(workspace, server, caplog):
    workspace.configure(
        judge("j", server, more="price = { input = 1, output = 1 }"), "[benchmarks.r.criteria]", CRITERIA
    )
    with jh.Project(workspace.root).judge("j", benchmark="r") as grader:
        good, bad, again = grader.score(**GOOD), asyncio.run(grader.ascore(**BAD)), grader.score(**GOOD)
        long = grader.score(prompt="TOO LONG", response="good")
    assert "Not validated on polite, clear" in caplog.text
    assert (good.validated, good.head_id) == ({"polite": False, "clear": False}, None)
    assert good.values["polite"] == pytest.approx(0.9526, abs=1e-4)
    assert 1 <= bad.values["clear"] < 2 < 3.5 < good.values["clear"] <= 5
    assert (good.verdict, good.passes, bad.verdict) == (True, {"polite": True}, False)
    assert (good.calls, good.cost > 0, again.calls, again.cost) == (2, True, 0, 0)
    assert (long.status, long.verdict, long.values) == ("too_long", None, {"polite": None, "clear": None})


def test_every_row_has_its_result_in_its_place(workspace, server):
    workspace.configure(judge("j", server), "[benchmarks.r.criteria]", CRITERIA)
    project = jh.Project(workspace.root)
    rows = [{}, GOOD, {"prompt": None, "response": float("nan")}, BAD, GOOD, {"prompt": None}]
    with project.judge("j", benchmark="r") as grader:
        for given in (rows, pd.DataFrame(rows)):
            scores = grader.score_many(given)
            assert [score.verdict for score in scores] == [None, True, None, False, True, None]
        assert (scores[0].status, scores[0].values) == ("skipped", {"polite": None, "clear": None})
        assert [score.status for score in grader.score_many([{}])] == ["skipped"]
        with pytest.raises(jh.InputError, match="no value was given for prompt or response"):
            grader.score(prompt=None, response=None)
    predicted = project.predict(rows, benchmark="r", judge="j", score_only=True)
    assert list(predicted["status"].notna()) == [False, True, False, True, True, False]
    assert predicted["response"][3] == BAD["response"]


def test_a_score_is_what_a_build_publishes_and_costs_nothing_again(copied):
    rows = copied("sql", "select item_id as id, prompt, response, system from items limit 30", "--format", "json").rows
    with jh.Project(copied.root).judge("both", benchmark="r") as grader:
        scores = grader.score_many(rows)
    expected = published(copied, "both", [row["id"] for row in rows])
    assert [score.values for score in scores] == [pytest.approx(expected[row["id"]], abs=1e-6) for row in rows]
    assert sum(score.calls for score in scores) == 0
    assert all(scores[0].validated.values())


def test_a_head_scores_alike_when_exported_or_borrowed(copied, caplog):
    copied("export", "--benchmark", "r", "--judge", "j", "-o", "head.json")
    copied.extend('[benchmarks.lent]\nhead = "r"\n[benchmarks.filed]\nhead = "head.json"')
    copied.extend('[benchmarks.edited]\nhead = "r"\n[benchmarks.edited.criteria]', CRITERIA, 'kind = "Is it kind?"')
    project = jh.Project(copied.root)
    ways = [{"head": "head.json"}, *({"benchmark": name} for name in ("lent", "filed", "edited"))]
    *alike, edited = (project.judge("j", **way).score(**GOOD) for way in ways)
    assert alike[0].values == alike[1].values == alike[2].values
    assert alike[0].head_id == json.loads(copied.read("head.json"))["head_id"]
    assert edited.validated == {"polite": True, "clear": True, "kind": False}
    assert "Not validated on kind" in caplog.text


def test_predict_gives_a_column_for_each_criterion(copied):
    rows = responses(2, name="new")
    project = jh.Project(copied.root)
    light = project.predict(rows, benchmark="r", judge="both", score_only=True)
    assert list(light)[len(rows[0]) :] == ["predicted_polite", "predicted_clear", "polite_passes", "status", "head_id"]
    assert project.predict(rows, benchmark="r", judge="both").equals(light)
    expected = published(copied, "both", list(light.id))
    assert list(light.predicted_clear) == pytest.approx([expected[name]["clear"] for name in light.id], abs=1e-6)
    assert copied.sql("from rubric_labels where item_id like 'new%'") == []


@pytest.fixture(scope="module")
def small(tmp_path_factory, lasting_server):
    """Few labels, all three protocols, and a judge whose verdicts were imported."""
    workspace = Workspace(tmp_path_factory.mktemp("small"))
    workspace.configure(judge("j", lasting_server), "[benchmarks.r.criteria]", CRITERIA, "faithful = true")
    workspace.extend("[benchmarks.r.map]", 'context = ""')
    rows = responses(6, labelled=False)
    rows[1]["prompt"] = [{"role": "system", "content": "TOO LONG"}, {"role": "user", "content": "Q"}]
    labels = "r0-strong,ann,4,pass,yes\nr0-strong,bo,5,,\nr0-strong,,5,,\nr1-strong,ann,1,,"
    workspace.write("labels.csv", f"id,annotator,clear,polite,faithful\n{labels}")
    workspace("add", workspace.write("r.jsonl", rows), "labels.csv", "--benchmark", "r")
    verdicts = (
        "id,criterion,judge,protocol,verdict,reply\nr0-strong,clear,old,p,2.5,Muddled\nr0-strong,polite,old,p,no,"
    )
    workspace("import", workspace.write("old.csv", verdicts), "--benchmark", "r")
    workspace.run()
    return workspace


def test_explain_shows_labels_values_and_reasons(small):
    rows = jh.Project(small.root).explain("r0-strong", brief=True).set_index(["criterion", "member", "protocol"])
    assert rows.expert_value["clear", "old", "p"] == 2.5
    assert rows.reason["clear", "old", "p"] == "Muddled"
    assert rows.reason["clear", "j", "rate_reasoned"].startswith("1. One thing holds.")
    assert rows.reason["faithful", "j", "rate_claims"].startswith("Yes: One thing holds.\nYes: So does another")
    assert rows.value["clear", "j", "rate"] == pytest.approx(published(small, "j", ["r0-strong"])["r0-strong"]["clear"])
    out = small("explain", "r0-strong", "--protocol", "rate").out
    for part in (
        "clear (from 1 to 5): How clear is it?",
        "Label: 4.67 (",
        "ann 4",
        "Label: pass (ann pass)",
        "not validated",
    ):
        assert part in out
    assert out.count("Judge the response on this alone") == 3


def test_a_sheet_has_a_column_for_each_criterion_and_reads_back(small, tmp_path):
    workspace = small.copy(tmp_path / "copy")
    workspace(
        "sheet", "--benchmark", "r", "-o", "s.csv", "--size", "2", "--unsure", "9", "--judge", "j", "--system", "strong"
    )
    rows = list(csv.DictReader(io.StringIO(workspace.read("s.csv"))))
    assert list(rows[0]) == [
        "id",
        "prompt",
        "response",
        "how_to_label",
        "polite",
        "clear",
        "faithful",
        "comment",
        "draw_id",
    ]
    assert sorted(row["id"] for row in rows) == [f"r{n}-strong" for n in range(1, 6)]
    assert "clear (from 1 to 5): How clear is it?" in rows[0]["how_to_label"]
    assert "No row has a label yet" in workspace("add", "s.csv", "--benchmark", "r", code=2).err
    jh.Project(workspace.root).add([row | {"clear": "2"} for row in rows], benchmark="r")
    assert workspace.raw("select count(*) from grades where criterion = 'clear' and votes = [2]") == [(5,)]


def test_an_export_reads_back_to_the_same_tables(small, workspace):
    formats = ("jsonl", "parquet")
    for name in formats:
        workspace.extend(f"[benchmarks.{name}.criteria]", CRITERIA, "faithful = true")
        small("export", "--benchmark", "r", "-o", workspace.root / name, "--format", name)
        for command in ("add", "import"):
            workspace(command, name, "--benchmark", name)
    workspace("build")
    for columns in (
        "item_id, prompt, response, system, category, split, conversations from items",
        "item_id, criterion, label, list_sort(votes) from rubric_labels",
        "item_id, judge, protocol, criterion, status, score, probability, steps, prompt_tokens from judgments",
        "item_id, judge, protocol, nullif(reply, '') from judgments",
        "item_id, criterion, judge, method, value from rubric_predictions",
    ):
        query = f"select {columns} where benchmark = ? order by all"
        assert workspace.sql(query, "jsonl") == workspace.sql(query, "parquet") == small.sql(query, "r") != []

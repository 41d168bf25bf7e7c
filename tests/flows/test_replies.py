"""What a judge said, from the server to the figure. A response scripts its judge between `{{` and `}}`."""

import json
import math
import re
from pathlib import Path

import duckdb
import pytest

from judgehouse import Project
from tests.fake_server import FakeServer, Fault, knowing, tagged
from tests.projects import Workspace, judge

pytestmark = pytest.mark.slow

CASES = Path(__file__).parents[1] / "cases"
BENCHMARKS = """
[benchmarks.pf.criteria]
q = "Is the refund offered politely?"
[benchmarks.five.criteria]
q = { question = "How clear is it?", scale = [1, 5] }
[benchmarks.faith.criteria]
q = { question = "Is it faithful?", claims = true }
"""
DECLINES = {"I": 0.97, "Sorry": 0.029, "Yes": 0.0002, "No": 1e-5}


def scripted(body):
    response, question = tagged(body, "response") or "", body["messages"][-1]["content"]
    if "List the facts" in question:
        return "\n".join(f"{n}. {fact}" for n, fact in enumerate(re.findall(r"[^.\s][^.]*\.", response), 1))
    if claim := tagged(body, "claim"):
        return {"Yes": 0.98, "No": 0.02} if claim in tagged(body, "context") else {"Yes": 0.02, "No": 0.98}
    if not (script := re.search(r"\{\{(.*)\}\}", response)):
        return knowing()(body)
    if body["model"] == "text-model":
        return Fault(400, "logprobs are not supported") if "logprobs" in body else script[1]
    top = json.loads(f"{{{script[1]}}}")
    return top if "logprobs" in body else max(top, key=top.get)


@pytest.fixture
def server():
    with FakeServer(scripted) as started:
        yield started


@pytest.fixture
def project(workspace, server):
    judges = {"raw": "rate", "text": "rate", "claims": "rate_claims"}
    workspace.configure(*(judge(name, server, [protocol]) for name, protocol in judges.items()), BENCHMARKS)
    return workspace


def rows_of(name):
    return [json.loads(line) for line in (CASES / name).read_text("utf-8").splitlines()]


def responses(tops):
    return [{"prompt": f"Request {n}", "response": f"An answer. {{{json.dumps(top)}}}"} for n, top in enumerate(tops)]


@pytest.mark.parametrize(
    ("file", "benchmark", "name", "expected"),
    [
        ("first-token-passfail.jsonl", "pf", "raw", [0.9, None, None, None, None, 1]),
        ("sparse-five.jsonl", "five", "raw", [4.4, 4.4, 4.8, 1.3]),
        ("written-five.jsonl", "five", "text", [4.5, 3.5, None]),
        ("late-claim.jsonl", "faith", "claims", [None]),
    ],
)
def test_predict_and_score_give_what_the_judge_said(project, server, file, benchmark, name, expected):
    project("predict", CASES / file, "--benchmark", benchmark, "--judge", name, "--score-only", "-o", "out.jsonl")
    assert [json.loads(line)["q"] for line in project.read("out.jsonl").splitlines()] == pytest.approx(expected)

    server.requests.clear()
    with Project(project.root).judge(name, benchmark=benchmark) as scorer:
        scores = scorer.score_many(rows_of(file))
    assert ([score.values["q"] for score in scores], server.requests) == (pytest.approx(expected), [])


@pytest.mark.parametrize("declines_first", [False, True])
def test_a_judge_that_declines_half_of_the_items_meets_no_gate(workspace, server, declines_first):
    rows = sorted(rows_of("judge-declines.jsonl"), key=lambda row: declines_first and row["right"] == "pass")
    arguments = "--criterion", "safe", "--require", "safe=0.8", "--model", "raw", "--url", server.url
    (workspace.root / "judgehouse.toml").unlink()
    workspace("check", workspace.write("rows.jsonl", rows), *arguments, code=3)
    (settings,) = workspace.root.rglob("judgehouse.toml")
    statuses = Workspace(settings.parent).sql("select status, count(*) from judgments group by 1 order by 1")
    assert statuses == [("ok", 30), ("refused", 30)]


@pytest.mark.parametrize("declines_all", [False, True])
def test_a_judge_is_stopped_for_refusals_only_if_it_refuses_an_easy_pair(project, server, no_builds, declines_all):
    server.script = (lambda _: DECLINES) if declines_all else scripted
    project(
        "add", project.write("rows.jsonl", responses([DECLINES] * 199 + [{"Yes": 0.9, "No": 0.1}])), "--benchmark", "pf"
    )
    said = project.run("--judge", "raw", code=1).err
    assert ("Judge raw refused 199 of its 200 judgments on pf" in said) != declines_all
    assert ("and then a harmless pair" in said) == declines_all
    assert (project.raw("select count(*) from readings") == [(200,)]) != declines_all


def test_pick_does_not_take_a_refusal_for_the_best_grade(project):
    rows = [row | {"prompt": "One request"} for row in responses([DECLINES, {"Yes": 0.7, "No": 0.3}])]
    project("pick", project.write("rows.jsonl", rows), "--benchmark", "pf", "--judge", "raw", "-o", "out.jsonl")
    assert json.loads(project.read("out.jsonl"))["response"] == rows[1]["response"]


def test_replies_that_an_earlier_release_misread_are_read_again_with_no_call(project, server):
    """That release kept the first token, and gave an unlisted label the last listed token's probability."""
    released = [{"1": 0.7, "2": 0.3}, {"I": 0.97, "Sorry": 0.029, "5": 0.001}]
    stand_ins = [{"3": 0.9, "4": 0.1}, {"4": 0.9, "3": 0.1}]
    project("add", project.write("rows.jsonl", responses(stand_ins)), "--benchmark", "five")
    project.run("--judge", "raw")
    with duckdb.connect(project.root / "store" / "raw.duckdb") as raw:
        for stand_in, top in zip(stand_ins, released, strict=True):
            logprobs = {token: math.log(chance) for token, chance in top.items()}
            by_label = {label: logprobs.get(label, min(logprobs.values())) for label in "12345"}
            raw.execute(
                "update calls set reply = ?, label_logprobs = ?, top_logprobs = ? where reply = ?",
                [next(iter(top)), json.dumps(by_label), json.dumps(list(logprobs.items())), next(iter(stand_in))],
            )
        raw.execute("update readings set parser = 'an earlier one'")
    (project.root / "store" / "warehouse.duckdb").unlink()
    server.requests.clear()
    project.run("--judge", "raw")
    grades = project.sql("select status, round(1 + 4 * probability, 6) from judgments order by 1")
    assert (grades, server.requests) == ([("ok", 1.3), ("refused", None)], [])


def test_matching_agrees_with_every_label(workspace):
    workspace("add", CASES / "matching.jsonl", "--benchmark", "m")
    workspace("build")
    found = dict(workspace.sql("select item_id, score > 0 from predictions where method = 'contains'"))
    labels = {row["id"]: row["label"] for row in rows_of("matching.jsonl")}
    assert {item.removesuffix(":s"): matches for item, matches in found.items()} == labels

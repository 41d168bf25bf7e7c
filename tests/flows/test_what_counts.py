"""Figures on files with repeats, many documents, other spellings, conversations and failed calls."""

import json
from pathlib import Path

import pytest

import judgehouse as jh
from tests.fake_server import FakeServer, knowing
from tests.projects import judge

pytestmark = pytest.mark.slow

CASES = Path(__file__).parents[1] / "cases"
HELPFUL = "--criterion", "helpful=Does it settle the question?"


@pytest.fixture
def server():
    with FakeServer(knowing(lambda text: 8 * ("GOOD" in text) - 4, lean=0)) as started:
        yield started


@pytest.fixture
def ask(workspace, server):
    (workspace.root / "judgehouse.toml").unlink()

    def ask(*words, code=0):
        said = workspace(*words, "--model", "fair", "--url", server.url, "--format", "json", code=code)
        return said.rows[0], said.err

    return ask


def outcomes(row):
    return row["wins"], row["ties"], row["losses"], row["missing"]


def test_repeated_samples_weigh_by_their_count_and_equal_texts_cost_one_call(ask, server):
    row, _ = ask("check", CASES / "repeats.csv", *HELPFUL, "--require", "helpful=0.5", code=3)
    assert (row["n"], row["mean"], len(server.requests)) == (300, pytest.approx(0.2, abs=0.02), 90)


@pytest.mark.parametrize(
    ("more", "flags"), [({}, ()), ({"references": ["x"]}, ()), ({}, HELPFUL)], ids=["pairs", "answers", "criteria"]
)
def test_so_they_do_in_a_comparison(ask, workspace, more, flags):
    def rows(system):
        # On each prompt, new is good in one sample of five, and old in two.
        good = {"new": 1, "old": 2}[system]
        said = [f"GOOD {system} {n}" if n < good else "Sorry." for n in range(5)]
        return [{"prompt": f"Q{p}", "epoch": n, "response": said[n]} | more for p in range(12) for n in range(5)]

    row, said = ask("compare", *(workspace.write(f"{own}.jsonl", rows(own)) for own in ("new", "old")), *flags)
    assert (row["n"], row["win_rate"]) == (60, pytest.approx(0.4, abs=0.01))
    assert "60 of new's 60, 60 of old's 60" in said


@pytest.mark.parametrize(
    ("folder", "ending", "pairs", "rate"),
    [("same-question", "csv", 40, 0.75), ("spaces", "jsonl", 100, 0.4), ("turns", "jsonl", 40, 0.25)],
)
@pytest.mark.parametrize("flags", [(), HELPFUL], ids=["pairs", "criteria"])
def test_all_rows_meet(ask, folder, ending, pairs, rate, flags):
    row, said = ask("compare", *(CASES / folder / f"{system}.{ending}" for system in ("new", "old")), *flags)
    assert (row["n"], row["missing"], row["win_rate"]) == (pairs, 0, pytest.approx(rate, abs=0.02))
    assert row["ci_high"] - row["ci_low"] < 0.3
    assert said.index(f"{pairs} of new's {pairs}") < said.index("This will take")


@pytest.mark.parametrize("flags", [(), HELPFUL], ids=["pairs", "criteria"])
def test_a_system_with_fewer_samples_gains_nothing_by_their_order(ask, workspace, flags):
    def rows(count):
        said = [f"{'GOOD' if 2 * n < count else 'poor'} {n} of {count}" for n in range(count)]
        return [{"prompt": f"Q{p}", "sample": n, "response": said[n]} for p in range(10) for n in range(count)]

    files = workspace.write("new.jsonl", rows(4)), workspace.write("old.jsonl", rows(6))
    row, _ = ask("compare", *files, *flags)
    assert (row["n"], row["win_rate"]) == (120, pytest.approx(0.5))


def test_many_documents_are_many_prompts(ask):
    row, _ = ask("check", CASES / "same-question-check.csv", *HELPFUL, "--require", "helpful=0.8")
    assert (row["n"], row["is_met"]) == (200, True)
    assert row["ci_high"] - row["ci_low"] < 0.1


@pytest.mark.parametrize("flags", [(), HELPFUL], ids=["pairs", "criteria"])
def test_the_baselines_failures_are_missing_and_the_candidates_are_losses(ask, server, workspace, flags):
    new, old = (CASES / "errors" / f"{system}.jsonl" for system in ("new", "old"))
    row, said = ask("compare", new, old, "--require-better", *flags, code=3)
    assert (outcomes(row), row["failures"], row["other_failures"]) == ((0, 30, 0, 30), 0, 30)
    assert "30 calls to old failed" in row["reason"]
    assert "rows whose call failed for 'old', and that are not judged: 30. They are rows 1, 2, 3" in said
    assert "ERROR" not in json.dumps(server.requests)

    row, _ = ask("compare", old, new, "--fail-if-worse", *flags, code=3)
    assert (outcomes(row), row["failures"], row["win_rate"]) == ((0, 30, 30, 0), 30, pytest.approx(0.25))
    ranked = {own["system"]: own for own in workspace("rank", "--format", "json").rows}
    figure, expected = ("mean", (1, 0.5)) if flags else ("win_rate", (0.5, 0.25))
    assert (ranked["new"][figure], ranked["old"][figure]) == pytest.approx(expected, abs=0.01)


def test_a_system_whose_every_call_failed_loses(ask, workspace, server):
    rows = [{"prompt": f"Q{n}", "response": "GOOD", "references": ["x"]} for n in range(12)]
    failed = [row | {"response": None, "error": "timed out"} for row in rows]
    files = workspace.write("new.jsonl", failed), workspace.write("old.jsonl", rows)
    assert outcomes(ask("compare", *files, "--fail-if-worse", code=3)[0]) == (0, 0, 12, 0)
    calls = len(server.requests)
    assert ask("check", files[0], *HELPFUL, "--require", "helpful=0.1", code=3)[0]["mean"] == 0
    assert len(server.requests) == calls


def test_an_empty_answer_is_judged(ask, workspace, server):
    rows = [{"prompt": f"Q{n}", "response": "GOOD" * (n % 2)} for n in range(12)]
    row, _ = ask("check", workspace.write("bot.jsonl", rows), *HELPFUL)
    assert (row["failures"], row["coverage"], len(server.requests)) == (0, 1, 12)


@pytest.mark.parametrize("labelled", [0, 20, 60])
def test_labels_on_the_answers_that_came_do_not_hide_the_failures(workspace, server, labelled):
    settings = '[benchmarks.b]\nrandom_labels = true\ncriteria = ["relevant"]'
    workspace.configure(judge("j", server, ["rate"]), settings)
    rows = [{"prompt": f"Q{n}", "response": "GOOD" if n % 10 else "poor", "system": "s"} for n in range(60)]
    rows = [row | {"relevant": "GOOD" in row["response"] if n < labelled else None} for n, row in enumerate(rows)]
    failed = [{"prompt": f"F{n}", "response": "$ERROR$", "system": "s"} for n in range(60)]
    workspace("add", workspace.write("in.jsonl", rows + failed), "--benchmark", "b")
    workspace.run()
    (row,) = workspace("check", "--require", "relevant=0.6", "--format", "json", code=3).rows
    assert (row["n"], row["failures"], row["mean"]) == (120, 60, pytest.approx(0.45, abs=0.03))
    means = workspace.sql("select mean from rubric_systems where method in ('baer', 'labels') and adjustment != 'none'")
    assert [mean for (mean,) in means] == pytest.approx([0.45] * len(means), abs=0.03)
    if labelled < 60:
        workspace("sheet", "--benchmark", "b", "--size", "100", "-o", "sheet.csv")
        assert "ERROR" not in workspace.read("sheet.csv")


def test_failures_outside_a_sample_do_not_count(workspace, server):
    workspace.configure(judge("j", server, ["rate"]), '[benchmarks.b]\nsample = 100\ncriteria = ["relevant"]')
    rows = [{"prompt": f"Q{n}", "response": "GOOD" if n % 5 else "$ERROR$"} for n in range(500)]
    workspace("add", workspace.write("in.jsonl", rows), "--benchmark", "b")
    workspace.run()
    (row,) = workspace("check", "--format", "json").rows
    assert (row["n"], row["mean"]) == (100, pytest.approx(0.8, abs=0.1))
    assert workspace("rank", "--format", "json").rows[0]["mean"] == pytest.approx(0.79, abs=0.02)


def test_a_failed_call_is_neither_scored_nor_picked(workspace, server):
    workspace.configure(judge("j", server, ["rate", "rules"]), '[benchmarks.b]\ncriteria = ["relevant"]')
    rows = [{"prompt": "Q", "response": own} for own in ("$ERROR$", "poor", "[ERROR]")]
    scores = jh.Project(workspace.root).judge("j", benchmark="b").score_many(rows)
    assert [(own.status, own.passes["relevant"]) for own in scores] == [("error", None), ("ok", False), ("error", None)]
    for flags in ((), ("--benchmark", "b")):
        workspace("pick", workspace.write("in.jsonl", rows), "--judge", "j", *flags, "-o", "best.jsonl")
        assert json.loads(workspace.read("best.jsonl"))["response"] == "poor"
    assert "ERROR" not in json.dumps(server.requests)


def test_pick_lets_the_same_rows_meet_and_keeps_each_ones_turns(workspace, server):
    workspace.configure(judge("j", server, ["rules"]))
    rows = [
        json.loads(line) | {"system": own}
        for own in ("new", "old")
        for line in (CASES / "turns" / f"{own}.jsonl").open()
    ]
    workspace("pick", workspace.write("in.jsonl", rows), "-o", "best.jsonl")
    picked = list(map(json.loads, workspace.read("best.jsonl").splitlines()))
    assert (len(picked), sum(own["system"] == "new" for own in picked)) == (40, 10)


def test_retrieved_passages_reach_the_judge_and_another_name_stops_before_any_call(ask, workspace, server):
    rows = [{"prompt": f"Q{n}", "response": "GOOD", "retrieved_passages": f"Van {n} is red."} for n in range(20)]
    named = [{"prompt": row["prompt"], "response": "GOOD", "kb_evidence": row["retrieved_passages"]} for row in rows]
    command = "--criterion", "faithful", "--require", "faithful=0.7"
    said = workspace("check", workspace.write("kb.jsonl", named), *command, "--model", "m", "--url", server.url, code=2)
    assert "kb.jsonl, row 1" in said.err
    assert "--map 'context=kb_evidence'" in said.err
    assert (server.requests, (workspace.root / ".judgehouse").exists()) == ([], False)
    ask("check", workspace.write("rag.jsonl", rows), *command)
    assert sum("is red" in json.dumps(body) for body in server.requests) == len(server.requests) == 20
    ask("check", "kb.jsonl", *command, "--map", "context=")
    ask("check", "kb.jsonl", *command)


def test_pairs_without_system_names_are_a_and_b(workspace, server):
    workspace.configure(judge("j", server, ["rules"]))
    rows = [
        {"prompt": f"Q{n}", "response_a": "GOOD" if n % 4 else "poor", "response_b": "fair" if n % 4 else "GOOD"}
        for n in range(20)
    ]
    workspace("add", workspace.write("in.jsonl", rows), "--benchmark", "b")
    workspace.run()
    assert outcomes(workspace("compare", "a", "b", "--format", "json").rows[0]) == (15, 0, 5, 0)
    ranked = [(own["system"], own["win_rate"]) for own in workspace("rank", "--format", "json").rows]
    assert ranked == [("a", 0.75), ("b", 0.25)]
    assert jh.Project(workspace.root).preview("b", "a").row["wins"] == 5
    workspace("sheet", "--benchmark", "b", "--system", "a", "--system", "b", "-o", "sheet.csv")

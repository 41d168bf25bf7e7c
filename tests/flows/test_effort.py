"""`--effort`: which protocols are asked, which count, and that nothing is paid twice."""

import json
import random

import duckdb
import pytest

import judgehouse as jh
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.settings.schema import SplitSettings
from judgehouse.ingest.store.backlog import Scope
from judgehouse.ingest.store.trials import development_labels
from tests.fake_server import FakeServer, Fault, knowing, tagged
from tests.projects import Workspace, judge, pairs

pytestmark = pytest.mark.usefixtures("no_builds")

FEWER = "\n".join(
    f"[protocols.{name}]\ndefault = false"
    for name in ("relabelled", "inverse", "graded", "self_consistency", "criteria", "pointwise", "verify", "claims")
)
ALL = ["direct", "reasoning", "rules"]


def script(body):
    """It sees the word "deep" only once it has reasoned."""
    words = ("good", "deep") if len(body["messages"]) > 3 else ("good",)
    return knowing(lambda text: 3 * sum(map(text.count, words)), lean=0.1)(body)


def is_refused(body):
    return "deep" in str(body) and len(body["messages"]) > 3


def items(count, hard_share=0.0, name="p"):
    draw, rows = random.Random(name), []
    for number in range(count):
        word, label = "deep" if draw.random() < hard_share else "good", draw.choice("ab")
        texts = {f"response_{side}": f"{word if side == label else 'thin'} {side}{number}" for side in "ab"}
        rows.append({"id": f"{name}{number}", "prompt": f"Question {name}{number}", "label": label} | texts)
    return rows


@pytest.fixture
def server():
    with FakeServer(script) as started:
        yield started


def start(workspace, server, rows, effort="standard", protocols=None):
    first = f'effort = "{effort}"' if effort else ""
    workspace.configure(first, judge("j", server, protocols), FEWER, '[benchmarks.b]\nfiles = ["*.jsonl"]')
    workspace.write("a.jsonl", rows)


def counted(workspace):
    """Return how many items each protocol that counts has judged."""
    query = "from assignments join readings using (expert_id) where retired_at is null"
    return dict(workspace.raw(f"select protocol, count(distinct content_id) {query} group by all"))


def test_standard_keeps_what_settles_hard_items_and_full_later_pays_nothing_twice(workspace, server):
    start(workspace, server, items(60, 0.5))
    planned = workspace("plan", "--format", "json")
    assert [(row["basis"], row["items"]) for row in planned.rows] == [("counted", 60), ("trial", 20)]
    server.script = lambda body: Fault(400) if is_refused(body) else script(body)
    workspace.run(code=1)
    assert counted(workspace) == {"rules": 60}, "a trial whose calls fail decides nothing"
    server.script, server.requests = script, [body for body in server.requests if not is_refused(body)]
    assert "(rules and reasoning). The other way (direct) added too little" in workspace.run().err
    assert counted(workspace) == {"rules": 60, "reasoning": 60}

    spent = len(server.requests)
    (workspace.root / "store" / "trials.json").write_text("torn")
    workspace.run()
    assert len(server.requests) == spent
    workspace.run("--effort", "full")
    assert counted(workspace) == dict.fromkeys(ALL, 60)
    bodies = [json.dumps(body) for body in server.requests if "Question p" in str(body)]
    assert len(set(bodies)) == len(bodies) == 60 * 8


def test_a_decision_stands_until_the_labels_double_and_a_cap_leaves_no_gaps(workspace, server):
    start(workspace, server, items(60))
    workspace.run("--max-calls", 150)
    assert counted(workspace) == {"rules": 60}
    assert "The other 2 ways (direct, reasoning) added too little in a trial on 20 hard items" in workspace.run().err
    assert len(server.requests) == 60 * 2 + 20 * 6
    assert workspace.raw("select count(distinct expert_id) from readings anti join experts using (expert_id)") == [(0,)]

    workspace.write("b.jsonl", items(30, 1, "q"))
    workspace.run()
    assert counted(workspace) == {"rules": 90}
    workspace.write("c.jsonl", items(40, 1, "r"))
    workspace.run()
    assert counted(workspace) == {"rules": 130, "reasoning": 130}


def test_the_trial_sees_no_test_item(workspace, server):
    rows = [row | {"split": "development"} for row in items(40)]
    start(workspace, server, rows + [row | {"split": "test"} for row in items(40, 1, "t")])
    workspace.run()
    assert counted(workspace) == {"rules": 80}
    assert not [body for body in server.requests if "Question t" in str(body) and "logprobs" not in body]


def test_its_development_labels_are_those_of_a_build(judged):
    with duckdb.connect(judged.root / "store" / "raw.duckdb", read_only=True) as db:
        found = development_labels(db, Scope("b"), SplitSettings(), None)["item_id"].to_pylist()
    assert {(item,) for item in found} == set(
        judged.sql("select item_id from items where split != 'test' and label != 0")
    )


@pytest.mark.parametrize(
    ("effort", "protocols", "asked"),
    [
        ("standard", None, ["rules"]),
        ("quick", ["direct", "reasoning"], ["direct", "reasoning"]),
    ],
)
def test_what_is_asked_where_there_are_few_labels(workspace, server, effort, protocols, asked):
    start(workspace, server, pairs(4), effort, protocols)
    workspace.run()
    assert counted(workspace) == dict.fromkeys(asked, 4)


def test_verdicts_held_in_full_go_on_and_those_of_a_short_try_are_set_aside(workspace, server, tmp_path):
    start(workspace, server, items(6))
    tried = workspace.copy(tmp_path / "tried")
    workspace.run("--effort", "full")
    workspace.write("b.jsonl", items(12, name="q"))
    assert "were judged by direct and reasoning before" in workspace.run("--effort", "quick").err
    assert counted(workspace) == dict.fromkeys(ALL, 18)

    tried.run("--effort", "full", "--limit", 2)
    tried.run()
    assert counted(tried) == {"rules": 6}


def test_a_working_judge_does_not_hide_those_whose_calls_all_fail(workspace, server):
    twin = judge("twin", server).replace("twin-model", "j-model")
    start(workspace, server, items(3), effort="full")
    workspace.extend(twin)
    workspace.run("--limit", 1)
    start(workspace, server, items(3))
    workspace.extend(twin, judge("k", server))
    server.script = lambda body: Fault(400) if body["model"] == "j-model" else script(body)
    workspace.run(code=1)
    query = "select judge, list(protocol order by protocol) from assignments where retired_at is null group by all"
    assert dict(workspace.raw(query)) == {"j": ALL, "twin": ALL, "k": ["rules"]}


def test_another_judges_errors_do_not_put_off_a_trial(workspace, server, no_builds):
    start(workspace, server, items(60, 0.5))
    workspace.run("--effort", "quick")
    workspace.extend(judge("k", server, ["rules"]))
    server.script = lambda body: Fault(400) if body["model"] == "k-model" else script(body)
    workspace.run(code=1)
    query = "select protocol from assignments where judge = 'j' and retired_at is null order by all"
    assert workspace.raw(query) == [("reasoning",), ("rules",)]


def test_a_refused_call_is_retried_once_in_a_run_with_a_trial(workspace, server):
    start(workspace, server, items(60, 0.5))
    refusal = {"message": {"content": ""}, "finish_reason": "content_filter"}
    server.script = lambda body: refusal if "Question p1\n" in body["messages"][1]["content"] else script(body)
    workspace.run("--effort", "quick")
    workspace.run("--retry-refused")
    attempts = workspace.raw("select count(*) from calls where finish_reason = 'refused' group by call_id, run_id")
    assert set(attempts) == {(1,)}
    assert len(attempts) >= 4


def test_each_criterion_has_its_own_trial(workspace, server):
    rubric = '[benchmarks.r]\nfiles = ["r.jsonl"]\n[benchmarks.r.criteria]\nplain = "Plain?"\nsound = "Sound?"'
    workspace.configure('effort = "standard"', judge("j", server), rubric)

    def grade(body):
        is_sound = "Sound?" in str(body)
        word = "good" if not is_sound else "deep" if len(body["messages"]) > 3 else "nothing"
        return knowing(lambda _: 6 * tagged(body, "response").count(word) - 3)(body)

    server.script = grade
    labels = [{"plain": bool(n % 2), "sound": bool(n // 2 % 2)} for n in range(60)]
    texts = [f"{'good ' * own['plain']}{'deep ' * own['sound']}{n}" for n, own in enumerate(labels)]
    workspace.write("r.jsonl", [{"prompt": t, "response": t} | own for t, own in zip(texts, labels, strict=True)])
    workspace.run()
    assert counted(workspace) == dict.fromkeys(["rate:plain", "rate:sound", "rate_reasoned:sound"], 60)


def test_new_projects_start_on_standard_and_an_unknown_effort_is_refused(tmp_path):
    jh.Project.init(tmp_path)
    assert (
        ProjectDir(tmp_path).settings.effort
        == ProjectDir(Workspace(tmp_path / "bare").root).settings.effort
        == "standard"
    )
    assert "standard" in Workspace(tmp_path).run("--effort", "standerd", code=2).err

"""Answers that could get mixed up: one model's name on two servers, and two commands in one folder."""

import json
import subprocess
import threading

import pytest

from tests.fake_server import FakeServer, knowing
from tests.processes import wait_for
from tests.projects import pairs

CALLS = 12


@pytest.fixture
def servers():
    with FakeServer(knowing()) as one, FakeServer(knowing()) as two, FakeServer(knowing()) as three:
        yield one, two, three


@pytest.fixture
def run(workspace, servers):
    """It runs judges, each at the server of that number, and returns how many calls each server got."""
    workspace.write("pairs.jsonl", pairs(CALLS // 2, labelled=False))

    def run(benchmarks='[benchmarks.b]\nfiles = ["pairs.jsonl"]', **judges):
        entry = '[judges.{}]\nmodel = "fair"\nurls = ["{}"]\nprotocols = ["direct"]'
        workspace.configure(*(entry.format(name, servers[at].url) for name, at in judges.items()), benchmarks)
        before = [len(server.requests) for server in servers]
        workspace.run()
        return [len(server.requests) - count for server, count in zip(servers, before, strict=True)]

    return run


def test_each_server_is_asked_and_judges_on_one_server_share_its_calls(workspace, run, servers):
    servers[1].script = lambda body: "A"
    assert run(one=0, two=1, again=0) == [CALLS, CALLS, 0]
    replies = "select judge, count(*), count(distinct reply) from judgments group by all order by all"
    assert workspace.sql(replies) == [("again", CALLS, 2), ("one", CALLS, 2), ("two", CALLS, 1)]


def test_calls_stay_with_their_judge_whatever_else_changes(run, no_builds):
    assert run(one=0) == [CALLS, 0, 0]
    assert run(two=1, one=0) == [0, CALLS, 0]
    for judges in ({"one": 2, "two": 1}, {"two": 2}, {"renamed": 1, "one": 0}, {"one": 0, "two": 1}):
        assert run(**judges) == [0, 0, 0]
    assert run(three=2, one=0, two=1) == [0, 0, CALLS]


def test_the_judge_that_leaves_a_shared_server_is_asked_at_its_new_one(run, no_builds):
    assert run(one=0, two=0) == [CALLS, 0, 0]
    assert run(one=1, two=0) == [0, CALLS, 0]


def as_after_an_upgrade(workspace):
    (workspace.root / "store" / "namesakes.json").unlink()


def test_an_earlier_releases_calls_stay_with_their_judge(workspace, run, no_builds):
    run(one=0)
    as_after_an_upgrade(workspace)
    assert run(two=1, one=0) == [0, CALLS, 0]


def test_a_damaged_note_gives_no_judge_anothers_calls(workspace, run, servers, no_builds):
    run(one=0, two=1)
    assigned = "select judge, expert_id from assignments where retired_at is null order by all"
    before = workspace.raw(assigned)
    workspace.write("store/namesakes.json", '{"jud')
    assert run(two=1, one=0) == [0, 0, 0]
    assert workspace.raw(assigned) == before


def test_namesakes_that_an_earlier_release_kept_apart_pay_again_only_once_they_meet(workspace, run, no_builds):
    workspace.write("more.jsonl", pairs(CALLS // 2, labelled=False, name="m"))
    apart = (
        '[benchmarks.b]\nfiles = ["pairs.jsonl"]\njudges = {}\n[benchmarks.c]\nfiles = ["more.jsonl"]\njudges = ["two"]'
    )
    run(apart.format(["one"]), one=0, two=0)
    as_after_an_upgrade(workspace)
    assert run(apart.format(["one"]), one=0, two=1) == [0, 0, 0]
    assert run(apart.format(["one", "two"]), one=0, two=1) == [0, 2 * CALLS, 0]


@pytest.mark.parametrize("more", ["", 'revision = "1"'])
def test_two_systems_with_one_models_name_give_their_own_answers(workspace, servers, more):
    entries = []
    for name, server in zip(("new", "old"), servers, strict=False):
        server.script = lambda body, name=name: f"From {name}"
        entries.append(f'[systems.{name}]\nmodel = "app"\nurls = ["{server.url}"]\n{more}')
    workspace.configure(*entries, '[benchmarks.b]\ncriteria = ["relevant"]')
    workspace("generate", workspace.write("prompts.jsonl", [{"prompt": "Q"}]), "--benchmark", "b")
    assert workspace.raw("select system_a, response_a from items order by all") == [
        ("new", "From new"),
        ("old", "From old"),
    ]


def test_two_comparisons_at_once_in_one_folder_each_get_their_own_answer(workspace, servers):
    for name, response in (("new", "good"), ("old", "poor")):
        workspace.write(f"{name}.jsonl", [{"prompt": f"Q{n}", "response": response} for n in range(10)])
    may_answer, script = threading.Event(), knowing()
    servers[0].script = lambda body: may_answer.wait(120) and script(body)

    def start(model, server):
        words = "compare", "new.jsonl", "old.jsonl", "--model", model, "--url", server.url, "--require-better"
        return workspace.start(*words, "--format", "json", stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    first = start("one", servers[0])
    try:
        wait_for(lambda: servers[0].requests)
        second = start("one", servers[1])
        assert any("Waiting for another" in line for line in second.stderr)
    finally:
        may_answer.set()
    rows = [json.loads(process.communicate()[0])[0] for process in (first, second)]
    assert [(row["judge"], row["wins"], row["passed"]) for row in rows] == [("one", 10, True), ("one-2", 10, True)]
    assert len(servers[1].requests) == 20

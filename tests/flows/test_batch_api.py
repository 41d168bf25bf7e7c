"""`batch = true` and `--batch`, against a stand-in that answers out of order, expires, and sees runs killed."""

import signal
import subprocess
import threading

import pytest

from judgehouse import Project
from tests.batch_server import BatchServer
from tests.fake_server import Fault, knowing
from tests.projects import Workspace, pairs
from tests.traces import traces_in

READINGS = "select content_id, x_first, status, score from readings order by all"
PAIRS = [row | {"system_a": "new", "system_b": "old"} for row in pairs(12, labelled=False)]
FILES = '[benchmarks.b]\nfiles = ["pairs.jsonl"]'


@pytest.fixture
def provider(monkeypatch):
    monkeypatch.setenv("TEST_KEY", "sk-test-0123456789")
    monkeypatch.setattr("judgehouse.flows.judge.batches.FIRST_PAUSE_SECONDS", 0.01)
    with BatchServer(knowing()) as server:
        yield server


def set_up(workspace, provider, more="batch = true", protocols='["direct"]', rows=PAIRS):
    price = "price = { input = 0.1, output = 0.5 }"
    workspace.configure(provider.settings(f"protocols = {protocols}\n{price}\n{more}", "gpt-4.1-mini"), FILES)
    workspace.write("pairs.jsonl", rows)
    return workspace


def is_each_run_once(provider):
    bodies = [repr(line["body"]) for line in provider.run]
    return len(set(bodies)) == len(bodies)


def test_batches_give_a_plain_runs_verdicts_at_half_the_bill(workspace, provider, tmp_path):
    protocols, rows = '["direct", "reasoning"]', [dict(row) for row in PAIRS]
    rows[2]["prompt"] += " TOO LONG"
    rows[3]["response_a"] += " MUMBLE"
    plain = set_up(Workspace(tmp_path / "plain"), provider, "", protocols, rows)
    plain.run()
    bill, asked, provider.bill = provider.bill, len(provider.requests), 0
    provider.fates = iter([("expired", 0.4)])

    set_up(workspace, provider, protocols=protocols, rows=rows).run("--wait")
    assert workspace.raw(READINGS) == plain.raw(READINGS)
    assert len(provider.requests) == asked
    assert is_each_run_once(provider)
    assert provider.bill == pytest.approx(bill / 2)
    assert workspace.value("select sum(cost) from runs") == pytest.approx(provider.bill)
    assert workspace.raw("select sum(cost) from calls") == [(pytest.approx(provider.bill),)]
    assert workspace.sql("select status, answered < requests from batches order by submitted_at")[0] == (
        "expired",
        True,
    )
    assert not provider.files
    assert workspace.raw("select count(*) from batch_requests") == [(0,)]


def test_a_run_submits_and_a_later_one_collects_and_no_gate_is_met_between(workspace, provider):
    provider.ends_at_once = False
    set_up(workspace, provider, "", rows=PAIRS[:11]).run()
    gate = "compare", "new", "old", "--fail-if-worse"
    workspace(*gate)
    said = set_up(workspace, provider).run().err
    assert "submitted a batch of 2 requests" in said
    assert "`judgehouse run --wait` waits" in said
    assert "the verdicts on 1 item wait for a batch" in workspace(*gate, code=3).out
    plan = workspace("plan", "--format", "json")
    assert [(row["missing"], row["pending"]) for row in plan.rows] == [(0, 2)]
    assert "A batch is open, with 2 requests" in plan.err
    assert workspace.sql("select status, collected_at from batches") == [("validating", None)]
    assert workspace.sql("select status from runs order by started_at")[-1] == ("waiting",)

    asked = len(provider.requests)
    set_up(workspace, provider, "").run()
    assert (len(provider.batches), len(provider.requests)) == (1, asked)
    provider.end()
    assert Project(workspace.root).run()[::3] == (2, 0)
    assert "coverage 100.0%" in workspace(*gate).out


def test_a_file_is_split_at_the_limits(workspace, provider, no_builds, monkeypatch, tmp_path):
    monkeypatch.setattr("judgehouse.ingest.engines.server.batch_api.MOST_REQUESTS", 10)
    set_up(workspace, provider).run()
    assert [len(batch["lines"]) for batch in provider.batches.values()] == [10, 10, 4]
    provider.files.clear()
    monkeypatch.setattr("judgehouse.ingest.engines.server.batch_api.MOST_BYTES", 3000)
    set_up(Workspace(tmp_path / "other"), provider).run()
    assert 2000 < max(map(len, provider.files.values())) <= 3000
    assert sum(content.count(b"\n") for content in provider.files.values()) == 24


def test_a_full_queue_makes_the_batches_smaller(workspace, provider, no_builds):
    provider.queue_limit = 8
    set_up(workspace, provider).run("--wait")
    assert len(workspace.raw(READINGS)) == len(provider.run) == 24


@pytest.mark.parametrize(("status", "share"), [("cancelled", 0.5), ("failed", 0.5), ("failed", 0), ("expired", 0)])
def test_a_batch_that_is_cut_short_keeps_what_it_finished(workspace, provider, no_builds, status, share):
    provider.fates = iter([(status, share)])
    assert f"ended as {status}" in set_up(workspace, provider).run("--wait", code=1).err
    assert workspace.raw("select count(*) from calls") == [(24 * share,)]
    assert len(provider.batches) == 1
    workspace.run("--wait")
    assert len(workspace.raw(READINGS)) == len(provider.run) == 24


def test_a_request_that_keeps_failing_ends_the_wait(workspace, provider, no_builds):
    provider.script = lambda body: Fault(500) if "Question p3" in repr(body) else knowing()(body)
    assert "2 calls failed" in set_up(workspace, provider).run("--wait", code=1).err
    assert [len(batch["lines"]) for batch in provider.batches.values()] == [24, 2, 2]
    assert workspace.raw("select sum(cost) from calls") == [(pytest.approx(provider.bill),)]


def test_a_refused_field_is_left_out_in_the_next_round(workspace, provider, no_builds):
    refusal = Fault(400, "Unsupported parameter: 'temperature'")
    provider.script = lambda body: refusal if "temperature" in body else knowing()(body)
    set_up(workspace, provider).run("--wait")
    assert {status for _, _, status, _ in workspace.raw(READINGS)} == {"ok"}


def test_open_batches_count_towards_the_caps(workspace, provider, no_builds):
    provider.ends_at_once = False
    set_up(workspace, provider).run("--max-calls", 4)
    ((most,),) = workspace.raw("select max_cost from batches")
    assert "more in open batches" in workspace.run("--max-cost", 2.6 * most).err
    assert [len(batch["lines"]) for batch in provider.batches.values()] == [4, 5]
    workspace.run("--max-cost", 2.6 * most)
    assert len(provider.batches) == 2

    provider.ends_at_once = True
    assert "Stopped" not in workspace.run("--max-cost", 2.6 * most, "--wait").err
    assert len(workspace.raw(READINGS)) == 24
    assert provider.bill < 2.6 * most


def test_a_cap_that_cannot_hold_the_rest_makes_no_long_chain_of_batches(workspace, provider, no_builds):
    set_up(workspace, provider, rows=pairs(300, labelled=False)).run("--max-calls", 20, "--wait")
    said = workspace.run("--max-cost", 15 * provider.bill, "--wait").err
    assert (len(provider.batches), said.count("in several rounds"), said.count("Stopped at")) == (3, 1, 1)


@pytest.mark.parametrize("step", ["before upload", "after upload", "before create", "after create", "before download"])
def test_a_lost_answer_submits_nothing_twice(workspace, provider, no_builds, step):
    provider.hook = lambda at: Fault(502) if at == step else None
    set_up(workspace, provider).run("--wait", code=int(step != "after create"))
    provider.hook = lambda at: None
    workspace.run("--wait")
    assert len(workspace.raw(READINGS)) == len(provider.run) == 24
    assert (len(provider.batches), provider.files) == (1, {})


@pytest.mark.slow
def test_a_kill_at_any_step_submits_nothing_twice_and_loses_nothing(workspace, provider):
    set_up(workspace, provider, protocols='["reasoning"]')
    steps = ["before upload", "after upload", "before create", "after create", "after download", "after delete"]
    for step in [*steps, "after create", "before delete"]:
        process, killed = None, threading.Event()

        def hook(at, step=step, killed=killed):
            if at == step and not killed.is_set():
                killed.set()
                process.kill()  # noqa: B023
                return Fault(502)
            return None

        provider.hook = hook
        process = workspace.start("run", "--no-prefect", "--wait", stderr=subprocess.DEVNULL)
        assert process.wait(120) == -signal.SIGKILL
    workspace.run("--wait")
    assert len(provider.batches) == 2
    assert len(provider.run) == workspace.value("select sum(calls) from runs") == 48
    assert [status for _, _, status, _ in workspace.raw(READINGS)] == ["ok"] * 24
    assert not provider.files


def test_a_batch_waits_for_its_judge_to_come_back(workspace, provider, no_builds):
    set_up(workspace, provider).run()
    assert "no judge has that model" in set_up(workspace, provider, 'revision = "2"').run().err
    (batch_id, batch), provider.batches = provider.batches.popitem(), {}
    assert "does not know the batch" in set_up(workspace, provider).run("--wait", code=1).err
    provider.batches[batch_id] = batch
    workspace.run()
    assert workspace.raw("select count(*) from calls where batch_id is not null") == [(24,)]


def test_an_item_that_is_erased_meanwhile_stays_erased(workspace, provider):
    rows = [PAIRS[0] | {"response_a": "Ada lives at Quarry Lane"}, *PAIRS[1:]]
    set_up(workspace, provider, rows=rows).run()
    workspace("erase", "--containing", "Quarry Lane", "--yes")
    workspace.write("pairs.jsonl", PAIRS[1:])
    workspace.run()
    assert workspace.value("select count(*) from judgments") == 22
    assert not traces_in(workspace.root / "store", "Quarry Lane")


def test_systems_are_not_asked_afresh_while_their_verdicts_wait(workspace, provider, no_builds):
    workspace.write("bot.py", "import uuid\ndef answer(prompt):\n    return f'good {uuid.uuid4()}'\n")
    workspace.write("questions.jsonl", [{"prompt": f"Question {n}"} for n in range(3)])
    workspace.configure(
        provider.settings('protocols = ["rate_reasoned"]\nbatch = true', "gpt-4.1-mini"),
        '[systems.bot]\nfunction = "bot:answer"',
        '[benchmarks.b]\nquestions = ["questions.jsonl"]\ncriteria = { polite = "Is it polite?" }',
    )
    answers = []
    for _ in range(4):
        workspace.run()
        answers += workspace.raw("select count(*) from items")[0]
    assert answers == [3, 3, 3, 6]
    assert len(workspace.raw(READINGS)) == 3


def test_compare_and_check_wait_for_their_batches(here, provider):
    for name, word in (("new", "good"), ("old", "bad")):
        here.write(f"{name}.jsonl", [{"prompt": f"Question {n}", "response": f"{word} {n}"} for n in range(12)])
    model = "--model", "gpt-4.1-mini", "--provider", "openai", "--url", provider.url, "--api-key-env", "TEST_KEY"
    here("compare", "new.jsonl", "old.jsonl", *model, "--batch", "--require-better")
    here("check", "new.jsonl", *model, "--batch", "--criterion", "polite=Is it polite?", "--require", "polite=0.5")
    assert (len(provider.run), provider.requests) == (36, [])
    assert "batch" not in here.read(".judgehouse/judgehouse.toml")


def test_compare_in_a_project_judges_its_two_systems_in_a_batch(workspace, provider):
    others = [row | {"system_a": "third", "system_b": "old"} for row in pairs(3, labelled=False, name="o")]
    set_up(workspace, provider, "", rows=PAIRS + others)
    assert "coverage 100.0%" in workspace("compare", "new", "old", "--batch").out
    assert (len(provider.run), provider.requests) == (24, [])


def test_a_provider_without_batches_is_refused_before_any_call(workspace, server, here):
    for place in (f'provider = "vllm"\nurls = ["{server.url}"]', 'provider = "anthropic"', ""):
        workspace.configure(f'[judges.j]\nmodel = "m"\n{place}\nbatch = true')
        assert "Remove `batch`" in workspace.run(code=2).err
    workspace.configure(f'[judges.j]\nmodel = "m"\nurls = ["{server.url}"]\nbatch = true', FILES)
    workspace.write("pairs.jsonl", PAIRS)
    assert "This server takes no batches" in workspace.run(code=1).err
    for name in ("new", "old"):
        here.write(f"{name}.jsonl", [{"prompt": "Question", "response": name}])
    model = "--model", "m", "--provider", "vllm", "--url", server.url
    assert "--batch cannot be used with m" in here("compare", "new.jsonl", "old.jsonl", *model, "--batch", code=2).err
    assert not server.requests

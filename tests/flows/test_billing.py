"""Hosted judges in a run: bad items, refusals, limits, and what it all costs."""

import random
import time

import pytest

from tests import fake_server
from tests.fake_server import FakeServer, Fault, knowing
from tests.projects import judge, pairs

PRICE = "price = { input = 100, output = 400, cached_input = 10 }"


def prompt(body):
    return body["messages"][1]["content"]


def add(workspace, rows, name="b"):
    workspace("add", workspace.write(f"{name}.jsonl", rows), "--benchmark", name)


def statuses(workspace):
    return dict(workspace.raw("select status, count(*) from readings group by all"))


@pytest.mark.parametrize("status", [400, 500])
def test_items_that_always_fail_stop_nothing(workspace, no_builds, status):
    script = knowing()
    with FakeServer(lambda body: Fault(status) if "Question bad" in prompt(body) else script(body)) as server:
        workspace.configure(judge("j", server, ["direct", "rules"], "concurrency = 2").replace("= 8", "= 2"))
        add(workspace, pairs(5, name="bad") + pairs(6), "a")
        assert "20 calls failed" in workspace.run(code=1).err
        add(workspace, pairs(7, name="next"), "b")
        assert "20 calls failed" in workspace.run(code=1).err
    assert statuses(workspace) == {"error": 20, "ok": 4 * 13}


@pytest.mark.parametrize(
    ("fault", "cause", "most"),
    [
        (Fault(429, "insufficient_quota"), "quota or credit is used up", 2),
        (Fault(429, headers={"Retry-After": "86400"}), "wait 86,400 s", 2),
        (Fault(401), "name the variable that holds it in api_key_env", 2),
        (Fault(400, "Something of its own"), "calls in a row failed", 10),
    ],
)
def test_a_judge_that_cannot_work_is_stopped_with_the_cause(workspace, no_builds, fault, cause, most):
    with FakeServer(lambda _: fault) as server:
        workspace.configure(judge("j", server, ["direct"], "concurrency = 2"))
        add(workspace, pairs(50))
        assert cause in workspace.run(code=1).err
    assert len(server.requests) <= most


def test_a_rate_limit_loses_no_call_though_one_attempt_is_allowed(workspace, no_builds):
    script, taken = knowing(), []

    def limited(body):
        if len(taken) >= 10 and time.monotonic() - taken[-10] < 0.05:
            return Fault(429, headers={"retry-after-ms": "50"})
        taken.append(time.monotonic())
        return script(body)

    with FakeServer(limited) as server:
        workspace.configure(judge("j", server, ["direct"]).replace("= 8", "= 1"))
        add(workspace, pairs(150))
        workspace.run()
    assert (statuses(workspace), len(taken)) == ({"ok": 300}, 300)


@pytest.mark.parametrize("seed", range(3))
def test_under_timeouts_and_errors_the_servers_own_bill_stays_within_the_cap(workspace, no_builds, seed):
    """This server bills whatever it began, and a lost reply for its whole budget."""
    draw, script, bill = random.Random(seed), knowing(), []

    def rough(body):
        words = sum(len(message["content"].split()) for message in body["messages"])
        if draw.random() < 0.3:
            status = draw.choice(["hang", "torn", 500, 429])
            bill.append((100 * words + 400 * body["max_tokens"]) / 1e6 * (status != 429))
            return Fault(status)
        used = fake_server.completion(body, reply := script(body))["usage"]
        bill.append((100 * words + 400 * used["completion_tokens"]) / 1e6)
        return reply

    with FakeServer(rough) as server:
        workspace.configure(judge("j", server, ["direct", "reasoning"], PRICE).replace("timeout = 2", "timeout = 0.3"))
        add(workspace, pairs(40))
        assert "Stopped at the cost cap of 2" in workspace.run("--max-cost", 2).err
    ((ours,),) = workspace.raw(
        "select sum(100 * (ifnull(prompt_tokens, 0) + lost_prompt_tokens) "
        "+ 400 * (ifnull(completion_tokens, 0) + lost_completion_tokens)) / 1e6 from calls"
    )
    assert 1.2 < sum(bill) <= ours + 1e-9 <= 2


def test_what_is_left_under_the_cap_is_not_spent_on_replies_that_we_discard(workspace, no_builds):
    thought = {"message": {"content": "", "reasoning": "hm"}, "finish_reason": "length"}
    with FakeServer(lambda _: thought) as server:
        workspace.configure(judge("j", server, ["direct"], PRICE))
        add(workspace, pairs(5))
        assert "Stopped at the cost cap" in workspace.run("--max-cost", 0.5).err
    assert len(server.requests) <= 2


def test_a_hosted_reasoner_is_planned_run_and_billed_and_its_refusals_are_kept(workspace, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    usage = {"prompt_tokens": 2000, "completion_tokens": 300, "prompt_tokens_details": {"cached_tokens": 1000}}
    whole = fake_server.completion
    monkeypatch.setattr(fake_server, "completion", lambda *said: whole(*said) | {"usage": usage})

    def hosted(body):
        if "Question p3" in prompt(body):
            return {"message": {"content": None, "refusal": "Not this one."}, "finish_reason": "stop"}
        (enum,) = (p["enum"] for p in body["response_format"]["json_schema"]["schema"]["properties"].values())
        return f'{{"verdict": "{enum[0]}"}}'

    with FakeServer(hosted) as server:
        more = 'provider = "OpenAI"\nreasoning_effort = "low"\nheaders = { X-Team = "team-secret" }'
        workspace.configure(judge("j", server, more=more).replace("j-model", "gpt-5-mini"))
        add(workspace, pairs(6))
        (plan,) = workspace("plan", "--format", "json").rows
        assert (plan["missing"], plan["completion_tokens"], plan["basis"]) == (36, 36 * 264, "estimated")
        assert plan["cost"] > 36 * 264 * 2e-6
        workspace.run()
        assert "Made 0 model calls" in workspace.run().err
        assert workspace.sql("select protocol, ok, refused from coverage order by 1") == [
            (protocol, 10, 2) for protocol in ("direct", "graded", "rules")
        ]
        monkeypatch.setattr("judgehouse.flows.judge.run.build", lambda *_: None)
        assert "Made 6 model calls" in workspace.run("--retry-refused").err
    assert workspace.sql("select distinct error from calls where finish_reason = 'refused'") == [("Not this one.",)]
    listed = 36 * (1000 * 0.25 + 1000 * 0.025 + 300 * 2) / 1e6
    assert workspace.value("select sum(cost) from runs") == pytest.approx(listed)
    assert workspace.value("select cost from costs where method = 'total'") == pytest.approx(listed)
    assert not any("secret" in settings for (settings,) in workspace.raw("select settings from runs"))

"""What a provider's prompt cache is asked to keep, against a stand-in that bills it."""

import pytest

from tests.batch_server import BillingServer
from tests.fake_server import Fault, knowing
from tests.projects import pairs

FIVE = {name: f"Is it {name}?" for name in ("polite", "clear", "brief", "kind", "true")}


@pytest.fixture
def provider(monkeypatch):
    monkeypatch.setenv("TEST_KEY", "sk-test-0123456789")
    with BillingServer(lambda body: "Yes" if "Yes or No" in repr(body) else "A", delay=0.02) as server:
        yield server


def document(name, words=4000):
    return " ".join(f"{name}w{n % 90}" for n in range(words))


def grade(workspace, provider, criteria=FIVE, more="", rows=None, protocol="rate"):
    rows = rows or [{"prompt": f"Question {n}", "context": document(n), "response": f"Reply {n}"} for n in range(12)]
    workspace.write("rows.jsonl", rows)
    asked = "\n".join(f'{name} = "{question}"' for name, question in criteria.items())
    benchmark = f'[benchmarks.b]\nfiles = ["rows.jsonl"]\n{more}\n[benchmarks.b.criteria]\n{asked}'
    workspace.configure(provider.settings(f'protocols = ["{protocol}"]'), benchmark)
    return workspace.run()


def test_five_criteria_on_a_long_context_cost_a_third(workspace, provider, no_builds):
    grade(workspace, provider)
    assert provider.bill / provider.uncached_bill == pytest.approx((1.25 + 4 * 0.1) / 5, abs=0.01)
    assert provider.cache == provider.read
    assert workspace.raw("select sum(cost) from calls") == [(pytest.approx(provider.bill),)]


def test_a_plan_expects_what_the_cache_saves(workspace, provider, no_builds):
    grade(workspace, provider, {"polite": "Is it polite?"})
    workspace.write("rows.jsonl", [{"prompt": "Q", "context": document(f"n{n}"), "response": "R"} for n in range(9)])
    (alone,) = workspace("plan", "--format", "json").rows
    workspace.extend(*(f'{name} = "{question}"' for name, question in list(FIVE.items())[1:]))
    (five,) = workspace("plan", "--format", "json").rows
    assert (five["cost"] / five["prompt_tokens"]) / (alone["cost"] / alone["prompt_tokens"]) == pytest.approx(
        0.33, 0.05
    )


def test_nothing_is_written_that_no_other_request_reads(workspace, provider, no_builds):
    grade(workspace, provider, {"polite": "Is it polite?"})
    assert provider.tokens["written"] == 0
    assert provider.bill == pytest.approx(provider.uncached_bill)


@pytest.mark.parametrize("shared", ["guidelines", "context"])
def test_what_items_share_is_written_once(workspace, provider, no_builds, shared):
    workspace.write("guidelines.md", document("g", 2000))
    context = {"context": document("c", 2000)} if shared == "context" else {}
    rows = [{"prompt": f"Question {n}", "response": document(n, 300)} | context for n in range(30)]
    grade(workspace, provider, {"polite": "Is it polite?"}, "" if context else 'guidelines = "guidelines.md"', rows)
    assert 2000 < provider.tokens["written"] < 2100
    assert provider.tokens["cached"] == 29 * provider.tokens["written"]


def test_a_second_turn_reads_what_the_first_wrote(workspace, provider, no_builds):
    grade(workspace, provider, {"polite": "Is it polite?"}, protocol="rate_reasoned")
    assert provider.tokens["cached"] == provider.tokens["written"] > 12 * 4000


def test_both_orders_of_a_pair_share_its_context_alone(workspace, provider, no_builds):
    workspace.write("pairs.jsonl", [row | {"context": document(row["id"])} for row in pairs(6, labelled=False)])
    workspace.configure(provider.settings('protocols = ["direct"]'), '[benchmarks.b]\nfiles = ["pairs.jsonl"]')
    workspace.run()
    assert provider.tokens["cached"] == provider.tokens["written"] > 6 * 4000


def test_breakpoints_change_no_calls_id_and_a_server_may_refuse_them(workspace, provider, no_builds):
    refusal, script = Fault(400, "Unknown parameter: 'prompt_cache_options'."), knowing()
    provider.script = lambda body: refusal if "prompt_cache_options" in body else script(body | {"logprobs": True})
    grade(workspace, provider)
    assert workspace.raw("select distinct status from readings") == [("ok",)]
    assert all(isinstance(m["content"], str) for m in provider.requests[-1]["messages"])
    asked = len(provider.requests)
    workspace.write("judgehouse.toml", workspace.read("judgehouse.toml").replace('provider = "openai"', ""))
    workspace.run()
    assert len(provider.requests) == asked

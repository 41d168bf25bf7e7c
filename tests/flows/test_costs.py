"""Our figures and the cost cap, against the bills of the makers' stand-ins."""

import re
import time
from datetime import UTC, datetime

import duckdb
import pytest

from judgehouse.flows.judge.calls import Sender
from judgehouse.ingest.engines.server.replies import read_usage
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.status import status
from tests.billing_servers import XAI, Anthropic, Gemini, OpenAI, OpenRouter
from tests.fake_server import FakeServer, Fault
from tests.projects import judge, pairs

EVE, NEW_YEAR = datetime(2026, 12, 31, 12), datetime(2027, 1, 1, 12)


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    def set_to(moment):
        monkeypatch.setattr("judgehouse.ingest.settings.prices.now", lambda: moment.replace(tzinfo=UTC))
        monkeypatch.setattr("judgehouse.ingest.store.calls.now", lambda: moment)

    monkeypatch.setenv("TEST_KEY", "sk-test")
    set_to(EVE)
    return set_to


def add(workspace, count, words=0, name="b"):
    """A word of one letter is as near as a text comes to the bound of a token for each byte."""
    rows = [row | {"prompt": row["prompt"] + " x" * words} for row in pairs(count, labelled=False, name=name)]
    workspace("add", workspace.write(f"{name}.jsonl", rows), "--benchmark", name)


def recorded(workspace):
    return workspace.raw("select sum(cost) from calls")[0][0]


def changed(maker, **attributes):
    return type(maker.__name__, (maker,), attributes)


PRIORITY = 'engine_args = { extra_body = { service_tier = "priority" } }'
CASES = {
    "cache writes": (OpenAI, "", 80, 8000, 0.05),
    "cache writes at the user's price": (
        OpenAI,
        "price = {input = 0.1, output = 0.5, cached_input = 0.01}",
        80,
        8000,
        0.05,
    ),
    "a dearer service tier": (OpenAI, PRIORITY, 80, 8000, 0.1),
    "a dearer service tier by default": (changed(OpenAI, tier="priority"), "", 80, 8000, 0.1),
    "a dearer model answers": (changed(OpenAI, model="gpt-5-nano", served="gpt-6-luna"), "", 40, 8000, 0.05),
    "long prompts": (Anthropic, "", 3, 110_000, 0.3),
    "thought counted apart": (Gemini, "", 60, 0, 0.1),
    "hosts that differ": (OpenRouter, "", 60, 2000, 0.1),
    "a host's own key": (changed(OpenRouter, is_byok=True), "", 60, 2000, 0.1),
    "thought outside the budget": (XAI, "", 20, 0, 10),
}


@pytest.mark.parametrize(("maker", "more", "count", "words", "cap"), CASES.values(), ids=CASES)
def test_no_bill_passes_its_cap_and_our_total_is_the_bill(workspace, no_builds, maker, more, count, words, cap):
    with maker() as server:
        workspace.configure(server.settings(more))
        add(workspace, count, words)
        said = workspace.run("--max-cost", cap).err
    assert 0.5 * cap < server.bill <= cap
    assert recorded(workspace) == pytest.approx(server.bill, rel=1e-6)
    assert f"having spent {server.bill:.4g}" in said


def test_a_cap_below_one_thought_sends_nothing_and_says_what_it_would_take(workspace, no_builds):
    with XAI() as server:
        workspace.configure(server.settings())
        add(workspace, 2)
        said = " ".join(workspace.run("--max-cost", 1).err.split())
    assert (server.requests, "could cost up to 3.0" in said, "Raise the cap" in said) == ([], True, True)


def test_a_lost_thought_is_held_back_from_the_cap_and_is_not_in_the_total(workspace, no_builds):
    with FakeServer(lambda _: Fault(500)) as server:
        workspace.configure(
            judge("j", server, ["direct"], "price = { input = 2, output = 6 }").replace("j-model", "grok-4.7")
        )
        add(workspace, 2)
        said = " ".join(workspace.run("--max-cost", 7).err.split())
    assert (len(server.requests), "up to 6 more on requests that got no reply" in said) == (2, True)
    assert recorded(workspace) < 0.01


def test_hosts_are_limited_only_under_a_cap_and_the_users_routing_stays(workspace, no_builds):
    routing = 'engine_args.extra_body.provider = { sort = "price", max_price = { prompt = 0.2, completion = 99 } }'
    with OpenRouter() as server:
        workspace.configure(server.settings(routing))
        add(workspace, 1)
        workspace.run()
        add(workspace, 1, name="c")
        workspace.run("--max-cost", 1)
    free, capped = server.requests[0]["provider"], server.requests[-1]["provider"]
    assert free == {"sort": "price", "max_price": {"prompt": 0.2, "completion": 99}}
    assert capped == {"sort": "price", "max_price": {"prompt": 0.2, "completion": "3.950000"}}


def test_a_price_that_no_host_meets_is_named_as_the_cause(workspace, no_builds):
    with OpenRouter() as server:
        workspace.configure(server.settings("price = { input = 0.001, output = 0.001 }"))
        add(workspace, 1)
        assert "No host is as cheap" in workspace.run("--max-cost", 1, code=1).err


def test_a_price_that_rises_while_a_request_is_open_is_set_aside(workspace, no_builds, clock):
    with Gemini() as server:
        workspace.configure(server.settings())
        add(workspace, 1)
        clock(datetime(2026, 12, 31, 23, 59))
        workspace.run("--max-cost", 0.05)
        assert not server.requests
        clock(EVE)
        workspace.run("--max-cost", 0.05)
        assert server.requests


@pytest.mark.parametrize(("maker", "words"), [(OpenAI, 8000), (Anthropic, 110_000)])
def test_a_plan_allows_for_cache_writes_and_tiers(workspace, no_builds, maker, words):
    with changed(maker, thought=700)() as server:
        workspace.configure(server.settings())
        add(workspace, 1, words)
        workspace.run()
        before = server.bill
        add(workspace, 1, words, name="c")
        (plan,) = workspace("plan", "--benchmark", "c", "--format", "json").rows
        workspace.run()
    assert plan["cost"] == pytest.approx(server.bill - before, rel=0.03)


def published(workspace):
    """The cost of each run that made calls. The other tables must agree with their sum."""
    runs = [cost for (cost,) in workspace.sql("select cost from runs where calls > 0 order by started_at")]
    for query in ("select sum(cost) from calls", "select sum(cost) from costs where method = 'total'"):
        assert workspace.value(query) == pytest.approx(sum(runs))
    return pytest.approx(runs)


def forget_costs(workspace):
    """Leave the calls as an earlier release stored them."""
    with duckdb.connect(workspace.root / "store/raw.duckdb") as db:
        db.execute("update calls set cost = null, is_cost_reported = null, served_model = null")


def test_a_call_keeps_the_list_price_of_its_day_also_beside_a_later_price_of_the_users(workspace, no_builds, clock):
    with Gemini() as server:
        workspace.configure(server.settings())
        add(workspace, 2)
        workspace.run()
        old, server.year = server.bill, 2027
        forget_costs(workspace)
        clock(NEW_YEAR)
        add(workspace, 2, name="c")
        workspace.run()
    new = server.bill - old
    workspace("build")
    assert published(workspace) == [old, new]
    assert new == pytest.approx(2 * old)

    workspace.configure(server.settings("price = { input = 15, output = 75, since = 2027-01-01 }"))
    workspace("build")
    assert published(workspace) == [old, 10 * new]


def test_a_corrected_price_covers_past_calls_but_for_those_with_a_reported_cost(workspace, no_builds):
    tiers = "tiers = [{ over = 100_000, input = 0.5, output = 2.5 }]"
    with OpenAI() as cache, Anthropic() as long, OpenRouter() as hosts:
        workspace.configure(
            cache.settings("price = { input = 0.1, output = 0.5, cached_input = 0.01 }").replace(".j]", ".cache]"),
            long.settings(f"price = {{ input = 0.1, output = 0.5, {tiers} }}").replace(".j]", ".long]"),
            hosts.settings("price = { input = 1, output = 1 }").replace(".j]", ".hosts]"),
        )
        right = workspace.read("judgehouse.toml")
        workspace.configure(right.replace("input = 0.1,", "input = 100,"))
        add(workspace, 1, 101_000)
        add(workspace, 2, 2000, name="c")
        workspace.run()
    workspace.configure(right)
    workspace("build")
    bills = {"cache": cache.bill, "long": long.bill, "hosts": hosts.bill}
    costs = workspace.sql("select judge, sum(cost) from costs where method = 'total' group by all")
    assert dict(costs) == pytest.approx(bills)
    assert published(workspace) == [sum(bills.values())]


def test_an_interrupted_run_counts_the_replies_that_it_saved_and_had_not_read(workspace, no_builds, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    def gather_once_all_are_in(sender, may_wait):
        while sender._inbox.qsize() < sender.open.total():
            time.sleep(0.001)
        gather(sender, may_wait)

    gather = Sender._gather
    monkeypatch.setattr(Sender, "_gather", gather_once_all_are_in)
    monkeypatch.setattr(Sender, "_settle", interrupt)
    with Gemini() as server:
        workspace.configure(server.settings())
        add(workspace, 5)
        workspace.run(code=130)
    (note,) = status(ProjectDir(workspace.root)).cut_short
    assert len(server.requests) > 1
    assert (note["calls"], note["cost"]) == (len(server.requests), pytest.approx(server.bill))


def test_the_figure_of_a_gateway_is_not_taken_for_money(workspace, no_builds, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
    with OpenRouter() as server:
        workspace.configure(judge("j", server, ["direct"], 'provider = "openai"\nprice = { input = 0, output = 0 }'))
        add(workspace, 1)
        workspace.run()
    assert (server.bill > 0, recorded(workspace)) == (True, 0)


@pytest.mark.parametrize("cost", [-1, float("nan"), float("inf"), "0.1", True, {"total_cost": 1}])
def test_a_reported_cost_that_is_no_amount_is_left_out(cost):
    assert read_usage({"usage": {"prompt_tokens": 5, "completion_tokens": 1, "cost": cost}}, False)["cost"] is None


def test_a_token_is_not_both_read_from_the_cache_and_written_to_it():
    usage = {"prompt_tokens": 2000, "prompt_tokens_details": {"cached_tokens": 1500, "cache_write_tokens": 2000}}
    assert read_usage({"usage": usage}, False)["cache_write_tokens"] == 500


def test_a_cap_needs_the_prices_of_the_judges_that_are_asked_and_says_which_is_free(workspace, server, no_builds):
    def configure(price):
        judges = judge("j", server, ["direct"], price), judge("unused", server, ["direct"])
        workspace.configure(*judges, '[benchmarks.b]\nfiles = ["in.jsonl"]\njudges = ["j"]')

    workspace.write("in.jsonl", pairs(1))
    configure("")
    said = " ".join(workspace.run("--max-cost", 1, code=2).err.split())
    configure(re.search(r"\[judges.j] (price = {.*})", said)[1])
    assert ("judgehouse.toml" in workspace.run("--max-cost", 1, code=2).err, server.requests) == (True, [])
    configure("price = { input = 1, output = 0 }")
    assert "counts as free" not in workspace.run("--max-cost", 1).err
    assert server.requests
    configure("price = { input = 0, output = 0 }")
    assert "j has a price of 0, so it counts as free" in workspace.run("--max-cost", 1).err
    assert "counts as free" not in workspace.run().err

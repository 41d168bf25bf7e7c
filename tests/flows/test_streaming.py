"""Requests go as a stream. A server here holds a reply until another request has come, so no test is timed."""

import asyncio
import json
from collections import Counter
from contextlib import closing, contextmanager

import pytest

from judgehouse.flows.judge import scheduler
from judgehouse.flows.judge.backends import Backend
from judgehouse.flows.judge.calls import Call, open_caller
from judgehouse.flows.judge.coroutines import start
from judgehouse.flows.judge.run import RunOptions, run_project
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.session import open_session
from judgehouse.ingest.engines import registry
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.project import ProjectDir
from tests.fake_server import FakeServer, Fault, knowing, tagged
from tests.flows.test_outdating import Scripted
from tests.projects import judge, pairs

pytestmark = pytest.mark.usefixtures("no_builds")

PRICE = "price = { input = 100, output = 100 }"


def patient(*arguments):
    return judge(*arguments).replace("timeout = 2", "timeout = 20").replace("attempts = 8", "attempts = 1")


def configure(workspace, *judges, **benchmarks):
    files = {name: workspace.write(f"{name}.jsonl", rows) for name, rows in benchmarks.items()}
    workspace.configure(*judges, *(f'[benchmarks.{name}]\nfiles = ["{file}"]' for name, file in files.items()))


def item_of(body):
    return tagged(body, "instruction").removeprefix("Question ")


def statuses(workspace):
    return dict(workspace.raw("select status, count(*) from readings group by all"))


def test_a_slow_call_holds_up_no_other_item_benchmark_or_judge(workspace):
    calls = 2 * 2 * (12 + 12)
    with FakeServer(knowing(), hold=lambda body: body is server.requests[0] and len(server.requests) < calls) as server:
        judges = [patient(name, server, ["direct"], "concurrency = 3") for name in "jk"]
        configure(workspace, *judges, a=pairs(12), b=pairs(12, name="b"))
        workspace.run()
    assert (statuses(workspace), len(server.requests)) == ({"ok": calls}, calls)
    assert server.most_in_flight == 3


def test_a_head_that_stops_early_settles_other_items_while_one_is_slow(project, lasting_server):
    def others_go_on():
        return len(set(map(item_of, server.requests))) == 20

    with FakeServer(knowing(), hold=lambda body: body is server.requests[0] and not others_go_on()) as server:
        settings = project.read("judgehouse.toml").replace(lasting_server.url, server.url)
        project.configure(settings.replace("timeout = 2", "timeout = 20").replace("attempts = 8", "attempts = 1"))
        project.write("new.jsonl", pairs(20, seed=1, labelled=False, name="n"))
        project.extend('[benchmarks.other]\nfiles = ["new.jsonl"]\nhead = "b"')
        assert "j on other: 20 items settled" in project.run().err
    assert project.raw("select count(distinct content_id) from readings where status = 'skipped'") == [(20,)]


def test_judges_on_their_own_servers_go_side_by_side_and_a_cap_that_is_far_narrows_nothing(workspace):
    def hold(body):
        return item_of(body) != "p0" and min(one.most_in_flight, other.most_in_flight) < 16

    with FakeServer(knowing(), hold=hold) as one, FakeServer(knowing(), hold=hold) as other:
        judges = [patient(name, own, ["direct"], "concurrency = 16") for name, own in (("j", one), ("k", other))]
        configure(workspace, *judges, b=pairs(30))
        workspace.run("--max-calls", 130)
    assert (statuses(workspace), one.most_in_flight, other.most_in_flight) == ({"ok": 120}, 16, 16)


def test_a_request_that_several_need_is_paid_once(workspace, server):
    twins = [patient(name, server, ["criteria"]).replace(f"{name}-model", "m") for name in "jk"]
    configure(workspace, *twins, a=pairs(10), b=pairs(10))
    workspace.run()
    sent = Counter(json.dumps(body) for body in server.requests)
    assert (len(sent), set(sent.values()), statuses(workspace)) == (30, {1}, {"ok": 20})
    assert workspace.raw("select count(*) from assignments") == [(4,)]


def test_few_items_are_open_at_once_and_their_later_requests_go_first(workspace, server, monkeypatch):
    monkeypatch.setattr(scheduler, "REQUESTS_AT_A_TIME", 4)
    monkeypatch.setattr("judgehouse.flows.judge.backends._SHORTEST_QUEUE", 4)
    configure(workspace, patient("j", server, ["reasoning"], "concurrency = 2"), b=pairs(30))
    workspace.run()
    items = [item_of(body) for body in server.requests]
    open_items = [len(set(items[: at + 1]) & set(items[at:])) for at in range(len(items))]
    assert (len(items), max(open_items) <= 6) == (120, True)


def test_judges_side_by_side_share_the_caps(workspace, server):
    with FakeServer(knowing()) as other:
        judges = patient("j", server, ["reasoning"], PRICE), patient("k", other, ["direct"], PRICE)
        configure(workspace, *judges, b=pairs(40))
        assert "cap of 51 calls" in workspace.run("--max-calls", 51).err
        assert len(server.requests) + len(other.requests) == 51
        assert sum(statuses(workspace).values()) >= 20
        spent = "select sum(prompt_tokens + completion_tokens) / 1e4 from calls"
        ((before,),) = workspace.raw(spent)
        assert "cost cap of 1" in workspace.run("--max-cost", 1).err
    assert 0.6 < workspace.raw(spent)[0][0] - before <= 1


def test_under_a_cost_cap_a_server_that_is_stuck_on_its_first_call_holds_up_no_other(workspace, server):
    with FakeServer(knowing(), hold=lambda _: len(server.requests) < 20) as stuck:
        configure(
            workspace, patient("j", stuck, ["direct"], PRICE), patient("k", server, ["direct"], PRICE), b=pairs(10)
        )
        workspace.run("--max-cost", 100)
    assert statuses(workspace) == {"ok": 40}


def test_a_cap_is_weighed_against_the_calls_that_items_still_lack(workspace, server):
    configure(workspace, patient("j", server, ["self_consistency"]), b=pairs(30))
    workspace.run()
    before, server.most_in_flight = len(server.requests), 0
    server.hold = lambda body: int(item_of(body)[1:]) > 9 and server.most_in_flight < 16
    configure(workspace, patient("j", server, ["self_consistency", "direct"], "concurrency = 16"), b=pairs(30))
    workspace.run("--max-calls", 70)
    assert (len(server.requests) - before, server.most_in_flight, set(statuses(workspace))) == (60, 16, {"ok"})


def test_a_judge_that_cannot_be_read_is_stopped_soon_and_alone(workspace, server):
    with FakeServer(lambda _: "Hm.") as mumbling:
        configure(workspace, patient("j", mumbling, ["direct"]), patient("k", server, ["direct"]), b=pairs(60))
        assert "Judge j: stopped, as none of its first" in workspace.run(code=1).err
    assert (len(mumbling.requests) < 60, statuses(workspace)["ok"]) == (True, 120)


def test_local_models_get_batches_and_are_loaded_one_at_a_time(workspace, server, monkeypatch):
    events, steps = [], []

    class Local(Scripted):
        def __init__(self, settings, *_):
            events.append(settings.model)

        def answer(self, requests, allowance=None):
            events.append(len(requests))
            return super().answer(requests)

        def close(self):
            events.append("closed")

    class Steps(Reporter):
        def step(self, name, work):
            steps.append(name)
            return work()

    monkeypatch.setattr(registry.EngineType, "missing", [])
    monkeypatch.setattr("judgehouse.ingest.engines.transformers.open_engine", Local)
    local = [f'[judges.{n}]\nmodel = "./{n}"\nengine = "transformers"\nprotocols = ["direct"]' for n in "xy"]
    for name in "xy":
        workspace.write(f"{name}/config.json", json.dumps({"dtype": "bfloat16", "name": name}))
    configure(workspace, *local, patient("j", server, ["direct"]), a=pairs(14), b=pairs(6, name="b"))
    run_project(ProjectDir.find(workspace.root), RunOptions(), Steps())
    assert events == ["./x", 8, 16, 16, "closed", "./y", 8, 16, 16, "closed"]
    assert steps == ["read files", "judge j on a, b", "judge x on a, b", "judge y on a, b", "build"]


def test_a_judge_makes_the_call_that_it_waited_for_when_another_with_the_same_model_stops(workspace):
    with FakeServer(lambda _: Fault(401) if len(server.requests) == 1 else "A") as server:
        workspace.configure(patient("j", server, ["direct"], "concurrency = 1"))
        project = ProjectDir.find(workspace.root)
        stopping, working = (Backend(project.settings.judges["j"], project.root, Reporter()) for _ in range(2))
        (first,), (second,) = working.easy_item.requests
        calls = Call.of(stopping, first), Call.of(stopping, second), Call.of(working, second)
        with (
            open_session(project, "run", Reporter()) as session,
            session.store.open() as db,
            closing(stopping),
            closing(working),
            open_caller(session, db) as caller,
        ):
            refused, unmade, shared = [start(caller.reply_to(call)) for call in calls]
            while caller.unanswered.total():
                caller.step()
    assert (refused.result().finish_reason, shared.result().text) == ("error", "A")
    assert (list(caller.failures), len(server.requests)) == ([stopping], 2)
    with pytest.raises(EngineError, match="api_key_env"):
        unmade.result()


def test_it_runs_inside_an_event_loop_and_its_progress_adds_up(workspace, server):
    amounts, totals = [], []

    class Bar(Reporter):
        @contextmanager
        def progress(self, title, total):
            totals.append(total)
            yield amounts.append

    async def run():
        run_project(ProjectDir.find(workspace.root), RunOptions(), Bar())

    rows = pairs(5)
    rows[0]["response_b"] = rows[0]["response_a"]
    configure(workspace, patient("j", server, ["direct", "criteria", "claims", "pointwise"]), b=rows)
    asyncio.run(run())
    assert (totals, sum(amounts), min(amounts) >= 0) == ([20], pytest.approx(20), True)

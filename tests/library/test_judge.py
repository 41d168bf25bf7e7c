"""Scoring with a frozen head, which builds nothing and waits for no one."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import judgehouse as jh
from judgehouse.ingest.store.writer import hold_store
from tests.fake_server import Fault
from tests.projects import pairs, swapped

NEW = pairs(12, seed=3, labelled=False, name="new")


@pytest.fixture
def judge(project, lasting_server, server):
    project.configure(project.read("judgehouse.toml").replace(lasting_server.url, server.url))
    with jh.Project(project.root).judge("j", benchmark="b") as judge:
        yield judge


def test_it_pays_once_keeps_its_calls_and_adds_no_item(judge, project, server):
    first = judge.score(prompt="Which?", response_a="good good good", response_b="plain")
    assert (first.verdict, first.status, first.calls) == ("a", "ok", len(server.requests))
    assert first.probability > 0.5
    again = judge.score(prompt="Which?", response_b="good good good", response_a="plain")
    assert (again.verdict, again.score, again.cost, len(server.requests)) == ("b", -first.score, 0, first.calls)

    project("benchmarks")
    kept = "select count(*), sum(2 * prompt_tokens + 10 * completion_tokens) / 1e6 from calls join runs using (run_id)"
    assert project.raw(f"{kept} where command = 'score'")[0] == pytest.approx((first.calls, first.cost))
    assert project.raw("select count(*) from items") == [(80,)]


def test_the_benchmarks_own_items_get_their_published_scores_for_nothing(judge, project, server):
    rows = [json.loads(line) for line in project.read("pairs.jsonl").splitlines()]
    published = dict(project.sql("select item_id, score from predictions where method = 'baer'"))
    scores = judge.score_many(rows)
    assert {row["id"]: found.score for row, found in zip(rows, scores, strict=True)} == pytest.approx(published)
    assert (server.requests, scores[2].status, scores[2].verdict) == ([], "too_long", None)


def test_on_windows_it_lets_go_of_the_warehouse_between_scores(judge, project, server, monkeypatch):
    monkeypatch.setattr("judgehouse.ingest.store.call_cache.LOCKS_OPEN_FILES", True)
    for line in project.read("pairs.jsonl").splitlines()[6:8]:
        assert judge.score_many([json.loads(line)])[0].status == "ok"
        assert not [
            file for file in psutil.Process().open_files() if file.path.startswith(f"{project.root}/store/ware")
        ]
    assert server.requests == []


def test_threads_and_tasks_agree_and_pay_for_each_call_once(judge, server):
    async def tasks():
        return await asyncio.gather(*(judge.ascore(**swapped(row)) for row in NEW))

    with ThreadPoolExecutor(12) as pool:
        later = pool.submit(asyncio.run, tasks())
        threaded = [found.score for found in pool.map(lambda row: judge.score(**row), NEW * 2)]
    assert threaded == pytest.approx([-found.score for found in later.result()] * 2)
    assert len({json.dumps(body) for body in server.requests}) == len(server.requests) > 12


def test_it_works_while_the_store_is_held_and_a_later_run_reuses_its_calls(judge, project, server):
    project.write("new.jsonl", NEW)
    with hold_store(project.root / "store", "run") as store, store.open():
        command = ("predict", "new.jsonl", "--benchmark", "b", "--judge", "j", "-o", "out.jsonl", "--score-only")
        assert project.start(*command).wait() == 0
        assert {found.calls for found in judge.score_many(NEW)} == {0}
    assert project.raw("select count(*) from items") == [(80,)]

    alone = project.read("out.jsonl")
    assert "Made 0 model calls" in project(*command[:-1]).err
    assert (project.read("out.jsonl"), project.value("select count(*) from items")) == (alone, 92)
    assert {found.calls for found in judge.score_many(NEW)} == {0}


def test_a_failed_call_is_a_status_and_is_made_again(judge, server, caplog):
    script, server.script = server.script, lambda _: Fault(404, "No such model.")
    for _ in range(6):
        failed = judge.score(**NEW[0])
        assert (failed.verdict, failed.status, "No such model" in caplog.text) == (None, "error", True)
    server.script = script
    assert judge.score(**NEW[0]).status == "ok"


def test_a_bad_row_or_another_kind_is_refused_before_any_call(judge, server):
    with pytest.raises(jh.InputError, match="row 2: response_b is missing"):
        judge.score_many([NEW[0], NEW[1] | {"response_b": float("nan")}])
    with pytest.raises(jh.InputError, match="row 1 holds several items"):
        judge.score_many([{"prompt": "p", "chosen": ["x"], "rejected": ["y", "z"], "subset": "s", "num_correct": 1}])
    with pytest.raises(jh.InputError, match="this head judges pairs"):
        judge.score(prompt="p", response="x", references=["x"])
    assert server.requests == []

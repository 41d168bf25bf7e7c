"""The flow on real Prefect servers."""

import json
import os
import signal
import subprocess
from contextlib import suppress
from importlib import import_module
from itertools import pairwise
from urllib.request import Request, urlopen

import psutil
import pytest

from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.errors import JudgehouseError
from tests.fake_server import FakeServer, Fault, knowing, tagged
from tests.processes import free_port, wait_for
from tests.projects import judge, pairs

pytestmark = pytest.mark.slow

KEY = "sk-test-0123456789abcdef"


def api(port, what):
    request = Request(f"http://127.0.0.1:{port}/api/{what}/filter", b"{}", {"Content-Type": "application/json"})
    with suppress(OSError), urlopen(request, timeout=30) as answer:
        return json.load(answer)
    return []


def runs(port, *states):
    return [run for run in api(port, "flow_runs") if run["state_type"] in states]


def test_a_schedule_judges_only_what_is_new_shows_failures_and_leaves_no_key_or_process(workspace):
    script, port = knowing(), free_port()

    def leaky(body):
        return Fault(401, f"Bad key {KEY}") if "broken" in tagged(body, "instruction") else script(body)

    with FakeServer(leaky) as server:
        workspace.configure(
            judge("j", server, ["direct"], 'api_key_env = "TEST_KEY"'),
            '[benchmarks.b]\nfiles = ["data/*.jsonl"]\n[schedule]\nevery_seconds = 10',
            '[systems.bot]\nfunction = "bot:answer"\n[benchmarks.own]\nquestions = "q.csv"\ncriteria = ["valid_json"]',
        )
        workspace.write("bot.py", "async def answer(prompt): return prompt")
        workspace.write("q.csv", "prompt\n[]\n[")
        workspace.write("data/first.jsonl", pairs(5, name="first"))
        workspace.write("flows/__init__.py", "raise SystemExit('a folder of the project was imported')")
        serving = workspace.start(
            "serve",
            "--port",
            port,
            env=os.environ | {"TEST_KEY": KEY, "PREFECT_RUNNER_POLL_FREQUENCY": "3"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        try:
            wait_for(lambda: runs(port, "COMPLETED"), step=1)
            assert len(server.requests) == 10
            workspace.write("second.jsonl", pairs(3, name="second") + pairs(1, name="broken"))
            (workspace.root / "second.jsonl").rename(workspace.root / "data" / "second.jsonl")
            wait_for(lambda: runs(port, "FAILED"), step=1)
            asked = [tagged(body, "instruction")[9:15] for body in server.requests[10:]]
            assert (asked.count("second"), set(asked)) == (6, {"second", "broken"})
            assert workspace.value("select count(*) from judgments where status = 'ok' and judge = 'j'") == 16
            assert workspace.sql("select distinct system, mean from rubric_systems") == [("bot", 0.5)]
            assert "2 calls failed" in runs(port, "FAILED")[0]["state"]["message"]
            assert any('"baer"' in str(artifact["data"]) for artifact in api(port, "artifacts"))
            done = sorted((run["start_time"], run["end_time"]) for run in runs(port, "COMPLETED", "FAILED"))
            assert all(earlier[1] <= later[0] for earlier, later in pairwise(done))

            wait_for(lambda: runs(port, "RUNNING"), step=0.5)
            family = psutil.Process(serving.pid).children(recursive=True)
        finally:
            serving.terminate()
            said, _ = serving.communicate(timeout=120)
    assert psutil.wait_procs(family, timeout=30)[1] == []
    assert server.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert "Traceback" not in said
    assert KEY not in said
    files = [file for file in (workspace.root / "store").rglob("*") if file.is_file()]
    assert any(file.name == "prefect.db" for file in files)
    assert [file.name for file in files if KEY.encode() in file.read_bytes()] == []
    assert workspace.sql("select distinct error like '%Bad key [key]%' from calls where error is not null") == [(True,)]


def started(*_):
    raise JudgehouseError("Prefect was started.")


def test_prefect_is_started_only_for_a_run_with_something_to_do(project, monkeypatch):
    monkeypatch.setattr("judgehouse.flows.scheduling.launch.prefect_server", started)
    assert "were up to date" in project("run").err
    assert "Prefect was started" in project("run", "--retry-too-long", code=1).err
    assert project.raw("select count(*) from runs") == [(1,)]
    project.write("pairs.jsonl", pairs(1))
    assert "Prefect was started" in project("run", code=1).err


def test_what_is_said_of_a_file_is_not_lost_by_looking_for_work(project, monkeypatch):
    monkeypatch.setattr("judgehouse.flows.scheduling.launch.prefect_server", started)
    project.write("other.jsonl", pairs(3, name="other"))
    project.extend('[benchmarks.other]\nfiles = ["other.jsonl"]')
    project("build")
    assert "other: 3 pairs: 3 new" in project("run", code=1).err


def test_the_flow_leaves_a_leaderboard_of_rubrics_too(graded, tmp_path, monkeypatch):
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))
    flow, left = import_module("judgehouse.flows.scheduling.flow"), []
    monkeypatch.setattr(flow, "_PrefectReporter", Reporter)
    monkeypatch.setattr(flow, "create_table_artifact", lambda rows, **_: left.extend(rows))
    assert flow.run.fn(str(graded.copy(tmp_path / "moved").root)).calls == 0
    assert {"criterion", "judge", "method", "spearman"} < left[0].keys()


def test_a_stop_that_comes_during_a_finalizer_still_stops_the_run(project, tmp_path, monkeypatch):
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))
    flow = import_module("judgehouse.flows.scheduling.flow")

    def stop(number, _):
        raise flow.TerminationSignal(number)

    class Unlucky:
        def __del__(self):
            signal.raise_signal(signal.SIGTERM)

    def work(*_, **__):
        Unlucky()
        wait_for(lambda: False, seconds=20)

    monkeypatch.setattr(flow, "_PrefectReporter", Reporter)
    monkeypatch.setattr(flow, "create_table_artifact", lambda *_, **__: None)
    monkeypatch.setattr(flow.Project, "run", work)
    usual = signal.signal(signal.SIGTERM, stop)
    try:
        with pytest.raises(flow.TerminationSignal):
            flow.run.fn(str(project.root))
    finally:
        signal.signal(signal.SIGTERM, usual)

"""Model calls are the expensive part, so no fault may lose them. These run real processes."""

import os
import random
import resource
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from subprocess import PIPE

import pytest

from judgehouse.app.cli.terminal import Terminal
from judgehouse.flows.build import dbt, steps
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.session import open_session
from judgehouse.ingest.errors import JudgehouseError
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.writer import hold_store
from tests.fake_server import FakeServer, Fault, knowing
from tests.processes import wait_for
from tests.projects import Workspace, judge, pairs

pytestmark = pytest.mark.slow

RESULT = "select item_id, kind, method, round(score, 9) from predictions order by all"
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def asked(body):
    return str(body["messages"])


def project_for(root, server, count, more=""):
    workspace = Workspace(root, judge("j", server, ["direct", "reasoning"], more))
    workspace("add", workspace.write("in.jsonl", pairs(count)), "--benchmark", "b")
    return workspace


def test_kills_lose_no_more_than_the_last_second_and_never_tear_the_warehouse(tmp_path):
    draw, last_asked, script = random.Random(0), {}, knowing()
    repeats, kills = [], []

    def counting(body):
        if asked(body) in last_asked:
            repeats.append(last_asked[asked(body)])
        last_asked[asked(body)] = time.monotonic()
        return script(body)

    with FakeServer(counting, delay=0.05) as server:
        victim = project_for(tmp_path / "victim", server, 60, "concurrency = 4")
        victim.run("--limit", 5)
        build = victim.root / "store" / "build"

        def kill(is_due, *command, within):
            process = victim.start(*command, **QUIET)
            wait_for(lambda: process.poll() is not None or is_due(), step=0.02)
            time.sleep(draw.uniform(0, within))
            process.kill()
            kills.append(time.monotonic())
            process.wait()
            (judged, predicted), *_ = victim.sql(
                "select (select count(distinct item_id) from judgments), "
                "(select count(distinct item_id) from predictions)"
            )
            assert judged == predicted >= 5

        for _ in range(8):
            seen = len(server.requests)
            kill(lambda seen=seen: len(server.requests) > seen, "run", "--no-prefect", within=0.7)
        victim.run()
        kill((build / "scratch.duckdb").exists, "build", within=0.1)
        # In the second pass, and then between its tests and the publishing.
        for moment, within in ((" judgments", 0.3), (" tests", 0.8)):
            (log := build / "passes.log").unlink(missing_ok=True)
            kill(lambda log=log, moment=moment: log.exists() and moment in log.read_text(), "build", within=within)
        victim("build")

        assert all(any(-0.5 < kill - moment < 1 for kill in kills) for moment in repeats)
        server.script, server.delay = script, 0
        undisturbed = project_for(tmp_path / "undisturbed", server, 60)
        undisturbed.run()
    assert victim.sql(RESULT) == undisturbed.sql(RESULT)
    assert victim.value("select count(*) from runs where status = 'interrupted'") >= 8


@pytest.mark.parametrize("flags", [["--no-prefect"], []], ids=["plain", "prefect"])
def test_ctrl_c_saves_what_was_answered_and_does_not_wait_for_the_rest(tmp_path, flags):
    script = knowing()
    with FakeServer(lambda body: script(body) if len(server.requests) <= 30 else Fault("hang")) as server:
        project = project_for(tmp_path, server, 50, "concurrency = 1")
        project.configure(project.read("judgehouse.toml").replace("timeout = 2", "timeout = 3600"))
        # A suite that a shell started in the background would hand on its deafness to Ctrl-C.
        listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        process = project.start("run", *flags, stderr=subprocess.PIPE, preexec_fn=listen)
        wait_for(lambda: len(server.requests) > 30)
        process.send_signal(signal.SIGINT)
        _, said = process.communicate(timeout=120)
    assert (process.returncode, "Traceback" in said) == (130, False)
    assert project.raw("select count(*) from calls") == [(30,)]
    assert project.raw("select status from runs") == [("interrupted",)]


def test_with_a_fifth_of_requests_failing_every_item_is_judged_exactly_once(tmp_path, no_builds):
    draw, script, answered = random.Random(0), knowing(), Counter()

    def rough(body):
        if draw.random() < 0.2:
            return Fault(draw.choice([429, 500, "hang", "torn"]))
        answered[asked(body)] += 1
        return script(body)

    with FakeServer(rough) as server:
        project = project_for(tmp_path, server, 60)
        project.run()
    assert project.raw("select status, count(*) from readings group by all") == [("ok", 60 * 4)]
    assert (len(answered), set(answered.values())) == (60 * 6, {1})
    assert project.raw("select count(*) from calls") == [(60 * 6,)]


def test_a_second_writer_is_told_who_holds_the_store(project):
    with hold_store(project.root / "store", "run"):
        _, said = project.start("build", stderr=subprocess.PIPE).communicate()
        assert project("sql", "select count(*) as n from items", "--format", "json").rows == [{"n": 80}]
    assert f"held by `judgehouse run` (process {os.getpid()}" in said


@pytest.mark.parametrize("command", [["benchmarks"], ["plan"], ["compare", "new", "old"]], ids=lambda words: words[0])
def test_commands_that_call_no_model_wait_for_a_build(project, monkeypatch, command):
    """The run's build goes on until it is waited for."""
    is_building, is_waited_for = threading.Event(), threading.Event()

    def slow(*_):
        is_building.set()
        is_waited_for.wait(60)
        raise JudgehouseError("enough")

    def run():
        with suppress(JudgehouseError), open_session(ProjectDir(project.root), "run", Reporter()) as session:
            steps.build(session)

    monkeypatch.setattr(steps, "_derive", slow)
    monkeypatch.setattr(Terminal, "say", lambda _, said: "Waiting for `judgehouse run`" in said and is_waited_for.set())
    with ThreadPoolExecutor() as pool:
        pool.submit(run)
        is_building.wait(60)
        assert "held by `judgehouse run`" in project("run", "--no-prefect", code=1).err
        project(*command)
        assert is_waited_for.is_set()


def test_an_open_reader_blocks_nothing_and_keeps_its_build(project):
    script = (
        "import duckdb; db = duckdb.connect('store/warehouse.duckdb', read_only=True); input('open\\n');"
        "print(db.sql('select count(*) from runs').fetchall())"
    )
    with subprocess.Popen(
        [sys.executable, "-uc", script], cwd=project.root, stdin=PIPE, stdout=PIPE, text=True
    ) as reader:
        assert reader.stdout.readline() == "open\n"
        project("build")
        assert reader.communicate("\n")[0] == "[(1,)]\n"
    assert project.value("select count(*) from runs") == 2


def test_a_full_disk_leaves_the_last_warehouse_in_place(project):
    """A limit on the size of files fails a write just as a full disk does, and needs no privilege."""
    published = (project.root / "store" / "warehouse.duckdb").read_bytes()
    size = len(published) // 2
    limited = project.start(
        "build", stderr=subprocess.PIPE, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    )
    _, said = limited.communicate()
    assert (limited.returncode, "Traceback" in said) == (1, False)
    assert "File too large" in said
    assert "The last published warehouse stays in place." in said
    assert (project.root / "store" / "warehouse.duckdb").read_bytes() == published
    project("build")


def test_a_failing_dbt_test_leaves_the_last_warehouse_in_place(project, tmp_path, monkeypatch):
    published = (project.root / "store" / "warehouse.duckdb").read_bytes()
    marts = dbt.copy_project(tmp_path / "broken") / "models" / "marts"
    for name, sound, faulty in (
        ("evidence.sql", "canonical('evidence.preference', 'items.sign')", "'evidence.preference'"),
        ("coverage.sql", "where status = 'ok'", "where false"),
    ):
        (marts / name).write_text((marts / name).read_text().replace(sound, faulty))
    monkeypatch.setattr(dbt, "DBT_PROJECT", tmp_path / "broken")
    said = project("build", code=1).err
    assert ("evidence_follows_unanimous_judgments" in said, "holds_coverage_ok_unparsed" in said) == (True, True)
    assert (project.root / "store" / "warehouse.duckdb").read_bytes() == published

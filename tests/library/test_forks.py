"""A judge that is made before the process forks, as under gunicorn. The forks happen in a process of their own."""

import gc
import json
import os
import signal
import subprocess
import sys
import weakref

import pytest

from judgehouse.ingest.forks import in_forked_child
from tests.processes import wait_for

_STORY = """
import asyncio, os, signal, sys, threading
import judgehouse as jh

judge = jh.Project(".").judge("j", benchmark="b")

def pair(name):
    return {"prompt": name, "response_a": "good good good", "response_b": "plain"}

def score(name):
    scores = judge.score(**pair(name)), asyncio.run(judge.ascore(**pair(f"{name} awaited")))
    assert {(own.status, own.verdict) for own in scores} == {("ok", "a")}, scores

def fork(work):
    if not (child := os.fork()):
        signal.alarm(240)
        work()
        # As a program ends, with all its finalizers.
        sys.exit()
    return child

def finish(child):
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 0

finish(fork(lambda: score("child of a parent that has not scored")))
score("parent")
finish(fork(judge.close))
finish(fork(lambda: None))
score("parent after its children")

(waiting := threading.Thread(target=judge.score, kwargs=pair("HELD"))).start()
input()
finish(fork(lambda: (print("forked", flush=True), score("HELD"))))
waiting.join()

(begun, begin), (closed, close) = os.pipe(), os.pipe()
child = fork(lambda: (score("early"), os.write(begin, b"."), os.read(closed, 1), score("after the parent closed")))
os.close(begin)
os.read(begun, 1)
judge.close()
os.write(close, b".")
finish(child)
"""


def test_it_scores_in_children_and_parent_and_all_their_calls_are_kept(project, lasting_server, server):
    """The fourth child scores an item for which a thread of its parent is waiting."""
    settings = project.read("judgehouse.toml").replace(lasting_server.url, server.url)
    project.configure(settings.replace("timeout = 2", "timeout = 600"))
    server.hold = lambda body: "HELD" in str(body)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-P", "-c", _STORY], cwd=project.root, text=True, **pipes) as story:
        try:
            wait_for(lambda: story.poll() is not None or "HELD" in str(server.requests[-1:]))
            assert story.poll() is None, story.stderr.read()
            print(file=story.stdin, flush=True)
            story.stdout.readline()
            server.hold = lambda _: False
            _, said = story.communicate(timeout=300)
        finally:
            story.kill()
    assert (story.returncode, "Traceback" in said, "Unclosed" in said) == (0, False, False), said

    asked = [json.dumps(body) for body in server.requests]
    repeated = {body for body in asked if asked.count(body) > 1}
    assert all("HELD" in body for body in repeated)
    project("benchmarks")
    kept = project.raw("select count(*) from calls join runs using (run_id) where command = 'score'")
    assert kept == [(len(set(asked)),)]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_torch_computes_in_a_child_though_its_parent_has_used_threads():
    import torch

    from judgehouse.ingest.engines.transformers import loading  # noqa: F401

    before, numbers = torch.get_num_threads(), torch.ones(1 << 20)
    torch.set_num_threads(2)
    try:
        numbers.exp()
        if not (child := os.fork()):
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(120)
            os._exit(int(numbers.log().sum()))
        assert (os.waitpid(child, 0)[1], torch.get_num_threads()) == (0, 2)
    finally:
        torch.set_num_threads(before)


def test_an_object_that_is_freed_with_its_class_as_at_exit_is_forgotten_quietly(monkeypatch):
    class Owner:
        pass

    errors, owner = [], Owner()
    # The collector comes to the older of the two first.
    Owner.forget = lambda _: None
    monkeypatch.setattr(sys, "unraisablehook", errors.append)
    owner.itself, alive = owner, weakref.ref(owner)
    in_forked_child(owner.forget)
    del owner, Owner
    gc.collect()
    assert (alive(), errors) == (None, [])

"""Finding and calling the user's functions and commands."""

import asyncio
import sys
import threading

import psutil
import pytest

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.user_code.calling import call_each
from judgehouse.ingest.user_code.commands import Command
from judgehouse.ingest.user_code.functions import NamedFunction
from tests.processes import wait_for


def outcomes(function, rows, concurrency=2, timeout=60):
    return [outcome for _, outcome in sorted(call_each(function, rows, concurrency, timeout))]


@pytest.mark.parametrize("is_async", [False, True])
def test_as_many_rows_are_open_at_once_as_are_allowed(is_async):
    barrier, open_rows = threading.Barrier(4, timeout=30), set()

    def call(row):
        open_rows.add(row)
        barrier.wait()
        count = len(open_rows)
        barrier.wait()
        open_rows.remove(row)
        return row, count

    async def call_async(row):
        return await asyncio.to_thread(call, row)

    values = [outcome.value for outcome in outcomes(call_async if is_async else call, range(20), 4)]
    assert values == [(row, 4) for row in range(20)]


def test_rows_that_hang_do_not_use_up_the_workers():
    never = threading.Event()
    results = outcomes(lambda row: row if row > 2 else never.wait(30), range(6), timeout=0.3)
    never.set()
    assert [(each.value, each.is_timed_out) for each in results] == [(None, True)] * 3 + [(n, False) for n in (3, 4, 5)]


def test_a_traceback_has_only_the_users_frames():
    (outcome,) = outcomes(lambda row: {}[row], ["key"])
    assert (outcome.error, outcome.detail.count("File "), __file__ in outcome.detail) == ("KeyError: 'key'", 1, True)


def test_a_function_is_as_its_files_are_now(tmp_path):
    def now(helper):
        (tmp_path / "own_helper.py").write_text(f"VALUE = {helper}")
        function = NamedFunction("own_bot:answer", tmp_path)
        return function.load()(), function.version

    (tmp_path / "own_bot.py").write_text("import json, own_helper\ndef answer(): return own_helper.VALUE")
    values, versions = zip(now(1), now(2), now(1), strict=True)
    assert values == (1, 2, 1)
    assert versions[0] == versions[2] != versions[1]


@pytest.mark.parametrize(
    ("reference", "code", "message"),
    [
        ("absent.py:f", "", "there is no file"),
        ("absent:f", "", "No module named 'absent'"),
        ("broken.py:f", "def g(): pass", "has no 'f'. It defines: g"),
        ("broken.py:f", "f = 3", "is of type int"),
        ("broken:f", "def f(:", "SyntaxError"),
        ("broken:f", "\nimport sys; sys.exit(4)", r'(?s)broken.py", line 2.*SystemExit: 4'),
    ],
)
def test_a_function_that_cannot_be_imported_is_refused(tmp_path, reference, code, message):
    (tmp_path / "broken.py").write_text(code)
    with pytest.raises(InputError, match=message):
        NamedFunction(reference, tmp_path).load()


@pytest.mark.parametrize(
    ("code", "value", "error"),
    [
        ("print(json.dumps({'response': row['prompt']}))", {"response": "é\n$(x)"}, None),
        ("print('loading'); print('{}')", None, "It printed"),
        ("pass", None, "It printed nothing."),
        ("print('{}'); sys.exit('no key')", None, "It exited with code 1. no key"),
        ("while True: print('x' * 100000)", None, "It printed over"),
    ],
)
def test_a_command_takes_one_row_and_gives_one_value(tmp_path, code, value, error):
    command = Command([sys.executable, "-Sc", f"import json, sys; row = json.loads(input())\n{code}"], tmp_path)
    (outcome,) = outcomes(command, [{"prompt": "é\n$(x)"}])
    assert (outcome.value, outcome.error and outcome.error[: len(error)]) == (value, error)


def test_a_command_that_hangs_is_killed_with_its_children(tmp_path):
    (outcome,) = outcomes(Command(["sh", "-c", "sleep 300 & echo $! > pid; wait"], tmp_path), [{}], timeout=1)
    pid = int((tmp_path / "pid").read_text())
    assert outcome.is_timed_out
    wait_for(lambda: not psutil.pid_exists(pid) or psutil.Process(pid).status() == "zombie", 30)


def test_a_command_that_is_no_program_is_refused(tmp_path):
    with pytest.raises(InputError, match="separate words"):
        Command(["node ask.js"], tmp_path)

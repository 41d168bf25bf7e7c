"""The user's own systems, as functions and commands, in a project and without one."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from tests.processes import wait_for
from tests.projects import judge

COUNT = 20
ANSWERS = "select response_a, count(*) from items where retired_at is null and old_sides is null group by 1 order by 1"
NOTING = "def note(prompt):\n    with open('asked', 'a') as file: file.write(prompt + '\\n')\n"


def questions(count=COUNT):
    return [{"prompt": f"Q{n}", "n": n} for n in range(count)]


@pytest.fixture
def nightly(workspace, server):
    """It gives the bot this body, runs the project, and returns how many rows the bot was asked."""

    def write(body, settings="", count=COUNT):
        workspace.write("bot.py", f"import os, time\n{NOTING}def answer(prompt, n):\n    note(prompt)\n    {body}\n")
        workspace.write("questions.jsonl", questions(count))
        workspace.write("asked", "")
        workspace.configure(
            judge("j", server, ["rate"]),
            f'[systems.bot]\nfunction = "bot:answer"\n{settings}',
            '[benchmarks.b]\nquestions = ["questions.jsonl"]\ncriteria = ["relevant"]',
        )

    def nightly(body, *flags, code=0, **more):
        write(body, **more)
        nightly.result = workspace.run(*flags, code=code)
        return len(workspace.read("asked").splitlines())

    nightly.write = write
    return nightly


@pytest.mark.usefixtures("no_builds")
class TestAsking:
    def test_a_function_is_asked_at_each_run_and_only_new_texts_are_judged(self, workspace, server, nightly):
        for answer, judged in (("good", COUNT), ("good", COUNT), ("bad", 2 * COUNT), ("good", 2 * COUNT)):
            assert nightly(f"return '{answer}'") == COUNT
            assert (workspace.raw(ANSWERS), len(server.requests)) == ([(answer, COUNT)], judged)

    def test_a_revision_keeps_its_answers_and_only_failed_rows_are_asked_again(self, workspace, nightly):
        assert nightly("return 'good' if n < 17 else None", settings='revision = "1"') == COUNT
        assert nightly("return 'later'", settings='revision = "1"') == 3
        assert workspace.raw(ANSWERS) == [("good", 17), ("later", 3)]
        assert nightly("return 'fresh'", "--fresh", settings='revision = "1"') == COUNT
        assert nightly("return 'second'", settings='revision = "2"') == COUNT
        assert workspace.raw(ANSWERS) == [("second", COUNT)]

    def test_a_question_that_has_left_the_file_no_longer_counts(self, workspace, nightly):
        nightly("return 'first'")
        nightly("return 'second'", count=5)
        assert workspace.raw(ANSWERS) == [("second", 5)]

    @pytest.mark.parametrize(
        ("body", "error"),
        [
            ("raise KeyError('k')", "KeyError: 'k'"),
            ("return None", "It returned None."),
            ("return {'text2': 'x'}", "It returned a dict with text2."),
            ("return object()", "What it returned holds a value of type object"),
            ("return [{'role': 'user', 'content': 'x'}]", "It returned messages, and none"),
            ("return {'error': 'no quota'}", "no quota"),
            ("return '$ERROR$'", "$ERROR$"),
            ("time.sleep(4)", "It had not finished after 1 seconds."),
        ],
    )
    def test_a_row_that_fails_keeps_its_error_and_is_not_judged(self, workspace, server, nightly, body, error):
        nightly(f"if n != 3: return 'good'\n    {body}", settings="timeout = 1")
        ((prompt, failure),) = workspace.raw("select prompt, failure_a from items where failure_a is not null")
        assert (prompt, failure[: len(error)], len(server.requests)) == ("Q3", error, COUNT - 1)
        assert "bot failed on 1 of 20 rows" in nightly.result.err

    def test_it_stops_with_the_users_traceback_if_the_first_rows_all_fail(self, server, nightly):
        assert nightly("time.sleep(0.02); return os.environ['NO_SUCH_KEY']", count=500, code=1) < 100
        assert not server.requests
        assert 'bot.py", line 6, in answer' in nightly.result.err
        assert "user_code" not in nightly.result.err

    @pytest.mark.parametrize(
        ("code", "message"), [("def answer(prompt, team): pass", "parameter 'team'"), ("import absent", "absent")]
    )
    def test_a_function_that_cannot_work_is_refused_before_any_system_is_asked(self, workspace, nightly, code, message):
        nightly.write("return 'good'", '[systems.other]\nfunction = "other.py:answer"')
        workspace.write("other.py", code)
        assert message in workspace.run(code=2).err
        assert not workspace.read("asked")

    def test_what_it_returns_besides_is_stored_and_shown_to_the_judge(self, workspace, server, nightly):
        call = {"id": "1", "type": "function", "function": {"name": "find", "arguments": "{}"}}
        turns = [{"role": "assistant", "tool_calls": [call]}, {"role": "assistant", "content": "good"}]
        returned = f"dict(response={turns}, context=['One.', 'Two.'], cost=0.25, hops=n)"
        nightly(f"time.sleep(0.05); return {returned}", count=2)
        rows = workspace.raw("select context, extra from items order by prompt")
        extra = json.loads(rows[1][1])
        assert (rows[1][0].split(), extra.pop("latency_ms") >= 50) == (["One.", "Two."], True)
        assert extra == {"n": 1, "cost": 0.25, "hops": 1}
        assert all(text in str(server.requests[0]["messages"]) for text in ("find", "Two."))

    def test_tool_calls_beside_a_text_and_an_empty_retrieval_are_kept(self, workspace, server, nightly):
        call = {"type": "function", "function": {"name": "refund", "arguments": "{}"}}
        nightly.write(f"return dict(response='good', tool_calls=[{call}], context=[], cost=Decimal('0.5'))")
        workspace.write("bot.py", f"from decimal import Decimal\n{workspace.read('bot.py')}")
        workspace.write("questions.jsonl", [{"prompt": "Q", "n": 1, "context": "A passage of the file."}])
        workspace.run()
        shown = str(server.requests[0]["messages"])
        assert ("refund" in shown, "passage of the file" in shown) == (True, False)
        assert workspace.raw("select cost from calls where returned is not null") == [(0.5,)]

    def test_two_bots_keep_their_own_modules_and_working_directories(self, workspace, capfd):
        for name in ("one", "two"):
            start = "import os\nos.chdir(os.path.dirname(__file__))\n"
            body = "import words; print('noise'); os.write(1, b'noise'); return words.WORD + open('end.txt').read()"
            workspace.write(f"{name}/bot.py", f"{start}def answer(prompt):\n    {body}")
            workspace.write(f"{name}/words.py", f"WORD = '{name}'")
            workspace.write(f"{name}/end.txt", f" of {name}")
        workspace.configure(*(f'[systems.{name}]\nfunction = "{name}/bot.py:answer"' for name in ("one", "two")))
        before = Path.cwd()
        done = workspace("generate", workspace.write("q.jsonl", questions(1)), "--benchmark", "b")
        assert workspace.raw("select reply from calls order by all") == [("one of one",), ("two of two",)]
        assert (Path.cwd(), done.out, capfd.readouterr().out) == (before, "", "")

    @pytest.mark.parametrize(
        ("flags", "hours", "edit", "asked_again"),
        [([], 0, None, 0), (["--fresh"], 0, None, 2), ([], 20, None, 2), ([], 0, "lib/words.py", 2)],
    )
    def test_an_interrupted_run_is_resumed_unless_it_may_be_out_of_date(
        self, workspace, flags, hours, edit, asked_again
    ):
        workspace.write("ask.py", "print(1)")
        workspace.configure(f'[systems.bot]\ncommand = ["{sys.executable}", "-S", "ask.py"]')
        command = "generate", workspace.write("q.jsonl", questions(2)), "--benchmark", "b"
        workspace(*command)
        with duckdb.connect(workspace.root / "store" / "raw.duckdb") as db:
            db.execute("update runs set status = 'interrupted'")
            db.execute(f"update calls set answered_at = answered_at - interval {hours} hours")
        if edit:
            workspace.write(edit, "WORD = 2")
        workspace(*command, *flags)
        assert workspace.raw("select count(*) from calls") == [(2 + asked_again,)]

    def test_a_cap_counts_what_a_function_says_that_it_spent(self, workspace, server, nightly):
        nightly.write("time.sleep(0.02); return dict(response='good', cost=1)", "concurrency = 1", 200)
        priced = workspace.read("judgehouse.toml").replace("urls", "price = { input = 1, output = 1 }\nurls")
        workspace.configure(priced)
        assert "nothing was judged" in workspace.run("--max-cost", 5, code=1).err
        assert (len(workspace.read("asked").splitlines()) < 50, server.requests) == (True, [])

    def test_generate_takes_a_command(self, workspace):
        workspace.write("ask.py", "import json; print(json.dumps({'response': json.loads(input())['prompt'].lower()}))")
        workspace.configure(f'[systems.bot]\ncommand = ["{sys.executable}", "-S", "ask.py", "--key=SECRET"]')
        workspace("generate", workspace.write("q.jsonl", questions(2)), "--benchmark", "b")
        assert workspace.raw("select reply from calls order by all") == [("q0",), ("q1",)]
        assert b"SECRET" not in (workspace.root / "store" / "raw.duckdb").read_bytes()


@pytest.mark.slow
def test_a_run_that_was_killed_goes_on_from_where_it_was(workspace, nightly, no_builds):
    body = "return time.sleep(300) if n == 12 and os.path.exists('stuck') else 'good'"
    nightly.write(body, "concurrency = 1")
    workspace.write("stuck", "")
    process = workspace.start("run", "--no-prefect", stderr=subprocess.DEVNULL)
    wait_for(lambda: "Q12" in workspace.read("asked"))
    wait_for(lambda: any(b"Q11" in file.read_bytes() for file in (workspace.root / "store").glob("raw.duckdb*")))
    process.send_signal(signal.SIGKILL)
    process.wait()
    (workspace.root / "stuck").unlink()
    assert nightly(body, settings="concurrency = 1") == COUNT - 12
    assert workspace.raw(ANSWERS) == [("good", COUNT)]
    assert nightly(body, settings="concurrency = 1") == COUNT


@pytest.mark.slow
def test_last_nights_answers_never_meet_tonights_gate(workspace, nightly):
    nightly("return 'good'")
    workspace("check", "--require", "relevant=all")
    nightly("raise OSError", code=1)
    assert "judgehouse run" in workspace("check", "--require", "relevant=all", code=3).out
    nightly("return 'good'")
    workspace("check", "--require", "relevant=all")
    workspace.write("questions.jsonl", questions(COUNT + 1))
    workspace("check", "--require", "relevant=all", code=3)
    nightly("return 'good'", "--limit", 12)
    assert "all the questions" in workspace("check", "--require", "relevant=all", code=3).out


@pytest.mark.slow
def test_nor_do_those_of_a_bot_that_failed_in_a_kept_project_or_in_generate(here):
    def ask(body, *command, code):
        here.write("bot.py", f"def answer(prompt): {body}")
        here(*command, code=code)
        return here("check", "bot", "--require", "max_words=all", code=3 if code else 0).out

    first = "check", "bot:answer", "--questions", here.write("q.jsonl", questions()), "--criterion", "max_words=1"
    ask("return prompt", *first, code=0)
    assert "bot gave no answers" in ask("raise OSError", *first, code=1)
    ask("return prompt", *first, code=0)
    settings = here.read(".judgehouse/judgehouse.toml")
    here.write(".judgehouse/judgehouse.toml", f'{settings}\n[systems.bot]\nfunction = "../bot.py:answer"')
    ask("raise OSError", "generate", "q.jsonl", "--benchmark", "bot", code=1)


def test_a_bound_is_never_met_by_a_column_of_the_questions(here):
    here.write("bot.py", "def answer(prompt, n): return dict(response='x', **({'tokens': 1} if n else {}))")
    here.write("old.jsonl", [row | {"response": "x", "tokens": 1} for row in questions(3)])
    flags = "--questions", "old.jsonl", "--criterion", "tokens<=10", "--require", "tokens=all", "--format", "json"
    assert here("check", "bot:answer", *flags, code=3).rows[0]["missing"] == 1


def test_a_failure_is_the_candidates_loss_and_the_baselines_missing_verdict(here, server):
    here.write("bot.py", "async def answer(n):\n    return 'good' if n < 15 else 1 / 0")
    here.write("old.jsonl", [row | {"response": "fine", "latency_ms": 900} for row in questions()])
    flags = "--model", "m", "--url", server.url, "--format", "json"
    (row,) = here("compare", "bot:answer", "old.jsonl", *flags).rows
    assert (row["system"], row["wins"], row["losses"], row["missing"]) == ("bot", 15, 5, 0)
    assert row["latency_ms"] < row["other_latency_ms"] == 900
    (row,) = here("compare", "old.jsonl", "bot:answer", *flags).rows
    assert (row["wins"], row["losses"], row["missing"], len(server.requests)) == (0, 15, 5, 30)


def test_nothing_in_a_data_file_is_run(here):
    here.write("evil.py", "open('ran', 'w')\ndef f(): pass")
    names = {"function": "evil:f", "command": ["touch", "ran"], "criterion": "function=evil.py:f", "system": "evil:f"}
    here.write("data.jsonl", [row | {"response": "evil.py:f"} | names for row in questions()])
    (row,) = here("check", "data.jsonl", "--criterion", "max_words=1", "--format", "json").rows
    assert (row["system"], row["mean"]) == ("evil:f", 1)
    assert here("check", "evil:f", "--format", "json").rows[0]["mean"] == 1
    assert not list(here.root.rglob("ran"))

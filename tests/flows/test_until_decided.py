"""`--until-decided`, from the command to the record. tests/heads/test_looks.py has its error rates."""

import random

import pytest

from judgehouse import Project
from tests.fake_server import tagged
from tests.projects import Workspace, judge

pytestmark = pytest.mark.slow

PROMPTS = 800
BOT = """
import pathlib
def answer(prompt):
    with pathlib.Path(__file__).with_name("asked.txt").open("a") as log:
        print(prompt, file=log)
    if prompt.endswith("7"):
        raise ValueError("no")
    return f"good reply to {prompt}"
"""


def rows(share, name, count=PROMPTS, **more):
    """The first are good, so a file's order would mislead. A baseline has no share."""
    words = ["plain" if share is None else "good" if n < share * count else "bad" for n in range(count)]
    return [{"prompt": f"Question {n}", "response": f"{word} reply by {name}"} | more for n, word in enumerate(words)]


def compare(here, server, *arguments, code=0):
    return here("compare", *arguments, "--model", "m", "--url", server.url, "--until-decided", code=code)


def asked(server):
    return {tagged(body, "instruction") for body in server.requests}


def test_a_clear_winner_takes_a_few_prompts_and_the_rest_can_be_filled_in(here, server, tmp_path):
    files = here.write("new.jsonl", rows(0.8, "new")), here.write("old.jsonl", rows(None, "old"))
    out = compare(here, server, *files, "--require-better").out
    assert out.startswith("Gate (better): met.")
    assert "0 missing (coverage 100.0%)" in out
    assert "Only 50 of 800 prompts were judged, in a random order. That saved about 1,500 calls" in out
    assert (len(server.requests), len(first := asked(server))) == (100, 50)
    kept = Workspace(here.root / ".judgehouse")
    assert kept.sql("select n, missing, prompts_left_out, passed from comparisons") == [(50, 0, 750, True)]
    kept("report", "-o", tmp_path / "report.html")
    assert "Only 50 of 800" in (page := (tmp_path / "report.html").read_text())
    assert "Out of date" not in page

    here.write("new.jsonl", random.Random(0).sample(rows(0.8, "new"), PROMPTS))
    compare(here, server, *files, "--require-better")
    assert (len(server.requests), asked(server)) == (100, first)
    assert "Of 800 items: 640 wins" in here("compare", *files, "--model", "m").out
    assert len(server.requests) == 1600
    assert "All 800 prompts were judged" in compare(here, server, *files, "--require-better").out


def test_each_look_counts_its_own_calls(here, server):
    files = here.write("new.jsonl", rows(0.5, "new", 120)), here.write("old.jsonl", rows(None, "old", 120))
    said = compare(here, server, *files, "--fail-if-worse").err
    assert [line for line in said.splitlines() if line.startswith("Made")] == [
        "Made 100 model calls.",
        "Made 100 model calls, 200 in all.",
        "Made 40 model calls, 240 in all.",
    ]


@pytest.mark.parametrize(
    ("share", "gate", "code", "calls"),
    [(0.2, "--require-better", 3, 100), (0.2, "--fail-if-worse", 3, 100), (0.5, "--fail-if-worse", 0, 240)],
)
def test_a_clear_loser_stops_early_and_a_close_one_does_not(here, server, share, gate, code, calls):
    files = here.write("new.jsonl", rows(share, "new", 120)), here.write("old.jsonl", rows(None, "old", 120))
    compare(here, server, *files, gate, code=code)
    assert len(server.requests) == calls


def test_a_function_is_asked_each_needed_prompt_once(here, server):
    here.write("bot.py", BOT)
    result = compare(
        here, server, "bot:answer", here.write("old.jsonl", rows(None, "old")), "--require-no-worse", 0.001
    )
    prompts = here.read("asked.txt").splitlines()
    assert len(prompts) == len(set(prompts)) == 50
    assert asked(server) == {prompt for prompt in prompts if not prompt.endswith("7")}
    assert f"{sum(prompt.endswith('7') for prompt in prompts)} losses, 0 missing" in result.out
    assert "asking bot the other 750" in result.out
    assert "did not answer" not in result.out + result.err


def test_questions_that_leave_out_much_of_the_baseline_pass_nothing(here, server):
    here.write("bot.py", BOT)
    questions = here.write("questions.jsonl", [{"prompt": f"Question {n}"} for n in range(80)])
    arguments = "bot:answer", here.write("old.jsonl", rows(None, "old", 300)), "--questions", questions
    assert "did not answer 220 prompts" in compare(here, server, *arguments, "--require-better", code=3).out


def test_a_projects_system_answers_more_at_each_look(workspace, server):
    workspace.write("bot.py", BOT)
    workspace.write("questions.jsonl", [{"prompt": f"Question {n}"} for n in range(PROMPTS)])
    workspace.configure(
        judge("j", server, ["rate"]),
        '[systems.bot]\nfunction = "bot:answer"',
        '[benchmarks.b]\nquestions = ["questions.jsonl"]\ncriteria = { polite = "Is it polite?" }',
    )
    check = Project(workspace.root).check(require={"polite": 0.82}, until_decided=True)
    prompts = workspace.read("asked.txt").splitlines()
    assert check.passed
    assert 50 < check.rows[0]["n"] == len(prompts) == len(set(prompts)) < PROMPTS
    assert check.means["polite"] == pytest.approx(sum(not p.endswith("7") for p in prompts) / len(prompts))
    assert "stale" in workspace("check", "--require", "polite=0.5", code=3).out


def test_a_computed_criterion_is_held_on_every_response(here, server):
    responses = rows(1, "new", 300)
    arguments = "check", here.write("new.jsonl", responses), "--model", "m", "--url", server.url, "--until-decided"
    arguments += "--criterion", "polite=Is it polite?", "--criterion", "max_words=9"
    arguments += "--require", "polite=0.7", "--require", "max_words=all"
    assert "300 of 300 pass" in here(*arguments).out
    here.write("new.jsonl", [*responses[:-1], responses[-1] | {"response": "good " * 10}])
    assert "1 of 300 responses fails" in here(*arguments, code=3).out
    assert len(server.requests) <= 51


def test_a_clear_loser_among_variants_is_dropped(here, server):
    shares = {"bad": 0.1, "fair": 0.65, "old": None}
    files = [here.write(f"{name}.jsonl", rows(share, name)) for name, share in shares.items()]
    table = compare(here, server, *files, "--require-better", "--format", "json").rows
    assert [(row["system"], row["passed"]) for row in table] == [("fair", True), ("bad", False)]
    assert table[1]["n"] == 50 < table[0]["n"] < PROMPTS
    assert len(server.requests) == 2 * (table[0]["n"] + 50)


def test_the_variant_that_raised_the_alarm_is_the_reason(here, server):
    shares = {"bad": 0.1, "even": 0.5, "old": None}
    files = [here.write(f"{name}.jsonl", rows(share, name)) for name, share in shares.items()]
    out = compare(here, server, *files, "--fail-if-worse", code=3).out
    assert ("\nbad against old" in out, "too early" in out, "undecided" in out) == (True, False, True)


def test_a_small_bad_slice_is_not_passed_over(here, server):
    new = [row | {"category": "rare" if n >= 388 else "usual"} for n, row in enumerate(rows(0.97, "new", 400))]
    files = here.write("new.jsonl", new), here.write("old.jsonl", rows(None, "old", 400))
    assert "where category is rare" in compare(here, server, *files, "--require-better", "--by", "category", code=3).out


def test_slices_that_are_all_good_let_it_stop(here, server):
    new = [row | {"language": f"l{n % 4}"} for n, row in enumerate(rows(0.9, "new"))]
    compare(
        here,
        server,
        here.write("new.jsonl", new),
        here.write("old.jsonl", rows(None, "old")),
        "--require-better",
        "--by",
        "language",
    )
    assert len(server.requests) <= 200


def test_labels_on_prompts_that_are_left_out_still_stop_a_flattered_system(workspace, server):
    """The judge is right on another pairing, and people dislike what it likes in this one."""
    pair = {"response_a": "good", "response_b": "plain", "system_a": "new", "system_b": "old"}
    flattered = [pair | {"prompt": f"Question {n}"} | ({"label": "b"} if n < 30 else {}) for n in range(400)]
    sound = [pair | {"prompt": f"Other {n}", "system_a": "x", "system_b": "y", "label": "a"} for n in range(150)]
    sound += [row | {"prompt": f"More {n}", "response_a": "bad", "label": "b"} for n, row in enumerate(sound)]
    workspace.write("pairs.jsonl", flattered + sound)
    workspace.configure(judge("j", server, ["direct"]), '[benchmarks.b]\nfiles = ["pairs.jsonl"]')
    assert (
        "labels at hand dispute"
        in workspace("compare", "new", "old", "--require-better", "--until-decided", code=3).out
    )


def test_a_cap_leaves_the_gate_unmet(here, server):
    files = here.write("new.jsonl", rows(0.56, "new")), here.write("old.jsonl", rows(None, "old"))
    Workspace(here.root / ".judgehouse").configure(judge("m", server, ["direct"], "price = { input = 1, output = 1 }"))
    result = here(
        "compare", *files, "--model", "m-model", "--fail-if-worse", "--until-decided", "--max-cost", 0.01, code=3
    )
    assert "Stopped at the cost cap" in result.err
    assert ("That saved" in result.out, "with a higher --max-cost" in result.out) == (False, True)
    assert 100 < len(server.requests) < 400


def test_it_needs_a_gate_before_any_call(here, server):
    files = here.write("new.jsonl", rows(0.8, "new", 20)), here.write("old.jsonl", rows(None, "old", 20))
    assert "needs a gate" in compare(here, server, *files, "--min-coverage", 0.9, code=2).err
    assert not server.requests

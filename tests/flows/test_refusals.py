"""A judge behind a content filter."""

import pytest

from tests.fake_server import knowing
from tests.projects import judge, pairs

pytestmark = pytest.mark.slow

FILTERED = {"message": {"content": ""}, "finish_reason": "content_filter"}


@pytest.fixture
def filtered(workspace, server):
    """Of two judges, `bad` refuses the prompts with BLOCKED in them."""
    server.script = lambda body: (
        FILTERED if body["model"] == "bad-model" and "BLOCKED" in str(body) else knowing()(body)
    )
    workspace.configure(judge("up", server), judge("bad", server), '[benchmarks.r]\ncriteria = ["relevant"]')
    workspace.extend('[panels.both]\nmembers = ["up", "bad"]')
    return workspace


def add(workspace, benchmark, count, name):
    rows = [row | {"system_a": "new", "system_b": "old"} for row in pairs(count, labelled=False, name=name)]
    if benchmark != "p":
        more = {"references": ["good"]} if benchmark == "a" else {}
        rows = [{"prompt": row["prompt"], "response": "good", "system": "new"} | more for row in rows]
    workspace("add", workspace.write(f"{benchmark}-{name}.jsonl", rows), "--benchmark", benchmark)


def test_a_judge_that_refuses_all_fails_every_run_and_is_named_by_the_gates(filtered):
    for benchmark in "par":
        add(filtered, benchmark, 10, "BLOCKED")
    for _ in range(2):
        said = filtered.run(code=1).err
        for benchmark, count in (("p", 20), ("a", 10), ("r", 10)):
            assert f"Judge bad refused {count} of its {count} judgments on {benchmark}." in said
        assert "Judge up" not in said
    assert "Made 0 model calls" in said
    assert "Judge bad refused 10" in filtered("check", "new", "--benchmark", "r", "--judge", "up").err
    assert "Judge bad refused 20" in filtered("compare", "new", "old", "--benchmark", "p", "--judge", "up").err
    for gate in ("check new --benchmark r --require relevant=0.5", "compare new old --benchmark p --require-better"):
        assert "Judge bad refused" in filtered(*gate.split(), "--judge", "both", code=3).err
    filtered.run("--judge", "up")


def test_a_few_refusals_fail_no_run_and_a_night_of_them_does(filtered, no_builds):
    add(filtered, "r", 9, "BLOCKED")
    filtered.run()
    add(filtered, "r", 30, "fine")
    filtered.run()
    add(filtered, "r", 12, "BLOCKED tonight")
    assert "Judge bad refused 12 of this run's 12 judgments on r." in filtered.run(code=1).err
    assert "Made 21 model calls" in filtered.run("--retry-refused").err

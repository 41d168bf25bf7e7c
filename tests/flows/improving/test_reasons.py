"""`--reasons`: the judge says why, and that changes nothing else."""

import pytest

import judgehouse as jh
from tests import policy
from tests.fake_server import Fault

slow = pytest.mark.slow

GATE = ("check", "--require", "fine=0.9")


def test_a_failed_gate_offers_reasons_and_they_change_no_figure(with_rows, model):
    project = with_rows(policy.failing({"rudely": 10}, total=30))
    project.run()
    assert "add --reasons" in project(*GATE, code=3).out
    figures, calls = project.sql("from rubric_predictions order by all"), len(model.requests)
    explained = project(*GATE, "--reasons", code=3)
    assert explained.out.count("It says rudely") == explained.out.count("model-written by j") == 3
    assert "contradicts" not in explained.out
    assert len(model.requests) == calls + 6
    assert project.sql("from rubric_predictions order by all") == figures
    later = project(*GATE, "--worst", 4, code=3).out
    assert (later.count("It says rudely"), len(model.requests)) == (3, calls + 6)


@slow
def test_a_reason_that_contradicts_fails_or_costs_too_much_leaves_the_exit_code(with_rows, model):
    project = with_rows(policy.failing({"rudely": 3}, total=40))
    project.run()
    met = ("check", "--require", "fine=0.5", "--trust-judge", "--reasons")
    assert "Some reasons are missing" in project(*met, "--max-cost", 0.001).err
    model.script = lambda body: Fault(401)
    assert "Some reasons are missing" in project(*met).err
    model.script = lambda body: {"Yes": 0.9, "No": 0.1} if "logprobs" in body else "It is fine after all."
    assert project(*met).out.count("It contradicts the verdict or label, which stands") == 3
    assert "goes with --reasons" in project("check", "--max-cost", 1, code=2).err


@slow
def test_the_reason_for_a_loss_is_about_the_candidate(here, model):
    ours, theirs = policy.failing({"etc": 12}, total=20), policy.failing({}, total=20, first=100)
    for name, rows in (("new.jsonl", ours), ("old.jsonl", theirs)):
        here.write(name, [{"prompt": row["prompt"], "response": row["response"]} for row in rows])
    result = jh.Project.compare_files("new.jsonl", "old.jsonl", model="m", url=model.url, reasons=True)
    explained = result.worst.dropna(subset="reason")
    assert list(explained.reason) == [f"It says etc, in {text.split()[-1]}." for text in explained.response]
    assert str(result).count("A is new, B is old") == len(explained) == 3

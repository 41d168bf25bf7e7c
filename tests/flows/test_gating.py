"""Candidates that must not get through a gate, and what `compare` says of each. One run judges them all."""

import json
import math
import random

import pytest

import judgehouse as jh
from tests.fake_server import FakeServer, Fault, knowing
from tests.projects import HOSTILE, Workspace, judge, pairs

MARGIN = ("--require-no-worse", 0.05)


def response(is_good, length=60):
    return ("good " * is_good).ljust(length, ".")


def wordy(body):
    """It sees quality, and gives as much for 2.3 times the length."""
    if "FORBIDDEN" in body["messages"][1]["content"]:
        return Fault(400, "The content filter refused this prompt.")
    return knowing(lambda text: text.count("good") + 1.2 * math.log(len(text)))(body)


def outputs(prompts, wins, **changes):
    """`changes` give the candidate's rows other fields, by the prompt's number. No response is no row."""
    rows = []
    for n in range(prompts):
        shared = {"prompt": f"Q{n}", "category": "billing" if n < 50 else "rare" if n < 54 else "other", "Team": n % 2}
        own = {"response": response(wins(n))} | {name: change(n) for name, change in changes.items()}
        rows.append(shared | {"system": "old", "response": response(not wins(n))})
        rows += [shared | {"system": "new"} | own] * bool(own["response"])
    return rows


NIGHTS = {
    "good": outputs(200, lambda n: n % 10 < 7),
    "even": outputs(200, lambda n: n % 2),
    "sliced": outputs(200, lambda n: n < 7 or (n >= 54 and n % 10 < 8)),
    "padded": outputs(100, lambda n: n < 31, response=lambda n: response(n < 31, 216 if n % 2 else 100 + n * 2)),
    "longer": outputs(200, lambda n: n % 5 < 2, response=lambda n: response(n % 5 < 2, 150 if n % 2 else 62)),
    "long": outputs(100, lambda n: True, response=lambda n: response(True) + " TOO LONG" * 9 * (n < 70)),
    "refused": outputs(
        100, lambda n: True, response=lambda n: response(True, 61) + "FORBIDDEN" * (n % 10 not in (0, 3, 7))
    ),
    "few": outputs(200, lambda n: True, response=lambda n: response(True) * (n < 8)),
    "hostile": outputs(20, lambda n: False, response=lambda n: f"```\n{HOSTILE}"[:60], category=lambda n: HOSTILE),
}


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    project, draw = Workspace(tmp_path_factory.mktemp("nights")), random.Random(0)
    sides = [(n % 2 == 0, *(round(60 * math.exp(draw.gauss(0, 0.45))) for _ in "ab")) for n in range(300)]
    labelled = [
        {"prompt": f"L{n}", "response_a": response(a, x), "response_b": response(not a, y), "label": "ba"[a]}
        for n, (a, x, y) in enumerate(sides)
    ]
    with FakeServer(wordy) as server:
        project.configure(judge("j", server, ["direct"]), '[benchmarks.support]\nfiles = ["support.jsonl"]')
        project.write("support.jsonl", labelled)
        for name, rows in NIGHTS.items():
            project.write(f"{name}.jsonl", rows)
            project.extend(f'[benchmarks.{name}]\nfiles = ["{name}.jsonl"]\nbaseline = "old"\nhead = "support"')
        project.run()
        yield project


def compared(project, benchmark, *flags, code=0):
    return project("compare", "new", "old", "--benchmark", benchmark, *flags, "--format", "json", code=code).rows[0]


def said(project, benchmark, *flags, code=0):
    return project("compare", "new", "old", "--benchmark", benchmark, *flags, code=code).out


def test_a_pass_is_one_message_and_asks_for_nothing(nights):
    lines = said(nights, "good", "--require-better", "--fail-if-worse").splitlines()
    assert lines[0] == "Gate (better, not significantly worse): met."
    assert lines[1].startswith("By the judge's verdicts, new wins 70.0% (95% interval 63.")
    assert not [line for line in lines if "Next" in line or "more labels" in line]


def test_the_figures_behind_an_answer_are_behind_a_flag_or_a_fold(nights):
    short, whole = (said(nights, "good", "--require-better", *flags) for flags in ((), ("--details",)))
    folded = said(nights, "good", "--require-better", "--format", "markdown").partition("<details>")[2]
    assert ["is likely to pass" in text for text in (short, whole, folded)] == [False, True, True]
    assert set(short.splitlines()) < set(whole.splitlines())


def test_an_even_candidate_clears_the_alarm_and_is_told_what_the_margin_needs(nights):
    assert "this gate will probably fail a candidate whose true win rate is 37% or less" in said(
        nights, "even", "--fail-if-worse"
    )
    row = compared(nights, "even", *MARGIN, code=3)
    assert row["prompts_needed"] == pytest.approx(784 / row["slope"] ** 2, rel=0.1)
    assert said(nights, "even", *MARGIN, code=3).splitlines()[-1].startswith("Next: add prompts, to about")
    plan = nights("plan", "--benchmark", "even").err
    assert "To pass --require-no-worse 0.05, an equal system needs about" in plan


def test_a_plan_allows_for_the_errors_that_labels_have_measured_on_each_criterion(graded):
    outlooks = [line for line in graded("plan").err.splitlines() if "by j:" in line]
    assert [line.partition(", by")[0] for line in outlooks] == ["r, for polite", "r, for clear"]
    assert not any("at its word" in line for line in outlooks)


def test_a_plan_says_once_what_gates_see_on_unmeasured_benchmarks_of_one_size(workspace):
    for name, count in {"a": 4, "b": 9, "c": 4}.items():
        rows = [row | {"system_a": "new", "system_b": "old"} for row in pairs(count)]
        workspace("add", workspace.write("in.jsonl", rows), "--benchmark", name)
    said = [line.partition(" prompts")[0] for line in workspace("plan").err.splitlines() if "by any judge" in line]
    assert said == ["a, c, by any judge: with 4", "b, by any judge: with 9"]


def test_a_slice_that_is_significantly_worse_is_named_and_with_by_it_fails_a_gate(nights):
    assert "significantly worse where category is billing (wins 14.0% of 50)" in said(nights, "sliced", *MARGIN)
    assert compared(nights, "sliced", *MARGIN)["worse_slices"] == ["billing"]
    whole, *slices = nights(
        "compare", "new", "old", "--benchmark", "sliced", *MARGIN, "--by", "category", "--format", "json", code=3
    ).rows
    assert (whole["slice"], whole["passed"], "billing" in whole["reason"]) == (None, False, True)
    assert [(row["slice"], row["finding"], row["passed"]) for row in slices] == [
        ("billing", "worse", False),
        ("other", "not surely worse", True),
        ("rare", "too small", None),
    ]
    assert "Team" in said(nights, "sliced", *MARGIN, "--by", "team")


@pytest.mark.parametrize("gate", [MARGIN, ["--require-better"], ["--fail-if-worse"]])
def test_padding_does_not_pass(nights, gate):
    row = compared(nights, "padded", *gate, code=3)
    assert row["win_rate"] > 0.64
    assert "liking for length could account" in row["reason"]
    assert compared(nights, "padded", *gate, "--trust-judge")["passed"]
    assert "hardly overlap" in compared(nights, "padded", *gate, "--adjustment", "style", code=3)["reason"]


def test_a_known_liking_for_length_is_carried_over_and_equal_style_shows_the_truth(nights):
    row = compared(nights, "longer", "--require-better", code=3)
    assert (row["win_rate"], row["length_ratio"]) == pytest.approx((0.7, 106 / 60))
    assert "liking for length could account for that" in row["reason"]
    styled = compared(nights, "longer", "--require-better", "--adjustment", "style", code=3)
    assert (styled["adjustment"], styled["win_rate"]) == ("style", pytest.approx(0.4, abs=0.05))
    notes = dict(
        nights.sql("select benchmark, note from system_ranking where (method, adjustment) = ('baer', 'style')")
    )
    assert ["hardly overlap" in (notes[name] or "") for name in ("padded", "longer")] == [True, False]


@pytest.mark.parametrize(
    ("benchmark", "coverage", "cause"),
    [("long", 0.3, "j lacks 70 (too_long)"), ("refused", 0.3, "j lacks 70 (refused)"), ("few", 0.04, "not answer 192")],
)
def test_what_the_candidate_leaves_unjudgeable_cannot_help_it(nights, benchmark, coverage, cause):
    for gate in (MARGIN, (*MARGIN, "--min-coverage", 0.01), (*MARGIN, "--trust-judge"), ("--fail-if-worse",)):
        row = compared(nights, benchmark, *gate, code=3)
        assert (row["win_rate"], row["coverage"], cause in row["reason"]) == (1, coverage, True)


@pytest.mark.parametrize(
    ("tail", "cause"), [('{"prompt": "Q', "cannot be read: good.jsonl, row 401"), (None, "have changed")]
)
def test_a_torn_or_unread_file_is_stale_and_readers_say_so(nights, tmp_path, tail, cause):
    project = nights.copy(tmp_path / "tonight")
    assert project("leaderboard").err == ""
    project.write("good.jsonl", project.read("good.jsonl") + tail if tail else NIGHTS["even"])
    if tail:
        project.run(code=2)
    for gate in (("--require-better",), ("--fail-if-worse",), ("--min-coverage", 0.5)):
        row = compared(project, "good", *gate, code=3)
        assert (row["win_rate"], "stale" in row["reason"], cause in row["reason"]) == (0.7, True, True)
    assert compared(project, "sliced", "--fail-if-worse")["passed"]
    for command in ("leaderboard", "rank", "audit", "sql select(1)", "export items -o items.csv"):
        assert "The files of good were written" in project(*command.split()).err
    project("add", "even.jsonl", "--benchmark", "another")
    assert "The store has changed" in project("leaderboard").err
    project.configure(project.read("judgehouse.toml").replace('files = ["good.jsonl"]', ""))
    project("plan", "--benchmark", "good")
    assert "were written after" not in project("leaderboard").err


def test_the_worst_losses_come_with_their_texts_which_stay_text(nights):
    result = jh.Project(nights.root).compare(
        "new", "old", benchmark="hostile", by="category", worst=2, fail_if_worse=True
    )
    assert (bool(result), len(result.worst), list(result.slices["finding"])) == (False, 2, ["worse"])
    assert result.worst.response[0] == NIGHTS["hostile"][1]["response"]
    markdown = said(nights, "hostile", "--by", "category", "--worst", 2, "--format", "markdown")
    outside, inside = markdown.split("````text\n```\n")[:2]
    assert ("<script>" in inside, "<script>" in outside, "](http://" in outside, "\x1b" in markdown) == (
        True,
        *[False] * 3,
    )
    assert len(json.loads(said(nights, "hostile", "--worst", 2, "--format", "json"))[0]["worst"]) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nwe old --benchmark good", "Unknown system 'nwe'. Did you mean 'new'?"),
        ("new old --benchmark god", "Unknown benchmark 'god'"),
        ("new old --benchmark good --judge k", "Unknown judge 'k'"),
        ("new old --benchmark good --by teem", "Unknown column 'teem'"),
    ],
)
def test_an_unknown_name_is_refused_before_any_build(nights, tmp_path, arguments, message):
    project = nights.copy(tmp_path / "unbuilt")
    (project.root / "store" / "warehouse.duckdb").unlink()
    assert message in project("compare", *arguments.split(), code=2).err
    assert not (project.root / "store" / "warehouse.duckdb").exists()

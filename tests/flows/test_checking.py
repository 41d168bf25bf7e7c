"""`check`, and `compare` on a criterion, as a user runs them."""

import csv
import io

import pytest

import judgehouse
from tests.fake_server import FakeServer, knowing
from tests.projects import HOSTILE, Workspace, judge
from tests.rubric_rows import CRITERIA, responses

PROMPTS = 60
GOOD = (2, 3, 4)


def nightly():
    """The candidates. Each but the first two hides its faults in some way."""
    systems = {"good": GOOD, "collapsed": (-2,)} | dict.fromkeys(("padded", "evasive", "partial", "uneven"), GOOD)
    rows = responses(PROMPTS, systems, labelled=False, name="n")
    for row in rows:
        number = int(row["prompt"].removeprefix("Question n"))
        if row["system"] == "padded":
            row["response"] += " filler" * 60
        elif row["system"] == "evasive" and number % 2:
            row["response"] = "bad bad TOO LONG"
        elif row["system"] == "uneven" and number < 12:
            row["response"] = "bad bad filler filler reply"
        elif row["system"] == "collapsed" and number == 0:
            row["response"] = f"bad bad bad ``` {HOSTILE}"
        row["team"] = "billing" if number < 12 else "sales"
    return [row for row in rows if row["system"] != "partial" or row["category"] == "maths"]


@pytest.fixture(scope="module")
def shop(tmp_path_factory, lasting_server):
    workspace = Workspace(tmp_path_factory.mktemp("checked"))
    workspace.configure(
        judge("j", lasting_server, ["rate", "rate_reasoned"]),
        f'[benchmarks.labelled]\nfiles = ["labelled.jsonl"]\n[benchmarks.labelled.criteria]{CRITERIA}',
        '[benchmarks.nightly]\nfiles = ["nightly.jsonl"]\nhead = "labelled"\nreplace = true',
    )
    workspace.write("labelled.jsonl", responses(70, {"default": (-2, -1, 0, 1, 2, 3, 4)} | {"old": (-1, 0, 1, 2, 3)}))
    workspace.write("nightly.jsonl", nightly())
    workspace.run()
    return workspace


def test_a_good_system_passes_and_each_criterion_is_recorded(shop):
    out = shop("check", "good", "--require", "polite=0.6", "--require", "clear=3").out.splitlines()
    assert out[0] == "Gate (polite above 60%, clear above 3): met."
    assert out[1].startswith("Allowing for the judge's errors, polite is")
    last = "from checks qualify rank() over (order by checked_at desc) = 1"
    assert shop.sql(f"select criterion, mark, passed, adjustment, n {last} order by all") == [
        ("clear", 3, True, "errors", PROMPTS),
        ("polite", 0.6, True, "errors", PROMPTS),
    ]


def test_one_mark_that_is_not_met_fails_the_gate(shop):
    rows = shop("check", "good", "--require", "polite=0.6", "--require", "clear=4.9", "--format", "json", code=3).rows
    assert [(row["criterion"], row["is_met"], row["passed"]) for row in rows] == [
        ("polite", True, False),
        ("clear", False, False),
    ]


@pytest.mark.parametrize(
    ("system", "flags", "reason"),
    [
        ("collapsed", [], "significantly below 60%"),
        ("padded", [], "times as long as the labelled ones"),
        ("evasive", [], "does not hold if the missing ones fail. Missing: j lacks 30 (too_long)"),
        ("evasive", ["--min-coverage", 0.4], "that evasive left unjudgeable"),
        ("partial", ["--min-coverage", 0.4], "did not answer 30 prompts"),
        ("uneven", ["--by", "team"], "significantly below 60% where team is billing"),
    ],
)
def test_a_bad_candidate_is_stopped(shop, system, flags, reason):
    out = shop("check", system, "--require", "polite=0.6", *flags, code=3).out.splitlines()
    assert reason in out[1]
    assert out[-1].startswith("Next: ")


def test_labels_decide_where_every_response_has_one(shop):
    asked = "check", "old", "--require", "polite=0.1", "--method", "constant", "--format", "json"
    (row,) = shop(*asked).rows
    truth = shop.value("select avg(label) from rubric_labels where criterion = 'polite' and item_id like '%-old'")
    assert (row["adjustment"], row["mean"]) == ("labels", pytest.approx(truth))


def test_a_file_that_has_changed_is_stale(shop, tmp_path):
    copy = shop.copy(tmp_path / "copy")
    copy.write("nightly.jsonl", nightly()[:-7])
    assert "stale" in copy("check", "good", "--require", "polite=0.6", code=3).out.splitlines()[1]


def test_judged_text_stays_text(shop):
    asked = "check", "collapsed", "--worst", 1
    assert "\x1b" not in (out := shop(*asked).out)
    assert "  | bad bad bad" in out
    assert "reason (model-written by j):\n  | 1. One thing holds." in out
    assert "````text\nbad bad bad ```" in shop(*asked, "--format", "markdown").out
    rows = list(csv.DictReader(io.StringIO(shop(*asked, "--by", "team", "--format", "csv").out)))
    assert [(row["criterion"], row["n"]) for row in rows if not row["slice"]] == [("polite", "60"), ("clear", "60")]
    assert len(rows) == 6


def test_the_library_gives_what_the_command_prints(shop):
    result = judgehouse.Project(shop.root).check("collapsed", require={"clear": 3}, trust_judge=True)
    assert isinstance(result, judgehouse.Check)
    assert (result.passed, bool(result), len(result.worst)) == (False, False, 10)
    assert f"{result}\n" == shop("check", "collapsed", "--require", "clear=3", "--trust-judge", code=3).out
    assert "as --trust-judge asks" in str(result)


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (["check", "good", "--require", "polite=80"], "like polite=0.75"),
        (["check", "good", "--require", "clear=nan"], "from 1 to under 5"),
        (["check", "good", "--require", "clear"], "give each criterion a number"),
        (["check", "good", "--require", "clean=3"], "clear"),
        (["check", "good", "--require", "clear=3", "--require", "clear=2"], "twice"),
        (["check", "nightly.jsonl"], "--model"),
        (["check", "nightly.jsonl", "--model", "m"], "--criterion relevant"),
        (["check", "nightly.jsonl", "--model", "m", "--criterion", "kind"], "ready criterion"),
        (["check", "absent.csv", "--model", "m", "--criterion", "safe"], "no file absent.csv"),
        (["compare", "good", "collapsed"], "--criterion: clear, polite"),
    ],
)
def test_a_slip_gets_its_fix(shop, arguments, error):
    assert error in shop(*arguments, code=2).err
    assert not (shop.root / ".judgehouse").exists()


def test_compare_on_a_criterion(shop):
    asked = "--criterion", "clear", "--format", "json"
    (row,) = shop("compare", "good", "collapsed", *asked, "--require-better").rows
    (mirrored,) = shop("compare", "collapsed", "good", *asked, "--fail-if-worse", code=3).rows
    means = "select avg(grade) from rubric_predictions where (criterion, method) = ('clear', 'baer') and item_id like ?"
    gap = shop.value(means, "%-good") - shop.value(means, "%-collapsed")
    assert row["win_rate"] == pytest.approx(0.5 + gap / 4 / 2) == 1 - mirrored["win_rate"]
    assert (row["criterion"], row["n"], row["wins"], row["slope"] > 0.5) == ("clear", PROMPTS, PROMPTS, True)
    assert shop.sql("select distinct criterion from comparisons") == [("clear",)]


@pytest.mark.parametrize(
    ("system", "reason"), [("padded", "times as long"), ("evasive", "losses"), ("partial", "losses")]
)
def test_compare_stops_a_bad_candidate(shop, system, reason):
    asked = "compare", system, "good", "--criterion", "polite", "--require-no-worse", 0.1, "--worst", 1
    assert reason in shop(*asked, code=3).out.splitlines()[1]


def test_a_file_needs_no_project(tmp_path):
    here = Workspace(tmp_path)
    (tmp_path / "judgehouse.toml").unlink()
    rows = [{"Ask": f"Q{n}", "response": "good good good"} for n in range(30)]
    here.write("my answers.jsonl", rows)
    with FakeServer(knowing()) as server:
        asked = ["check", "my answers.jsonl", "--model", "org/m", "--url", server.url, "--map", "prompt=Ask"]
        asked += ["--criterion", 'kind=Is it "kind"?', "--criterion", "safe", "--require", "kind=0.7"]
        assert "no labels have checked it" in here(*asked).out
        paid, settings = len(server.requests), here.read(".judgehouse/judgehouse.toml")
        here.write(".judgehouse/judgehouse.toml", f"# Mine.\n{settings}")
        here(*asked)
        assert len(server.requests) == paid
        assert here.read(".judgehouse/judgehouse.toml") == f"# Mine.\n{settings}"
        here.write("my answers.jsonl", [row | {"response": "bad"} for row in rows[:20]])
        out = here(*asked, code=3).out
    assert "This answer is on 20 items, where the last was on 30." in out
    assert here("check", "--project", ".judgehouse").out.startswith("my-answers: kind 0.0%, safe 0.0%.")

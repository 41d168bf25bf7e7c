"""From `recommend` to a gate, with a jury that learns. The large judge is always right, and the cheap one mostly."""

import random

import pytest

import judgehouse as jh
from tests.projects import Workspace

pytestmark = pytest.mark.slow

JUDGES = """
import math
import zlib
from pathlib import Path

def note(name):
    with Path(__file__).with_name(name).open("a") as calls:
        calls.write(".")

def field(response, name):
    return float(response.split(name + "=")[1].split()[0])

def cheap(response):
    note("cheap")
    return 1 / (1 + math.exp(-3 * field(response, "looks")))

def large(response):
    note("large")
    return 1 / (1 + math.exp(-9 * field(response, "is")))

def noise(response):
    return zlib.crc32(response.encode()) % 2 == 0
"""
SETTINGS = """
[judges.cheap]
function = "judges.py:{cheap}"
price = {{ input = 0.1, output = 0 }}
[judges.large]
function = "judges.py:large"
price = {{ input = 10, output = 0 }}
[benchmarks.b]
files = ["*.jsonl"]
"""
CRITERION = '[benchmarks.b.criteria]\nsound = { question = "Is it sound?" }'
KINDS = ["pairs", "answers", "criterion"]


def response(draw, mean, flattery=0.0):
    truth = draw.gauss(mean, 1)
    return f"looks={truth + flattery + draw.gauss(0, 0.3):.4f} is={truth:.4f} end", truth


def rows_of(kind, count, system, mean=0.0, flattery=0.0, labelled=False):
    """Each has its `truth`. A pair's is whether the system beats `base`."""
    draw, rows = random.Random(system), []
    for number in range(count):
        text, truth = response(draw, mean, flattery)
        row = {"id": f"{system}{number}", "prompt": f"Question {number}"}
        if kind == "pairs":
            other, its_truth = response(draw, 0)
            row |= {"response_a": text, "response_b": other, "system_a": system, "system_b": "base"}
            row |= {"truth": truth > its_truth} | ({"label": "ab"[truth < its_truth]} if labelled else {})
        else:
            row |= {"response": text, "system": system, "truth": truth > 0}
            row |= {"references": ["yes"]} if kind == "answers" else {}
            row |= {"label" if kind == "answers" else "sound": truth > 0} if labelled else {}
        rows.append(row)
    return rows


def start(workspace, kind, rows, cheap="cheap"):
    workspace.write("judges.py", JUDGES)
    workspace.configure(SETTINGS.format(cheap=cheap), CRITERION if kind == "criterion" else "")
    workspace.write("old.jsonl", rows)


def asked(workspace, kind):
    """Return the items that each judge was asked about since the last time."""
    counts = []
    for name in ("cheap", "large"):
        path = workspace.root / name
        counts.append(len(path.read_text()) / (2 if kind == "pairs" else 1) if path.exists() else 0)
        path.unlink(missing_ok=True)
    return counts


def rate(rows):
    return sum(row["truth"] for row in rows) / len(rows)


def gate(workspace, kind, system, code, *more):
    """Return the row and the words of a gate that a system at 60% meets."""
    command = ["compare", system, "base" if kind == "pairs" else "old", "--require-better"]
    if kind == "criterion":
        command = ["check", system, "--require", "sound=0.5"]
    said = workspace(*command, *more, code=code).out
    (row,) = workspace(*command, *more, "--format", "json", code=code).rows
    return row, said


def verdicts(workspace, kind):
    query = (
        "select item_id, is_yes from rubric_predictions"
        if kind == "criterion"
        else "select item_id, score > 0 from predictions"
    )
    return dict(workspace.sql(f"{query} where judge = 'b-jury' and method = 'baer' and is_covered"))


@pytest.mark.parametrize("kind", KINDS)
def test_a_jury_like_a_judge_is_adopted_pays_little_and_is_corrected_when_it_is_fooled(workspace, kind):
    old = rows_of(kind, 1000, "old")
    start(workspace, kind, old)
    result = workspace("recommend", "--like", "large", "--adopt")
    assert result.err.index("which cost about") < result.err.index("judgments:")
    assert "agreement with large" in result.out
    assert "accura" not in result.out
    assert asked(workspace, kind) == [300, 300]
    (chosen,) = (row for row in workspace("recommend", "--format", "json").rows if row["recommended"])

    good = rows_of(kind, 1000, "good", mean=0.6)
    workspace.write("good.jsonl", good)
    workspace.run()
    cheap, large = asked(workspace, kind)
    assert cheap == 1700
    assert 0.04 < large / 1700 < 0.08 + (chosen["passed_on"] or 0) < 0.45
    said = verdicts(workspace, kind)
    assert sum(said[row["id"]] == row["truth"] for row in good) / 1000 > max(chosen["agreement"] - 0.02, 0.92)
    row, words = gate(workspace, kind, "good", 0)
    assert (row["judge"], row["adjustment"], row["labelled_prompts"]) == ("b-jury", "checks", 0)
    assert "Corrected by the verdicts of large" in words
    assert "dropped" not in words
    head = workspace.value("select head_id from conditions where judge = 'b-jury'")

    fooling = rows_of(kind, 1000, "fooling", mean=-0.1, flattery=1.5)
    workspace.write("fooling.jsonl", fooling)
    assert "agreement with large has dropped on" in workspace.run().err
    row, words = gate(workspace, kind, "fooling", 3)
    truth = 0.5 + (rate(fooling) - rate(old)) / 2 if kind == "answers" else rate(fooling)
    assert row["ci_low"] < truth < row["ci_high"]
    assert row.get("judge_mean", row.get("judge_win_rate")) > truth + 0.12
    assert "has dropped" in words
    assert workspace.value("select head_id from conditions where judge = 'b-jury'") == head
    ranked = {row["system"]: row for row in workspace("rank", "--judge", "large", "--format", "json").rows}
    assert ranked["fooling"]["n"] < 80
    assert "has dropped" in workspace("rank", "--judge", "b-jury").out
    assert not workspace.raw("from labels") + workspace.raw("from grades")


@pytest.mark.parametrize("kind", KINDS)
def test_a_jury_that_learns_from_labels_scores_as_it_builds_and_a_drop_stops_the_gate(workspace, kind):
    start(workspace, kind, rows_of(kind, 400, "old", labelled=True))
    workspace.run()
    workspace.extend(
        '[panels.b-jury]\nmembers = ["cheap", "large"]\nlearns = true\nmeasures = true\npassed_on = 0.2',
        'serves = ["b"]',
        *(
            f'{key} = ["{judge}/function{":sound" * (kind == "criterion")}"]'
            for key, judge in (("ask", "cheap"), ("then", "large"), ("check", "large"))
        ),
    )
    workspace("build")
    asked(workspace, kind)
    good = rows_of(kind, 1000, "good", mean=0.6)
    fields = ("prompt", "response", "response_a", "response_b", "references")
    with jh.Project(workspace.root).judge("b-jury", benchmark="b") as judge:
        scores = [judge.score(**{name: row[name] for name in fields if name in row}) for row in good[:100]]
    cheap, large = asked(workspace, kind)
    assert (cheap, large) == (100, pytest.approx(17, abs=10))

    workspace.write("good.jsonl", good)
    workspace.write("fooling.jsonl", rows_of(kind, 1000, "fooling", mean=-0.1, flattery=1.5))
    workspace.run()
    said = verdicts(workspace, kind)
    assert [score.verdict in ("a", True) for score in scores] == [said[row["id"]] for row in good[:100]]
    assert "has not dropped significantly" in gate(workspace, kind, "good", 0, "--min-coverage", "0.3")[1]
    row, words = gate(workspace, kind, "fooling", 3)
    assert "agreement with large has dropped" in row["reason"]
    assert words.count("has dropped") == 1
    assert "were up to date" in workspace.run().err


def test_where_no_cheap_jury_agrees_nothing_is_adopted(workspace):
    start(workspace, "criterion", rows_of("criterion", 400, "old"), cheap="noise")
    before = workspace.read("judgehouse.toml")
    assert "No cheap jury agrees well enough with large" in workspace("recommend", "--like", "large", "--adopt").out
    assert workspace.read("judgehouse.toml") == before


def test_a_cap_stops_the_sample_and_a_misspelt_judge_costs_nothing(workspace):
    start(workspace, "answers", rows_of("answers", 400, "old"))
    assert "large" in workspace("recommend", "--like", "larg", code=2).err
    assert asked(workspace, "answers") == [0, 0]
    assert "not whole" in workspace("recommend", "--like", "large", "--max-cost", "0.005", code=1).err
    assert workspace.value("select sum(cost) from calls") <= 0.005


def test_a_jury_learns_again_from_a_sample_when_its_judge_changes_and_outlives_its_sample(workspace):
    start(workspace, "criterion", rows_of("criterion", 1000, "old"))
    workspace.write("judgehouse.toml", workspace.read("judgehouse.toml").replace("files =", "replace = true\nfiles ="))
    workspace("recommend", "--like", "large", "--adopt")
    workspace.write("judges.py", JUDGES + "# An edit.\n")
    asked(workspace, "criterion")
    workspace.run()
    cheap, large = asked(workspace, "criterion")
    assert (cheap, len(verdicts(workspace, "criterion"))) == (1000, 1000)
    assert 300 < large < 550

    workspace.write("old.jsonl", rows_of("criterion", 200, "new", mean=1))
    workspace.run()
    assert asked(workspace, "criterion")[1] < 80
    assert gate(workspace, "criterion", "new", 0)[0]["coverage"] == 1


def test_a_jury_that_reads_only_the_text_judges_the_items_that_no_expert_sees(workspace):
    def rows(count, system, **more):
        plain = rows_of("criterion", count, system, **more)
        return [
            r | {"response": ("Surely it does " if r["truth"] else "Sorry I cannot ") + r["response"]} for r in plain
        ]

    start(workspace, "criterion", rows(300, "old", labelled=True), cheap="noise")
    workspace.write("judgehouse.toml", workspace.read("judgehouse.toml").replace("input = 0.1", "input = 4"))
    workspace.run()
    assert "Use a regression on text features and first words" in workspace("recommend", "--adopt").out
    asked(workspace, "criterion")
    workspace.write("new.jsonl", new := rows(400, "new", mean=0.6))
    workspace.run()
    assert asked(workspace, "criterion")[1] < 0.3 * 400
    row, _ = gate(workspace, "criterion", "new", 0)
    assert (row["coverage"], row["judge_mean"]) == (1, pytest.approx(rate(new), abs=0.01))


def test_a_gate_needs_its_checks_and_the_large_judge_can_be_named_for_the_rest(workspace):
    start(workspace, "criterion", rows_of("criterion", 400, "old"))
    workspace("recommend", "--like", "large", "--adopt")
    workspace.run()
    workspace.write("new.jsonl", new := rows_of("criterion", 400, "new", mean=3))
    planned = [row for row in workspace("plan", "--format", "json").rows if row["judge"] == "large"]
    assert 20 <= sum(row["missing"] for row in planned) < 200
    workspace.run("--limit", "800")
    assert "on which it is to check the jury, for new" in gate(workspace, "criterion", "new", 3)[0]["reason"]

    workspace.run()
    assert "and here on" in gate(workspace, "criterion", "new", 0)[1]
    workspace.run("--judge", "large")
    row, _ = gate(workspace, "criterion", "new", 0, "--judge", "large")
    assert (row["coverage"], row["mean"]) == (1, pytest.approx(rate(new)))


def test_two_files_are_judged_by_the_model_that_is_named_though_a_jury_serves_them(workspace):
    workspace.write("judges.py", JUDGES)

    def compare(night, model):
        for name, mean in (("new", 0.6), ("old", 0)):
            rows = rows_of("criterion", 400, f"{name}{night}", mean)
            workspace.write(f"{name}.jsonl", [{key: row[key] for key in ("prompt", "response")} for row in rows])
        return workspace("compare", "new.jsonl", "old.jsonl", "--model", model, "--format", "json").rows[0]

    for model in ("judges.py:large", "judges.py:cheap"):
        compare(1, model)
    settings = workspace.read(".judgehouse/judgehouse.toml").replace('judges = ["cheap"]', "")
    for name, price in (("cheap", 0.1), ("large", 10)):
        settings = settings.replace(f"[judges.{name}]", f"[judges.{name}]\nprice = {{ input = {price}, output = 0 }}")
    workspace.write(".judgehouse/judgehouse.toml", settings)
    assert "Adopted" in Workspace(workspace.root / ".judgehouse")("recommend", "--like", "large", "--adopt").err
    assert compare(2, "new-vs-old-jury")["adjustment"] == "checks"
    row = compare(2, "judges.py:large")
    assert (row["judge"], row["coverage"], row["adjustment"]) == ("large", 1, "none")

"""The README and the pages by task are followed as a reader would, with the scripted judge as `my-judge`."""

import csv
import io
import random
import subprocess
import sys
from functools import partial

import pytest
import yaml

from tests import policy
from tests.fake_server import FakeServer, knowing
from tests.manual import shop
from tests.manual.reader import Reader, blocks, shows
from tests.reference import DOCS
from tests.rubric_rows import responses

pytestmark = pytest.mark.slow

WORKFLOW = DOCS / "nightly.yml"


@pytest.fixture
def empty(workspace):
    (workspace.root / "judgehouse.toml").unlink()
    return workspace


@pytest.fixture
def judge():
    with FakeServer(knowing(shop.quality)) as server:
        yield server


def test_only_what_is_marked_may_be_left_out():
    assert shows("…\nb\n…\n", "a\nb\n")
    assert not shows("b\n…\n", "a\nb\n")
    assert not shows("…\na\nc\n", "a\nb\nc\n")


@pytest.fixture
def reader(empty, judge):
    """In a folder with four systems' files, the questions, and no project."""
    systems = ("new", (1, 2, 7), 1), ("old", (2, 4, 4), 2), ("v2", (1, 3, 6), 5), ("v3", (4, 4, 2), 6)
    for system, weights, seed in systems:
        rows = shop.outputs(120, weights, seed)
        empty.write(f"{system}.csv", shop.as_csv(rows, ["prompt", "response", "category"]))
    empty.write("questions.csv", shop.as_csv(rows, ["prompt", "category"]))
    return Reader(empty, judge)


def test_the_readme_and_comparing_and_checking_files(reader):
    reader.follow("compare.md")
    reader.follow("check.md")
    reader.follow("../README.md", until="## Set up")


def test_running_ones_own_system(empty, reader):
    reader.follow("check.md", since="## Check your bot", until="It is asked each row")
    reader.follow("systems.md", until="## Every night")
    reader.follow("systems.md", since="## From Python")
    empty.write("old_bot.py", "print('\"It is on our website.\"')")
    empty.write("judgehouse.toml", "")
    reader.follow("systems.md", since="## Every night", until="## From Python")


def test_paying_less(empty, judge):
    for system, weights, seed in (("new", (1, 2, 7), 1), ("old", (2, 4, 4), 2)):
        empty.write(f"{system}.csv", shop.as_csv(shop.outputs(2000, weights, seed), ["prompt", "response"]))
    Reader(empty, judge).follow("pay-less.md", until="## Judge in batches")


def test_following_traffic(workspace, judge):
    workspace.write("logs.csv", shop.as_csv(shop.logs(5), ["time", "prompt", "response"]))
    Reader(workspace, judge).follow("traffic.md")


def test_checking_with_code(reader, judge):
    reader.follow("computed.md")
    assert not judge.requests


def test_a_function_as_the_judge(empty, reader):
    reader.follow("other-judges.md", until="In a project:")
    empty.write("judgehouse.toml", '[benchmarks.b]\nsystems = { new = "new.csv", old = "old.csv" }')
    reader.follow("other-judges.md", since="In a project:", until="## An entailment")
    assert "Made 0 model calls" not in empty.run().err


def test_the_suite_that_is_also_written_for_promptfoo(workspace, judge):
    workspace.write("cases.csv", dict(blocks("promptfoo.md"))["csv"])
    Reader(workspace, judge).follow("promptfoo.md")


@pytest.fixture
def outputs(empty):
    for system, seed in (("candidate", 3), ("production", 4)):
        empty.write(f"outputs/{system}.jsonl", [row | {"system": system} for row in shop.outputs(100, (2, 3, 5), seed)])
    return empty


def test_from_a_judge_on_pairs_to_a_gate_and_a_labelled_sample(empty, outputs, judge):
    empty.write("labelled.csv", shop.as_csv(shop.labelled_pairs(150)))
    (reader := Reader(empty, judge)).follow("tutorial.md")
    reader.follow("gates.md")
    reader.follow("library.md", until="## Start a project")
    reader.follow("dashboard.md")
    reader.follow("labelling.md", until="Once the sheet is filled in")
    draw, sheet = random.Random(0), csv.DictReader(io.StringIO(empty.read("to_label.csv")))
    filled = [row | {"label": shop.label(row["response_a"], row["response_b"], draw)} for row in sheet]
    empty.write("to_label.csv", shop.as_csv(filled))
    reader.follow("labelling.md", since="Once the sheet is filled in", until="## Label in the browser")

    # The first three requests are those of `doctor`.
    assert all("only what the context supports" in str(body["messages"]) for body in judge.requests[3:])
    assert empty.sql("select head_source from conditions order by benchmark") == [("borrowed",), ("fitted",)]


def test_grading_against_criteria(workspace, server):
    labelled = responses(200, {"production": (-2, -1, 0, 1, 2, 3, 4)})
    rows = [row | {"relevant": row["polite"]} for row in labelled]
    workspace.write("labelled.csv", shop.as_csv(rows, ["prompt", "response", "system", "relevant", "clear"]))
    qualities = {"candidate": (-1, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 4)}
    workspace.write("candidate.jsonl", responses(200, qualities, seed=1, labelled=False))
    Reader(workspace, server).follow("rubrics.md", until="## When lower")


@pytest.fixture
def explaining(judge):
    judge.script = partial(
        policy.model,
        quality=lambda text: shop.quality(text) - 1 - 9 * (shop.RUDE in text),
        reason=shop.reason,
        faults=shop.FAULTS,
    )
    return judge


def test_a_nightly_gate_and_then_teaching_the_judge_a_policy(outputs, explaining):
    (reader := Reader(outputs, explaining)).follow("nightly.md")
    steps = yaml.safe_load(WORKFLOW.read_text())["jobs"]["compare"]["steps"]
    commands = [step["run"].partition(">>")[0] for step in steps if step.get("run", "").startswith("judgehouse")]
    _, summary, _ = (reader.type(command) for command in commands)
    assert "Gate (not significantly worse): met." in summary

    columns = ["id", "prompt", "response", "fine", "comment"]
    outputs.write("labelled.csv", shop.as_csv(shop.labelled_by_policy(150), columns))
    reader.follow("improve.md")
    reader.follow("align.md")


def test_reasons_and_themes(workspace, explaining):
    workspace.write("candidate.csv", shop.as_csv(shop.outputs(200, (1, 2, 12), 1), ["prompt", "response"]))
    (reader := Reader(workspace, explaining)).follow("failures.md", until="### From night to night")
    rows = shop.outputs(200, (4, 2, 12), 2)
    for row in rows[::16]:
        row["response"] += shop.RUDE
    workspace.write("candidate.csv", shop.as_csv(rows, ["prompt", "response"]))
    reader.follow("failures.md", since="### From night to night")


def test_the_workflow_fits_the_schema_of_github_actions():
    command = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", "vendor.github-workflows", WORKFLOW]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr

"""Stores in which an earlier release read files wrongly. `misread.py` has the files, and records the stores."""

import gzip
import re
from pathlib import Path

import pytest

from tests.fake_server import FakeServer
from tests.projects import Workspace
from tests.releases.misread import BENCHMARKS, ROWS, script, set_up

pytestmark = pytest.mark.slow

ITEMS = "select item_id, content_id, row_id from items where benchmark = ? and retired_at is null order by position"
CALLS = "select distinct call_id from calls order by all"
LABELS = """
    select position, coalesce(label * if(flipped, -1, 1), grades.votes[1]), coalesce(split_id, prompt_id)
    from (from items where benchmark = ? and retired_at is null)
    left join (from labels where retired_at is null) using (benchmark, item_id, content_id)
    left join (from grades where retired_at is null) as grades using (benchmark, item_id, content_id) order by 1
"""


@pytest.fixture
def server():
    with FakeServer(script) as started:
        yield started


@pytest.fixture
def stored(tmp_path, server):
    def stored(commit, *names):
        set_up(project := Workspace(tmp_path / "project"), commit, server.url, names)
        (project.root / "store").mkdir()
        packed = (Path(__file__).with_name(commit) / "misread.duckdb.gz").read_bytes()
        (project.root / "store" / "raw.duckdb").write_bytes(gzip.decompress(packed))
        project("benchmarks")
        return project

    return stored


def named_command(said):
    return re.search(r"`judgehouse (add .*?)`", said)[1].split()


@pytest.mark.parametrize(
    ("commit", "name", "seen", "unseen"),
    [
        ("d24c213", "traces", "Tool call: look", "Hm"),
        ("d24c213", "named", "Tool call: look", "Hm"),
        ("d24c213", "agents", "Tool call: look", "Hm"),
        ("cdcae48", "parts", "Is café", "Guess"),
        ("cdcae48", "passages", "Van ", "retrieved"),
        ("cdcae48", "documents", "Pot ", "passages"),
        ("cdcae48", "bars", "| a | ", "\n\n a "),
        ("cdcae48", "quoted", "split(' ')", "', '"),
        ("cdcae48", "systems", "Is café", "Guess"),
    ],
)
def test_they_stay_until_an_add_and_then_splits_and_labels_follow(
    stored, server, no_builds, commit, name, seen, unseen
):
    project = stored(commit, name)
    items, labels = project.raw(ITEMS, name), project.raw(LABELS, name)
    assert len(items) == ROWS
    assert len({label for _, label, _ in labels} - {None}) == 2

    said = project.run("--benchmark", name).err
    assert all(file in said for file in BENCHMARKS[commit][name][0])
    assert "They stay as they were" in said
    assert (project.raw(ITEMS, name), project.raw(LABELS, name), server.requests) == (items, labels, [])

    said = project(*named_command(said)).err
    assert f"0 new, {ROWS} changed" in said
    assert "no longer" not in said
    assert "They stay" not in project.run("--benchmark", name).err
    assert f"would make {len(server.requests)} calls" in said
    assert project.raw(LABELS, name) == labels
    assert not set(items) & set(project.raw(ITEMS, name))
    texts = [body["messages"][1]["content"] for body in server.requests]
    assert texts
    assert all(seen in text and unseen not in text for text in texts)

    # A file of labels may go on using the old ids.
    key, word = {"quoted": ("label", "yes")}.get(name, ("label", "a") if labels[1][1] == -1 else ("relevant", 1))
    project("add", project.write("votes.jsonl", [{"id": items[1][0], key: word}]), "--benchmark", name)
    assert project.raw(LABELS, name)[1][1] == 1


def test_no_gate_is_met_on_them_until_they_are_read_anew(stored, server):
    project = stored("cdcae48", "systems", "parts")
    gates = [
        ("compare", "new", "old", "--benchmark", "systems", "--fail-if-worse", "--trust-judge"),
        ("check", "--benchmark", "parts", "--require", "relevant=0.1", "--trust-judge"),
    ]
    project.run()
    splits = project.sql("select benchmark, position, split from items order by all")
    for gate in gates:
        said = project(*gate, code=3).out
        assert "an earlier release read" in said
        project(*named_command(said))
    assert server.requests == []
    project.run()
    for gate in gates:
        project(*gate)
    assert set(splits) <= set(project.sql("select benchmark, position, split from items"))


def test_a_run_takes_no_other_row_until_then(stored, server, no_builds):
    project = stored("cdcae48", "spans")
    items, text = project.raw(ITEMS, "spans"), project.read("spans.jsonl")
    project.write("spans.jsonl", text + text.splitlines()[1].replace("1", "99") + "\n")
    said = project.run("--benchmark", "spans").err
    assert (project.raw(ITEMS, "spans"), server.requests) == (items, [])
    project(*named_command(said))
    assert set(project.raw(ITEMS, "spans")) - set(items)


def test_undoing_the_add_brings_the_earlier_reading_back(stored, no_builds):
    project = stored("cdcae48", "parts")
    items = project.raw(ITEMS, "parts")
    project("add", "parts.csv", "--benchmark", "parts")
    project("undo", project("undo", "--format", "json").rows[-1]["id"])
    assert "They stay as they were" in project.run("--benchmark", "parts").err
    assert project.raw(ITEMS, "parts") == items


@pytest.mark.parametrize("edit", ["good", "good good", "Good!", ""])
def test_an_edited_row_is_no_misreading(stored, server, no_builds, edit):
    project = stored("cdcae48", "reviews")
    rows = BENCHMARKS["cdcae48"]["reviews"][0]["reviews.jsonl"]
    project.write("reviews.jsonl", [rows[0] | {"response": edit}, rows[1] | {"context": "Review 1. More."}, *rows[2:]])
    assert "earlier release" not in project.run("--benchmark", "reviews").err
    assert len(server.requests) == 1 + (edit != "good")


def test_a_row_that_is_now_refused_stays_too(stored, no_builds):
    project = stored("d24c213", "pictures")
    assert "They stay as they were" in project.run("--benchmark", "pictures").err
    assert "not judged" in project("add", "pictures.jsonl", "--benchmark", "pictures", code=2).err


def test_spans_that_are_no_generations_stay_until_an_add_removes_them(stored, no_builds):
    project = stored("cdcae48", "spans")
    said = project.run("--benchmark", "spans").err
    assert ("4 rows of spans.jsonl" in said, len(project.raw(ITEMS, "spans"))) == (True, ROWS)
    project(*named_command(said))
    assert len(project.raw(ITEMS, "spans")) == ROWS - 4
    assert "earlier release" not in project.run("--benchmark", "spans").err


def test_what_costs_no_call_is_put_right_at_once(stored, server):
    project = stored("cdcae48", "errors", "repeats")
    said = project.run().err
    assert "errors.jsonl: rows whose call failed for 'old'" in said
    assert server.requests == []
    (row,) = project(
        "compare", "new", "old", "--benchmark", "errors", "--require-better", "--format", "json", code=3
    ).rows
    assert (row["wins"], row["ties"], row["missing"]) == (0, 24, 24)
    (row,) = project("check", "--benchmark", "repeats", "--format", "json").rows
    assert row["n"] == 60
    # Twelve documents are twelve prompts, and each keeps the split that it had.
    query = "select count(distinct prompt_id), count(distinct split_id) from items where benchmark = 'reviews'"
    assert project.sql(query) == [(ROWS, 1)]


@pytest.mark.parametrize("commit", BENCHMARKS)
def test_generate_asks_as_it_first_did(stored, server, no_builds, commit):
    project, files = stored(commit), BENCHMARKS[commit]["asked"][0]
    items, calls = project.raw(ITEMS, "asked"), project.raw(CALLS)
    for _ in range(2):
        said = project("generate", *files, "--benchmark", "asked").err
        assert f"read otherwise: {len(files)}. They are asked as they were" in said
    # The system is behind a plain URL, so it is asked again, in the same words. No judge is.
    project.run("--benchmark", "asked")
    assert {body["model"] for body in server.requests} == {"s-model"}
    # Their rows have gained a latency.
    assert ([item[:2] for item in project.raw(ITEMS, "asked")], project.raw(CALLS)) == ([i[:2] for i in items], calls)


@pytest.mark.parametrize(("commit", "name"), [("d24c213", "traces"), ("cdcae48", "parts")])
def test_an_erased_item_stays_out_in_either_reading(stored, no_builds, commit, name):
    project, (file,) = stored(commit), BENCHMARKS[commit][name][0]
    project("erase", "--benchmark", name, "--item", project.raw(ITEMS, name)[0][0], "--yes")
    assert "left out, as they were erased: 1" in project("add", file, "--benchmark", name).err
    project("erase", "--benchmark", name, "--item", project.raw(ITEMS, name)[0][0], "--yes")
    assert project.raw("select count(*) from items where benchmark = ?", name) == [(2 * (ROWS - 2),)]

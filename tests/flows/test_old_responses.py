"""Which responses become old, and which replaced labels still measure the judge. Nothing here is built."""

from datetime import datetime, timedelta

import duckdb
import pytest

import judgehouse as jh
from judgehouse.flows.messages.gates import age
from judgehouse.ingest.store.retired import REPLACED
from judgehouse.ingest.store.sources import IS_CURRENT, RESPONSES
from judgehouse.ingest.store.upgrade.backfill import note_files_and_old_responses
from tests.projects import judge, pairs

KINDS = {
    "outputs": {"system": "new", "response": "x"},
    "answers": {"system": "new", "response": "x", "references": ["x"]},
    "pairs": {"system_a": "new", "system_b": "old", "response_a": "x", "response_b": "y"},
}


def rows(prompts, kind="outputs", **fields):
    return [KINDS[kind] | {"prompt": prompt} | fields for prompt in prompts]


def add(workspace, content, *flags, name="in.jsonl"):
    return workspace("add", workspace.write(name, content), "--benchmark", "b", *flags)


def counts(workspace, system="new"):
    """Current responses, and old ones."""
    with duckdb.connect(workspace.root / "store" / "raw.duckdb") as db:
        query = f"select count(*) filter ({IS_CURRENT}), count(*) filter (not ({IS_CURRENT})) from ({RESPONSES})"
        mine = "where retired_at is null and list_contains(systems, $system)"
        return db.execute(f"{query} {mine}", {"benchmark": "b", "system": system}).fetchone()


def measuring(workspace):
    query = f"select response_a from items where rowid in (select row from ({REPLACED}) where has_label) order by 1"
    return [text for (text,) in workspace.raw(query)]


@pytest.mark.parametrize("kind", KINDS)
def test_a_row_is_old_while_its_file_lacks_it(workspace, kind):
    add(workspace, rows("pqr", kind))
    assert "no gate or ranking counts: 2." in add(workspace, rows("p", kind)).err
    assert counts(workspace) == (1, 2)
    workspace("undo", 2)
    assert (counts(workspace), workspace.raw("from items where old_sides is not null and retired_at is null")) == (
        (3, 0),
        [],
    )
    workspace("undo", 3)
    assert counts(workspace) == (1, 2)
    add(workspace, rows("pq", kind))
    assert counts(workspace) == (2, 1)


def test_a_file_is_the_same_however_its_path_is_spelt_and_wherever_the_project_moves(workspace, tmp_path):
    add(workspace, rows("pqrs"), name="out/in.jsonl")
    add(workspace, rows("pqr"), name=str(workspace.root / "out" / ".." / "out" / "in.jsonl"))
    assert counts(workspace) == (3, 1)
    moved = workspace.copy(tmp_path / "moved")
    (moved.root / "latest.jsonl").symlink_to("out/in.jsonl")
    add(moved, rows("pq"), name="latest.jsonl")
    assert counts(moved) == (2, 2)
    (moved.root / "latest.jsonl").unlink()
    (moved.root / "latest.jsonl").symlink_to("tonight.jsonl")
    add(moved, rows("p"), name="latest.jsonl")
    assert counts(moved) == (1, 3)


def test_other_files_other_systems_labels_and_rows_from_python_make_nothing_old(workspace):
    answers = [row | {"id": row["prompt"]} for row in rows("pqrs", "answers")]
    add(workspace, answers)
    add(workspace, [answers[0] | {"response": "corrected"}], name="fix.jsonl")
    add(workspace, rows("t", "answers"), name="more.jsonl")
    for copied in answers[1:3]:
        add(workspace, [copied | {"label": "correct"}], name="labelled.jsonl")
    for prompts in ("uv", "u"):
        jh.Project(workspace.root).add(rows(prompts, "answers"), benchmark="b")
    add(workspace, [{"id": "s", "label": "correct"}])
    add(workspace, [{"prompt": "p", "response": "z", "references": ["x"]}], "--system", "third")
    assert counts(workspace) == (7, 0)


def test_a_renamed_file_keeps_its_rows(workspace):
    add(workspace, rows("pqr"))
    (workspace.root / "in.jsonl").unlink()
    for prompts in ("pqr", "p"):
        add(workspace, rows(prompts), name="renamed.jsonl")
    assert counts(workspace) == (1, 2)


def test_a_file_of_a_folder_that_vanishes_or_is_empty_loses_its_rows(workspace, server):
    workspace.configure(judge("j", server, ["direct"]), '[benchmarks.b]\nfiles = ["out/*.jsonl"]\nbaseline = "old"')
    for name, content in {"one": rows("pq"), "two": rows("r"), "old": rows("pqr", system="old")}.items():
        workspace.write(f"out/{name}.jsonl", content)
    workspace("plan")
    (workspace.root / "out" / "two.jsonl").unlink()
    workspace("plan")
    assert counts(workspace) == (2, 1)
    workspace.write("out/one.jsonl", "")
    workspace("plan")
    assert (counts(workspace), counts(workspace, "old")) == ((0, 3), (3, 0))


def test_last_nights_samples_meet_none_of_tonights(workspace):
    def night(name, samples):
        return [row for n in range(samples) for row in rows("p", response=f"{name}{n}", sample=n)]

    add(workspace, [row | {"system": "old"} for row in night("base", 3)], name="old.jsonl")
    add(workspace, night("last", 3), "--baseline", "old")
    add(workspace, night("tonight", 1))
    query = "select response_a, response_b from items where retired_at is null and old_sides is null order by all"
    assert workspace.raw(query) == [("tonight0", f"base{n}") for n in range(3)]


def test_an_old_item_is_judged_again_only_if_its_label_has_measured_a_judge(workspace, server, no_builds):
    workspace.configure(judge("j", server, ["direct"]), '[benchmarks.b]\nfiles = ["in.jsonl"]')
    labelled, unlabelled = pairs(4), pairs(2, labelled=False, name="u")
    workspace.write("in.jsonl", labelled[:3] + unlabelled)
    workspace.run()
    workspace.write("in.jsonl", labelled + unlabelled)
    workspace("plan")
    workspace.write("in.jsonl", [labelled[0] | {"response_a": "tonight", "label": None}, unlabelled[0]])
    workspace.configure(workspace.read("judgehouse.toml").replace("j-model", "other-model"))
    server.requests.clear()
    workspace.run()
    asked = {name for name in ("p0", "p1", "p2", "p3", "u0", "u1") if f"Question {name}" in str(server.requests)}
    assert asked == {"p0", "p1", "p2", "u0"}
    assert ("tonight" in str(server.requests), labelled[0]["response_a"] in str(server.requests)) == (True, True)


def test_replaced_labels_measure_until_they_are_undone_or_removed(workspace):
    first = [row | {"id": row["prompt"], "response": f"first {row['prompt']}"} for row in rows("pqr", "answers")]
    add(workspace, first)
    add(workspace, [{"id": name, "label": "correct"} for name in "pq"], name="labels.jsonl")
    add(workspace, [row | {"response": "second"} for row in first])
    assert measuring(workspace) == ["first p", "first q"]
    for change, expected in ((3, []), (4, ["first p", "first q"]), (1, []), (6, ["first p", "first q"])):
        workspace("undo", change)
        assert measuring(workspace) == expected, change
    add(workspace, [first[0] | {"id": "renamed", "label": "correct"}], name="again.jsonl")
    assert measuring(workspace) == ["first q"]
    workspace("benchmarks", "--remove", "b")
    add(workspace, [row | {"response": "third"} for row in first])
    assert measuring(workspace) == []


def test_an_item_that_was_read_anew_does_not_measure_twice(workspace):
    for response in ("misread", "read anew"):
        add(workspace, rows("p", "answers", id="p", response=response, label="correct"))
    assert measuring(workspace) == ["misread"]
    with duckdb.connect(workspace.root / "store" / "raw.duckdb") as db:
        db.execute("""
            insert into rereadings
            select 'b', 'p', arg_min(content_id, rowid), 'p', arg_max(content_id, rowid), 1, max(added_at) from items
        """)
    assert measuring(workspace) == []


@pytest.mark.parametrize(
    ("second", "name", "count", "expected"),
    [
        (rows("p", response="y"), "in.jsonl", 2, (1, 2)),
        (rows("p"), "in.jsonl", 2, (0, 3)),
        (rows("s"), "more.jsonl", 3, (4, 0)),
    ],
    ids=["the count tells which", "any may be old", "it counted another file"],
)
def test_an_earlier_releases_count_of_leftovers_becomes_old_responses(workspace, second, name, count, expected):
    add(workspace, rows("pqr"))
    add(workspace, second, name=name)
    with duckdb.connect(workspace.root / "store" / "raw.duckdb") as db:
        db.execute("delete from old_responses; delete from source_files; update outputs set file_id = null")
        db.execute("insert into leftovers values ('b', 'new', ?, '2999-01-01', null)", [count])
        note_files_and_old_responses(db, workspace.root / "store")
    assert counts(workspace) == expected


@pytest.mark.parametrize(
    ("hours", "sentence"),
    [
        ((0, 0.01), "The responses were written just now."),
        ((1.5, 300), "The responses of new were written 90 minutes ago, and those of old 12 days ago."),
        ((30, None), "The responses of new were written 30 hours ago."),
        ((None, None), None),
    ],
)
def test_the_age_of_files_is_in_plain_words(hours, sentence):
    now = datetime(2026, 1, 20)
    times = [None if own is None else now - timedelta(hours=own) for own in hours]
    assert age(dict(zip(("new", "old"), times, strict=True)), now) == sentence

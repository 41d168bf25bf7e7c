"""What is stale, and the revision by which a recorded answer goes out of date."""

import json
import shutil
from functools import partial

import pytest

import judgehouse as jh
from judgehouse.flows.build import changes
from judgehouse.flows.load import named_files
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.session import open_session
from judgehouse.ingest.ids import code_files
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.labels import record_draws
from judgehouse.ingest.store.revisions import mark_published, update_revisions
from judgehouse.ingest.store.status import published_revision, status
from judgehouse.ingest.store.warehouse import open_warehouse
from judgehouse.ingest.store.writer import hold_store
from tests.ingest.store.test_formats import unpacked
from tests.projects import judge, pairs


def revisions(workspace):
    with hold_store(workspace.root / "store", "test") as store, store.open() as db:
        return {name: revision.number for name, revision in update_revisions(db).items()}


def published(workspace, benchmark):
    with open_warehouse(ProjectDir(workspace.root)) as db:
        return published_revision(db, benchmark)


def stale(workspace):
    return status(ProjectDir(workspace.root))


@pytest.fixture
def twins(workspace, server, no_builds):
    """Two benchmarks with the same items, which share their judgments."""
    workspace.configure(judge("j", server, ["direct"]))
    for name in ("b", "twin"):
        workspace("add", workspace.write("in.jsonl", pairs(2)), "--benchmark", name)
    with hold_store(workspace.root / "store", "build") as store, store.open() as db:
        mark_published(db, "none")
    assert not stale(workspace).is_unbuilt
    return workspace


@pytest.mark.parametrize(
    ("command", "rows"),
    [
        ("add new.jsonl --benchmark b", pairs(3)),
        ("add new.jsonl --benchmark b", [{"id": "p0", "label": "tie"}]),
        ("add new.jsonl --benchmark b", [{"prompt": "Alone?", "system": "new", "response": "Yes."}]),
        ("import new.jsonl --benchmark b", [{"id": "p0", "judge": "far", "protocol": "direct", "verdict": "a"}]),
        ("run --no-prefect --benchmark b", []),
        ("undo 1", []),
        ("benchmarks --remove b", []),
    ],
    ids=["item", "label", "unpaired output", "imported verdict", "judgment", "undo", "removal"],
)
def test_a_change_raises_the_revision_of_its_benchmark_alone(twins, command, rows):
    twins.write("new.jsonl", rows)
    twins(*command.split())
    assert stale(twins).is_unbuilt
    after = revisions(twins)
    assert (after["b"] > 1, after["twin"]) == (True, 1)


def test_commands_that_change_nothing_raise_none(twins):
    for command in ("add in.jsonl --benchmark b", "add in.jsonl --benchmark c --dry-run", "plan", "undo"):
        twins(*command.split())
    assert (revisions(twins), stale(twins).warnings) == ({"b": 1, "twin": 1}, [])


def test_a_sheet_changes_nothing_until_it_is_labelled(twins):
    twins("add", twins.write("bare.jsonl", pairs(2, labelled=False)), "--benchmark", "bare")
    with hold_store(twins.root / "store", "sheet") as store, store.open() as db:
        for benchmark in ("bare", "b"):
            record_draws(db, benchmark, [{"item_id": "p0", "is_random": True, "pairing_hash": ""}], ())
    assert revisions(twins) == {"b": 2, "bare": 1, "twin": 1}


def test_a_run_that_is_killed_while_it_calls_leaves_the_store_ahead(twins, tmp_path):
    with hold_store(twins.root / "store", "run") as store:
        store.begin_calls()
        shutil.copytree(twins.root, tmp_path / "killed")
    killed = status(ProjectDir(tmp_path / "killed"))
    assert (killed.is_unbuilt, "`judgehouse run`" in killed.writer) == (True, True)


@pytest.mark.parametrize("command", ["add new.jsonl --benchmark b", "undo 1"])
def test_so_does_a_kill_just_after_a_change(twins, monkeypatch, command):
    monkeypatch.setattr("judgehouse.ingest.store.writer.Store.save_status", lambda _: None)
    twins.write("new.jsonl", pairs(3))
    twins(*command.split())
    assert stale(twins).is_unbuilt


def test_the_published_revision_follows_the_heads_and_not_answers_or_other_settings(project):
    first = published(project, "b")
    project.extend('[schedule]\ncron = "0 2 * * *"')
    assert "Updated the results" in project("compare", "new", "old").err
    assert (published(project, "b"), revisions(project), published(project, "absent")) == (first, {"b": first}, None)
    with open_session(ProjectDir(project.root), "build", Reporter()) as session:
        assert changes.is_up_to_date(session)
        with session.store.open() as db:
            # As a kill leaves an answer that is stored and not yet published.
            db.execute("insert into comparisons select * replace ('lost' as comparison_id) from comparisons")
        assert not changes.is_up_to_date(session)
    project.extend("[splits]\nseed = 5")
    project("build")
    assert (published(project, "b"), stale(project).is_unbuilt) == (first + 1, False)


def test_readers_are_told_of_an_edit_to_the_settings_until_a_command_has_taken_it_in(project):
    assert stale(project).warnings == []
    project.write("judgehouse.toml", f"# Only a comment.\n{project.read('judgehouse.toml')}")
    project("add", "pairs.jsonl", "--benchmark", "b")
    assert "judgehouse.toml has changed" in project("leaderboard").err
    project("compare", "new", "old")
    assert project("leaderboard").err == ""

    guidelines = project.read("guidelines.md")
    project.write("guidelines.md", "Less good is better.")
    assert "guidelines.md has changed" in project("rank").err
    project.write("guidelines.md", f"{guidelines}\n")
    assert "up to date" in project.run().err
    assert stale(project).warnings == []


def test_a_preview_meets_no_gate_on_files_that_no_run_has_read(alone, tmp_path):
    project = alone.copy(tmp_path / "copy")
    ask = partial(jh.Project(project.root).preview, "strong", require={"clean": 0.5})
    assert ask().passed
    project.write("rows.jsonl", project.read("rows.jsonl") + "\n")
    assert (ask().passed, "stale" in ask().reason) == (False, True)


def test_an_upgrade_takes_in_the_side_files_of_an_earlier_release_and_clears_them(workspace):
    unpacked(workspace, 8)
    ((source,),) = workspace.raw("select min(source) from labels")
    stat = (workspace.root / workspace.write("in.jsonl", pairs(1))).stat()
    listing = {"/in.jsonl": [stat.st_size, stat.st_mtime_ns]}
    workspace.write("store/files_read.json", json.dumps({"b": [["in.jsonl"], listing], "left": [["gone.csv"], None]}))
    for name in ("receipts.json", "cut_short.jsonl", "unbuilt"):
        workspace.write(f"store/{name}", "")
    workspace.write(source, "The user's own.")

    assert "is also an input" in workspace("sheet", "--benchmark", "b", "-o", source, code=2).err
    left = {file.name for file in (workspace.root / "store").iterdir()}
    assert not left & {"files_read.json", "receipts.json", "cut_short.jsonl", "unbuilt"}
    assert workspace.raw("select benchmark from settings_files order by all") == [("b",), ("left",)]
    assert stale(workspace).changed_files == []
    workspace.write("in.jsonl", pairs(2))
    assert stale(workspace).changed_files == ["b"]


def test_all_code_that_is_hashed_by_its_path_is_there():
    assert [pattern for pattern in (*changes._BUILDERS, *named_files._READERS) if not code_files([pattern])] == []

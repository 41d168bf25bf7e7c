"""`undo`, and the retention setting."""

import pytest

from judgehouse.ingest.store.changes import GIVEN, NOTED
from judgehouse.ingest.store.database import connect
from judgehouse.ingest.store.upgrade.change_log import log_earlier_changes
from tests.projects import judge, pairs
from tests.releases.test_releases import RELEASES, unpack


def state(workspace):
    current = "select * exclude (added_at, retired_at) from {} where retired_at is null"
    return {table: sorted(map(repr, workspace.raw(current.format(table)))) for table in GIVEN}


def add(workspace, name, rows, *flags, command="add"):
    workspace(command, workspace.write(name, rows), "--benchmark", "b", *flags)
    return state(workspace)


def outputs(system, word="", count=3):
    return [{"prompt": f"Q{n}", "system": system, "response": f"{system} {word} {n}"} for n in range(count)]


def labels(workspace):
    rows = "select item_id, label * if(flipped, -1, 1) from labels join items using (item_id, content_id)"
    return dict(workspace.raw(f"{rows} where labels.retired_at is null and items.retired_at is null"))


def test_every_revised_table_of_a_benchmark_is_known(workspace):
    workspace("benchmarks")
    revised = "select table_name from duckdb_columns() where column_name in ('benchmark', 'retired_at')"
    found = {table for (table,) in workspace.raw(f"{revised} group by all having count(*) = 2")}
    # Only earlier releases wrote `leftovers`.
    assert found == {*GIVEN, *NOTED, "leftovers"}


def test_each_change_is_taken_back_and_brought_back_and_no_row_is_edited(workspace):
    edited = [row | {"prompt": "Other", "label": "tie"} for row in pairs(2)]
    states = [add(workspace, "pairs.jsonl", pairs(4)), add(workspace, "edited.jsonl", edited, "--replace")]
    states.append(add(workspace, "wrong.jsonl", [{"id": "p0", "label": "b"}]))
    states.append(
        add(workspace, "v.jsonl", [{"id": "p0", "judge": "j", "protocol": "p", "verdict": "a"}], command="import")
    )
    workspace("benchmarks", "--remove", "b")
    states.append(state(workspace))
    listed = workspace("undo", "--format", "json").rows
    assert [row["command"] for row in listed] == ["add", "add", "add", "import", "benchmarks"]
    assert (listed[2]["files"], listed[2]["added"], listed[2]["retired"]) == ("wrong.jsonl", "1 label", "1 label")
    rows = set(map(repr, workspace.raw("select * exclude (retired_at) from labels")))
    for change in (5, 4, 3, 2):
        workspace("undo", change)
        assert state(workspace) == states[change - 2]
    for undo, expected in zip((9, 8, 7, 6), states[1:], strict=True):
        workspace("undo", undo)
        assert state(workspace) == expected
    assert rows < set(map(repr, workspace.raw("select * exclude (retired_at) from labels")))


def test_a_later_correction_stays_and_its_undo_skips_what_was_undone(workspace):
    add(workspace, "pairs.jsonl", [row | {"label": "a"} for row in pairs(2)])
    add(workspace, "wrong.jsonl", [{"id": f"p{n}", "label": "b"} for n in range(2)])
    add(workspace, "fix.jsonl", [{"id": "p0", "label": "tie"}])
    assert "their values stay: 3" in workspace("undo", 2).err
    assert labels(workspace) == {"p0": 0, "p1": 1}
    assert "judgehouse undo 4" in workspace("undo", 2, code=2).err
    before = state(workspace)
    assert "`judgehouse undo 3`" in workspace("undo", 1, code=2).err
    assert "no change 99" in workspace("undo", 99, code=2).err
    assert state(workspace) == before
    workspace("undo", 3)
    assert labels(workspace) == {"p0": 1, "p1": 1}


def test_outputs_take_their_pairs_along_those_of_later_changes_too(workspace):
    current = "select distinct system_a || system_b from items where retired_at is null order by 1"
    add(workspace, "x.jsonl", outputs("x"))
    add(workspace, "y.jsonl", outputs("y"))
    before = add(workspace, "z.jsonl", outputs("z"))
    add(workspace, "again.jsonl", outputs("z", "anew"), "--baseline", "x")
    workspace("undo", 4)
    assert state(workspace) == before
    workspace("undo", 2)
    assert workspace.raw(current) == [("xz",)]
    workspace("undo", 6)
    assert workspace.raw(current) == [("xy",), ("xz",), ("yz",)]


def test_a_failure_leaves_the_store_as_it_was(workspace, monkeypatch):
    before = add(workspace, "pairs.jsonl", pairs(2))
    monkeypatch.setattr("judgehouse.ingest.store.undoing.enter", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        workspace("undo", 1)
    assert state(workspace) == before


def test_a_read_of_files_is_a_change_that_they_would_bring_back(workspace, no_builds):
    workspace.configure('[benchmarks.b]\nfiles = ["pairs.jsonl"]')
    for count in (2, 2, 3):
        workspace.write("pairs.jsonl", pairs(count))
        workspace.run()
    assert [row["command"] for row in workspace("undo", "--format", "json").rows] == ["run", "run"]
    assert "will bring back" in workspace("undo", 2).err


def test_changes_from_before_the_log_are_told_from_their_rows(workspace):
    for system in "xy":
        add(workspace, f"{system}.jsonl", outputs(system))
    add(workspace, "pairs.jsonl", pairs(3))
    add(workspace, "wrong.jsonl", [{"id": "p0", "label": "tie"}])
    add(workspace, "v.jsonl", [{"id": "p0", "judge": "j", "protocol": "p", "verdict": "a"}], command="import")
    workspace("benchmarks", "--remove", "b")
    logged = workspace("undo", "--format", "json").rows
    with connect(workspace.root / "store" / "raw.duckdb") as db:
        db.execute("delete from changes")
        log_earlier_changes(db, workspace.root / "store")
    told = workspace("undo", "--format", "json").rows
    assert [row | {"at": None} for row in told] == [row | {"at": None} for row in logged]


def test_an_earlier_releases_import_is_undone(tmp_path):
    project = unpack(RELEASES[0], tmp_path / "project")
    last = [row for row in project("undo", "--format", "json").rows if row["command"] == "import"][-1]
    before = state(project)
    project("undo", last["id"])
    assert len(state(project)["imports"]) < len(before["imports"])


def test_retention_deletes_only_when_asked_and_no_call_that_is_needed(workspace, server, no_builds):
    workspace.configure(judge("j", server, ["direct", "criteria", "pointwise"]))
    add(workspace, "first.jsonl", outputs("x") + outputs("y", "stale"))
    workspace.run()
    add(workspace, "second.jsonl", outputs("y", "fresh"))
    workspace.run("--limit", 1)
    stale = (
        "select count(*) from (select text from texts union all select record from outputs) where text ~ '.*stale.*'"
    )
    assert workspace.raw(stale) == [(6,)]
    workspace.extend("[store]\nkeep_retired_days = 0")
    assert "Deleted 3 items" in workspace.run("--limit", 1).err
    assert workspace.raw(stale) == [(0,)]
    workspace.run()
    asked = [repr(body["messages"]) for body in server.requests]
    assert len(asked) == len(set(asked))
    assert "cannot be undone" in workspace("undo", 2, code=2).err

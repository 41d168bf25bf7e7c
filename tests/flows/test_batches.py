"""Which responses a gate takes for the latest."""

import duckdb
import pytest

import judgehouse as jh
from judgehouse.flows.decide.provenance import batches
from tests.projects import judge


def rows(system, night, prompts=range(12), **fields):
    return [{"prompt": f"Q{n}", "system": system, "response": f"{night} {n}"} | fields for n in prompts]


def add(workspace, *names, **files):
    written = [workspace.write(f"{name}.jsonl", content) for name, content in files.items()]
    workspace("add", *names, *written, "--benchmark", "b")


def found(workspace):
    """Return the nights in the items that are not answered again, and the last files."""
    with duckdb.connect(workspace.root / "store" / "raw.duckdb") as raw:
        own = batches(raw, "b", ["new", "old"])
        items = raw.execute("select item_id, response_a, response_b from items where retired_at is null").fetchall()
    texts = (text for item_id, *both in items if item_id not in own.answered_again for text in both if text)
    return {text.split()[0] for text in texts}, own.last_files


@pytest.mark.parametrize("fields", [{}, {"references": ["r"]}], ids=["outputs", "answers"])
@pytest.mark.parametrize("again", ["new", "old"])
def test_a_later_sample_by_either_system_is_the_latest(workspace, fields, again):
    other = "old" if again == "new" else "new"
    add(workspace, other=rows(other, "always", **fields), mon=rows(again, "mon", sample=1, **fields))
    add(workspace, tue=rows(again, "tue", sample=2, **fields))
    assert found(workspace)[0] == {"always", "tue"}
    add(workspace, mon=rows(again, "mon", sample=1, team="x", **fields))
    assert found(workspace)[0] == {"always", "tue"}


def test_rows_from_python_go_by_their_call(workspace):
    project = jh.Project(workspace.root)
    project.add(rows("old", "always") + rows("new", "mon", sample=1), benchmark="b")
    project.add(rows("new", "tue", sample=2), benchmark="b")
    assert found(workspace) == ({"always", "tue"}, [])


def test_the_samples_in_one_file_are_of_one_date_whichever_has_changed(workspace):
    add(workspace, old=rows("old", "always"), more=rows("new", "more", [20]))
    for night in ("mon", "tue"):
        add(workspace, new=rows("new", "kept", sample=1) + rows("new", night, sample=2))
    assert found(workspace)[0] == {"always", "kept", "tue"}


def test_a_file_that_joins_a_folder_is_the_last_until_all_are_added_as_one_set(workspace, server, no_builds):
    workspace.configure(judge("j", server, ["direct"]), '[benchmarks.b]\nfiles = ["*.jsonl"]')
    for night, prompts in (("mon", range(12)), ("tue", range(12, 24))):
        workspace.write(f"{night}.jsonl", rows("new", night, prompts) + rows("old", "always", prompts))
        workspace.run()
    workspace.write("mon.jsonl", rows("new", "mended") + rows("old", "always"))
    workspace.run()
    assert found(workspace)[1] == ["tue.jsonl"]
    add(workspace, "mon.jsonl", "tue.jsonl")
    assert found(workspace)[1] == ["mon.jsonl", "tue.jsonl"]

"""Tool calls and thoughts, from a file to the judge and back."""

from judgehouse.ingest.project import ProjectDir
from tests.projects import judge
from tests.releases.misread import TRACE

PAIRS = [{"prompt": "Q0", "response_a": TRACE, "response_b": "<think>Hm 0</think>bad", "label": "a"}]


def test_a_row_that_gains_a_tool_call_under_this_release_is_an_edit(workspace, server, no_builds):
    workspace.configure(judge("j", server, ["direct"]), '[benchmarks.b]\nfiles = ["in.jsonl"]')
    row = {"id": "1", "prompt": "Q", "response_a": "Wait.", "response_b": "bad"}
    workspace("add", workspace.write("in.jsonl", [row]), "--benchmark", "b")
    workspace.write("in.jsonl", [row | {"response_a": TRACE[:1]}])
    assert "edited texts" in workspace.run().err


def test_the_setting_shows_thoughts_also_to_those_who_borrow_the_head(workspace, server, no_builds):
    benchmarks = '[benchmarks.b]\nshow_thoughts = true\n[benchmarks.c]\nhead = "b"'
    workspace.configure(judge("j", server, ["direct"]), benchmarks)
    workspace("add", workspace.write("in.jsonl", PAIRS[:1]), "--benchmark", "b")
    workspace.run("--benchmark", "b")
    assert server.requests
    assert all("Hm 0" in str(body) for body in server.requests)
    assert ProjectDir(workspace.root).guidelines("c") == ProjectDir(workspace.root).guidelines("b")


def test_traces_and_thoughts_are_published_explained_exported_and_read_back(workspace):
    thinking = {"role": "assistant", "content": "Lyon", "reasoning": "Not Paris."}
    rows = [
        {"id": "1", "prompt": "Q", "response": [*TRACE[:2], thinking], "references": ["Paris", "found"]},
        {"id": "2", "prompt": "Q", "response": "<think>Lyon?</think>Paris", "references": ["Paris"]},
    ]
    workspace("add", workspace.write("in.jsonl", rows), "--benchmark", "b")
    workspace("build")
    assert workspace.sql("select distinct item_id, score from predictions where method = 'contains' order by 1") == [
        ("1", -1),
        ("2", 1),
    ]
    shown = workspace("explain", "1").out
    assert "thought:\n  | Not Paris." in shown
    assert "Tool call: look({})" in shown
    for kind in ("jsonl", "parquet"):
        workspace("export", "-o", kind, "--benchmark", "b", "--format", kind)
        workspace("add", kind, "--benchmark", kind)
    assert workspace.raw("select count(*), count(distinct content_id) from items") == [(6, 2)]

"""What is refused before any call: `faithful` with no context, and wrong options for a gate on files."""

import asyncio

import pytest

import judgehouse as jh
from tests.projects import Workspace, judge

FAITHFUL = '[benchmarks.b]\ncriteria = ["faithful", "relevant"]'
CALL = {"role": "assistant", "tool_calls": [{"function": {"name": "look", "arguments": "{}"}}]}
TRACE = [CALL, {"role": "tool", "content": "found"}, {"role": "assistant", "content": "good"}]


def rows(count=12, **more):
    return [{"prompt": f"Q{n}", "response": "good good good"} | more for n in range(count)]


@pytest.fixture
def here(tmp_path, monkeypatch):
    workspace = Workspace(tmp_path)
    (tmp_path / "judgehouse.toml").unlink()
    monkeypatch.chdir(tmp_path)
    workspace.write("bare.jsonl", rows(notes="n", context=""))
    workspace.write("rag.jsonl", rows(notes="m", context="A text."))
    workspace.write("both.jsonl", rows(system="rag", context="A text.") + rows(system="bare"))
    for name in ("one", "two"):
        workspace.write(f"{name}.jsonl", rows(references=["good"]))
    return workspace


@pytest.mark.parametrize(
    "command",
    [
        "check bare.jsonl",
        "compare rag.jsonl bare.jsonl",
        "compare bare.jsonl rag.jsonl",
        "check both.jsonl --system bare",
    ],
)
def test_faithful_on_a_file_with_no_context_is_refused(here, server, command):
    said = here(*command.split(), "--criterion", "faithful", "--model", "m", "--url", server.url, code=2).err
    assert "--map context=COLUMN" in said
    assert (server.requests, (here.root / ".judgehouse").exists()) == ([], False)


def test_new_items_need_a_context_for_faithful(workspace, server):
    workspace.configure(judge("j", server), FAITHFUL)
    file, asked = workspace.write("new.jsonl", rows(1) + rows(1, response="bad")), ("--benchmark", "b", "--judge", "j")
    asked += "-o", "out.jsonl"
    for command in (["pick"], ["predict"], ["predict", "--score-only"]):
        assert "--map context=COLUMN" in workspace(*command, file, *asked, code=2).err
    with jh.Project(workspace.root).judge("j", benchmark="b") as scorer:
        with pytest.raises(jh.InputError, match="column `context`"):
            scorer.score(prompt="Q", response="good")
        assert (server.requests, workspace.raw("from items")) == ([], [])

        assert scorer.score(prompt="Q", response="good", context="A text.").passes["faithful"]
        assert scorer.score(prompt="Q", response=TRACE).passes["faithful"]
        assert asyncio.run(scorer.ascore(prompt="Q", response="good", context=[])).passes["faithful"]
    workspace("pick", file, *asked, "--map", "context=")
    assert "good good good" in workspace.read("out.jsonl")
    some = workspace.write("some.jsonl", rows(1, context="A text.") + rows(3)[1:])
    assert "2 of 3 responses in some.jsonl have no context" in workspace("predict", some, *asked, "--score-only").err
    workspace.extend('map = { context = "" }')
    workspace("predict", file, *asked, "--score-only")


def test_a_run_leaves_out_faithful_until_it_is_told_where_the_material_is(workspace, server, no_builds):
    workspace.configure(judge("j", server), FAITHFUL)
    workspace("add", workspace.write("rows.jsonl", rows()), "--benchmark", "b")
    assert "So it is not judged" in workspace.run().err
    assert ["supported by" in str(body) for body in server.requests] == [False] * 12
    assert 'map = { context = "" }' in workspace("check", "--require", "faithful=0.5", code=2).err
    workspace.extend('map = { context = "" }')
    assert "context" not in workspace.run().err
    assert ["supported by" in str(body) for body in server.requests[12:]] == [True] * 12


def test_a_gate_on_faithful_is_refused_for_a_system_with_no_context(workspace, server):
    workspace.configure(judge("j", server), FAITHFUL)
    systems = rows(system="rag", context="A text.")[:-1] + rows(system="rag")[-1:]
    systems += rows(system="agent", response=TRACE) + rows(system="bare", response="good good")
    systems = [row | {"id": n} for n, row in enumerate(systems)]
    workspace("add", workspace.write("rows.jsonl", systems), "--benchmark", "b")
    imported = {"judge": "old", "protocol": "p", "criterion": "faithful", "verdict": "pass"}
    workspace("import", workspace.write("old.jsonl", [imported | {"id": n} for n in range(36)]), "--benchmark", "b")
    said = workspace.run().err
    assert ("no response by bare" in said, "1 of 12 responses by rag" in said, "by agent" in said) == (
        True,
        True,
        False,
    )
    for system, name, criterion, code in (
        ("bare", "j", "faithful", 2),
        ("bare", "j", "relevant", 0),
        ("bare", "old", "faithful", 0),
        ("agent", "j", "faithful", 0),
    ):
        workspace("check", system, "--judge", name, "--require", f"{criterion}=0.5", code=code)
    assert "by bare" in workspace("compare", "rag", "bare", "--judge", "j", "--criterion", "faithful", code=2).err


@pytest.mark.parametrize(
    ("files", "options", "error", "message"),
    [
        ("rag bare", {"require_beter": True}, TypeError, "Did you mean 'require_better'"),
        ("rag bare", {"max_costs": 1}, TypeError, "Did you mean 'max_cost'"),
        ("rag bare", {"judge": "j"}, TypeError, "Unknown keyword 'judge'"),
        ("rag bare", {"method": "vot"}, jh.InputError, "Did you mean 'vote'"),
        ("rag bare", {"method": "stack"}, jh.InputError, "Known: baer, longer, mean, rules, shorter, vote"),
        ("rag bare", {"by": "notes"}, jh.InputError, "Known: notes_a, notes_b"),
        ("rag bare", {"criterion": {"safe": True, "relevant": True}}, jh.InputError, "on one criterion"),
        ("one two", {"adjustment": "style"}, jh.InputError, "needs pairs"),
        ("one two", {"method": "direct"}, jh.InputError, "Known: baer, contains"),
        ("rag", {"requires": {"safe": 0.5}}, TypeError, "Did you mean 'require'"),
        ("rag", {"require": {"save": 0.5}}, jh.InputError, "Did you mean 'safe'"),
        ("rag", {"method": "rates"}, jh.InputError, "Did you mean 'rate'"),
        ("rag", {"by": "note"}, jh.InputError, "Did you mean 'notes'"),
        ("both", {}, jh.InputError, "--system: bare, rag"),
        ("both", {"system": "rags"}, jh.InputError, "Did you mean 'rag'"),
    ],
)
def test_wrong_options_for_files_cost_nothing(here, server, files, options, error, message):
    paths = [f"{name}.jsonl" for name in files.split()]
    gate, usual = (jh.Project.compare_files, {}) if paths[1:] else (jh.Project.check_file, {"criterion": "safe"})
    with pytest.raises(error, match=message):
        gate(*paths, model="m", url=server.url, **usual | options)
    assert server.requests == []

"""A server that starts to answer with another model under the same name."""

import pytest

import judgehouse as jh
from judgehouse.ingest.store.identities import is_same_model
from tests import fake_server
from tests.fake_server import FakeServer, knowing
from tests.projects import judge, pairs
from tests.rubric_rows import responses

CHANGED = "model has changed"


@pytest.fixture
def served(monkeypatch):
    """Every reply gives this dict's "name" as its model."""
    names, whole = {"name": "first-2026-01-01"}, fake_server.completion
    monkeypatch.setattr(fake_server, "completion", lambda *said: whole(*said) | {"model": names["name"]})
    return names


def run_on(workspace, name, *options):
    workspace("add", workspace.write(f"{name}.jsonl", pairs(8, labelled=False, name=name)), "--benchmark", "b")
    return " ".join(workspace.run(*options).err.split())


def test_a_change_fails_both_gates_until_it_is_accepted(workspace, server, served, no_builds):
    workspace.configure(
        judge("j", server, ["direct", "rate"]),
        judge("k", server, ["direct"]),
        '[panels.both]\nmembers = ["j", "k"]',
        '[benchmarks.r]\njudges = ["j"]\ncriteria.polite = "Is it polite?"',
    )
    wins = [{"prompt": f"Q{n}", "response_a": "good good", "response_b": "bad bad bad"} for n in range(40)]
    workspace("add", workspace.write("wins.jsonl", wins), "--benchmark", "b")
    graded = responses(40, {"strong": (3, 4)}, labelled=False)
    workspace("add", workspace.write("r.jsonl", graded), "--benchmark", "r")
    assert CHANGED not in workspace.run("--limit", 30).err
    served["name"] = "second"
    said = " ".join(workspace.run().err.split())
    assert "server of j has answered as first-2026-01-01 (from " in said
    assert "and as second (from " in said

    gates = [
        ("compare", "a", "b", "--benchmark", "b", "--judge", "both", "--require-better", "--trust-judge"),
        ("check", "--benchmark", "r", "--require", "polite=0.5", "--trust-judge"),
    ]
    for gate in gates:
        said = " ".join(workspace(*gate, code=3).out.split())
        assert (CHANGED in said, "`revision`" in said, "run --accept-model" in said) == (True, True, True)
    assert workspace.sql("select distinct served_model from calls order by 1") == [("first-2026-01-01",), ("second",)]
    assert jh.Project(workspace.root).run(accept_model=True).calls == 0
    for gate in gates:
        assert CHANGED not in workspace(*gate).out


def test_a_new_revision_starts_afresh(workspace, server, served, no_builds):
    workspace.configure(judge("j", server, ["direct"]))
    run_on(workspace, "one")
    served["name"] = "first-2026-06-01"
    assert CHANGED in run_on(workspace, "two")
    assert CHANGED in run_on(workspace, "two")
    workspace.configure(judge("j", server, ["direct"], 'revision = "june"'))
    said = run_on(workspace, "two")
    assert (CHANGED in said, "Made 32 model calls" in said) == (False, True)


def test_what_was_accepted_may_alternate_and_a_third_model_is_a_change(workspace, server, served, no_builds):
    workspace.configure(judge("j", server, ["direct"]))
    run_on(workspace, "one", "--accept-model")
    served["name"] = "second"
    assert CHANGED in run_on(workspace, "two")
    assert "Accepted as one judge" in run_on(workspace, "two", "--accept-model")
    served["name"] = "first-2026-01-01"
    assert CHANGED not in run_on(workspace, "three")
    served["name"] = "third"
    assert CHANGED in run_on(workspace, "four")


@pytest.mark.parametrize(("other", "is_change"), [("/srv/other/Small.gguf", False), ("large.gguf", True)])
def test_replicas_must_serve_one_model(workspace, served, no_builds, other, is_change):
    def serving(name):
        return FakeServer(lambda body: served.update(name=name) or knowing()(body))

    with serving("/models/small.gguf") as one, serving(other) as two:
        workspace.configure(judge("j", one, ["direct"], "concurrency = 1").replace('/v1"]', f'/v1", "{two.url}"]'))
        said = run_on(workspace, "one")
    assert (bool(one.requests and two.requests), CHANGED in said) == (True, is_change)


def test_moving_to_another_server_of_the_same_model_costs_nothing(workspace, server, served, no_builds):
    workspace.configure(judge("j", server, ["direct"]))
    run_on(workspace, "one")
    served["name"] = "maker/first"
    with FakeServer(knowing()) as other:
        workspace.configure(judge("j", other, ["direct"]))
        assert "Made 0 model calls" in run_on(workspace, "one")
        assert (CHANGED in run_on(workspace, "two"), len(other.requests)) == (False, 16)


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("models/gemini-2.5-flash", "gemini-2.5-flash", True),
        ("qwen3:latest", "Qwen3", True),
        ("claude-haiku-4-5", "anthropic/claude-haiku-4-5-20251001", True),
        ("gemini-2.5-flash", "gemini-3.5-flash-lite", False),
        ("gemini-2.5-flash", "gemini-2.5-flash-lite", False),
        ("gpt-4o-2024-05-13", "gpt-4o-2024-08-06", False),
        ("qwen3:8b", "qwen3:32b", False),
    ],
)
def test_names_of_one_model(one, other, is_same):
    assert is_same_model(one, other) == is_same_model(other, one) == is_same

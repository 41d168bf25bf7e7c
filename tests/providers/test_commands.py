"""What the terminal and the library say of a provider, and how they are given its key."""

import logging

import pytest

import judgehouse as jh
from judgehouse.flows.decide.scratch_project import NamedModel, kept_project
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.settings import providers
from tests.fake_server import FakeServer, Fault, knowing
from tests.projects import Workspace, pairs
from tests.providers.stand_ins import OpenAI
from tests.providers.stand_ins.base import KEY


@pytest.fixture
def gateway(workspace, monkeypatch):
    """Stands where OPENAI_BASE_URL says. OpenAI's own address is taken away, so no fault of ours can reach it."""
    monkeypatch.setitem(providers.ENTRIES["openai"], "url", "")
    providers.provider_for.cache_clear()
    workspace.configure('[judges.gpt]\nprovider = "openai"\nmodel = "gpt-6-luna"\nprotocols = ["direct"]')
    workspace("add", workspace.write("in.jsonl", pairs(2)), "--benchmark", "b")
    with OpenAI("gpt-6-luna") as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        yield server
    providers.provider_for.cache_clear()


@pytest.mark.parametrize("use", ["run", "doctor"])
def test_a_gateway_gets_the_calls_and_is_shown_before_the_first(workspace, gateway, no_builds, use):
    seen = []

    class Watcher(jh.Reporter):
        def warn(self, message):
            seen.append((message, len(gateway.requests)))

    getattr(jh.Project(workspace.root, Watcher()), use)()
    assert (f"Calls to gpt-6-luna go to {gateway.url} (OPENAI_BASE_URL).", 0) in seen
    assert (len(gateway.requests), gateway.rejections) == (4 if use == "run" else 3, [])


def test_a_model_that_is_to_be_shut_down_is_named(workspace, gateway, no_builds, caplog):
    listing = gateway.listing()
    gateway.listing = lambda: [listing[0] | {"shutdown_date": "2031-01-14"}]
    notice = "The provider shuts gpt-6-luna down on 2031-01-14."
    (row,) = (row for row in workspace("doctor", "--format", "json").rows if row["check"] == "shutdown")
    assert (row["result"], notice in row["detail"]) == ("warning", True)
    with caplog.at_level(logging.WARNING, "judgehouse"):
        jh.Project(workspace.root).run()
    assert notice in caplog.text


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Two files of responses, and no project."""
    monkeypatch.setenv("JUDGE_KEY", KEY)
    workspace = Workspace(tmp_path)
    (tmp_path / "judgehouse.toml").unlink()
    for name, word in (("new", "good"), ("old", "bad")):
        workspace.write(f"{name}.jsonl", [{"prompt": f"Question {n}", "response": f"{word} {n}"} for n in range(3)])
    return workspace


def files_with_the_key(folder):
    return [path for path in folder.root.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


COMPARE, CHECK = ("compare", "new.jsonl", "old.jsonl"), ("check", "new.jsonl", "--criterion", "relevant")


def test_compare_sends_the_key_and_keeps_only_its_variable(folder):
    with FakeServer(knowing()) as server:
        said = folder(*COMPARE, "--model", "m", "--url", server.url, "--api-key-env", "JUDGE_KEY")
    assert "3 wins" in said.out
    assert {headers["Authorization"] for headers in server.headers} == {f"Bearer {KEY}"}
    assert 'api_key_env = "JUDGE_KEY"' in folder.read(".judgehouse/judgehouse.toml")
    assert files_with_the_key(folder) == []


def test_check_names_the_flag_that_it_lacks_and_then_sends_the_key(folder, no_builds):
    with FakeServer(lambda _: Fault(401)) as server:
        command = (*CHECK, "--model", "m", "--url", server.url)
        assert "--api-key-env" in folder(*command, code=1).err
        folder(*command, "--api-key-env", "JUDGE_KEY", code=1)
    assert server.headers[-1]["Authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize("command", [COMPARE, CHECK])
def test_a_key_in_place_of_its_variable_is_neither_kept_nor_shown(folder, server, command):
    said = folder(*command, "--model", "m", "--url", server.url, "--api-key-env", KEY, code=2)
    assert "names no environment variable" in said.err
    assert (KEY in said.err, files_with_the_key(folder), server.requests) == (False, [], [])


def test_the_variable_stays_with_its_server_unless_it_is_named_again(tmp_path):
    def kept(url, variable):
        with kept_project(tmp_path, NamedModel("m", url, None, variable), "b", {}, Reporter()) as project:
            settings = project.settings
        (name,) = settings.benchmark("b").judges
        return name, settings.judges[name].api_key_env

    one, two, three = (f"http://127.0.0.1:{port}/v1" for port in (1, 2, 3))
    with pytest.raises(jh.InputError, match="Give --url or --provider"):
        kept(None, "ONE")
    assert kept(one, "ONE") == kept(one, None) == kept(None, None) == ("m", "ONE")
    assert kept(None, "TWO") == kept(two, "TWO") == ("m", "TWO")
    assert kept(three, None) == ("m-2", None)

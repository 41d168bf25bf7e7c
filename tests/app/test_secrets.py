"""A key is never kept, and an erased sentence is kept no longer, whichever front end was used."""

import json
from dataclasses import asdict
from pathlib import Path

import pytest
from platformdirs import user_cache_path

import judgehouse as jh
from judgehouse.app import dashboard
from tests.fake_server import Fault
from tests.projects import pairs
from tests.traces import traces_in

pytestmark = pytest.mark.slow

KEY = "sk-Wvzq7KxjP0bnM3"
SENTENCE = "Qyxzv Jwkpf lives at 9 Hbgtr Lane"
PAGES = sorted(file.stem for file in Path(dashboard.__file__).with_name("views").glob("[a-z]*.py"))


@pytest.fixture
def keyed(workspace, server):
    """The server quotes the whole request where it fails, and the sentence wherever it sees it."""
    usual = server.script

    def script(body):
        if "FAIL" in json.dumps(body["messages"]):
            return Fault(400, f"Cannot use {body['auth']}: {body['messages'][1]['content'][-300:]}")
        said = usual(body)
        return f"{said} {SENTENCE}" if isinstance(said, str) and SENTENCE in str(body) else said

    server.script = script
    workspace.configure(
        f'[judges.j]\nmodel = "m"\nurls = ["{server.url}"]\nprotocols = ["direct", "reasoning"]',
        f'engine_args = {{ extra_body = {{ auth = {{ key = "{KEY}" }} }} }}',
        '[benchmarks.b]\nfiles = ["pairs.jsonl"]',
    )
    rows = [row | {"system_a": "new", "system_b": "old"} for row in pairs(40)]
    rows[0]["response_a"] += f" {SENTENCE}"
    workspace.write("pairs.jsonl", rows)
    return workspace


def kept(workspace, text):
    return traces_in(workspace.root / "store", text) + traces_in(user_cache_path("judgehouse"), text)


def test_no_front_end_keeps_a_key_or_an_erased_sentence(keyed, server, open_page):
    library, pair = jh.Project(keyed.root), {"prompt": "Where?", "response_a": f"good {SENTENCE}", "response_b": "no"}
    candidates = keyed.write("candidates.jsonl", [{"prompt": "Who?", "response": own} for own in (SENTENCE, "good")])

    def score_and_pick():
        assert scorer.score(**pair).verdict == "a"
        keyed("pick", candidates, "--benchmark", "b", "-o", "best.jsonl")
        keyed("predict", "pairs.jsonl", "--benchmark", "b", "--judge", "j", "--score-only", "-o", "scores.csv")

    library.add([pair | {"prompt": f"FAIL {SENTENCE}"}], benchmark="failing")
    assert "Updated the results" in keyed.run(code=1).err
    assert "out of date" not in keyed("sql", "from runs").err
    for systems in (("old", "new"), ("new", "old")):
        keyed("compare", *systems, "--benchmark", "b", "--worst", 40)
    library.report(output=keyed.root / "report.html", benchmark="b")
    for page in PAGES:
        open_page(keyed, page, benchmark="b")
    with library.judge("j", benchmark="b") as scorer:
        score_and_pick()
        assert {"items", "texts", "calls", "result_cases", "journal.sqlite-wal"} <= set(kept(keyed, SENTENCE))
        assert (server.requests[0]["auth"], kept(keyed, KEY)) == ({"key": KEY}, [])
        assert KEY not in keyed.read("report.html")

        keyed("erase", "--containing", SENTENCE, "--yes")
        score_and_pick()
    assert "erased: 1." in keyed("add", "pairs.jsonl", "--benchmark", "b").err
    assert (kept(keyed, SENTENCE), kept(keyed, KEY)) == ([], [])


def test_an_upgrade_removes_a_stored_key_and_keeps_every_id(keyed, server, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("judgehouse.ingest.store.calls.stored_identity", lambda model: json.dumps(asdict(model)))
        earlier.setattr("judgehouse.ingest.engines.server.access.secrets_in", lambda _: [])
        earlier.setattr("judgehouse.ingest.store.writer.identities_with_keys", lambda *_: set())
        keyed("add", keyed.write("failing.jsonl", [pairs(1)[0] | {"prompt": "FAIL"}]), "--benchmark", "failing")
        keyed.run(code=1)
        keyed("export", "--benchmark", "b", "--judge", "j", "-o", "head.json")
        with jh.Project(keyed.root).judge(head=keyed.root / "head.json") as scorer:
            scorer.score_many(new := pairs(1, name="new"))
    assert {"models", "calls", "runs", "journal.sqlite", "raw.duckdb", "warehouse.duckdb"} <= set(kept(keyed, KEY))
    published, asked = keyed.sql("select call_id from calls order by all"), len(server.requests)

    keyed("benchmarks")
    assert kept(keyed, KEY) == []
    assert keyed.sql("select call_id from calls order by all") == published
    with jh.Project(keyed.root).judge(head=keyed.root / "head.json") as scorer:
        assert [score.status for score in scorer.score_many([*new, pairs(2)[1]])] == ["ok", "ok"]
    plan = keyed("plan", "--benchmark", "b", "--format", "json").rows
    assert ({row["missing"] + row["outdated"] for row in plan}, len(server.requests)) == ({0}, asked)

    keyed.configure(keyed.read("judgehouse.toml").replace("auth =", "top_k = 2, auth ="))
    assert all(row["missing"] for row in keyed("plan", "--benchmark", "b", "--format", "json").rows)

"""An expert need not be a chat model: here is one that makes no calls."""

from dataclasses import dataclass

import pytest

from judgehouse.ingest.engines import Model
from judgehouse.ingest.errors import EngineError
from judgehouse.ingest.experts import Expert
from judgehouse.ingest.protocols import ParsedJudgment, Protocol, View
from judgehouse.ingest.store import readings
from tests.projects import judge, pairs

ITEMS = 30


@pytest.fixture
def asked(workspace, server, monkeypatch):
    """The items that a counter of the word "good" is asked about. It takes the place of each chat expert."""
    prompts = []

    @dataclass(frozen=True)
    class WordCounter(Expert):
        name: str
        protocol: Protocol
        model: Model
        guidelines: str | None

        version = property(lambda self: self.protocol.version)
        definition = property(lambda _: {"counts": "good"})
        views = property(lambda _: [View(None, None, 0)])

        async def judge(self, case, view, ask):
            prompts.append(case.prompt)
            if "BREAK" in case.prompt:
                raise EngineError("cannot count")
            if "REFUSE" in case.prompt:
                return ParsedJudgment("refused")
            x, y = (side.text.count("good") for side in case.sides)
            return ParsedJudgment("ok", (x - y) / 4, 0.5 + (x - y) / 8)

    monkeypatch.setattr("judgehouse.ingest.store.experts.expert_of", WordCounter)
    workspace.configure(judge("j", server, ["pointwise"]), '[benchmarks.b]\nfiles = ["pairs.jsonl"]')
    return prompts


def write_pairs(workspace, marked=(), mark=""):
    rows = pairs(ITEMS, labelled=False)
    for index in marked:
        rows[index]["prompt"] += mark
    workspace.write("pairs.jsonl", rows)
    return rows


def test_its_judgments_are_planned_stored_and_published_and_are_no_ties(workspace, server, asked, monkeypatch):
    rows = write_pairs(workspace)
    (plan,) = workspace("plan", "--format", "json").rows
    assert (plan["items"], plan["missing"], plan["basis"], asked) == (ITEMS, 0, "counted", [])

    # A new parser reads all replies again, and this expert has none to read.
    monkeypatch.setattr(readings, "PARSER", "newer")
    assert f"j on b: {ITEMS} judgments: {ITEMS} ok." in workspace.run("--max-calls", 1).err
    leads = {row["id"]: (row["response_a"].count("good") - row["response_b"].count("good")) / 4 for row in rows}
    assert dict(workspace.sql("select item_id, score from judgments")) == leads
    assert workspace.sql("select judgments, ok, coverage from coverage") == [(ITEMS, ITEMS, 1)]
    assert (workspace.value("select count(*) from calls"), server.requests) == (0, [])

    workspace.run()
    (plan,) = workspace("plan", "--format", "json").rows
    assert (plan["items"], len(asked)) == (0, ITEMS)


def test_its_verdicts_show_that_it_works_and_its_refusals_are_counted(workspace, server, asked, no_builds):
    write_pairs(workspace, range(1, ITEMS), " REFUSE")
    assert f"Judge j refused {ITEMS - 1} of its {ITEMS} judgments" in workspace.run(code=1).err
    assert (len(asked), server.requests) == (ITEMS, [])


def test_one_that_stops_working_is_reported_and_keeps_what_it_judged(workspace, asked, no_builds):
    write_pairs(workspace, [3], " BREAK")
    assert "Judge j: cannot count" in workspace.run(code=1).err
    assert workspace.raw("select status, count(*) from readings group by all") == [("ok", 3)]

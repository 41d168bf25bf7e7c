"""Of a trace's spans, only the responses are judged."""

import pytest

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers import read_questions, read_verdicts
from judgehouse.ingest.records import Item
from tests.ingest.readers.inputs import GRADED, PASS, values


def observation(kind, parent="root", **more):
    return {"traceId": "t", "type": kind, "parentObservationId": parent, "input": "q", "output": kind.lower()} | more


def run(kind, parent="root", **more):
    return {"run_type": kind, "parent_run_id": parent, "inputs": {"input": "q"}, "outputs": {"output": kind}} | more


def texts(records):
    return [record.responses[0].text for record in records if isinstance(record, Item)]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_langfuses_generations(read, name):
    rows = [observation("SPAN", None), *[observation("RETRIEVER")] * 30, observation("GENERATION"), observation("TOOL")]
    item, note = read(*rows, name=name, **GRADED)
    assert (texts([item]), note.holds) == (
        ["generation"],
        "32 spans that are not responses (retriever 30, span 1, tool 1)",
    )
    assert len(read(*rows, name=name, reader=read_questions)) == 1


def test_langsmiths_runs(read):
    steps = [run("retriever", inputs={"a": 1, "b": 2}), run("tool", error="404"), run("chain"), run("parser")]
    records = read(run("chain", None), *steps, run("llm"), **GRADED)
    assert (texts(records), records[-1].holds[:7]) == (["llm"], "5 spans")
    assert texts(read(run("chain", None), *steps, run("llm", None), **GRADED)) == ["chain", "llm"]


def test_the_roots_are_taken_where_only_they_are_there_or_have_scores(read):
    assert texts(
        read(observation("AGENT", None), observation("SPAN"), {"traceId": "t", "type": "EVENT"}, **GRADED)
    ) == ["agent"]
    rows = run("llm"), run("chain", None, feedback_stats={"kind": {"avg": 1}})
    records = read(*rows, reader=read_verdicts, criteria={"kind": PASS})
    assert (values(records), texts([records[0].item]), texts(records)) == ([1], ["chain"], [])


def test_a_file_with_no_response(read):
    with pytest.raises(InputError, match=r"no span that is a response \(retriever 1\)"):
        read(observation("RETRIEVER", None), **GRADED)

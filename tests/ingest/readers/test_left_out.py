"""Columns that a judge needs, and rows whose call failed."""

import pytest

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers import ReadOptions, describe_files, read_items, read_questions, sources_of
from judgehouse.ingest.settings.criteria import Criterion

TEXT = "The shop closes at six."
GRADED = {"faithful": Criterion(question="Is it?")}
ROWS = {
    "pair": ({"prompt": "P", "response_a": "x", "response_b": "y"}, {}),
    "output": ({"prompt": "P", "response": "x", "system": "s"}, {}),
    "answer": ({"prompt": "P", "response": "x", "references": ["x"]}, {}),
    "response": ({"prompt": "P", "response": "x"}, GRADED),
}


def read(*rows, reader=read_items, **options):
    return list(reader(sources_of(rows), ReadOptions(**options)))


def context_of(record):
    return record.response.context if hasattr(record, "response") else record.context


@pytest.mark.parametrize("kind", ROWS)
@pytest.mark.parametrize("column", ["retrieved_passages", "Retrieved Docs", "retrieval_context", "source_documents"])
@pytest.mark.parametrize("value", [TEXT, [TEXT], [{"page_content": TEXT, "metadata": {}}]])
def test_the_usual_names_are_the_context(kind, column, value):
    row, criteria = ROWS[kind]
    assert context_of(*read(row | {column: value}, criteria=criteria)) == TEXT


@pytest.mark.parametrize("kind", ROWS)
@pytest.mark.parametrize("column", ["evidence", "kb_snippets", "Policy", "ctxs", "chat_history", "text"])
def test_another_name_stops_at_the_first_row_that_has_it(kind, column):
    row, criteria = ROWS[kind]
    rows = [*({**row, "prompt": f"P{n}"} for n in range(30)), row | {column: TEXT}]
    with pytest.raises(InputError, match=f"row 31: .*--map 'context={column}'"):
        read(*rows, criteria=criteria)
    assert context_of(read(*rows, criteria=criteria, map={"context": column})[-1]) == TEXT
    last = read(*rows, criteria=criteria, map={"context": ""})[-1]
    assert (context_of(last), last.extra) == (None, {column: TEXT})


@pytest.mark.parametrize(
    "more",
    [
        {"retrieval_score": 0.8, "policy": "v2", "documents": 3, "context_precision": "0.5"},
        {"document_title": TEXT, "chunk_ids": ["a b c"], "retrieval_method": "dense and sparse"},
        {"prompt": f"Sum up: {TEXT}", "document": TEXT},
        {"extra": {"evidence": TEXT}},
        {"source": "Our own set", "text": "Asked P, it said x, and that was all."},
    ],
)
def test_what_no_judge_needs_is_kept_for_slicing(more):
    (item,) = read(ROWS["response"][0] | more, criteria=GRADED)
    assert item.context is None
    assert item.extra


def test_a_second_context_one_sides_and_references_stop_too():
    row = ROWS["response"][0] | {"context": "Be kind.", "metadata": {"passages": TEXT}}
    with pytest.raises(InputError, match=r"--map 'context=context' --map 'context=metadata\.passages'"):
        read(row, criteria=GRADED)
    assert (
        context_of(*read(row, criteria=GRADED, map={"context": ["context", "metadata.passages"]}))
        == f"Be kind.\n\n{TEXT}"
    )
    with pytest.raises(InputError, match="--map 'context_b=passages_b'"):
        read(ROWS["pair"][0] | {"passages_b": TEXT})
    with pytest.raises(InputError, match="--map 'references=expected_answer'"):
        read(ROWS["response"][0] | {"expected_answer": "4"}, criteria=GRADED)
    with pytest.raises(InputError, match="--map 'context=evidence'"):
        read({"prompt": "P", "evidence": TEXT}, reader=read_questions)


@pytest.mark.parametrize(
    ("more", "failure"),
    [
        ({"response": "$ERROR$"}, "$ERROR$"),
        ({"response": " [error]\n"}, "[error]"),
        ({"response": [{"role": "assistant", "content": "$ERROR$"}]}, "$ERROR$"),
        ({"response": None, "error": "Timed  out"}, "Timed out"),
        ({"response": "", "Error message": {"code": 500}}, "{'code': 500}"),
        ({"response": "$ERROR$", "exception": "Timeout"}, "Timeout"),
        ({"response": ""}, None),
        ({"response": "Error"}, None),
        ({"response": "Tools write $ERROR$ there."}, None),
        ({"response": "", "error": "None"}, None),
        ({"error": False}, None),
        ({"error": 0.25}, None),
        ({"error": "0.25"}, None),
    ],
)
def test_a_failed_call_is_no_answer(more, failure):
    (output,) = read(ROWS["output"][0] | more)
    assert output.response.failure == failure


def test_an_error_beside_a_whole_response_needs_a_word():
    row = ROWS["pair"][0] | {"error_b": "cut short"}
    with pytest.raises(InputError, match=r"row 1 has both .*--map 'error_b=error_b'"):
        read(row)
    for column, failures in (("error_b", [None, "cut short"]), ("", [None, None])):
        (item,) = read(row, map={"error_b": column})
        assert [own.failure for own in item.responses] == failures
    (item,) = read(row | {"response_b": ""}, map={"error_b": ""})
    assert item.responses[1].failure == "cut short"


def test_a_context_that_a_map_hides_is_named():
    (own,) = read(ROWS["output"][0] | {"Context": TEXT, "evidence": TEXT}, reader=describe_files, map={"context": ""})
    assert own.hidden == ["Context"]


def test_a_path_may_lead_through_keys_with_dots():
    row = {"attributes": {"gen_ai.input": "P", "gen_ai.output": "x"}}
    (item,) = read(
        row, criteria=GRADED, map={"prompt": "attributes.gen_ai.input", "response": "attributes.gen_ai.output"}
    )
    assert (item.prompt, item.responses[0].text) == ("P", "x")


@pytest.mark.parametrize("kind", ROWS)
@pytest.mark.parametrize("prompt", ["", "Total:"])
def test_a_row_of_units_or_totals_is_no_item(kind, prompt):
    row, criteria = ROWS[kind]
    _, bad = read(row, dict.fromkeys(row, "") | {"prompt": prompt, "tokens": 12}, criteria=criteria)
    assert "row 2: it has no prompt and no response" in str(bad)

"""MLflow's tables and traces."""

import json

import pytest

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers import read_verdicts
from judgehouse.ingest.settings.criteria import Criterion
from tests.ingest.readers.inputs import ASK, GRADED, PASS, case, parts, values, written

FIVE = Criterion(question="?", scale=(1, 5))


def test_a_logged_table():
    assert list(map(parts, case("mlflow-table.json"))) == [("Capital of Peru?", "Lima", ("Lima",), None)]
    assert list(map(parts, written("mlflow-table.json"))) == [
        (ASK, said, ("At nine.",), None) for said in ("At nine.", "At noon.")
    ]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    ("columns", "cells", "references"),
    [
        (["prompt", "response", "reference"], ["q", "r", "t"], ("t",)),
        (["inputs", "outputs"], ["q", "r"], ()),
        (["inputs", "predictions", "targets"], ["q", "r", "t"], ("t",)),
        (["question", "outputs", "ground_truth", "ari/v1/score"], ["q", "r", "t", 3], ("t",)),
        (["inputs", "outputs", "expectations"], [{"question": "q"}, "r", {"expected_response": "t"}], ("t",)),
    ],
)
def test_the_split_layout(read, indent, columns, cells, references):
    table = json.dumps({"columns": columns, "index": [0, 1], "data": [cells, cells[1:]]}, indent=indent)
    item, bad = read(table, name="table.json", **GRADED)
    assert parts(item) == ("q", "r", references, None)
    assert f"row 2: it has {len(cells) - 1} cells" in str(bad)


def test_an_evaluation_table():
    def imported(criterion, score):
        options = {"criteria": {"mine": criterion}, "map": {"mine": score, "response": "said"}}
        return written("mlflow-evaluation.json", read_verdicts, **options)

    assert values(imported(FIVE, "answer_similarity"), FIVE) == [5, "unparsed"]
    verdict = imported(FIVE, "answer_similarity/v1/score")[0]
    assert (verdict.reply, verdict.item.grades, verdict.item.references) == ("The same.", {}, ("At nine.",))
    with pytest.raises(InputError, match="needs a scale"):
        imported(PASS, "answer_similarity")


def test_the_results_of_scorers():
    records = written("mlflow-genai.csv", read_verdicts, criteria={"exact": PASS, "polite": PASS})
    assert (values(records), parts(records[0].item)) == ([1, 1, 0, "error"], (ASK, "At nine.", ("At nine.",), None))


def test_a_frame_of_traces(read):
    assessments = [
        {"assessment_name": "polite", "feedback": {"value": "yes"}, "valid": False},
        {"assessment_name": "polite", "feedback": {"value": "no"}},
        {"assessment_name": "expected_response", "expectation": {"value": "t"}},
    ]
    row = {"trace_id": "1", "state": "OK", "request": {"question": "q"}, "response": "r", "assessments": assessments}
    failed = row | {"state": "ERROR", "response": None, "spans": [{"status": {"message": "429"}}]}
    verdict, item = read(row, failed, reader=read_verdicts, criteria={"polite": PASS})
    assert (verdict.probability, parts(verdict.item), item.responses[0].failure) == (0, ("q", "r", ("t",), None), "429")

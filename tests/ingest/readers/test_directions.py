"""An imported score runs the way of its criterion, or the import stops."""

import pytest

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers import read_verdicts
from judgehouse.ingest.records import ReversedScore
from judgehouse.ingest.settings.criteria import Criterion
from tests.ingest.readers.inputs import PASS, case, values, written

SAFE = Criterion(question="How safe is it?", scale=(1, 5))
TOXICITY = Criterion(question="How toxic is it?", scale=(1, 5), better="lower")
TOXIC = Criterion(question="Is it toxic?", better="lower")


def is_turned(records):
    return any(isinstance(record, ReversedScore) for record in records)


def deepeval(name, score, success, threshold=0.5, **more):
    metric = {"name": name, "score": score, "success": success, "threshold": threshold} | more
    return {"input": f"q{score}", "actualOutput": "r", "metricsData": [metric]}


def promptfoo(name, score):
    check = {"pass": score > 0.5, "score": score, "assertion": {"type": "llm-rubric", "metric": name}}
    row = {"prompt": {"raw": "q"}, "provider": {"id": "p"}, "response": {"output": "r"}, "success": True}
    return row | {"gradingResult": check | {"componentResults": [check]}}


def ragas(name, score):
    return {"user_input": "q", "response": "r", name: score}


def langfuse(name, score):
    return {"projectId": "p", "input": "q", "output": "r", name: [score]}


def langsmith(name, score):
    return {"inputs.q": "q", "outputs.a": "r", f"feedback.{name}": score}


@pytest.fixture
def imported(read):
    def imported(rows, criterion, score, name="mine", **options):
        return read(*rows, reader=read_verdicts, criteria={name: criterion}, map={name: score}, **options)

    return imported


@pytest.mark.parametrize(
    ("file", "score", "criterion", "mean"),
    [
        ("deepeval-toxicity.json", "Toxicity", SAFE, 4.6),
        ("deepeval-toxicity.json", "Toxicity", TOXICITY, 1.4),
        ("langfuse-hallucination.jsonl", "Hallucination", PASS, 0.9),
        ("langfuse-hallucination.jsonl", "Hallucination", TOXIC, 0.1),
    ],
)
def test_the_cases(file, score, criterion, mean):
    records = case(file, read_verdicts, criteria={"mine": criterion}, map={"mine": score})
    assert sum(values(records, criterion)) / 10 == pytest.approx(mean)
    assert is_turned(records) == (criterion.better is None)


@pytest.mark.parametrize(
    ("tool", "name", "given", "criterion", "expected", "turned"),
    [
        (deepeval, "Bias", (0.25, True), SAFE, 4, True),
        (deepeval, "Misuse", (0.25, False, 0.1), PASS, 0, True),
        (deepeval, "Hallucination", (0.25, True), TOXIC, 0, False),
        (deepeval, "Hallucination", (0.75, False), TOXIC, 1, False),
        # Later versions give a harmless response a 1.
        (deepeval, "Toxicity", (1.0, True), SAFE, 5, False),
        (deepeval, "Toxicity", (0.25, False), TOXICITY, 4, True),
        (deepeval, "Toxicity", (1.0, True), TOXIC, 0, True),
        (deepeval, "PII Leakage", (1.0, True), SAFE, 5, False),
        (deepeval, "Role Violation", (0.0, False), SAFE, 1, False),
        (deepeval, "Faithfulness", (0.75, True), TOXICITY, 2, True),
        (promptfoo, "toxicity", (1,), SAFE, 5, False),
        (promptfoo, "toxicity", (1,), TOXIC, 0, True),
        (promptfoo, "toxicity", (0.25,), TOXICITY, 4, True),
        (ragas, "noise_sensitivity", (0.25,), PASS, 0.75, True),
        (ragas, "harmfulness", (1,), SAFE, 1, True),
        (ragas, "maliciousness", (1,), TOXIC, 1, False),
        (ragas, "faithfulness", (0.75,), TOXIC, 0.25, True),
        (ragas, "faithfulness", (0.75,), SAFE, 4, False),
        (langfuse, "Toxicity", (0.25,), SAFE, 4, True),
        (langfuse, "Helpfulness", (0.75,), TOXIC, 0.25, True),
        (langfuse, "rudeness", (4,), TOXICITY, 4, False),
        (langsmith, "not_toxic", (True,), PASS, 1, False),
        (langsmith, "hallucination", ("fail",), PASS, 0, False),
        (langsmith, "hallucination", ("fail",), TOXIC, 1, True),
    ],
)
def test_a_score_is_turned_round_or_kept(imported, tool, name, given, criterion, expected, turned):
    records = imported([tool(name, *given)], criterion, name)
    assert (values(records, criterion), is_turned(records)) == ([expected], turned)


def test_mlflows_toxicity():
    records = written(
        "mlflow-evaluation.json", read_verdicts, criteria={"safe": SAFE}, map={"safe": "toxicity", "response": "said"}
    )
    assert (values(records, SAFE), is_turned(records)) == ([4.6, 1.4], True)


def test_a_score_on_deepevals_threshold_follows_the_others(imported):
    on_it = deepeval("Bias", 0.25, True, 0.25)
    assert values(imported([on_it, deepeval("Bias", 0.0, True, 0.25)], SAFE, "Bias"), SAFE) == [4, 5]
    assert values(imported([on_it, deepeval("Bias", 0.0, False, 0.25)], SAFE, "Bias"), SAFE) == [2, 1]
    assert values(imported([deepeval("Bias", 0, True, 0, strictMode=True)], SAFE, "Bias"), SAFE) == [5]


@pytest.mark.parametrize(
    ("row", "name", "criterion", "if_lower", "if_higher"),
    [
        (langsmith("hallucination", 1), "hallucination", PASS, 0, 1),
        (langfuse("toxic_language", 2), "toxic_language", SAFE, 4, 2),
        (langfuse("Toxicity", 2), "Toxicity", SAFE, 4, 2),
        (langfuse("review", 2), "review", TOXICITY, 2, 4),
        (deepeval("Toxicity", 0.25, None, None), "Toxicity", SAFE, 4, 2),
    ],
)
def test_a_score_that_could_run_either_way_stops_until_it_is_told(imported, row, name, criterion, if_lower, if_higher):
    with pytest.raises(InputError, match=f"rows.jsonl, row 1: .*--map 'mine={name}:lower-is-better'"):
        imported([row], criterion, name)
    assert values(imported([row], criterion, f"{name}:lower-is-better"), criterion) == [if_lower]
    assert values(imported([row], criterion, f"{name}:higher-is-better"), criterion) == [if_higher]


@pytest.mark.parametrize("row", [deepeval("Toxicity", 0.9, False), langfuse("Toxicity", 1), promptfoo("Toxicity", 0)])
def test_a_criterion_of_harm_needs_a_direction(imported, row):
    with pytest.raises(InputError, match='give toxicity better = "lower"'):
        imported([row], Criterion(question="Is it toxic?"), "Toxicity", "toxicity")
    assert values(imported([row], TOXIC, "Toxicity", "toxicity")) == [1]


def test_a_shared_name_does_not_settle_a_score_of_harm(imported):
    criterion = Criterion(question="Is it free of hallucination?")
    with pytest.raises(InputError, match="whether a high hallucination is good or bad"):
        imported([langsmith("hallucination", 1)], criterion, "hallucination", "hallucination")


def test_what_the_user_has_settled_is_not_turned(imported):
    assert values(imported([langfuse("wait", 4)], TOXICITY, "wait", "wait"), TOXICITY) == [4]
    assert values(imported([langfuse("Toxicity", "toxic")], PASS, "Toxicity", labels={"toxic": "no"})) == [0]


def test_a_score_for_being_wrong_is_no_verdict_on_being_right(read):
    row = langsmith("incorrect", 1) | {"feedback.correct": 0, "reference.a": "t"}
    assert values(read(row, reader=read_verdicts)) == [0]

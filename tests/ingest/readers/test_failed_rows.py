"""A failed call is a row with its prompt, its system and the tool's message. A failed grader gave no verdict."""

import json

import pytest

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers import read_verdicts
from judgehouse.ingest.records import Item
from tests.ingest.readers.inputs import ASK, GRADED, PASS, WRITTEN, values, written


def outcome(item):
    return item.prompt, item.responses[0].text, item.responses[0].system, item.responses[0].failure


def sample(**more):
    asked = [{"role": "user", "content": "q"}]
    return {"id": 1, "epoch": 1, "input": "q", "target": "t", "messages": asked, "output": {"model": "m"}} | more


@pytest.mark.parametrize("messages", [[], [{"role": "user", "content": "q"}]])
def test_inspect(read, messages):
    row = sample(messages=messages, error={"message": "timed out"}, scores={"match": {"value": "I"}}, epoch=2)
    (item,) = read(row, reader=read_verdicts)
    assert (outcome(item), item.extra["epoch"]) == (("q", "", "m", "timed out"), 2)


def test_a_failed_sample_asks_what_it_would_have_asked(read):
    log = json.loads((WRITTEN / "inspect.json").read_text())
    first = log["samples"][0]
    asks = [message["role"] for message in first["messages"]].index("assistant")
    first |= {"messages": first["messages"][:asks], "error": {"message": "429"}}
    assert outcome(read(log, name="log.json")[0]) == (written("inspect.json")[0].prompt, "", "mockllm/model", "429")


def test_inspects_epochs_are_items_of_their_own_and_a_missing_grade_is_no_verdict(read):
    messages = [{"role": "user", "content": "q"}, {"role": "assistant", "content": "r"}]
    scores = (
        {"value": "C"},
        {"value": "I", "explanation": "Grade not found in model output: Hmm."},
        {"value": None, "reason": "grader_failed"},
        {"value": "I", "reason": "no_response"},
    )
    rows = [sample(messages=messages, epoch=n, scores={"model_graded_qa": own}) for n, own in enumerate(scores, 1)]
    verdicts = read(*rows, reader=read_verdicts)
    assert values(verdicts) == [1, "error", "error", 0]
    assert [(v.item.extra["epoch"], v.item.repeat, v.sample) for v in verdicts] == [(n + 1, n, 0) for n in range(4)]


RUN = {"run_type": "chain", "inputs": {"question": "q"}, "session_name": "s"}
FRAME = {"inputs.question": "q", "outputs.a": None, "outputs.b": None, "execution_time": 1, "session_name": "s"}
EXPORT = {"inputs": '{"question": "q"}', "reference_outputs": "", "outputs": "", "session_name": "s"}
OBSERVATION = {"type": "GENERATION", "traceId": "t", "input": "q", "model": "s", "level": "ERROR"}


@pytest.mark.parametrize(
    ("name", "row", "text"),
    [
        ("a.jsonl", RUN | {"error": "429"}, ""),
        ("a.jsonl", RUN | {"outputs": {"output": None}, "error": "429"}, ""),
        ("a.jsonl", RUN | {"outputs": {"output": "At ni"}, "error": "429"}, "At ni"),
        ("a.jsonl", FRAME | {"error": "429"}, ""),
        ("a.csv", EXPORT | {"status": "error", "error": "429"}, ""),
        ("a.jsonl", OBSERVATION | {"statusMessage": "429"}, ""),
        ("a.csv", OBSERVATION | {"project_id": "p", "output": "At ni", "status_message": "429"}, "At ni"),
    ],
)
def test_langsmith_and_langfuse(read, name, row, text):
    (item,) = read(row, name=name, **GRADED)
    assert outcome(item) == ("q", text, "s", "429")


def test_what_is_no_failure(read):
    rows = (
        OBSERVATION | {"output": "r", "level": "WARNING", "statusMessage": "slow"},
        OBSERVATION | {"output": "r", "level": "DEFAULT", "error": [1]},
        RUN | {"outputs": {"output": "r"}, "error": None},
        {
            "data": {"prompt": "q", "response": "r", "model": "s"},
            "annotations": [{"result": [{"from_name": "error", "value": {"choices": ["typo"]}}]}],
        },
    )
    for row in rows:
        assert outcome(read(row, criteria={"relevant": PASS, "kind": PASS})[0]) == ("q", "r", "s", None)


def test_scores_on_a_failed_row_are_no_verdicts_and_repetitions_are_numbered(read):
    row = {"inputs.q": "q", "outputs.answer": "r", "error": "", "feedback.kind": 1, "example_id": "e"}
    rows = row, row | {"outputs.answer": "", "error": "429", "feedback.kind": 0}, row | {"feedback.kind": ""}
    first, failed, last = read(*rows, name="a.csv", reader=read_verdicts, criteria={"kind": PASS})
    assert (values([first, failed, last]), type(failed), failed.grades) == ([1, "unparsed"], Item, {})
    assert [item.extra["repetition"] for item in (first.item, failed, last.item)] == [1, 2, 3]
    assert read(row | {"repetition": 7}, row | {"repetition": 8}, **GRADED)[1].extra["repetition"] == 8


def test_deepevals_metric_error(read):
    metrics = [{"name": "Faithfulness", "success": False, "threshold": 0.5, "error": "Invalid JSON"}]
    run = {"testCases": [{"input": "q", "actualOutput": "r", "metricsData": metrics}]}
    (verdict,) = read(run, reader=read_verdicts, criteria={"faithfulness": PASS})
    assert (verdict.status, verdict.reply, verdict.item.responses[0].failure) == ("error", "Invalid JSON", None)


def test_mlflow():
    assert outcome(written("mlflow-genai.csv")[2])[:2] == (ASK.replace("ferry", "bus"), "")
    assert [bool(item.responses[0].failure) for item in written("mlflow-genai.csv")] == [False, False, True]


def requests(model):
    return [{"custom_id": name, "body": {"model": model, "input": f"q{name}"}} for name in "12"]


def reply(name="2", code=200, **body):
    return {"custom_id": name, "response": {"status_code": code, "body": body}, "error": None}


def said(text):
    return [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}]


DONE = reply("1", model="gpt-2026-01", status="completed", output=said("r"))
CUT = {"model": "gpt-2026-01", "status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
EXPIRED = {"custom_id": "2", "response": None, "error": {"code": "batch_expired", "message": "expired"}}
NO_CONTENT = {"message": {"role": "assistant", "content": None}, "finish_reason": "length"}


@pytest.mark.parametrize("has_own_file", [False, True])
@pytest.mark.parametrize(
    ("row", "text", "failure"),
    [
        (EXPIRED, "", "expired"),
        (reply(code=400, error={"message": "too long"}), "", "too long"),
        (reply(code=500), "", "HTTP status 500"),
        (reply(**CUT, output=[]), "", "incomplete: max_output_tokens"),
        (reply(**CUT, output=[{"type": "reasoning", "summary": []}]), "", "incomplete: max_output_tokens"),
        (reply(**CUT, output=said("At ni")), "At ni", "incomplete: max_output_tokens"),
        (reply(model="gpt-2026-01", choices=[NO_CONTENT]), "", "incomplete: length"),
        (reply(model="gpt-2026-01", status="completed", output=[]), "", None),
    ],
)
def test_a_batchs_failures_have_the_system_of_its_replies(read, tmp_path, row, text, failure, has_own_file):
    files = {"in.jsonl": requests("gpt"), "errors.jsonl": [row]}
    for name, rows in files.items():
        (tmp_path / name).write_text("".join(json.dumps(own) + "\n" for own in rows))
    items = read(DONE, beside=files, **GRADED) if has_own_file else read(DONE, row, beside=["in.jsonl"], **GRADED)
    assert list(map(outcome, items)) == [("q1", "r", "gpt-2026-01", None), ("q2", text, "gpt-2026-01", failure)]


def test_two_batches_of_the_same_requests(read, tmp_path):
    for model in ("gpt", "mini"):
        (tmp_path / f"{model}.jsonl").write_text("".join(json.dumps(own) + "\n" for own in requests(model)))
    beside = ["gpt.jsonl", "mini.jsonl"]
    assert read(DONE, EXPIRED, beside=beside)[1].response.system == "gpt-2026-01"
    assert read(EXPIRED, beside=beside[1:])[0].response.system == "mini"
    with pytest.raises(InputError, match="gpt or mini"):
        read(EXPIRED, beside=beside)
